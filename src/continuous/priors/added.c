#include "continuous/priors/added.h"

static totals inner_curvature(const prior *inner, const curvature_query *query) {
    return inner ? inner->curvature(inner, query) : (totals){{0}};
}

/* The caller multiplies a sampled curvature up, so a term that is summed whole is scaled down. */
static totals with_whole_term(totals sampled, totals whole, const curvature_query *query) {
    for (int i = 0; i < 3; i++)
        sampled.sum[i] += whole.sum[i] / (double)query->sparsity;
    return sampled;
}

static prior_value tethered_gradient(const prior *base, const void *x, const void *along,
                                     void *result) {
    const tethered_prior *self = (const tethered_prior *)base;
    backend *space = self->A->space;
    const int64_t n = grid_elements(&self->A->layout);
    prior_value value = {.stiffness = self->weight};
    if (self->inner)
        value = self->inner->gradient(self->inner, x, NULL, result);
    else
        space->call->clear(space, result, n);
    const totals of_x = space->call->dots(space, x, self->anchor, n);
    const totals of_anchor = space->call->dots(space, self->anchor, x, n);
    value.energy += self->weight * (of_x.sum[0] / 2 - of_x.sum[1] + of_anchor.sum[0] / 2);
    space->call->combine(space, 1, result, self->weight, x, n);
    space->call->combine(space, 1, result, -self->weight, self->anchor, n);
    value.slope = along ? space->call->dots(space, result, along, n).sum[1] : 0;
    return value;
}

static totals tethered_curvature(const prior *base, const curvature_query *query) {
    const tethered_prior *self = (const tethered_prior *)base;
    backend *space = self->A->space;
    const int64_t n = grid_elements(&self->A->layout);
    totals products = space->call->dots(space, query->u, query->v, n);
    products.sum[2] = space->call->dots(space, query->v, query->v, n).sum[0];
    for (int i = 0; i < 3; i++)
        products.sum[i] *= self->weight;
    return with_whole_term(inner_curvature(self->inner, query), products, query);
}

tethered_prior tethered_new(const linear_operator *A, const prior *inner, const void *anchor,
                            double weight) {
    const prior alone = {stencil_point(), .usual_stiffness = weight};
    tethered_prior self = {inner ? *inner : alone, A, inner, anchor, weight};
    self.base.gradient = tethered_gradient;
    self.base.curvature = tethered_curvature;
    return self;
}

static prior_value bounded_gradient(const prior *base, const void *x, const void *along,
                                    void *result) {
    const bounded_prior *self = (const bounded_prior *)base;
    backend *space = self->A->space;
    prior_value value = self->inner->gradient(self->inner, x, along, result);
    const likelihood_run run = {self->walls, x, .a = along ? along : x, .pull = result};
    const totals sums = space->call->likelihood(space, &run, grid_elements(&self->A->layout));
    value.energy += sums.sum[0];
    value.slope += along ? sums.sum[1] : 0;
    return value;
}

static totals bounded_curvature(const prior *base, const curvature_query *query) {
    const bounded_prior *self = (const bounded_prior *)base;
    backend *space = self->A->space;
    const likelihood_run run = {self->walls, query->x, .a = query->u, .b = query->v};
    return with_whole_term(inner_curvature(self->inner, query),
                           space->call->likelihood(space, &run, grid_elements(&self->A->layout)),
                           query);
}

bounded_prior bounded_new(const linear_operator *A, const prior *inner, double lowest,
                          double highest, double weight) {
    bounded_prior self = {
        *inner, A, inner, {.bounds = true, .zero = lowest, .highest = highest, .weight = weight}};
    self.base.gradient = bounded_gradient;
    self.base.curvature = bounded_curvature;
    return self;
}
