#include "discrete/strategy.h"

/* The automatic method takes a layered cut of up to this many edges, or this many to meet a gap. */
static const double CHEAP_LAYERS = 2e5, AFFORDABLE_LAYERS = 3e7;

/* It follows messages with moves on a model of up to this many unary costs, or to meet a gap. */
enum { CHEAP_TO_POLISH = 1 << 15 };

/* On a grid or graph of up to this many nodes it goes on to the methods for any cliques. */
enum { FEW_NODES = 1024 };

/* The bound that needs no solver. It also finds a node that has no finite label. */
static besag_status bound_by_floor(search *self) {
    double bound;
    TRY(energy_floor(self->guard.context, self->model, &bound));
    return search_raise_bound(self, bound);
}

/* A method with no bound of its own borrows one, if there is a gap to meet. */
static besag_status borrow_bound(search *self, workshop *tools) {
    if (isnan(self->options.gap) || search_is_settled(self))
        return BESAG_OK;
    return pass_messages(self, tools, GOAL_BOUND);
}

static besag_status prepare_descent(search *self, workshop *tools) {
    TRY(bound_by_floor(self));
    TRY(find_feasible(self));
    return borrow_bound(self, tools);
}

/* Unless the table is a metric, expansion may miss even a change to one node. */
static besag_status expand_fully(search *self, workshop *tools) {
    const besag_model *model = self->model;
    TRY(expand(self, tools));
    const bool metric =
        model->table.truncated && model->table.quadratic == 0 && model->weights.lowest >= 0;
    return metric ? BESAG_OK : iterate_modes(self);
}

static besag_status cut_convex(search *self, workshop *tools) {
    if (!pairs_are_convex(self->model))
        return fail(self->guard.context, BESAG_INVALID,
                    "method is cut, which needs two labels, or convex pairwise costs with weights "
                    "of at least 0; use auto");
    bool convex;
    TRY(unary_is_convex(self, &convex));
    if (convex)
        return cut_by_jumps(self, tools);
    TRY(bound_by_floor(self));
    return cut_in_layers(self);
}

static besag_status cut(search *self, workshop *tools) {
    if (self->model->labels != 2)
        return cut_convex(self, tools);
    TRY(cut_binary(self, tools));
    if (search_is_settled(self))
        return BESAG_OK;
    TRY(find_feasible(self));
    return iterate_modes(self);
}

static besag_status choose_and_combine(search *self, workshop *tools) {
    const besag_model *model = self->model;
    bool convex = false, forest = false;
    if (model->labels > 2 && !tools->grid_messages.ready)
        TRY(model_is_forest(&self->guard, model, &forest));
    if (model->labels > 2 && !forest && pairs_are_convex(model))
        TRY(unary_is_convex(self, &convex));
    self->method = BESAG_METHOD_CUT;
    if (convex)
        return cut_by_jumps(self, tools);
    if (model->labels == 2)
        TRY(cut_binary(self, tools));
    if (search_is_settled(self))
        return BESAG_OK;
    self->method = forest ? BESAG_METHOD_BP : BESAG_METHOD_TRWS;
    TRY(pass_messages(self, tools, GOAL_ANNEALED));
    TRY(find_feasible(self));
    if (search_is_settled(self) || self->gave_up)
        return BESAG_OK;
    const double most_edges = isnan(self->options.gap) ? CHEAP_LAYERS : AFFORDABLE_LAYERS;
    if (model->labels > 2 && pairs_are_convex(model) && layered_edges(model) <= most_edges) {
        self->method = BESAG_METHOD_CUT;
        return cut_in_layers(self);
    }
    const bool worth_polishing =
        model->nodes * model->labels <= CHEAP_TO_POLISH || !isnan(self->options.gap);
    return worth_polishing ? expand_fully(self, tools) : BESAG_OK;
}

/* A model of factors gets the whole search over cliques, and so does a small one to meet a gap. */
static besag_status finish_over_cliques(search *self) {
    const besag_model *model = self->model;
    const bool is_small =
        model->nodes <= FEW_NODES && model->nodes * model->labels <= CHEAP_TO_POLISH;
    if (search_is_settled(self) || self->gave_up || !(is_small || model->cardinalities))
        return BESAG_OK;
    return search_cliques(self, model->cardinalities || !isnan(self->options.gap)
                                    ? BESAG_METHOD_BRANCH
                                    : BESAG_METHOD_AUTO);
}

/* Factors often repeat a pair, which only the methods for cliques see as no loop. And they prove a
 * few variables' minimum sooner than messages would stall. */
static bool starts_over_cliques(const besag_model *model, besag_method method) {
    const bool is_tiny = model->labels > 2 && model->nodes <= FEW_NODES / 8;
    return model->factors || method >= BESAG_METHOD_ANNEAL ||
           (model->cardinalities &&
            (method == BESAG_METHOD_BP || (method == BESAG_METHOD_AUTO && is_tiny)));
}

static besag_status run_method(search *self, workshop *tools) {
    const besag_method method = self->options.method;
    if (starts_over_cliques(self->model, method))
        return search_cliques(self, method ? method : BESAG_METHOD_BRANCH);
    if (self->model->degree == 0 || self->model->labels == 1) { /* the cheapest labels are best */
        self->best->exists = false;
        TRY(search_ensure_labels(self));
        return search_raise_bound(self, self->energy);
    }
    switch (method) {
    case BESAG_METHOD_CUT:
        return cut(self, tools);
    case BESAG_METHOD_EXPANSION:
        TRY(prepare_descent(self, tools));
        return expand_fully(self, tools);
    case BESAG_METHOD_SWAP:
        TRY(prepare_descent(self, tools));
        return swap_labels(self, tools);
    case BESAG_METHOD_ICM:
        TRY(prepare_descent(self, tools));
        return iterate_modes(self);
    case BESAG_METHOD_TRWS:
        TRY(pass_messages(self, tools, GOAL_TRWS));
        return find_feasible(self);
    case BESAG_METHOD_BP:
        TRY(borrow_bound(self, tools));
        TRY(pass_messages(self, tools, GOAL_BP));
        return find_feasible(self);
    default:
        TRY(choose_and_combine(self, tools));
        return finish_over_cliques(self);
    }
}

besag_status strategy_run(search *self, workshop *tools) {
    self->method = self->options.method ? self->options.method : BESAG_METHOD_ICM;
    self->energy = INFINITY;
    self->bound = -INFINITY;
    if (self->best->exists)
        TRY(search_recount(self));
    TRY(search_raise_bound(self, tools->bound));
    const besag_status status = run_method(self, tools);
    if (!self->guard.expired)
        TRY(status);
    TRY(search_ensure_labels(self));
    if (self->bound == -INFINITY)
        TRY(bound_by_floor(self));
    tools->bound = self->bound;
    return BESAG_OK;
}
