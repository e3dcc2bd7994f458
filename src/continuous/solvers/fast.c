/* The majorize-minimize memory gradient method (Chouzenoux, Idier and Moussaoui 2011).
 *
 * At x, with gradient g and last step d, it takes the direction z = (A'A + c L)^-1 g, where c L is
 * the constant-coefficient matrix most like the surrogate's Hessian W. In the plane of z and d the
 * surrogate is a quadratic in two unknowns, with Hessian A'A + W, and the next step is
 *
 *     d <- OVERSHOOT * (the minimiser of that quadratic).
 *
 * Any factor under 2 lowers the surrogate, and with it f. For a quadratic f and a factor of 1 this
 * is the method of conjugate gradients. The start is the Wiener estimate (A'A + c L)^-1 A'y.
 *
 * To stop, it compares the fall in f over the last w iterations, F1, with that over the w before,
 * F0. If the ratio r = F1 / F0 persists, F1 r / (1 - r) is still to come. The window w is a quarter
 * of the iterations so far, so that slow, uneven progress is not mistaken for convergence. */
#include "continuous/solvers/fast.h"

#include <math.h>

#include "base/integers.h"

/* The surrogate is stiffer than f, so its minimiser falls short. */
static const double OVERSHOOT = 1.3;

/* Convergence tends to slow down, so the extrapolated gap is multiplied by this. */
static const double CAUTION = 2.5;

fast_solver fast_solver_new(linear_operator *A, const prior *R) {
    backend *space = A->space;
    fast_solver self = {.A = A, .R = R};
    void **fields[FAST_FIELDS] = {&self.x,    &self.step,          &self.direction,
                                  &self.data, &self.measured_step, &self.measured_direction};
    for (int i = 0; i < FAST_FIELDS; i++)
        *fields[i] = space->call->allocate(space, grid_elements(&A->layout));
    self.energies = arena_take(&space->memory, FAST_MAX_ITERATIONS + 1, sizeof(double));
    A->prepare(A, &R->hessian, self.x);
    return self;
}

/* The estimate of (f - min f) / f after iteration k. */
static double remaining_gap(const double *energies, int64_t k) {
    if (energies[k] == 0)
        return 0;
    if (k < 3)
        return INFINITY;
    const int64_t window = max64(k / 4, 1);
    const double recent = energies[k - window] - energies[k];
    const double earlier = energies[k - 2 * window] - energies[k - window];
    if (recent >= earlier)
        return INFINITY;
    return CAUTION * recent * fmax(recent / (earlier - recent), 0.5) / energies[k];
}

/* The gap falls about geometrically from 1 to its target. */
static double fraction_done(double remaining, double gap) {
    return remaining < 1 ? fmin(log(remaining) / log(gap), 1) : 0;
}

typedef struct plane_step {
    double along_z, along_d;
} plane_step;

/* The minimiser of slope . s + s' curvature s / 2, with curvature = (zz, zd, dd). */
static plane_step minimise_in_plane(double slope_z, double slope_d, const double curvature[3],
                                    bool has_d) {
    const double zz = curvature[0], zd = curvature[1], dd = curvature[2];
    const double determinant = zz * dd - zd * zd;
    if (!has_d || determinant <= 1e-4 * zz * dd)
        return (plane_step){zz > 0 ? -slope_z / zz : 0, 0};
    return (plane_step){(zd * slope_d - dd * slope_z) / determinant,
                        (zd * slope_z - zz * slope_d) / determinant};
}

/* The inner products of the residual r = A x - y and A d. */
typedef struct data_products {
    double rr, rd, dd;
} data_products;

/* Leaves `direction` zero outside the domain, as the prior's gradient needs it to be. */
static data_products start(const fast_solver *self) {
    linear_operator *A = self->A;
    backend *space = A->space;
    const int64_t n = grid_elements(&A->layout);
    space->call->clear(space, self->x, n);
    space->call->clear(space, self->direction, n);
    A->descend(A, self->R->usual_stiffness, true, self->data, self->x, self->measured_direction);
    space->call->combine(space, -1, self->data, 1, self->measured_direction, n);
    return (data_products){.rr = space->call->dots(space, self->data, self->data, n).sum[0]};
}

/* One iteration, from the prior's gradient in `direction`. */
static data_products iterate(const fast_solver *self, double stiffness, data_products products,
                             bool has_d) {
    linear_operator *A = self->A;
    backend *space = A->space;
    const backend_functions *call = space->call;
    const int64_t n = grid_elements(&A->layout);
    void *z = self->direction, *Az = self->measured_direction;
    const void *d = has_d ? self->step : z, *Ad = has_d ? self->measured_step : Az;

    const double slope_d = has_d ? products.rd + call->dots(space, z, d, n).sum[1] : 0;
    const double slope_z = A->descend(A, stiffness, false, self->data, z, Az);
    const totals measured = call->dots(space, Az, Ad, n);
    totals curvature = self->R->curvature(self->R, self->x, z, d);
    curvature.sum[0] += measured.sum[0];
    curvature.sum[1] += measured.sum[1];
    curvature.sum[2] += products.dd;

    const plane_step best = minimise_in_plane(slope_z, slope_d, curvature.sum, has_d);
    const double a = OVERSHOOT * best.along_z, b = OVERSHOOT * best.along_d;
    const totals moved = call->advance(space, self->data, self->measured_step, Az, a, b, n);
    call->advance(space, self->x, self->step, z, a, b, n);
    return (data_products){moved.sum[0], moved.sum[1], moved.sum[2]};
}

besag_status fast_solve(const fast_solver *self, double gap, solver_history *history) {
    backend *space = self->A->space;
    double *energies = self->energies;
    data_products products = start(self);
    *history = (solver_history){BESAG_STOP_CONVERGED, 0, energies};
    for (int64_t k = 0;; k++) {
        const prior_value value = self->R->gradient(self->R, self->x, self->direction);
        TRY(space->memory.status);
        energies[k] = products.rr / 2 + value.energy;
        if (!isfinite(energies[k]))
            return fail(space->context, BESAG_INVALID,
                        "noise and sigma_x are too far from the image's scale: the cost overflows");
        if (k > 0 && energies[k] >= energies[k - 1]) {
            /* Only rounding can do this: nothing is left to gain. Take the step back. */
            space->call->combine(space, 1, self->x, -1, self->step,
                                 grid_elements(&self->A->layout));
            return BESAG_OK;
        }
        history->iterations = k;
        const double remaining = remaining_gap(energies, k);
        if (remaining <= gap)
            return BESAG_OK;
        if (k == FAST_MAX_ITERATIONS) {
            history->stop = BESAG_STOP_ITERATIONS;
            return BESAG_OK;
        }
        TRY(progress_report(space->context, fraction_done(remaining, gap)));
        products = iterate(self, value.stiffness, products, k > 0);
    }
}
