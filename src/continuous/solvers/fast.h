/* The default solver: preconditioned descent with memory, to a given relative gap. */
#pragma once

#include "continuous/problem.h"

enum { FAST_FIELDS = 6, FAST_MAX_ITERATIONS = 5000 };

typedef struct fast_solver {
    linear_operator *A;
    const prior *R;
    void *x, *step, *direction;                      /* x, d and z */
    void *data, *measured_step, *measured_direction; /* y and then the residual, A d and A z */
    double *energies;
} fast_solver;

/* Failure shows in the back end. */
fast_solver fast_solver_new(linear_operator *A, const prior *R);

/* Takes y from `data`, and leaves the answer in `x`. */
besag_status fast_solve(const fast_solver *self, double gap, solver_history *history);
