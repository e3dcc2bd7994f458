/* How much noise and how much detail a picture has, from a sample of small blocks. */
#pragma once

#include "signal/volume.h"

/* In the picture's units. */
typedef struct survey {
    double noise;  /* the standard deviation of the noise; 0 if nothing shows it */
    double detail; /* the mean amplitude of the coarse structure in a block, noise included */
} survey;

/* The frames of one channel, `stride` bytes apart, and the range of their values. */
typedef struct frame_series {
    volume first;
    int64_t count, stride;
    value_range range;
} frame_series;

/* Takes the same time for any size. */
survey survey_frames(const besag_context *context, const frame_series *frames);
