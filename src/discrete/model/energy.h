/* The energy of a labelling. A ledger keeps it as the sums of blocks of nodes, so that after a few
 * changes only their blocks are summed again, with the same bits as a fresh start would give. */
#pragma once

#include "discrete/model/model.h"

typedef struct ledger {
    const besag_model *model;
    int64_t blocks;
    double *sums;
    bool *changed;
} ledger;

enum { LEDGER_BLOCK = 2048 };

/* Every block starts out changed. */
ledger ledger_new(arena *memory, const besag_model *model);

/* To be called when a node's label or unary costs change. */
static inline void ledger_touch(ledger *self, int64_t node) {
    self->changed[node / LEDGER_BLOCK] = true;
}

void ledger_touch_all(ledger *self);

/* The energy, with any factors summed afresh. It fails only if the user cancels. */
besag_status ledger_total(besag_context *context, ledger *self, const int32_t *labels,
                          double *energy);

/* A sum of about this many terms, whose magnitudes add up to `size`, less what rounding may have
 * added to it. Errors of both signs grow as the square root of their number. */
static inline double sum_less_rounding(double sum, double size, int64_t terms) {
    return isinf(sum) ? sum : sum - 0x1p-52 * (8 + sqrt((double)terms)) * size;
}

/* A lower bound that takes each term at its least. */
besag_status energy_floor(besag_context *context, const besag_model *model, double *bound);
