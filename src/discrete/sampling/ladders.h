/* Parallel tempering on a graph. Each ladder has chains from a temperature of 1 up to one at which
 * only the zeros count, and neighbouring rungs swap labellings, so that the coldest can leave its
 * mode. */
#pragma once

#include "discrete/sampling/chains.h"

/* Chain r * count + l is rung r of ladder l, so the counted ones come first. */
typedef struct ladders {
    chain_set chains;
    int64_t count, rungs;
    double *energies;   /* of each chain */
    double *rejections; /* between each rung and the next, summed since the last tuning */
    double *spacing;    /* scratch */
    int64_t swaps;
} ladders;

/* With one rung these are plain chains, and may be on a lattice. */
besag_status ladders_new(prepared_model *target, int64_t count, int64_t rungs, int64_t seed,
                         ladders *self);
besag_status ladders_run(ladders *self, int64_t sweeps, const tallies *counts);

/* Moves the temperatures, so that swaps would be refused equally often at every rung. */
void ladders_tune(ladders *self);

/* Enough that most swaps succeed. */
int64_t rungs_needed(const factor_graph *graph);
