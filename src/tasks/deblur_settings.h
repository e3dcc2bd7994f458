/* Deblurring's options, and filling in those that the user left to the data. */
#pragma once

#include <besag/restore.h>

#include "kernels/pairwise.h"
#include "tasks/image.h"

/* The options with every estimate made. What `options` points to lives in the arena. */
typedef struct deblur_settings {
    besag_deblur_options options;
    besag_type precision;
    double *offsets; /* for each channel, a value in the middle of its range */
} deblur_settings;

/* Reads and checks the user's options. */
besag_status deblur_options_read(besag_context *context, const besag_deblur_options *given,
                                 besag_deblur_options *options);

/* Completes `settings->options`. */
besag_status deblur_estimate(arena *memory, const image *source, const kernel_set *kernels,
                             deblur_settings *settings);

/* The potential that the options choose, at this sigma_x. */
potential deblur_potential(const besag_deblur_options *options, double sigma_x);
