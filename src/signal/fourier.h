/* Filtering real fields in the Fourier domain.
 *
 * A spectrum takes the same memory as its field, in an order that only this module knows. It is
 * scaled so that the transform is orthonormal: sums of products are the same in both domains. */
#pragma once

#include "base/arena.h"
#include "base/grid.h"
#include "kernels/spectral.h"

/* One of a formula's spectra, a or b: where it comes from and where it goes. */
typedef struct fourier_operand {
    const void *source; /* NULL: zero */
    void *target;       /* NULL: dropped. May be the source. */
    bool source_is_spectrum, target_is_spectrum;
    extent window; /* of a target that is a field */
} fourier_operand;

/* Fields are transformed, the formula is applied, and the results are transformed back. A source
 * that is a field needs a target, which serves as working memory. */
typedef struct fourier_filter {
    spectral_formula formula;
    fourier_operand a, b;
    const void *transfer;
    void *prior; /* half the size of a field */
    double stiffness;
    bool as_multiplier; /* use the plain DFT's scale, as a transfer function has */
} fourier_filter;

typedef struct fourier_plan fourier_plan;

/* A stack is transformed plane by plane, and not along z. Returns NULL if the arena fails. */
fourier_plan *fourier_plan_new(arena *memory, besag_type precision, extent size, bool stack);

/* The layout of the plan's fields. */
grid fourier_grid(instruction_set isa, besag_type precision, extent size);

/* Returns the formula's sum. */
double fourier_run(const fourier_plan *plan, const fourier_filter *filter);

/* On a stack, solves sum_j t[i - j] * u[j] = e[i] in place, where i and j count planes, * is
 * circular convolution, and t[-i] is t[i] mirrored. `spectra` is t[0], t[1], ... as a multiplier.
 */
void fourier_solve_toeplitz(const fourier_plan *plan, void *field, const void *spectra);
