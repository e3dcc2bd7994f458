/* The messages of a plain grid, in fixed point, with a tile of the grid in each vector lane. */
#pragma once

#include "discrete/messages/narrow.h"
#include "discrete/messages/tiling.h"

typedef struct grid_passer {
    arena memory;
    bool ready;
    const grid_message_kernels *kernels;
    narrow_costs costs;
    tiling fine;
    double *floors;     /* for each bundle, the least unary costs that the vectors leave out */
    double *row_floors; /* for each row of bundles, the same for the pairs */
    bool *stale;        /* bundles whose unary costs have changed */
} grid_passer;

/* `memory` must be set. Leaves it not `ready` if this type cannot resolve the costs. The messages
 * are yet to be cleared or guessed. */
besag_status grid_passer_start(grid_passer *self, watch *guard, const besag_model *model,
                               besag_type type);
void grid_passer_free(grid_passer *self);

/* Sets the messages from those of coarser grids. */
besag_status grid_passer_guess(grid_passer *self, watch *guard);

/* Takes note of a node's new unary costs, and then loads all that have been noted. */
void grid_passer_touch(grid_passer *self, int64_t node);
besag_status grid_passer_refresh(grid_passer *self, watch *guard);

/* The bound that a pass's quanta stand for; with 0, the bound that needs no messages. */
double grid_passer_bound(const grid_passer *self, int64_t quanta);

/* The bound is valid without a boost, and whenever it is infinite. */
besag_status grid_passer_pass(grid_passer *self, watch *guard, bool backward, double boost,
                              double *bound);

/* Follows a backward pass. */
besag_status grid_passer_decode(grid_passer *self, watch *guard, int32_t *labels);

/* For any level: zeroes its messages, sets its shares, or runs a pass and adds up its part of the
 * bound. */
besag_status level_clear(const tiling *level, watch *guard);
besag_status level_share(const grid_passer *self, const tiling *level, watch *guard);
besag_status level_pass(const grid_passer *self, const tiling *level, watch *guard, bool backward,
                        double boost, int64_t *quanta);
