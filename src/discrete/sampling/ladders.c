/* Rungs at the coldnesses a and b swap with probability min(1, exp((a - b) (energy at a - energy at
 * b))). The even and the odd pairs take turns, which carries a labelling steadily along the ladder
 * (Syed, Bouchard-Cote, Deligiannidis and Doucet 2022). */
#include "discrete/sampling/ladders.h"

#include <string.h>

#include "base/integers.h"
#include "base/random.h"

enum { SWEEPS_PER_SWAP = 2, FEWEST_RUNGS = 6, MOST_RUNGS = 48 };

int64_t rungs_needed(const factor_graph *graph) {
    double entropy = 0;
    for (int32_t v = 0; v < graph->variables; v++)
        entropy += log(graph->sizes[v]);
    return clamp64((int64_t)(1.2 * sqrt(entropy)), FEWEST_RUNGS, MOST_RUNGS);
}

static void set_coldness(ladders *self, int64_t rung, double coldness) {
    for (int64_t ladder = 0; ladder < self->count; ladder++)
        self->chains.coldness[rung * self->count + ladder] = coldness;
}

besag_status ladders_new(prepared_model *target, int64_t count, int64_t rungs, int64_t seed,
                         ladders *self) {
    *self = (ladders){.count = count,
                      rungs,
                      arena_take(&target->memory, count * rungs, sizeof(double)),
                      arena_take_zeroed(&target->memory, rungs, sizeof(double)),
                      arena_take(&target->memory, rungs, sizeof(double))};
    TRY(chains_new(target, count * rungs, seed, NULL, &self->chains));
    self->chains.counted = count;
    if (rungs == 1 || is_infeasible(target))
        return BESAG_OK;
    const double hottest = fmin(0.1 / typical_pull(target), 0.1);
    for (int64_t rung = 1; rung < rungs; rung++)
        set_coldness(self, rung, pow(hottest, (double)rung / (double)(rungs - 1)));
    return BESAG_OK;
}

static void measure_chain(void *job, int64_t chain, int worker) {
    (void)worker;
    const ladders *self = job;
    self->energies[chain] = graph_energy(&self->chains.target->graph, self->chains.labels[chain]);
}

static besag_status swap_rungs(ladders *self) {
    chain_set *chains = &self->chains;
    watch *guard = &chains->target->guard;
    const uint64_t key = random_key(chains->seed, -1 - self->swaps);
    TRY(watch_run(guard, pool_workers(guard->context, chains->count * chains->target->graph.count),
                  chains->count, measure_chain, self));
    for (int64_t colder = 0, hotter = self->count; hotter < chains->count; colder++, hotter++) {
        const int64_t rung = colder / self->count;
        const double chance = exp(lesser((chains->coldness[colder] - chains->coldness[hotter]) *
                                             (self->energies[colder] - self->energies[hotter]),
                                         0));
        self->rejections[rung] += 1 - chance;
        if (rung % 2 == self->swaps % 2 && random_uniform(key, (uint64_t)colder) < chance) {
            int32_t *labels = chains->labels[colder];
            chains->labels[colder] = chains->labels[hotter];
            chains->labels[hotter] = labels;
        }
    }
    self->swaps++;
    return BESAG_OK;
}

besag_status ladders_run(ladders *self, int64_t sweeps, const tallies *counts) {
    if (self->rungs == 1)
        return chains_run(&self->chains, sweeps, counts);
    for (; sweeps > 0; sweeps -= SWEEPS_PER_SWAP) {
        TRY(chains_run(&self->chains, min64(sweeps, SWEEPS_PER_SWAP), counts));
        TRY(swap_rungs(self));
    }
    return BESAG_OK;
}

void ladders_tune(ladders *self) {
    const int64_t gaps = self->rungs - 1;
    double total = 0, passed = 0;
    for (int64_t gap = 0; gap < gaps; gap++)
        total += self->rejections[gap] += 1e-3;
    for (int64_t rung = 0; rung <= gaps; rung++)
        self->spacing[rung] = self->chains.coldness[rung * self->count];
    for (int64_t rung = 1, gap = 0; rung < gaps; rung++) {
        const double wanted = total * (double)rung / (double)gaps;
        while (gap + 1 < gaps && passed + self->rejections[gap] < wanted)
            passed += self->rejections[gap++];
        set_coldness(self, rung,
                     self->spacing[gap] * pow(self->spacing[gap + 1] / self->spacing[gap],
                                              (wanted - passed) / self->rejections[gap]));
    }
    memset(self->rejections, 0, (size_t)gaps * sizeof(double));
}
