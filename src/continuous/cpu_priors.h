/* The CPU back end's functions for priors. See backend.h. */
#pragma once

#include "continuous/backend.h"

totals cpu_pairwise_sweep(backend *self, const pairwise_field *field, const pairwise_sweep *sweep);
totals cpu_pairwise_curvature(backend *self, const pairwise_field *field,
                              const curvature_query *query);
totals cpu_experts_gradient(backend *self, const expert_field *field, const void *x, void *result);
totals cpu_experts_curvature(backend *self, const expert_field *field,
                             const curvature_query *query);

/* See `differentiate` in kernels/experts.h. Only the CPU trains. */
void cpu_experts_differentiate(backend *self, const expert_field *field, const void *x,
                               double factor, expert_bank *derivatives);
