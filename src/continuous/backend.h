/* Where fields live and are worked on: the CPU, or a GPU. Operators, priors and solvers are written
 * once against these functions, and never touch a field's memory themselves.
 *
 * Any failure, or a cancel in the middle of a pass, is kept in memory.status. After one, passes do
 * nothing, and `allocate` and `plan` return NULL, so check the status before using what they gave.
 */
#pragma once

#include "base/context.h"
#include "base/ranges.h"
#include "kernels/experts.h"
#include "kernels/likelihood.h"
#include "kernels/pairwise.h"
#include "signal/fourier.h"

/* A small field laid into a large one: its axis i runs along axis along[i] of the large one, from
 * `origin` on, and wraps around. It is no longer than the large one on any axis. */
typedef struct patch {
    grid small, large;
    int along[DIMENSIONS];
    extent origin;
} patch;

typedef struct backend backend;

typedef struct backend_functions {
    grid (*layout)(const backend *self, extent size);

    /* Announces about how many elements will be allocated. */
    void (*reserve)(backend *self, int64_t elements);
    void *(*allocate)(backend *self, int64_t elements);
    void (*clear)(backend *self, void *field, int64_t elements);

    /* A field in the host's memory, until the next of these calls. What is written to a `stage`
     * reaches the field with `commit`. */
    void *(*fetch)(backend *self, void *field, int64_t elements);
    void *(*stage)(backend *self, void *field, int64_t elements);
    void (*commit)(backend *self, void *field, int64_t elements);

    /* small = its part of large; large += small. */
    void (*cut)(backend *self, const patch *where, const void *large, void *small);
    void (*paste)(backend *self, const patch *where, void *large, const void *small);

    /* See kernels/vector.h. */
    totals (*dots)(backend *self, const void *u, const void *v, int64_t elements);
    double (*combine)(backend *self, double a, void *u, double b, const void *v, int64_t elements);
    totals (*advance)(backend *self, void *x, void *step, const void *direction, double a, double b,
                      int64_t elements);

    /* See signal/fourier.h. */
    void *(*plan)(backend *self, extent size, bool stack);
    double (*filter)(backend *self, const void *plan, const fourier_filter *filter);
    void (*solve_toeplitz)(backend *self, const void *plan, void *field, const void *spectra);

    /* See kernels/pairwise.h. */
    totals (*pairwise_sweep)(backend *self, const pairwise_field *field,
                             const pairwise_sweep *sweep);
    totals (*pairwise_curvature)(backend *self, const pairwise_field *field,
                                 const curvature_query *query);

    /* See kernels/experts.h. These cover all the planes. */
    totals (*experts_gradient)(backend *self, const expert_field *field, const void *x,
                               void *result);
    totals (*experts_curvature)(backend *self, const expert_field *field,
                                const curvature_query *query);

    /* See kernels/likelihood.h. */
    totals (*likelihood)(backend *self, const likelihood_run *run, int64_t elements);

    /* The largest element, or zero if that is more. */
    double (*largest)(backend *self, const void *field, int64_t elements);

    /* Frees everything, the arena included. */
    void (*close)(backend *self);
} backend_functions;

struct backend {
    const backend_functions *call;
    besag_context *context;
    besag_type precision;
    arena memory; /* on the host */
    void *state;
    int64_t scratch_bytes; /* what the CPU's state holds */
};

backend backend_on_cpu(besag_context *context, besag_type precision);

static inline void backend_copy(backend *self, void *target, const void *source, int64_t elements) {
    self->call->clear(self, target, elements);
    self->call->combine(self, 0, target, 1, source, elements);
}

/* The CPU's scratch memory, of at least this size until the next call; NULL on failure. */
void *cpu_scratch(backend *self, int64_t bytes);
