/* The steps of multigrid for a weighted Laplacian A. continuous/solvers/membrane.h has the energy.
 */
#pragma once

#include "kernels/variants.h"

/* Each field has rows `stride` apart, a multiple of MEMBRANE_ALIGNMENT, and zeros all around it: a
 * row above, at least one column after, and rows below up to an even height plus one. */
typedef struct membrane_grid {
    int64_t height, width, stride;
    float *right, *down, *anchors;
} membrane_grid;

enum { MEMBRANE_ALIGNMENT = 32 };

typedef enum membrane_step {
    MEMBRANE_APPLY,    /* out = A x; returns <x, out> */
    MEMBRANE_START,    /* out = a step of Jacobi's method for A x = b, from zero */
    MEMBRANE_RELAX,    /* out = the same from x; returns <b, out> */
    MEMBRANE_RESTRICT, /* the coarse out = b - A x, summed over squares of four */
    MEMBRANE_PROLONG,  /* out += the coarse x */
} membrane_step;

typedef struct membrane_pass {
    membrane_step step;
    const membrane_grid *grid;
    const float *b, *x;
    float *out;
    int64_t coarse_stride;
} membrane_pass;

typedef struct membrane_kernels {
    /* Does rows 2 * first to 2 * end - 1. */
    double (*run)(const membrane_pass *pass, int64_t first, int64_t end);
} membrane_kernels;

DECLARE_KERNELS(membrane_kernels, f32)
