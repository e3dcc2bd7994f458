/* Copying a model into the form that the pairwise solvers take. One with factors becomes a graph
 * with a table for each edge; any other is copied as it is. */
#include <inttypes.h>
#include <string.h>

#include "base/watch.h"
#include "discrete/model/model.h"

static besag_status copy_costs(arena *memory, cost_array *costs) {
    const int64_t count = costs->uniform ? 1 : costs->count;
    const besag_array array = besag_array_view(costs->data, costs->type, 1, &count);
    cost_array copy;
    TRY(costs_read(memory, "costs", &array, &copy));
    costs->data = copy.data;
    costs->type = copy.type;
    return BESAG_OK;
}

static besag_status fill_alike(besag_model *model, const void *input) {
    const kept life = model->life;
    *model = *(const besag_model *)input;
    model->life = life;
    arena *memory = &model->life.memory;
    pair_table *table = &model->table;
    graph_edges *edges = &model->edges;
    const int64_t labels = model->labels, before = table->row_step < 0 ? labels - 1 : 0;
    const int64_t entries = table->row_step < 0
                                ? 2 * labels - 1
                                : labels * labels * (table->edge_step ? edges->count : 1);
    const double *values = arena_copy(memory, table->values - before, entries, sizeof *values);
    model->pairs = arena_copy(memory, model->pairs, model->offsets, sizeof *model->pairs);
    edges->ends = arena_copy(memory, edges->ends, 2 * edges->count, sizeof *edges->ends);
    TRY(memory->status);
    table->values = values + before;
    TRY(copy_costs(memory, &model->unary));
    for (int64_t k = 0; k < model->offsets; k++)
        TRY(copy_costs(memory, &model->pairs[k].weights));
    if (edges->count == 0)
        return BESAG_OK;
    TRY(copy_costs(memory, &edges->weights));
    return graph_index(model);
}

/* The graph being written. Its arrays are NULL while the edges are only counted. */
typedef struct graph_writer {
    const besag_model *source;
    int64_t count;
    int32_t *ends;
    double *tables;
} graph_writer;

/* Labels past a node's cardinality are already forbidden by its unary costs. */
static void write_edge(graph_writer *writer, int64_t node, const model_link *link) {
    const int64_t edge = writer->count++, labels = writer->source->labels;
    if (!writer->ends)
        return;
    writer->ends[2 * edge] = (int32_t)node;
    writer->ends[2 * edge + 1] = (int32_t)link->node;
    for (int64_t a = 0; a < model_cardinality(writer->source, node); a++)
        for (int64_t b = 0; b < model_cardinality(writer->source, link->node); b++)
            writer->tables[(edge * labels + a) * labels + b] = link_cost(link, a, b);
}

static besag_status write_edges(graph_writer *writer, model_link *links, watch *guard) {
    const besag_model *source = writer->source;
    const int64_t entries = source->labels * source->labels;
    writer->count = 0;
    for (int64_t node = 0; node < source->nodes; node++)
        for (int64_t i = model_links(source, node, links) - 1; i >= 0; i--) {
            if (links[i].end == 0)
                write_edge(writer, node, &links[i]);
            TRY(watch_step(guard, entries));
        }
    for (const factor *clique = source->factors; clique; clique = clique->next) {
        if (clique->arity > 2)
            return fail(guard->context, BESAG_INVALID,
                        "model has a factor of %" PRId64 " variables, and minimize takes at most 2",
                        clique->arity);
        if (clique->arity == 2)
            write_edge(writer, clique->scope[0],
                       &(model_link){.node = clique->scope[1],
                                     .weight = 1,
                                     .table = clique->costs.data,
                                     .own_step = model_cardinality(source, clique->scope[1]),
                                     .other_step = 1});
        TRY(watch_step(guard, entries));
    }
    return BESAG_OK;
}

/* A factor of no variables is a constant, and is charged to the first one. */
static void write_unary(const besag_model *source, double *unary) {
    const int64_t labels = source->labels;
    for (int64_t node = 0; node < source->nodes; node++)
        for (int64_t label = 0; label < labels; label++)
            unary[node * labels + label] = label < model_cardinality(source, node)
                                               ? model_unary(source, node, label)
                                               : INFINITY;
    for (const factor *clique = source->factors; clique; clique = clique->next) {
        const int64_t node = clique->arity ? clique->scope[0] : 0;
        for (int64_t label = 0; clique->arity < 2 && label < model_cardinality(source, node);
             label++)
            unary[node * labels + label] += cost_at(&clique->costs, clique->arity ? label : 0);
    }
}

static besag_status fill_from_factors(besag_model *model, const void *input) {
    const besag_model *source = input;
    arena *memory = &model->life.memory;
    const int64_t labels = source->labels, entries = source->nodes * labels;
    if (source->nodes == 0 && source->factors)
        return fail(memory->context, BESAG_INVALID, "model has a factor but no variables");
    TRY(model_set_shape(model, source->rank, source->shape + AXES - source->rank, labels));
    graph_writer writer = {.source = source};
    watch guard = watch_on(memory->context);
    model_link *links = arena_take(memory, source->degree, sizeof *links);
    TRY(memory->status);
    TRY(write_edges(&writer, links, &guard));
    if (writer.count > BESAG_MAX_EDGES)
        return fail(memory->context, BESAG_LIMIT,
                    "model has %" PRId64 " pairs; the limit is %" PRId64, writer.count,
                    BESAG_MAX_EDGES);
    writer.ends = arena_take(memory, 2 * writer.count, sizeof *writer.ends);
    writer.tables = arena_take_zeroed(memory, writer.count * labels * labels, sizeof(double));
    double *unary = arena_take(memory, entries, sizeof *unary);
    if (source->cardinalities)
        model->cardinalities =
            arena_copy(memory, source->cardinalities, source->nodes, sizeof(int32_t));
    TRY(memory->status);
    TRY(write_edges(&writer, links, &guard));
    write_unary(source, unary);

    const cost_kernels *kernels = cost_kernels_f64(memory->context->isa);
    model->unary = (cost_array){unary, BESAG_FLOAT64, false, entries, EMPTY_RANGE};
    model->table = (pair_table){writer.tables, labels, labels * labels, .range = EMPTY_RANGE};
    model->edges = (graph_edges){.count = writer.count, .ends = writer.ends};
    kernels->inspect(unary, entries, &model->unary.range);
    kernels->inspect(writer.tables, writer.count * labels * labels, &model->table.range);
    TRY(weights_read(memory, "weights", NULL, 1, &writer.count, &model->edges.weights));
    model->weights = model->edges.weights.range;
    return graph_index(model);
}

besag_status model_pairwise_copy(besag_context *context, const besag_model *model,
                                 besag_model **copy) {
    return model_build(context, model_is_pairwise(model) ? fill_alike : fill_from_factors, model,
                       copy);
}
