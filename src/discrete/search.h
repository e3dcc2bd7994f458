/* What the solvers share during one call: the best labelling so far, its energy under the model's
 * own costs, the best lower bound, and the reasons to stop. A solver proposes labellings and bounds
 * and never states an energy, so its arithmetic cannot change what is reported. */
#pragma once

#include <besag/minimize.h>

#include "base/watch.h"
#include "discrete/model/energy.h"

/* The best labelling, which outlasts the call in a besag_solver. */
typedef struct incumbent {
    int32_t *labels;
    bool exists;
    ledger books;
} incumbent;

typedef struct search {
    const besag_model *model;
    besag_minimize_options options;
    watch guard;
    arena *memory; /* lasts for the call */
    double began;

    incumbent *best;
    double energy, bound;
    int64_t changes; /* grows whenever the best labelling changes */
    int64_t iterations;
    bool gave_up; /* the iterations ran out */
    besag_method method;

    int64_t recorded, room;
    double *history[3]; /* times, energies and bounds */

    /* Scratch, for search_offer and for any solver between offers. */
    model_link *links;
    int32_t *candidate, *queue;
    ledger trial;
} search;

/* Provides `candidate` and `queue`, with room for every node. */
besag_status search_prepare(search *self);

/* Takes what is good in `candidate`, and leaves it spoilt. Each connected region that differs from
 * the best labelling is taken only if it lowers the energy. */
besag_status search_offer(search *self);

/* Sums the energy again after best->labels has been changed and its ledger touched. */
besag_status search_recount(search *self);

/* Gives each node its cheapest label, unless there is a labelling already. */
besag_status search_ensure_labels(search *self);

besag_status search_raise_bound(search *self, double bound);

/* Whether the bound meets the energy; and whether it is near enough, or the model infeasible. */
bool search_is_proved(const search *self);
bool search_is_settled(const search *self);

/* Counts an iteration and returns true, unless the search is settled or the iterations are spent.
 */
bool search_next_iteration(search *self);
