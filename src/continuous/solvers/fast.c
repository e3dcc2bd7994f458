/* The majorize-minimize memory gradient method (Chouzenoux, Idier and Moussaoui 2011).
 *
 * At x, with gradient g and last step d, it takes the direction z = (A'A + c L)^-1 g, where c L is
 * the constant-coefficient matrix most like the prior's Hessian. In the plane of z and d it models
 * f as a quadratic with Hessian A'A + W, and steps to that model's minimum. For a quadratic f this
 * is the method of conjugate gradients. The start is the Wiener estimate (A'A + c L)^-1 A'y.
 *
 * With W from the surrogate the cost must fall, but the steps are short. So W starts out near the
 * prior's own Hessian, measured on a sample of rows. Whenever f falls by much less than the model
 * promised, the solver moves on to a more careful W, and it takes back a step that did not lower f.
 *
 * To stop, it extrapolates the fall in f in two ways, and both must be under the gap asked for. If
 * the last third of the iterations gained F1 and the third before F0, geometric convergence has
 * F1^2 / (F0 - F1) still to come. If the gap goes as 1 / k^2, as it does where the cost is nearly
 * flat in some directions, k / 2 times the last gain is. A step can also stall, so what it left of
 * the gain that the preconditioner expected must be under the gap too. */
#include "continuous/solvers/fast.h"

#include <math.h>

#include "base/integers.h"

/* How the model's Hessian is measured. */
typedef struct manner {
    double boldness;
    bool sampled;
    double overshoot; /* on the surrogate, any factor under 2 lowers f */
} manner;

static const manner MANNERS[] = {{0.95, true, 1}, {0.9, false, 1}, {0, false, 1.3}};
enum { SAFE_MANNER = COUNT_OF(MANNERS) - 1, SAMPLED_ROWS = 40, MOST_SPARSE = 13 };

/* Late in a solve the error is in a few places, which a sample would miss. */
enum { LAST_SAMPLED_ITERATION = 16 };

/* Margins of the two extrapolations, from some hundreds of random problems. */
static const double GEOMETRIC_MARGIN = 1.4, SLOW_MARGIN = 0.55, STEADY_SIDE = 600;

fast_solver fast_solver_new(linear_operator *A, const prior *R) {
    backend *space = A->space;
    fast_solver self = {.A = A, .R = R};
    void **fields[FAST_FIELDS] = {&self.x,    &self.step,          &self.direction,
                                  &self.data, &self.measured_step, &self.measured_direction};
    for (int i = 0; i < FAST_FIELDS; i++)
        *fields[i] = space->call->allocate(space, grid_elements(&A->layout));
    self.energies = arena_take(&space->memory, FAST_MAX_ITERATIONS + 1, sizeof(double));
    A->prepare(A, &R->hessian, self.x);
    if (space->memory.status == BESAG_OK)
        space->call->clear(space, self.direction, grid_elements(&A->layout));
    return self;
}

/* The estimate of (f - min f) / f after iteration k. */
static double remaining_gap(const double *energies, int64_t k, double expected) {
    if (energies[k] == 0)
        return 0;
    if (k < 3)
        return INFINITY;
    const int64_t window = k / 3;
    const double recent = energies[k - window] - energies[k];
    const double earlier = energies[k - 2 * window] - energies[k - window];
    if (recent >= earlier)
        return INFINITY;
    const double geometric = GEOMETRIC_MARGIN * recent * recent / (earlier - recent);
    const double last = energies[k - 1] - energies[k];
    const double slow = SLOW_MARGIN * (double)(k - 3) * last;
    return fmax(fmax(geometric, slow), expected - last) / energies[k];
}

/* Convergence is less even on a small problem, and with a rough preconditioner. */
static double safety_factor(const linear_operator *A) {
    const double smallness = STEADY_SIDE / sqrt((double)extent_count(A->domain));
    return fmin(fmax(smallness, A->descends_exactly ? 1 : 2), 2.5);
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

/* What is known at the current x. */
typedef struct progress {
    prior_value prior;
    double rr, rd, dd; /* the inner products of the residual r = A x - y and A d */
    bool has_d;
    double promised; /* the fall in f that the last step's model gave */
    double expected; /* the fall that the preconditioner alone would give, <g, z> / 2 */
    size_t manner;
} progress;

static void start(const fast_solver *self, progress *now) {
    linear_operator *A = self->A;
    backend *space = A->space;
    const int64_t n = grid_elements(&A->layout);
    A->descend(A, self->R->usual_stiffness, true, self->data, self->x, self->measured_step);
    now->rr = space->call->combine(space, -1, self->data, 1, self->measured_step, n);
}

/* Returns f, and leaves the prior's gradient in `direction`. */
static double evaluate(const fast_solver *self, progress *now) {
    now->prior =
        self->R->gradient(self->R, self->x, now->has_d ? self->step : NULL, self->direction);
    return now->rr / 2 + now->prior.energy;
}

static void iterate(const fast_solver *self, int64_t k, progress *now) {
    linear_operator *A = self->A;
    backend *space = A->space;
    const int64_t n = grid_elements(&A->layout);
    void *z = self->direction, *Az = self->measured_direction;
    const manner *how = &MANNERS[now->manner];
    const int64_t sparsity = how->sampled && k <= LAST_SAMPLED_ITERATION
                                 ? min64(extent_rows(A->domain) / SAMPLED_ROWS | 1, MOST_SPARSE)
                                 : 1;

    const double slope_z = A->descend(A, now->prior.stiffness, false, self->data, z, Az);
    const double slope_d = now->rd + now->prior.slope;
    const totals of_prior =
        self->R->curvature(self->R, &(curvature_query){self->x, z, now->has_d ? self->step : z,
                                                       how->boldness, sparsity, k % sparsity});
    const totals of_data = space->call->dots(space, Az, now->has_d ? self->measured_step : Az, n);
    double curvature[3] = {of_data.sum[0], of_data.sum[1], now->dd};
    for (int i = 0; i < 3; i++)
        curvature[i] += (double)sparsity * of_prior.sum[i];

    const plane_step best = minimise_in_plane(slope_z, slope_d, curvature, now->has_d);
    const double a = how->overshoot * best.along_z, b = how->overshoot * best.along_d;
    const totals moved = space->call->advance(space, self->data, self->measured_step, Az, a, b, n);
    space->call->advance(space, self->x, self->step, z, a, b, n);
    *now = (progress){.rr = moved.sum[0],
                      .rd = moved.sum[1],
                      .dd = moved.sum[2],
                      .has_d = true,
                      .promised = -(a * slope_z + b * slope_d) / 2,
                      .expected = slope_z / 2,
                      .manner = now->manner};
}

static void take_step_back(const fast_solver *self, progress *now) {
    backend *space = self->A->space;
    const int64_t n = grid_elements(&self->A->layout);
    space->call->combine(space, 1, self->x, -1, self->step, n);
    now->rr = space->call->combine(space, 1, self->data, -1, self->measured_step, n);
    now->rd -= now->dd;
    evaluate(self, now);
}

besag_status fast_solve(const fast_solver *self, double gap, solver_history *history) {
    backend *space = self->A->space;
    double *energies = self->energies;
    progress now = {0};
    start(self, &now);
    energies[0] = evaluate(self, &now);
    *history = (solver_history){BESAG_STOP_CONVERGED, 0, energies};
    TRY(space->memory.status);
    if (!isfinite(energies[0]))
        return fail(space->context, BESAG_INVALID,
                    "noise and sigma_x are too far from the image's scale: the cost overflows");

    gap /= safety_factor(self->A);
    for (double remaining;
         (remaining = remaining_gap(energies, history->iterations, now.expected)) > gap;) {
        const int64_t k = history->iterations;
        if (k == FAST_MAX_ITERATIONS) {
            history->stop = BESAG_STOP_ITERATIONS;
            break;
        }
        TRY(progress_report(space->context, fraction_done(remaining, gap)));
        iterate(self, k, &now);
        energies[k + 1] = evaluate(self, &now);
        TRY(space->memory.status);
        const double fall = energies[k] - energies[k + 1];
        if (fall > 0) {
            history->iterations++;
        } else {
            take_step_back(self, &now);
            if (now.manner == SAFE_MANNER)
                break; /* only rounding can do this: nothing is left to gain */
        }
        if (!(fall > now.promised / 2) && now.manner < SAFE_MANNER)
            now.manner++;
    }
    return BESAG_OK;
}
