/* The operator, prior and solver for one group of channels, which serve each tile of each frame. */
#pragma once

#include "continuous/operators/blur.h"
#include "continuous/operators/gaps.h"
#include "continuous/solvers/mm.h"
#include "tasks/restore/sensor.h"

/* It points into itself, so it stays where it is opened. Only one of the solvers is made. */
typedef struct workshop {
    const restore_plan *plan;
    sensor camera;
    backend space;
    blur_setup setup;
    linear_operator *A; /* one of the next two */
    blur_operator blur;
    gap_operator gaps;
    chosen_prior prior;
    fast_solver fast;
    data_term fit;
    mm_solver mm;
    double *mm_energies;
    float *values; /* on the host, one for each pixel of a tile; NULL for plain data */
} workshop;

/* Allocates nothing large yet. Close its back end whatever happens next. */
void workshop_begin(workshop *self, besag_context *context, const restore_plan *plan,
                    int64_t group);

/* About the memory that tiles of this size would take. */
int64_t workshop_bytes(workshop *self, extent tile, besag_boundary boundary);

besag_status workshop_open(workshop *self, extent tile, besag_boundary boundary);

/* One tile's part of a restoration. */
typedef struct piece {
    volume observed;
    extent core; /* where in the tile the result starts */
    volume result;
    uint64_t key; /* for random numbers */

    solver_history history;
    int64_t saturated;
} piece;

besag_status workshop_restore(workshop *self, piece *job);
