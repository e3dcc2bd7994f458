#include "discrete/model/arrays.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/integers.h"
#include "base/watch.h"
#include "kernels/convert.h"

enum { CHUNK = 1024, PIECE = 128 * CHUNK };

static const units AS_THEY_ARE = {0, 1};

/* The longest evenly spaced row that starts at this element, up to `count`. */
static typed_row row_at(const besag_array *array, int64_t index, int64_t count) {
    typed_row row = {array->data, array->type, (int64_t)besag_type_size(array->type), 1};
    int axis = array->rank - 1;
    for (; axis >= 0; axis--) {
        if (row.count == 1 && array->shape[axis] > 1)
            row.stride = array->strides[axis];
        if (array->shape[axis] > 1 && array->strides[axis] != row.stride * row.count)
            break;
        row.count *= array->shape[axis];
    }
    const int64_t skipped = index % row.count;
    char *data = (char *)array->data + skipped * row.stride;
    for (index /= row.count; axis >= 0; index /= array->shape[axis--])
        data += index % array->shape[axis] * array->strides[axis];
    return (typed_row){data, row.type, row.stride, min64(row.count - skipped, count)};
}

void array_read(instruction_set isa, const besag_array *array, int64_t first, int64_t count,
                double *values) {
    for (int64_t done = 0; done < count;) {
        const typed_row row = row_at(array, first + done, count - done);
        convert_kernels_f64(isa)->load(values + done, row, AS_THEY_ARE);
        done += row.count;
    }
}

void array_write(instruction_set isa, const besag_array *array, int64_t first, int64_t count,
                 const double *values) {
    for (int64_t done = 0; done < count;) {
        const typed_row row = row_at(array, first + done, count - done);
        convert_kernels_f64(isa)->store(row, values + done, AS_THEY_ARE);
        done += row.count;
    }
}

bool array_is_contiguous(const besag_array *array) {
    const int64_t count = besag_array_count(array);
    if (count == 0)
        return true;
    const typed_row row = row_at(array, 0, count);
    return row.count == count && row.stride == (int64_t)besag_type_size(array->type);
}

besag_status array_write_integers(besag_context *context, const besag_array *array,
                                  const int32_t *values) {
    const int64_t total = besag_array_count(array);
    const bool alike = array->type == BESAG_INT32 && array_is_contiguous(array);
    watch guard = watch_on(context);
    for (int64_t first = 0; first < total; first += CHUNK) {
        const int64_t count = min64(CHUNK, total - first);
        TRY(watch_step(&guard, count));
        if (alike) {
            memcpy((int32_t *)array->data + first, values + first, (size_t)count * sizeof *values);
            continue;
        }
        double chunk[CHUNK];
        for (int64_t i = 0; i < count; i++)
            chunk[i] = values[first + i];
        array_write(context->isa, array, first, count, chunk);
    }
    return BESAG_OK;
}

place_text describe_place(const char *name, const besag_array *array, int64_t index) {
    place_text place;
    int length = snprintf(place.text, sizeof place.text, "%.38s", name);
    int64_t block = besag_array_count(array);
    for (int axis = 0; axis < array->rank; axis++) {
        block /= array->shape[axis];
        length +=
            snprintf(place.text + length, sizeof place.text - (size_t)length, "%s%" PRId64 "%s",
                     axis ? ", " : "[", index / block, axis == array->rank - 1 ? "]" : "");
        index %= block;
    }
    return place;
}

besag_status indices_read(besag_context *context, const char *name, const besag_array *array,
                          int64_t lowest, int64_t highest, const char *meaning, int32_t *indices) {
    const cost_kernels *kernels = cost_kernels_f64(context->isa);
    const cost_array target = {.data = indices, .type = BESAG_INT32};
    const double low = (double)lowest, high = (double)highest;
    const int64_t total = besag_array_count(array);
    watch guard = watch_on(context);
    for (int64_t first = 0; first < total; first += CHUNK) {
        const int64_t count = min64(CHUNK, total - first);
        double chunk[CHUNK];
        cost_range range = EMPTY_RANGE;
        array_read(context->isa, array, first, count, chunk);
        kernels->inspect(chunk, count, &range);
        const bool bad = range.invalid || range.infinite || range.fractional ||
                         range.lowest < low || range.highest > high;
        for (int64_t i = 0; bad && i < count; i++)
            if (!(chunk[i] >= low && chunk[i] <= high && chunk[i] == floor(chunk[i])))
                return fail(context, BESAG_INVALID,
                            "%s is %.15g, but must be %s, from %" PRId64 " to %" PRId64,
                            describe_place(name, array, first + i).text, chunk[i], meaning, lowest,
                            highest);
        kernels->write(&target, first, count, chunk);
        TRY(watch_step(&guard, count));
    }
    return BESAG_OK;
}

void range_include(cost_range *range, const cost_range *other) {
    range->lowest = fmin(range->lowest, other->lowest);
    range->highest = fmax(range->highest, other->highest);
    range->infinite |= other->infinite;
    range->invalid |= other->invalid;
    range->fractional |= other->fractional;
    range->needs_double |= other->needs_double;
}

static bool holds(besag_type type, const cost_range *range) {
    if (!type_is_integer(type))
        return type == BESAG_FLOAT64 || !range->needs_double;
    return !range->infinite && !range->fractional &&
           range_size(range) <= (type == BESAG_INT16 ? INT16_MAX : INT32_MAX);
}

static besag_type narrowest_type(const cost_range *range) {
#define CHOOSE(constant, type)  \
    if (holds(constant, range)) \
        return constant;
    FOR_EACH_COST_TYPE(CHOOSE)
    return BESAG_FLOAT64;
}

/* Copying in the hope that the target's type holds everything. Each task gives up at the first
 * chunk that shows otherwise. */
typedef struct copy_job {
    instruction_set isa;
    const besag_array *source;
    cost_array *target;
    cost_range *ranges; /* one for each worker */
    atomic_bool spoilt;
} copy_job;

static void copy_piece(void *job, int64_t task, int worker) {
    copy_job *self = job;
    const cost_kernels *kernels = cost_kernels_f64(self->isa);
    const int64_t end = min64((task + 1) * PIECE, self->target->count);
    cost_range range = EMPTY_RANGE;
    for (int64_t first = task * PIECE; first < end && !atomic_load(&self->spoilt); first += CHUNK) {
        const int64_t count = min64(CHUNK, end - first);
        _Alignas(64) double chunk[CHUNK];
        array_read(self->isa, self->source, first, count, chunk);
        kernels->inspect(chunk, count, &range);
        if (range.invalid || !holds(self->target->type, &range))
            atomic_store(&self->spoilt, true);
        else
            kernels->write(self->target, first, count, chunk);
    }
    range_include(&self->ranges[worker], &range);
}

static besag_status name_invalid_cost(besag_context *context, const char *name,
                                      const besag_array *array) {
    const int64_t total = besag_array_count(array);
    for (int64_t first = 0; first < total; first += CHUNK) {
        const int64_t count = min64(CHUNK, total - first);
        double chunk[CHUNK];
        array_read(context->isa, array, first, count, chunk);
        for (int64_t i = 0; i < count; i++)
            if (!(chunk[i] > -INFINITY))
                return fail(context, BESAG_INVALID, "%s is %s, but must be a number or +inf",
                            describe_place(name, array, first + i).text,
                            isnan(chunk[i]) ? "NaN" : "-inf");
    }
    return fail(context, BESAG_INVALID, "%s changed while it was being read", name);
}

/* Widens the range, and leaves the data unfinished if the type proves too narrow for that. */
static besag_status try_copy(arena *memory, const besag_array *array, cost_array *costs) {
    besag_context *context = memory->context;
    costs->data = arena_take(memory, costs->count, besag_type_size(costs->type));
    TRY(memory->status);
    const int workers = pool_workers(context, costs->count / 8);
    cost_range ranges[BESAG_MAX_THREADS];
    for (int worker = 0; worker < workers; worker++)
        ranges[worker] = EMPTY_RANGE;
    copy_job job = {context->isa, array, costs, ranges, false};
    watch guard = watch_on(context);
    TRY(watch_run(&guard, workers, divide_up(costs->count, PIECE), copy_piece, &job));
    for (int worker = 0; worker < workers; worker++)
        range_include(&costs->range, &ranges[worker]);
    return BESAG_OK;
}

/* Starts with `type`, and starts again with a wider one if need be. */
static besag_status copy_costs(arena *memory, const char *name, const besag_array *array,
                               besag_type type, cost_array *costs) {
    *costs = (cost_array){.type = type, .count = besag_array_count(array), .range = EMPTY_RANGE};
    for (;; costs->type = narrowest_type(&costs->range)) {
        TRY(try_copy(memory, array, costs));
        if (costs->range.invalid)
            return name_invalid_cost(memory->context, name, array);
        if (holds(costs->type, &costs->range))
            return BESAG_OK;
    }
}

/* The narrowest type that holds a sample from all over the array. */
static besag_type likely_type(instruction_set isa, const besag_array *array) {
    enum { SAMPLES = 64, LENGTH = 16 };
    const int64_t total = besag_array_count(array), step = max64(total / SAMPLES, LENGTH);
    cost_range range = EMPTY_RANGE;
    for (int64_t first = 0; first < total; first += step) {
        double sample[LENGTH];
        array_read(isa, array, first, min64(LENGTH, total - first), sample);
        cost_kernels_f64(isa)->inspect(sample, min64(LENGTH, total - first), &range);
    }
    return narrowest_type(&range);
}

besag_status costs_read(arena *memory, const char *name, const besag_array *array,
                        cost_array *costs) {
    return copy_costs(memory, name, array, likely_type(memory->context->isa, array), costs);
}

besag_status costs_read_doubles(arena *memory, const char *name, const besag_array *array,
                                cost_array *costs) {
    return copy_costs(memory, name, array, BESAG_FLOAT64, costs);
}

besag_status weights_read(arena *memory, const char *name, const besag_array *array, int rank,
                          const int64_t *shape, cost_array *weights) {
    double one = 1;
    const besag_array unit = besag_array_view(&one, BESAG_FLOAT64, 0, NULL);
    array = array ? array : &unit;
    TRY(array_check_shape(memory->context, name, array, array->rank ? rank : 0, shape));
    TRY(costs_read(memory, name, array, weights));
    weights->uniform = array->rank == 0;
    weights->count = 1;
    for (int axis = 0; axis < rank; axis++)
        weights->count *= shape[axis];
    return BESAG_OK;
}

besag_status costs_widen(arena *memory, cost_array *costs, const cost_range *range) {
    cost_range both = costs->range;
    range_include(&both, range);
    if (!holds(costs->type, &both)) {
        const besag_array old = besag_array_view(costs->data, costs->type, 1, &costs->count);
        cost_array wider;
        TRY(copy_costs(memory, "costs", &old, narrowest_type(&both), &wider));
        *costs = wider;
    }
    costs->range = both;
    return BESAG_OK;
}
