/* The mean of a Gaussian field on a 4-connected grid: the x that minimises
 *
 *     sum over neighbours w (x_t - x_s)^2 / 2 + sum over pixels (a x_s^2 / 2 - b x_s).
 *
 * A pixel with no weights and no anchor is left out, and its x means nothing. */
#pragma once

#include "base/watch.h"
#include "kernels/membrane.h"

enum { MEMBRANE_LEVELS = 25 };

typedef struct membrane_level {
    membrane_grid grid;
    float *b, *x, *scratch;
} membrane_level;

/* The user fills the weights, anchors and residual of the finest grid; all start at zero. */
typedef struct membrane {
    membrane_grid grid;
    float *x;
    float *residual; /* b - A x, which a solve keeps up to date */

    watch *guard;
    float *direction;
    int depth;
    membrane_level levels[MEMBRANE_LEVELS];
} membrane;

/* Takes 40 bytes a pixel. */
besag_status membrane_make(arena *memory, watch *guard, int64_t height, int64_t width,
                           membrane *self);

typedef struct membrane_goal {
    double energy; /* about how far above its least the energy may stay */
    int iterations;
    double progress; /* how far that many would move the watch's fraction */
} membrane_goal;

/* Improves x, in linear time for each iteration, and adds their number to `iterations`. */
besag_status membrane_solve(membrane *self, membrane_goal goal, int64_t *iterations);
