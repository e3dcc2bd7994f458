/* The default solver: preconditioned descent with memory, to a given relative gap. */
#pragma once

#include "continuous/problem.h"

enum { FAST_FIELDS = 6, FAST_MAX_ITERATIONS = 5000 };

typedef struct fast_solver {
    linear_operator *A;
    void *x, *step, *direction;               /* x, d and z */
    void *data;                               /* see fast_solve */
    void *measured_step, *measured_direction; /* A d and A z */
    double *energies;
} fast_solver;

typedef struct fast_goal {
    const prior *R;       /* the operator must be prepared for it */
    const data_term *fit; /* NULL for plain least squares */
    double gap;
    int64_t most_iterations; /* 0: FAST_MAX_ITERATIONS */
    bool is_quiet;           /* it is part of a longer job, so it only listens for a cancel */
} fast_goal;

/* Failure shows in the back end. */
fast_solver fast_solver_new(linear_operator *A);

/* Sets x to the Wiener estimate from the y in `data`, which must have no gaps, and readies `data`.
 */
void fast_start(const fast_solver *self, const fast_goal *goal);

/* Readies `data`, which holds y unless the goal has a data term, for a start from the x there is.
 */
void fast_start_from_x(const fast_solver *self, const fast_goal *goal);

/* Goes on from x. Before and after, `data` holds the residual A x - y, or with a data term A x. */
besag_status fast_solve(const fast_solver *self, const fast_goal *goal, solver_history *history);
