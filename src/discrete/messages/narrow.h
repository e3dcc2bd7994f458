/* Fixed-point costs for the grid's message kernels. Every cost is rounded down, so a bound on the
 * narrow problem is a bound on the model's. */
#pragma once

#include "discrete/model/model.h"
#include "kernels/discrete/grid_messages.h"

/* A pair costs weight * (lowest + unit * table), and `scale` quanta make one unit of cost. */
typedef struct narrow_costs {
    bool usable; /* they resolve the differences that matter */
    besag_type type;
    narrow_table table;
    double unit, scale;
} narrow_costs;

/* For a plain grid, in BESAG_INT16 or BESAG_INT32. */
besag_status narrow_costs_find(arena *memory, const besag_model *model, besag_type type,
                               narrow_costs *costs);
