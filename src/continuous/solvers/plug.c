/* The alternating direction method of multipliers, with the prior's step replaced by a denoiser
 * (Venkatakrishnan, Bouman and Wohlberg 2013):
 *
 *     x = argmin D(A x) + weight |x - (v - u)|^2 / 2,     v = denoise(x + u),     u += x - v.
 *
 * With A = I and a weight of one, v is the denoised y after one step, and stays so. */
#include "continuous/solvers/plug.h"

#include "continuous/priors/added.h"

enum { INNER_ITERATIONS = 4 };

/* x and v agree when their mean squared difference is this share of the noise's variance. */
static const double AGREEMENT = 1e-4;

plug_solver plug_solver_new(const fast_solver *inner) {
    linear_operator *A = inner->A;
    backend *space = A->space;
    const plug_solver self = {inner, space->call->allocate(space, grid_elements(&A->layout)),
                              space->call->allocate(space, grid_elements(&A->layout))};
    const stencil identity = stencil_point();
    if (space->memory.status == BESAG_OK)
        A->prepare(A, &identity, inner->x);
    return self;
}

besag_status plug_solve(const plug_solver *self, const plug_goal *goal, solver_history *history) {
    const fast_solver *inner = self->inner;
    backend *space = inner->A->space;
    const int64_t n = grid_elements(&inner->A->layout);
    const tethered_prior tether = tethered_new(inner->A, NULL, self->anchor, goal->weight);
    const fast_goal data_step = {&tether.base, goal->fit, 1e-6, INNER_ITERATIONS, .is_quiet = true};
    void *v = self->anchor, *u = self->dual;
    backend_copy(space, v, inner->x, n);
    space->call->clear(space, u, n);
    fast_start_from_x(inner, &data_step);

    *history = (solver_history){BESAG_STOP_ITERATIONS};
    while (history->iterations < goal->most_steps && history->stop != BESAG_STOP_CONVERGED) {
        solver_history unused;
        space->call->combine(space, 1, v, -1, u, n);
        TRY(fast_solve(inner, &data_step, &unused));
        space->call->combine(space, 1, u, 1, inner->x, n);
        backend_copy(space, v, u, n);
        goal->denoise(goal->user, v, goal->sigma);
        TRY(space->memory.status);
        space->call->combine(space, 1, u, -1, v, n);
        backend_copy(space, inner->step, v, n);
        const double discord = space->call->combine(space, 1, inner->step, -1, inner->x, n);
        if (++history->iterations > 1 &&
            discord <= AGREEMENT * (double)extent_count(inner->A->domain))
            history->stop = BESAG_STOP_CONVERGED;
        TRY(progress_report(space->context,
                            (double)history->iterations / (double)goal->most_steps));
    }
    backend_copy(space, inner->x, v, n);
    return space->memory.status;
}
