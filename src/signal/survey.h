/* How much noise and how much detail a picture has, from a sample of small blocks. */
#pragma once

#include "signal/volume.h"

/* In the picture's units. */
typedef struct survey {
    double noise;  /* the standard deviation of the noise; 0 if nothing shows it */
    double detail; /* the mean amplitude of the coarse structure in a block, noise included */
    double mean;
} survey;

/* The frames of one channel, `stride` bytes apart, and the range of their values. */
typedef struct frame_series {
    volume first;
    int64_t count, stride;
    value_range range;
    int64_t mask_stride;
    const double *mix; /* if not NULL, a frame is the sum of its planes with these weights */
} frame_series;

/* Takes the same time for any size. Pixels may be missing. */
survey survey_frames(const besag_context *context, const frame_series *frames);

/* Photon noise, whose variance is gain * (value - offset). */
typedef struct photon_model {
    double gain, offset;
} photon_model;

/* Estimates the members of `given` that are NaN. The gain is 0 if nothing shows any noise. */
photon_model survey_photons(const besag_context *context, const frame_series *frames,
                            photon_model given);
