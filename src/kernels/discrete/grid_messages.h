/* Min-sum messages on a grid that is cut into one tile for each vector lane. The points at the same
 * place in every tile form a bundle, and are updated together. An edge between two bundles joins
 * lane i of one to lane i + shift of the other, which reaches its vectors through a shifted
 * pointer. Lanes that join nothing have weight 0 and carry zeros, so what spills over does no harm.
 */
#pragma once

#include "kernels/variants.h"

/* 1 as a fraction. */
enum { WHOLE_SHARE = 1 << 14 };

/* Places are counted in elements, and include any shift. */
typedef struct bundle_link {
    int64_t message, weight, label;
    int64_t end; /* 0 if this bundle's label picks the table's row */
} bundle_link;

/* Its links to bundles that are earlier in the order come first. */
typedef struct bundle {
    int64_t index;
    int32_t earlier, degree;
    const bundle_link *links;
} bundle;

/* The first three are symmetric tables with a zero diagonal and a reach of 1, 2 and 3. */
typedef enum message_form {
    FORM_POTTS,
    FORM_REACH_2,
    FORM_REACH_3,
    FORM_LINEAR,
    FORM_BANDED,
    FORM_DENSE
} message_form;

/* Whole costs from 0 to `top`, laid out like a pair_table. Where `power` is 1 or 2, they are
 * min(values[1] * d^power, top). */
typedef struct narrow_table {
    message_form form;
    const int32_t *values;
    int64_t row_step, reach;
    int32_t top;
    int power;
} narrow_table;

typedef struct bundle_graph {
    int64_t labels, offsets;
    narrow_table table;
    const bundle *order;
    void *unary;    /* `labels` vectors for each bundle */
    void *messages; /* `labels` vectors for each edge, towards whichever end is visited next */
    void *weights;
    void *shares; /* a vector for each bundle: the part of its belief that each edge gets */
    void *chosen; /* a spare vector and then the labels, for each bundle */
} bundle_graph;

/* `scratch` is aligned, and holds SCRATCH_PER_LABEL vectors for each label and SCRATCH_EXTRA more.
 */
enum { SCRATCH_PER_LABEL = 8, SCRATCH_EXTRA = 24 };

typedef struct grid_message_kernels {
    int64_t lanes;
    int32_t most; /* that a unary cost may be */

    /* Writes `labels` vectors from a row for each lane, each padded to a multiple of `lanes`. */
    void (*transpose)(const void *rows, int64_t labels, void *vectors);

    /* Sets the shares of bundles first to end - 1 of the order. */
    void (*share)(const bundle_graph *graph, int64_t first, int64_t end);

    /* Sends those bundles' messages onward. `boost` moves each share that part of the way to 1.
     * Without it, the results of a whole pass add up to a lower bound. */
    int64_t (*pass)(const bundle_graph *graph, int64_t first, int64_t end, bool backward,
                    int32_t boost, void *scratch);

    /* Chooses their labels, given the earlier bundles' labels and the later ones' messages. */
    void (*decode)(const bundle_graph *graph, int64_t first, int64_t end, void *scratch);

    /* target = (the sum of the sources) / 2^shift, for `count` vectors. */
    void (*pool)(void *target, const void *const *sources, int source_count, int shift,
                 int64_t count);

    /* Copies a message, held to what an edge of this weight can carry. */
    void (*inherit)(const bundle_graph *graph, void *target, const void *source,
                    const void *weight);
} grid_message_kernels;

DECLARE_KERNELS(grid_message_kernels, i16)
DECLARE_KERNELS(grid_message_kernels, i32)
