/* Users' arrays of costs, labels and indices, of any type and layout, counted row by row. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "kernels/discrete/costs.h"

/* Copies elements first to first + count - 1 of a checked array. */
void array_read(instruction_set isa, const besag_array *array, int64_t first, int64_t count,
                double *values);
void array_write(instruction_set isa, const besag_array *array, int64_t first, int64_t count,
                 const double *values);
besag_status array_write_integers(besag_context *context, const besag_array *array,
                                  const int32_t *values);

bool array_is_contiguous(const besag_array *array);

/* An element's place as text for a message, such as "unary[3, 0]". */
typedef struct place_text {
    char text[40 + BESAG_MAX_AXES * 22];
} place_text;

place_text describe_place(const char *name, const besag_array *array, int64_t index);

/* Copies a checked array of whole numbers from `lowest` to `highest`. `meaning` is what they stand
 * for, such as "a label". */
besag_status indices_read(besag_context *context, const char *name, const besag_array *array,
                          int64_t lowest, int64_t highest, const char *meaning, int32_t *indices);

/* Copies a checked array into the narrowest type that holds it exactly, or into doubles. These
 * refuse NaN and minus infinity. */
besag_status costs_read(arena *memory, const char *name, const besag_array *array,
                        cost_array *costs);
besag_status costs_read_doubles(arena *memory, const char *name, const besag_array *array,
                                cost_array *costs);

/* As costs_read for weights of this shape, which may also be one number, or NULL for 1. */
besag_status weights_read(arena *memory, const char *name, const besag_array *array, int rank,
                          const int64_t *shape, cost_array *weights);

/* Makes `costs` able to hold values in `range` too, in a new copy if it takes a wider type. */
besag_status costs_widen(arena *memory, cost_array *costs, const cost_range *range);

void range_include(cost_range *range, const cost_range *other);

/* The largest magnitude among the finite values. */
static inline double range_size(const cost_range *range) {
    return fmax(fmax(-range->lowest, range->highest), 0);
}
