/* Iterated conditional modes (Besag 1986): each node in turn takes its best label given its
 * neighbours', until none changes. After the first sweep only the neighbours of a change are
 * visited. */
#include <string.h>

#include "base/integers.h"
#include "discrete/methods.h"

typedef struct sweeper {
    const graph_message_kernels *kernels;
    route_graph graph;
    route *routes;
    double *scratch;
    bool *pending;
} sweeper;

static besag_status sweep(search *self, const sweeper *tools, bool *changed) {
    int32_t *labels = self->best->labels;
    for (int32_t node = 0; node < self->model->nodes; node++) {
        if (!tools->pending[node])
            continue;
        tools->pending[node] = false;
        const int32_t degree = (int32_t)model_links(self->model, node, self->links);
        for (int32_t i = 0; i < degree; i++)
            tools->routes[i] = route_of(&self->links[i]);
        const stop here = {.node = node, .degree = degree, .routes = tools->routes};
        const int32_t label =
            tools->kernels->best_label(&tools->graph, &here, labels, tools->scratch);
        if (label != labels[node]) {
            labels[node] = label;
            ledger_touch(&self->best->books, node);
            for (int32_t i = 0; i < degree; i++)
                tools->pending[self->links[i].node] = true;
            *changed = true;
        }
        TRY(watch_step(&self->guard, (1 + degree) * self->model->labels));
    }
    return BESAG_OK;
}

besag_status iterate_modes(search *self) {
    const besag_model *model = self->model;
    TRY(search_ensure_labels(self));
    sweeper tools = {.kernels = graph_message_kernels_f64(self->guard.context->isa)};
    const int64_t stride = round_up(model->labels, tools.kernels->lanes);
    tools.graph = (route_graph){model->labels, stride, &model->unary, .table = &model->table};
    tools.routes = arena_take(self->memory, model->degree, sizeof *tools.routes);
    tools.scratch = arena_take(self->memory, 2 * stride, sizeof *tools.scratch);
    tools.pending = arena_take(self->memory, model->nodes, sizeof *tools.pending);
    TRY(self->memory->status);
    memset(tools.pending, true, (size_t)model->nodes);
    for (bool changed = true; changed && search_next_iteration(self);) {
        changed = false;
        const besag_status status = sweep(self, &tools, &changed);
        if (changed && (status == BESAG_OK || self->guard.expired))
            TRY(search_recount(self));
        TRY(status);
    }
    return BESAG_OK;
}
