/* Compiled for: f32 f64
 *
 * A sweep evaluates each pair once. For one row it first lays out the value of every pair that
 * starts there, then adds them up at each pixel, and carries the next row's share forward. */
#include "kernels/pairwise.h"

#include "base/integers.h"
#include "kernels/vec_math.h"

#include "kernels/formulas/potential.h"

/* The pairs of one kind that start in one row, as indices into a field. */
typedef struct pair_run {
    int64_t corner, first, second, count;
} pair_run;

INLINE pair_run run_of(const pairwise_field *field, int kind, int64_t z, int64_t y) {
    static const int ends[PAIR_KINDS][2][DIMENSIONS] = PAIR_ENDS;
    const int *a = ends[kind][0], *b = ends[kind][1];
    const int64_t *size = field->window.n;
    if (z < 0 || z + b[AXIS_Z] >= size[AXIS_Z] || y + b[AXIS_Y] >= size[AXIS_Y])
        return (pair_run){0};
    const int64_t corner = grid_row(&field->layout, z, y);
    return (pair_run){corner, corner + a[AXIS_X],
                      grid_row(&field->layout, z + b[AXIS_Z], y + b[AXIS_Y]) + b[AXIS_X],
                      size[AXIS_X] - a[AXIS_X] - b[AXIS_X]};
}

INLINE vec load_lanes(const element *source, int lanes) {
    return lanes == VEC_LANES ? vec_load(source) : vec_load_first(source, lanes);
}

/* Lanes past the end of the run have a difference of zero. */
INLINE vec difference(const element *x, pair_run run, int64_t i, int lanes) {
    return load_lanes(x + run.first + i, lanes) - load_lanes(x + run.second + i, lanes);
}

typedef struct row_totals {
    vec twice_energy, weight;
} row_totals;

typedef struct run_job {
    pair_run run;
    const element *x;
    element *stored; /* may be NULL where weights are not to be written */
    potential_constants constants;
    element scale;
} run_job;

INLINE vec pair_values(pairwise_quantity quantity, potential_form form, const run_job *job,
                       int64_t i, int lanes, row_totals *totals) {
    const vec d = difference(job->x, job->run, i, lanes);
    if (quantity == PAIRWISE_SURROGATE)
        return d * load_lanes(job->stored + job->run.corner + i, lanes);
    const potential_values values = potential_at(form, false, job->constants, d);
    const vec full = values.weight * job->scale;
    const vec weight = lanes == VEC_LANES ? full : vec_keep(vec_first_lanes(lanes), full);
    if (quantity == PAIRWISE_WEIGHTS) {
        if (job->stored)
            vec_store_first(job->stored + job->run.corner + i, weight, lanes);
        return weight;
    }
    totals->twice_energy += values.twice_energy * job->scale;
    totals->weight += weight;
    return weight * d;
}

INLINE void lay_out_with(pairwise_quantity quantity, potential_form form, run_job job,
                         element *values, row_totals *totals) {
    row_totals sums = *totals;
    int64_t i = 0;
    for (; i + VEC_LANES <= job.run.count; i += VEC_LANES)
        vec_store(values + i, pair_values(quantity, form, &job, i, VEC_LANES, &sums));
    vec_store(values + i, pair_values(quantity, form, &job, i, (int)(job.run.count - i), &sums));
    *totals = sums;
}

/* Pairs that another row or task counts have no `totals`. */
static void lay_out(const pairwise_field *field, const pairwise_sweep *sweep, int kind, int64_t z,
                    int64_t y, element *values, row_totals *totals) {
    const bool uses_stored = totals || sweep->quantity == PAIRWISE_SURROGATE;
    const run_job job = {run_of(field, kind, z, y), sweep->x,
                         uses_stored ? sweep->weights[kind] : NULL, potential_prepare(&field->rho),
                         (element)(field->b[kind] * field->rho.curvature)};
    row_totals ignored = {0};
    totals = totals ? totals : &ignored;
    if (job.run.count == 0) {
        memset(values, 0, (size_t)field->window.n[AXIS_X] * sizeof *values);
        return;
    }
    if (sweep->quantity == PAIRWISE_SURROGATE) {
        lay_out_with(PAIRWISE_SURROGATE, POTENTIAL_GAUSSIAN, job, values, totals);
        return;
    }
    switch (field->rho.form) {
#define LAY_OUT(form)                                                   \
    case form:                                                          \
        if (sweep->quantity == PAIRWISE_GRADIENT)                       \
            lay_out_with(PAIRWISE_GRADIENT, form, job, values, totals); \
        else                                                            \
            lay_out_with(PAIRWISE_WEIGHTS, form, job, values, totals);  \
        break;
        FOR_EACH_POTENTIAL_FORM(LAY_OUT)
    }
}

/* The scratch rows: one for each kind of pair, then these. Each has zeros on both sides. */
enum { ROW_IN_FRONT = PAIR_KINDS, ROW_CARRIED };

/* A pair gives its value to its first pixel, and `sign` times that to its second. */
static void add_up(element *const rows[PAIRWISE_SCRATCH_ROWS], extent window, element sign,
                   element *result) {
    const element *right = rows[PAIR_RIGHT], *down = rows[PAIR_DOWN];
    const element *diagonal = rows[PAIR_DIAGONAL], *anti = rows[PAIR_ANTIDIAGONAL];
    const element *behind = rows[PAIR_BEHIND], *in_front = rows[ROW_IN_FRONT];
    element *carried = rows[ROW_CARRIED];
    for (int64_t i = 0; i < window.n[AXIS_X]; i += VEC_LANES) {
        vec as_first = vec_load(right + i) + vec_load(down + i) + vec_load(diagonal + i) +
                       vec_load(anti + i - 1);
        vec as_second = vec_load(right + i - 1) + vec_load(carried + i);
        if (window.n[AXIS_Z] > 1) {
            as_first += vec_load(behind + i);
            as_second += vec_load(in_front + i);
        }
        vec_store(carried + i,
                  vec_load(down + i) + vec_load(diagonal + i - 1) + vec_load(anti + i));
        if (result)
            vec_store(result + i, as_first + sign * as_second);
    }
}

static void sweep_rows(const pairwise_field *field, const pairwise_sweep *sweep, int64_t first_row,
                       int64_t end_row, void *scratch, double sums[2]) {
    const int64_t pitch = field->layout.stride + PAIRWISE_MARGIN, height = field->window.n[AXIS_Y];
    const element sign = sweep->quantity == PAIRWISE_WEIGHTS ? 1 : -1;
    element *rows[PAIRWISE_SCRATCH_ROWS];
    memset(scratch, 0, (size_t)(PAIRWISE_SCRATCH_ROWS * pitch) * sizeof(element));
    for (int i = 0; i < PAIRWISE_SCRATCH_ROWS; i++)
        rows[i] = (element *)scratch + i * pitch + PAIRWISE_MARGIN / 2;

    if (first_row % height > 0) {
        for (int kind = PAIR_DOWN; kind <= PAIR_ANTIDIAGONAL; kind++)
            lay_out(field, sweep, kind, first_row / height, first_row % height - 1, rows[kind],
                    NULL);
        add_up(rows, field->window, sign, NULL);
    }
    for (int64_t row = first_row; row < end_row; row++) {
        const int64_t z = row / height, y = row % height;
        row_totals totals = {0};
        for (int kind = 0; kind < PAIR_BEHIND; kind++)
            lay_out(field, sweep, kind, z, y, rows[kind], &totals);
        if (field->window.n[AXIS_Z] > 1) {
            lay_out(field, sweep, PAIR_BEHIND, z, y, rows[PAIR_BEHIND], &totals);
            lay_out(field, sweep, PAIR_BEHIND, z - 1, y, rows[ROW_IN_FRONT], NULL);
        }
        add_up(rows, field->window, sign,
               (element *)sweep->result + grid_row(&field->layout, z, y));
        sums[0] += vec_sum(totals.twice_energy) / 2;
        sums[1] += vec_sum(totals.weight);
    }
}

INLINE void add_curvature(potential_form form, const run_job *job, const element *u,
                          const element *v, int64_t i, int lanes, vec products[3]) {
    const vec d = difference(job->x, job->run, i, lanes);
    const vec weight = potential_at(form, true, job->constants, d).weight * job->scale;
    const vec du = difference(u, job->run, i, lanes), dv = difference(v, job->run, i, lanes);
    products[0] += weight * du * du;
    products[1] += weight * du * dv;
    products[2] += weight * dv * dv;
}

INLINE void curvature_with(potential_form form, const pairwise_field *field, const element *x,
                           const element *u, const element *v, int64_t row, double sums[3]) {
    const int64_t height = field->window.n[AXIS_Y], z = row / height, y = row % height;
    run_job job = {.x = x, .constants = potential_prepare(&field->rho)};
    vec products[3] = {0};
    for (int kind = 0; kind < PAIR_KINDS; kind++) {
        job.run = run_of(field, kind, z, y);
        job.scale = (element)(field->b[kind] * field->rho.curvature);
        int64_t i = 0;
        for (; i + VEC_LANES <= job.run.count; i += VEC_LANES)
            add_curvature(form, &job, u, v, i, VEC_LANES, products);
        if (i < job.run.count)
            add_curvature(form, &job, u, v, i, (int)(job.run.count - i), products);
    }
    for (int i = 0; i < 3; i++)
        sums[i] += vec_sum(products[i]);
}

static void curvature(const pairwise_field *field, const void *x, const void *u, const void *v,
                      int64_t first_row, int64_t end_row, double sums[3]) {
    for (int64_t row = first_row; row < end_row; row++) {
        switch (field->rho.form) {
#define CURVATURE(form)                                  \
    case form:                                           \
        curvature_with(form, field, x, u, v, row, sums); \
        break;
            FOR_EACH_POTENTIAL_FORM(CURVATURE)
        }
    }
}

static void evaluate(const potential *rho, const void *differences, int64_t count, void *energies,
                     void *weights) {
    const potential_constants constants = potential_prepare(rho);
    const element c = (element)rho->curvature;
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        const int lanes = (int)min64(count - i, VEC_LANES);
        const vec d = vec_load_first((const element *)differences + i, lanes);
        const potential_values values = potential_at(rho->form, false, constants, d);
        vec_store_first((element *)energies + i, c / 2 * values.twice_energy, lanes);
        vec_store_first((element *)weights + i, c * values.weight, lanes);
    }
}

DEFINE_KERNELS(pairwise_kernels) = {sweep_rows, curvature, evaluate};
