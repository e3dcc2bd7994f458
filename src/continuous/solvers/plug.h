/* Plug and play: a denoiser in place of the prior. */
#pragma once

#include "continuous/solvers/fast.h"

enum { PLUG_FIELDS = 2 };

typedef struct plug_goal {
    /* Denoises a field in place. Failure shows in the back end. */
    void (*denoise)(void *user, void *field, double sigma);
    void *user;
    double sigma;  /* the noise that the denoiser is told of */
    double weight; /* of the pull between the data's picture and the denoiser's */
    const data_term *fit;
    int64_t most_steps;
} plug_goal;

typedef struct plug_solver {
    const fast_solver *inner;
    void *anchor, *dual;
} plug_solver;

/* Prepares the operator, which spoils x. Failure shows in the back end. */
plug_solver plug_solver_new(const fast_solver *inner);

/* Starts from the inner solver's x and the y in its data, and leaves the answer in x. There is no
 * cost to report. */
besag_status plug_solve(const plug_solver *self, const plug_goal *goal, solver_history *history);
