/* A filter is three passes over memory. The first transforms groups of rows along x, in place. The
 * second gathers one block of x frequencies from every group, and while that is in cache transforms
 * it along y and z, applies the formula, and transforms it back. The third undoes the first. */
#include "signal/fourier.h"

#include <math.h>
#include <string.h>

#include "base/context.h"
#include "base/integers.h"
#include "base/pool.h"
#include "base/ranges.h"
#include "signal/fft_plan.h"

enum { LARGEST_GROUP = 32 };

struct fourier_plan {
    besag_context *context;
    const fft_kernels *fft;
    const spectral_kernels *spectral;
    grid layout;
    fft_line lines[DIMENSIONS];
    const fft_places *places;
    int64_t rows, group, blocks; /* a group of rows is transformed at once */
    int64_t row_bytes, vector_bytes;
    int workers;
    char *scratch; /* for each worker: a line, and two blocks */
    int64_t line_bytes, scratch_bytes;
};

/* A worker's scratch memory. */
typedef struct bench {
    char *line, *blocks[2];
} bench;

static bench bench_of(const fourier_plan *plan, int worker) {
    char *line = plan->scratch + worker * plan->scratch_bytes, *first = line + plan->line_bytes;
    return (bench){line, {first, first + plan->rows * plan->vector_bytes}};
}

grid fourier_grid(instruction_set isa, besag_type precision, extent size) {
    const int lanes = fft_kernels_for(isa, precision)->lanes;
    return (grid){size, 2 * round_up(size.n[AXIS_X] / 2 + 1, lanes)};
}

fourier_plan *fourier_plan_new(arena *memory, besag_type precision, extent size, bool stack) {
    besag_context *context = memory->context;
    fourier_plan plan = {.context = context,
                         .fft = fft_kernels_for(context->isa, precision),
                         .spectral = spectral_kernels_for(context->isa, precision),
                         .layout = fourier_grid(context->isa, precision, size),
                         .rows = extent_rows(size)};
    plan.group = 2 * (int64_t)plan.fft->lanes;
    plan.blocks = plan.layout.stride / plan.group;
    plan.row_bytes = plan.layout.stride * (int64_t)besag_type_size(precision);
    plan.vector_bytes = plan.row_bytes / plan.blocks;
    plan.workers = (int)min64(pool_workers(context, extent_count(size)),
                              max64(plan.blocks, divide_up(plan.rows, plan.group)));

    int64_t longest = size.n[AXIS_Z];
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        const int64_t length = axis == AXIS_Z && stack ? 1 : size.n[axis];
        plan.lines[axis] = fft_plan_line(memory, precision, length);
        longest = max64(longest, plan.lines[axis].smooth_length);
    }
    plan.places = fft_plan_places(memory, &plan.lines[AXIS_X], plan.layout.stride / 2);
    plan.line_bytes = (longest + plan.fft->lanes) * plan.vector_bytes;
    plan.scratch_bytes = plan.line_bytes + 2 * plan.rows * plan.vector_bytes;
    plan.scratch = arena_take(memory, plan.workers, (size_t)plan.scratch_bytes);
    for (int axis = 0; plan.scratch && axis < DIMENSIONS; axis++)
        if (plan.lines[axis].chirp)
            plan.fft->prepare_chirp(&plan.lines[axis], plan.scratch);
    return arena_copy(memory, &plan, 1, sizeof plan);
}

typedef struct rows_job {
    const fourier_plan *plan;
    const fourier_operand *operand;
    fft_rows rows;
} rows_job;

static void forward_groups(const void *argument, int64_t first, int64_t end, int worker,
                           double *sums) {
    (void)sums;
    const rows_job *job = argument;
    const fourier_plan *plan = job->plan;
    for (int64_t row = first; row < end; row += plan->group)
        plan->fft->rows_forward(&job->rows,
                                (const char *)job->operand->source + row * plan->row_bytes,
                                (char *)job->operand->target + row * plan->row_bytes,
                                (int)min64(plan->group, end - row), bench_of(plan, worker).line);
}

static void inverse_groups(const void *argument, int64_t first, int64_t end, int worker,
                           double *sums) {
    (void)sums;
    const rows_job *job = argument;
    const fourier_plan *plan = job->plan;
    const int64_t *window = job->operand->window.n, height = plan->layout.size.n[AXIS_Y];
    for (int64_t row = first; row < end; row += plan->group) {
        const int count = (int)min64(plan->group, end - row);
        int64_t widths[LARGEST_GROUP];
        for (int i = 0; i < count; i++) {
            const bool inside =
                (row + i) / height < window[AXIS_Z] && (row + i) % height < window[AXIS_Y];
            widths[i] = inside ? window[AXIS_X] : 0;
        }
        plan->fft->rows_inverse(&job->rows, (char *)job->operand->target + row * plan->row_bytes,
                                count, widths, bench_of(plan, worker).line);
    }
}

/* The whole transform's scale is applied here. A frequency whose mirror image is not stored counts
 * twice in a sum of products, so an orthonormal transform gives it a factor of root two. */
static void transform_rows(const fourier_plan *plan, const fourier_operand *operand, bool inverse,
                           bool as_multiplier) {
    double points = 1;
    for (int axis = 0; axis < DIMENSIONS; axis++)
        points *= (double)plan->lines[axis].length;
    const double single = !as_multiplier ? 1 / sqrt(points) : inverse ? 1 / points : 1;
    const double paired = single * (as_multiplier ? 1 : inverse ? M_SQRT1_2 : M_SQRT2);
    const rows_job job = {
        plan, operand, {&plan->lines[AXIS_X], plan->places, plan->layout.stride, paired, single}};
    for_ranges(plan->context, plan->workers, plan->rows, plan->group,
               inverse ? inverse_groups : forward_groups, &job);
}

/* Where one block of the group that starts at `row` lies in a spectrum, and its length. */
typedef struct chunk {
    int64_t offset, vectors;
} chunk;

static chunk chunk_of(const fourier_plan *plan, int64_t block, int64_t row) {
    const int64_t vectors = min64(plan->group, plan->rows - row);
    return (chunk){row * plan->row_bytes + block * vectors * plan->vector_bytes, vectors};
}

static void gather(const fourier_plan *plan, int64_t block, const char *spectrum, char *column) {
    for (int64_t row = 0; row < plan->rows; row += plan->group) {
        const chunk part = chunk_of(plan, block, row);
        memcpy(column + row * plan->vector_bytes, spectrum + part.offset,
               (size_t)(part.vectors * plan->vector_bytes));
    }
}

static void scatter(const fourier_plan *plan, int64_t block, const char *column, char *spectrum) {
    for (int64_t row = 0; row < plan->rows; row += plan->group) {
        const chunk part = chunk_of(plan, block, row);
        memcpy(spectrum + part.offset, column + row * plan->vector_bytes,
               (size_t)(part.vectors * plan->vector_bytes));
    }
}

static void transform_block(const fourier_plan *plan, bool inverse, char *column, void *scratch) {
    void (*transform)(const fft_line *, void *, int64_t, void *) =
        inverse ? plan->fft->inverse : plan->fft->forward;
    const int64_t height = plan->layout.size.n[AXIS_Y];
    for (int64_t row = 0; height > 1 && row < plan->rows; row += height)
        transform(&plan->lines[AXIS_Y], column + row * plan->vector_bytes, 1, scratch);
    for (int64_t y = 0; plan->lines[AXIS_Z].length > 1 && y < height; y++)
        transform(&plan->lines[AXIS_Z], column + y * plan->vector_bytes, height, scratch);
}

static bool starts_as_field(const fourier_operand *operand) {
    return operand->source && !operand->source_is_spectrum;
}

static bool ends_as_field(const fourier_operand *operand) {
    return operand->target && !operand->target_is_spectrum;
}

typedef struct blocks_job {
    const fourier_plan *plan;
    const fourier_filter *filter;
} blocks_job;

/* Stored spectra are read and written where they lie, and the rest on the bench. */
static double apply_formula(const blocks_job *job, int64_t block, bench work) {
    const fourier_plan *plan = job->plan;
    const fourier_filter *filter = job->filter;
    const fourier_operand *operands[] = {&filter->a, &filter->b};
    double sum = 0;
    for (int64_t row = 0; row < plan->rows; row += plan->group) {
        const chunk part = chunk_of(plan, block, row);
        const char *from[2];
        char *to[2];
        for (int i = 0; i < 2; i++) {
            const fourier_operand *operand = operands[i];
            char *local = work.blocks[i] + row * plan->vector_bytes;
            from[i] =
                operand->source_is_spectrum ? (const char *)operand->source + part.offset : local;
            to[i] = operand->target_is_spectrum ? (char *)operand->target + part.offset : local;
        }
        const spectral_run run = {
            .formula = filter->formula,
            .stiffness = filter->stiffness,
            .a = from[0],
            .b = from[1],
            .new_a = to[0],
            .new_b = to[1],
            .transfer = filter->transfer ? (const char *)filter->transfer + part.offset : NULL,
            .prior = filter->prior ? (char *)filter->prior + part.offset / 2 : NULL};
        sum += plan->spectral->apply(&run, part.vectors);
    }
    return sum;
}

static void filter_blocks(const void *argument, int64_t first, int64_t end, int worker,
                          double *sums) {
    const blocks_job *job = argument;
    const fourier_plan *plan = job->plan;
    const fourier_operand *operands[] = {&job->filter->a, &job->filter->b};
    const bench work = bench_of(plan, worker);
    for (int64_t block = first; block < end; block++) {
        for (int i = 0; i < 2; i++) {
            if (starts_as_field(operands[i])) {
                gather(plan, block, operands[i]->target, work.blocks[i]);
                transform_block(plan, false, work.blocks[i], work.line);
            } else if (!operands[i]->source && operands[i]->target) {
                memset(work.blocks[i], 0, (size_t)(plan->rows * plan->vector_bytes));
            }
        }
        sums[0] += apply_formula(job, block, work);
        for (int i = 1; i >= 0; i--) {
            if (ends_as_field(operands[i])) {
                transform_block(plan, true, work.blocks[i], work.line);
                scatter(plan, block, work.blocks[i], operands[i]->target);
            }
        }
    }
}

double fourier_run(const fourier_plan *plan, const fourier_filter *filter) {
    const fourier_operand *operands[] = {&filter->a, &filter->b};
    for (int i = 0; i < 2; i++)
        if (starts_as_field(operands[i]))
            transform_rows(plan, operands[i], false, filter->as_multiplier);
    const totals result = for_ranges(plan->context, plan->workers, plan->blocks, 1, filter_blocks,
                                     &(blocks_job){plan, filter});
    for (int i = 0; i < 2; i++)
        if (ends_as_field(operands[i]))
            transform_rows(plan, operands[i], true, filter->as_multiplier);
    return result.sum[0];
}

typedef struct toeplitz_job {
    const fourier_plan *plan;
    void *field;
    const void *spectra;
} toeplitz_job;

static void solve_blocks(const void *argument, int64_t first, int64_t end, int worker,
                         double *sums) {
    (void)sums;
    const toeplitz_job *job = argument;
    const fourier_plan *plan = job->plan;
    const int64_t *size = plan->layout.size.n;
    const bench work = bench_of(plan, worker);
    for (int64_t block = first; block < end; block++) {
        gather(plan, block, job->field, work.blocks[0]);
        gather(plan, block, job->spectra, work.blocks[1]);
        transform_block(plan, false, work.blocks[0], work.line);
        for (int64_t y = 0; y < size[AXIS_Y]; y++)
            plan->spectral->solve_toeplitz(work.blocks[0] + y * plan->vector_bytes,
                                           work.blocks[1] + y * plan->vector_bytes, size[AXIS_Z],
                                           size[AXIS_Y], work.line);
        transform_block(plan, true, work.blocks[0], work.line);
        scatter(plan, block, work.blocks[0], job->field);
    }
}

void fourier_solve_toeplitz(const fourier_plan *plan, void *field, const void *spectra) {
    const fourier_operand operand = {.source = field, .target = field, .window = plan->layout.size};
    transform_rows(plan, &operand, false, false);
    for_ranges(plan->context, plan->workers, plan->blocks, 1, solve_blocks,
               &(toeplitz_job){plan, field, spectra});
    transform_rows(plan, &operand, true, false);
}
