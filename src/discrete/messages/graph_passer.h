/* The messages of any pairwise model, in double precision. */
#pragma once

#include "discrete/messages/plan.h"
#include "discrete/model/model.h"
#include "kernels/discrete/graph_messages.h"

typedef struct graph_passer {
    arena memory;
    bool ready;
    bool forest; /* then one backward pass from zero messages, with a boost of 1, is exact */
    const graph_message_kernels *kernels;
    route_graph graph;
    plan order;
    int64_t nodes, edges;
} graph_passer;

static inline route route_of(const model_link *link) {
    return (route){link->weight, (int32_t)link->node, (int32_t)link->edge, link->end};
}

/* Whether the pairs form no cycle. */
besag_status model_is_forest(watch *guard, const besag_model *model, bool *forest);

/* `memory` must be set. The messages start at zero, and follow the model's unary costs. */
besag_status graph_passer_start(graph_passer *self, watch *guard, const besag_model *model,
                                bool forest);
void graph_passer_free(graph_passer *self);
besag_status graph_passer_clear(graph_passer *self, watch *guard);

/* The bound is valid without a boost, and whenever it is infinite. */
besag_status graph_passer_pass(graph_passer *self, watch *guard, bool backward, double boost,
                               double *bound);

/* Follows a backward pass. */
besag_status graph_passer_decode(graph_passer *self, watch *guard, int32_t *labels);
