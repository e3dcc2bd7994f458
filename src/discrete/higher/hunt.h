/* Minimising over cliques of any size. */
#pragma once

#include "discrete/beliefs/messages.h"
#include "discrete/sampling/chains.h"
#include "discrete/search.h"

/* A search, seen through the restricted graph of its model. */
typedef struct hunt {
    search *owner;
    prepared_model *target;
    watch *guard;
    const factor_graph *graph;
    label_sets possible;
    int32_t *best, *trial; /* in the graph's labels */
    double energy;         /* of the best */
    double *costs;         /* scratch, for one variable */
    bool *pending;
    double patch_size; /* of the neighbourhood search, in variables */
    uint64_t draws;    /* random numbers used so far */
} hunt;

/* Moves `trial` to a finite energy if it can, and on to a local minimum, and keeps it if it is
 * best. */
besag_status hunt_polish(hunt *self);

/* For a `trial` in the labels of `part`, which is the hunt's graph or a restriction of it. */
static inline void hunt_lift(hunt *self, const factor_graph *part) {
    if (part != self->graph)
        graph_lift(part, self->trial);
}

/* Keeps `trial` as it is, if it is best. */
besag_status hunt_offer(hunt *self);

/* Raises the bound, less what rounding may have added to it. */
besag_status hunt_raise_bound(hunt *self, double bound);

/* Energies within this of the best are not worth telling apart. */
static inline double hunt_margin(const hunt *self) {
    return self->energy < INFINITY ? 1e-13 * fabs(self->energy) : 0;
}

/* Up to this many sweeps of messages, offering labellings and bounds on the way. They are
 * max-product belief propagation's, or otherwise coordinate ascent on the dual. */
besag_status pass_dual_messages(hunt *self, message_set *set, bool max_product, int64_t sweeps);

/* Marks the labels that a labelling no worse than the best could have. */
besag_status find_promising(hunt *self, message_set *set, bool *promising);

/* The same energy, with the beliefs for unary costs and the remainders for cliques. */
besag_status reparameterise(arena *memory, message_set *set, factor_graph *graph);

/* Ascends the planned tree of a restriction of the hunt's graph, and offers the labelling that it
 * suggests. `least` gets the least energy, or a lower bound if the tree is split. */
besag_status eliminate_and_offer(hunt *self, arena *memory, bucket_tree *tree, double *least);

/* Improves the best labelling by exact solutions of parts of the graph, for this much work. */
besag_status search_neighbourhoods(hunt *self, const bool *promising, double work);

/* Looks below the best energy, guided by a split tree that has ascended, for up to this much work.
 */
besag_status branch_and_bound(hunt *self, const bucket_tree *tree, const ordering *order,
                              double work);

/* Cools one Gibbs chain over this many sweeps, or as many as the time allows if that is 0, and
 * leaves its last labelling in the owner's `candidate`. */
besag_status anneal(search *owner, prepared_model *target, int64_t sweeps, int64_t seed);
