/* The public calls: besag_minimize, and the solver that can be run again. */
#include <string.h>

#include "base/table.h"
#include "discrete/strategy.h"

static const char *const method_names[] = {"auto", "cut",    "expansion", "swap",   "trws", "bp",
                                           "icm",  "anneal", "exact",     "branch", NULL};

#define STRUCT besag_minimize_options
static const besag_field option_fields[] = {
    CHOICE(method, method_names, "The solver; auto picks and combines them"),
    REAL(gap, AUTOMATIC, 0, INFINITY,
         "Stop once (energy - bound) / |energy| is proved this small; without it, once progress "
         "dies down"),
    REAL(seconds, AUTOMATIC, 0, INFINITY, "Stop after this long, with the best labelling so far"),
    INTEGER(iterations, 0, 0, INFINITY,
            "The most sweeps over the nodes or cycles over the labels; 0 is no limit"),
    INTEGER(seed, 0, -INFINITY, INFINITY, "Picks the random numbers"),
};
static const besag_table options_table = TABLE(option_fields);
#undef STRUCT

#define STRUCT besag_minimize_report
static const besag_field report_fields[] = {
    CHOICE(stop, stop_names, "Why the solver stopped"),
    CHOICE(method, method_names, "The solver that did most of the work"),
    REAL(energy, 0, -INFINITY, INFINITY, "The energy of the labels"),
    REAL(lower_bound, 0, -INFINITY, INFINITY, "No labelling has a lower energy than this"),
    INTEGER(iterations, 0, 0, INFINITY, "Sweeps over the nodes or cycles over the labels"),
    SECONDS_REPORT,
    REALS(times, "Each time at which the energy or the bound improved"),
    REALS(energies, "The energy at each of those times"),
    REALS(lower_bounds, "The bound at each of those times"),
};
static const besag_table report_table = TABLE(report_fields);
#undef STRUCT

const besag_table *besag_minimize_options_table(void) {
    return &options_table;
}

const besag_table *besag_minimize_report_table(void) {
    return &report_table;
}

void besag_minimize_defaults(besag_minimize_options *options, size_t size) {
    besag_table_defaults(&options_table, options, size);
}

struct besag_solver {
    kept life;
    const besag_model *model;
    besag_model *own_model; /* the same, if it is a copy */
    incumbent best;
    workshop tools;
};

/* `labels` is where to keep the best labelling, or NULL for memory of its own. */
static besag_status solver_fill(besag_solver *self, const besag_model *model, bool lasting,
                                bool wants_pairs, int32_t *labels) {
    besag_context *context = &self->life.keeper;
    arena *memory = &self->life.memory;
    if (lasting || !model_is_pairwise(model))
        TRY(model_solver_copy(context, model, wants_pairs, &self->own_model));
    self->model = self->own_model ? self->own_model : model;
    workshop *tools = &self->tools;
    tools->general = graph_cut_on(context, self->model);
    tools->grid = grid_cut_on(context, self->model, &tools->general);
    tools->grid.keeps_flows = lasting;
    tools->bound = -INFINITY;
    tools->graph_messages.memory = tools->grid_messages.memory = arena_on(context);
    self->best.labels = labels ? labels : arena_take(memory, model->nodes, sizeof *labels);
    self->best.books = ledger_new(memory, self->model);
    return memory->status;
}

static besag_status solver_new(besag_context *context, const besag_model *model, bool lasting,
                               bool wants_pairs, int32_t *labels, besag_solver **solver) {
    besag_solver *self = *solver = kept_new(context, sizeof *self);
    if (!self)
        return BESAG_LIMIT;
    kept_enter(&self->life, context);
    return kept_leave(&self->life, context, solver_fill(self, model, lasting, wants_pairs, labels));
}

besag_status besag_solver_new(besag_context *context, const besag_model *model,
                              besag_solver **solver) {
    TRY(progress_begin(context));
    if (!model || !solver)
        return fail(context, BESAG_INVALID, "%s is missing", model ? "solver" : "model");
    besag_status status = solver_new(context, model, true, true, NULL, solver);
    if (status == BESAG_OK)
        status = progress_end(context);
    if (status != BESAG_OK) {
        besag_solver_free(*solver);
        *solver = NULL;
    }
    return status;
}

void besag_solver_free(besag_solver *solver) {
    if (!solver)
        return;
    graph_cut_free(&solver->tools.general);
    arena_free(&solver->tools.grid.memory);
    graph_passer_free(&solver->tools.graph_messages);
    grid_passer_free(&solver->tools.grid_messages);
    besag_model_free(solver->own_model);
    kept_free(&solver->life);
}

/* One call's arguments. */
typedef struct request {
    const besag_array *start, *labels;
    besag_minimize_options options;
    double began;
} request;

static besag_status read_request(besag_context *context, const besag_model *model,
                                 const besag_minimize_options *options, request *call) {
    call->began = system_seconds();
    TRY(options_read(context, &options_table, options, &call->options));
    TRY(labels_check_shape(context, model, "labels", call->labels));
    return labels_check_type(context, model, "labels", call->labels);
}

static besag_stop reason_to_stop(const search *self) {
    if (self->bound == INFINITY)
        return BESAG_STOP_INFEASIBLE;
    if (search_is_proved(self))
        return BESAG_STOP_OPTIMAL;
    if (self->guard.expired)
        return BESAG_STOP_DEADLINE;
    return self->gave_up ? BESAG_STOP_ITERATIONS : BESAG_STOP_CONVERGED;
}

/* A bad start leaves a lasting solver's labels as they were. */
static besag_status read_start(search *self, const besag_array *start) {
    incumbent *best = self->best;
    int32_t *labels =
        best->exists ? arena_take(self->memory, self->model->nodes, sizeof *labels) : best->labels;
    TRY(self->memory->status);
    TRY(labels_read(self->guard.context, self->model, "start", start, labels));
    memmove(best->labels, labels, (size_t)self->model->nodes * sizeof *labels);
    ledger_touch_all(&best->books);
    best->exists = true;
    return BESAG_OK;
}

static besag_status run_search(besag_solver *solver, const request *call, search *self) {
    besag_context *context = self->guard.context;
    self->links = arena_take(self->memory, self->model->degree, sizeof *self->links);
    TRY(self->memory->status);
    if (call->start)
        TRY(read_start(self, call->start));
    if (!isnan(call->options.seconds))
        self->guard.deadline = call->began + call->options.seconds;
    TRY(strategy_run(self, &solver->tools));
    if (call->labels->data != self->best->labels)
        TRY(array_write_integers(context, call->labels, self->best->labels));
    return progress_end(context);
}

static besag_status deliver(besag_context *context, const search *self,
                            besag_minimize_report *users_report) {
    arena memory = arena_on(context);
    besag_minimize_report report = {sizeof report,
                                    reason_to_stop(self),
                                    self->method,
                                    self->energy,
                                    self->bound,
                                    self->iterations,
                                    .seconds = system_seconds() - self->began};
    besag_reals *lists[] = {&report.times, &report.energies, &report.lower_bounds};
    for (int i = 0; i < 3; i++)
        *lists[i] = (besag_reals){
            self->recorded, arena_copy(&memory, self->history[i], self->recorded, sizeof(double))};
    const besag_status status = memory.status;
    if (status == BESAG_OK)
        report_deliver(users_report, &report, &memory);
    arena_free(&memory);
    return status;
}

static besag_status solver_run(besag_context *context, besag_solver *solver, const request *call,
                               besag_minimize_report *report) {
    besag_context *keeper = kept_enter(&solver->life, context);
    arena memory = arena_on(keeper);
    search self = {solver->model, call->options, watch_on(keeper),
                   &memory,       call->began,   .best = &solver->best};
    besag_status status = kept_leave(&solver->life, context, run_search(solver, call, &self));
    if (status == BESAG_OK)
        status = deliver(context, &self, report);
    arena_free(&memory);
    return status;
}

besag_status besag_solver_minimize(besag_context *context, besag_solver *solver,
                                   const besag_array *start, const besag_minimize_options *options,
                                   const besag_array *labels, besag_minimize_report *report) {
    TRY(progress_begin(context));
    if (!solver)
        return fail(context, BESAG_INVALID, "solver is missing");
    request call = {.start = start, .labels = labels};
    TRY(read_request(context, solver->model, options, &call));
    return solver_run(context, solver, &call, report);
}

besag_status besag_minimize(besag_context *context, const besag_model *model,
                            const besag_array *start, const besag_minimize_options *options,
                            const besag_array *labels, besag_minimize_report *report) {
    TRY(progress_begin(context));
    if (!model)
        return fail(context, BESAG_INVALID, "model is missing");
    request call = {.start = start, .labels = labels};
    TRY(read_request(context, model, options, &call));
    const bool in_place = labels->type == BESAG_INT32 && array_is_contiguous(labels);
    const bool wants_pairs =
        call.options.method >= BESAG_METHOD_CUT && call.options.method <= BESAG_METHOD_ICM;
    besag_solver *solver;
    besag_status status =
        solver_new(context, model, false, wants_pairs, in_place ? labels->data : NULL, &solver);
    if (status == BESAG_OK)
        status = solver_run(context, solver, &call, report);
    besag_solver_free(solver);
    return status;
}

/* Cuts follow the change as it is made, and messages when they next run. */
static void write_unary(besag_solver *self, int64_t node, const double *costs) {
    const besag_model *model = self->model;
    workshop *tools = &self->tools;
    double change = INFINITY;
    for (int64_t label = 0; label < model_cardinality(model, node); label++)
        if (costs[label] < INFINITY)
            change = fmin(change, costs[label] - model_unary(model, node, label));
    tools->bound =
        isfinite(tools->bound) && isfinite(change)
            ? sum_less_rounding(tools->bound + change, fabs(tools->bound) + fabs(change), 0)
            : -INFINITY;
    tools->repainted++;
    if (tools->grid.reusable)
        grid_cut_update(&tools->grid, node, -1);
    const cost_kernels *kernels = cost_kernels_f64(self->life.keeper.isa);
    kernels->write(&model->unary, node * model->labels, model_cardinality(model, node), costs);
    if (tools->grid.reusable)
        grid_cut_update(&tools->grid, node, 1);
    if (tools->general.reusable)
        graph_cut_update(&tools->general, node);
    if (tools->grid_messages.ready)
        grid_passer_touch(&tools->grid_messages, node);
    ledger_touch(&self->best.books, node);
}

static besag_status set_unary(besag_solver *self, arena *memory, const besag_array *variables,
                              const besag_array *costs) {
    besag_context *context = memory->context;
    besag_model *model = self->own_model;
    TRY(array_check(context, "variables", variables));
    TRY(array_check(context, "costs", costs));
    const int64_t count = besag_array_count(variables), shape[] = {count, model->labels};
    const int rank = costs->rank == 1 ? 1 : 2;
    TRY(array_check_shape(context, "costs", costs, rank, shape + 2 - rank));
    int32_t *nodes = arena_take(memory, count, sizeof *nodes);
    cost_array rows;
    TRY(costs_read_doubles(memory, "costs", costs, &rows));
    TRY(indices_read(context, "variables", variables, 0, model->nodes - 1, "a variable", nodes));
    TRY(progress_end(context));
    TRY(model_admit_unary(context, model, &rows.range));
    for (int64_t i = 0; i < count; i++)
        write_unary(self, nodes[i], (double *)rows.data + (rank == 2 ? i * model->labels : 0));
    return BESAG_OK;
}

besag_status besag_solver_set_unary(besag_context *context, besag_solver *solver,
                                    const besag_array *variables, const besag_array *costs) {
    TRY(progress_begin(context));
    if (!solver)
        return fail(context, BESAG_INVALID, "solver is missing");
    arena memory = arena_on(kept_enter(&solver->life, context));
    const besag_status status = set_unary(solver, &memory, variables, costs);
    arena_free(&memory);
    return kept_leave(&solver->life, context, status);
}
