/* Estimating a kernel within another call. */
#pragma once

#include <besag/blind.h>

#include "base/arena.h"
#include "base/table.h"

extern const char *const finding_names[];

/* The fields that the reports of estimate_kernel and deblur share. */
#define FINDING_REPORT                                                                             \
    CHOICE(finding, finding_names,                                                                 \
           "blurred, or why no blur was found: sharp, featureless or unclear; given if there was " \
           "a kernel"),                                                                            \
        INTEGER(kernel_size, 0, 0, INFINITY, "The side of the estimated kernel"),                  \
        REALS(kernel, "The estimated kernel, row after row")

/* The options have been checked. The report's kernel is in the arena. */
besag_status kernel_estimate(arena *memory, const besag_array *pixels,
                             const besag_estimate_kernel_options *options,
                             besag_estimate_kernel_report *report);
