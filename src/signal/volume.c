#include "signal/volume.h"

#include <math.h>
#include <string.h>

#include "base/integers.h"
#include "base/pool.h"
#include "base/ranges.h"

enum { ROWS_PER_TASK = 32, BATCH = 1024, MOST_MEASURERS = 16 };

typedef struct volume_job {
    const convert_kernels *convert;
    const volume *pixels;
    const host_field *field;
    extent window;
    value_range *ranges; /* one for each worker */
} volume_job;

static void measure_rows(const void *argument, int64_t first, int64_t end, int worker,
                         double *sums) {
    (void)sums;
    const volume_job *job = argument;
    const int64_t *size = job->pixels->size.n;
    value_range range = job->ranges[worker];
    double batch[BATCH];
    for (int64_t row = first; row < end; row++) {
        for (int64_t x = 0; x < size[AXIS_X]; x += BATCH) {
            const typed_row part = volume_row(job->pixels, row / size[AXIS_Y], row % size[AXIS_Y],
                                              x, min64(BATCH, size[AXIS_X] - x));
            job->convert->load(batch, part, SAME_UNITS);
            job->convert->measure(batch, part.count, &range);
        }
    }
    job->ranges[worker] = range;
}

void volume_measure(besag_context *context, const volume *pixels, value_range *range) {
    const int workers =
        (int)min64(pool_workers(context, extent_count(pixels->size)), MOST_MEASURERS);
    value_range ranges[MOST_MEASURERS];
    for (int i = 0; i < workers; i++)
        ranges[i] = *range;
    const bool fits_float = besag_type_size(pixels->type) <= 2 || pixels->type == BESAG_FLOAT32;
    const volume_job job = {
        convert_kernels_for(context->isa, fits_float ? BESAG_FLOAT32 : BESAG_FLOAT64), pixels,
        .ranges = ranges};
    for_ranges(context, workers, extent_rows(pixels->size), ROWS_PER_TASK, measure_rows, &job);
    for (int i = 0; i < workers; i++)
        *range = (value_range){fmin(range->lowest, ranges[i].lowest),
                               fmax(range->highest, ranges[i].highest),
                               range->finite && ranges[i].finite};
}

static char *field_at(const host_field *field, int64_t z, int64_t y, int64_t x) {
    return (char *)field->data +
           (size_t)(grid_row(&field->layout, z, y) + x) * besag_type_size(field->precision);
}

static void load_row(const volume_job *job, int64_t z, int64_t y) {
    const host_field *field = job->field;
    const int64_t *size = job->pixels->size.n, *origin = field->origin.n;
    const int64_t from_z = clamp64(z - origin[AXIS_Z], 0, size[AXIS_Z] - 1);
    const int64_t from_y = clamp64(y - origin[AXIS_Y], 0, size[AXIS_Y] - 1);
    const int64_t start = origin[AXIS_X], end = start + size[AXIS_X];
    typed_row left = volume_row(job->pixels, from_z, from_y, 0, start);
    typed_row right =
        volume_row(job->pixels, from_z, from_y, size[AXIS_X] - 1, job->window.n[AXIS_X] - end);
    left.stride = right.stride = 0;
    job->convert->load(field_at(field, z, y, 0), left, field->scale);
    job->convert->load(field_at(field, z, y, start),
                       volume_row(job->pixels, from_z, from_y, 0, size[AXIS_X]), field->scale);
    job->convert->load(field_at(field, z, y, end), right, field->scale);
}

static void load_rows(const void *argument, int64_t first, int64_t end, int worker, double *sums) {
    (void)worker, (void)sums;
    const volume_job *job = argument;
    const host_field *field = job->field;
    const int64_t height = field->layout.size.n[AXIS_Y], *window = job->window.n;
    for (int64_t row = first; row < end; row++) {
        const int64_t z = row / height, y = row % height;
        const int64_t width = z < window[AXIS_Z] && y < window[AXIS_Y] ? window[AXIS_X] : 0;
        if (width > 0)
            load_row(job, z, y);
        const typed_row rest = {(void *)&field->outside, BESAG_FLOAT64, 0,
                                field->layout.stride - width};
        job->convert->load(field_at(field, z, y, width), rest, SAME_UNITS);
    }
}

void volume_load(besag_context *context, const volume *pixels, const host_field *field,
                 extent window) {
    const volume_job job = {convert_kernels_for(context->isa, field->precision), pixels, field,
                            window, NULL};
    for_ranges(context, pool_workers(context, extent_count(window)),
               extent_rows(field->layout.size), ROWS_PER_TASK, load_rows, &job);
}

static void store_rows(const void *argument, int64_t first, int64_t end, int worker, double *sums) {
    (void)worker;
    const volume_job *job = argument;
    const int64_t *size = job->pixels->size.n, *origin = job->field->origin.n;
    for (int64_t row = first; row < end; row++) {
        const int64_t z = row / size[AXIS_Y], y = row % size[AXIS_Y];
        const char *source =
            field_at(job->field, z + origin[AXIS_Z], y + origin[AXIS_Y], origin[AXIS_X]);
        sums[0] += (double)job->convert->store(volume_row(job->pixels, z, y, 0, size[AXIS_X]),
                                               source, job->field->scale);
    }
}

int64_t volume_store(besag_context *context, const volume *pixels, const host_field *field) {
    const volume_job job = {.convert = convert_kernels_for(context->isa, field->precision),
                            .pixels = pixels,
                            .field = field};
    const int workers = pool_workers(context, extent_count(pixels->size));
    return (int64_t)for_ranges(context, workers, extent_rows(pixels->size), ROWS_PER_TASK,
                               store_rows, &job)
        .sum[0];
}

static void copy_row(const convert_kernels *convert, typed_row target, typed_row source) {
    if (target.type != source.type) {
        double batch[BATCH];
        convert->load(batch, source, SAME_UNITS);
        convert->store(target, batch, SAME_UNITS);
        return;
    }
    for (int64_t i = 0; i < target.count; i++)
        memcpy((char *)target.data + i * target.stride, (char *)source.data + i * source.stride,
               besag_type_size(target.type));
}

void volume_copy(besag_context *context, const volume *target, const volume *source,
                 extent origin) {
    const int64_t *size = target->size.n;
    for (int64_t row = 0; row < extent_rows(target->size); row++) {
        const int64_t z = row / size[AXIS_Y], y = row % size[AXIS_Y];
        for (int64_t x = 0; x < size[AXIS_X]; x += BATCH) {
            const int64_t count = min64(BATCH, size[AXIS_X] - x);
            copy_row(convert_kernels_f64(context->isa), volume_row(target, z, y, x, count),
                     volume_row(source, z + origin.n[AXIS_Z], y + origin.n[AXIS_Y],
                                x + origin.n[AXIS_X], count));
        }
    }
}
