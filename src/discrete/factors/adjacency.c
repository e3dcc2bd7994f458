#include "discrete/factors/adjacency.h"

#include <string.h>

besag_status adjacency_of(watch *guard, arena *memory, const factor_graph *graph,
                          adjacency *links) {
    int64_t most = 0, count = 0;
    for (const clique *each = graph->cliques; each < graph->cliques + graph->count; each++)
        most += each->arity * (each->arity - 1);
    *links =
        (adjacency){graph->variables, arena_take(memory, graph->variables + 1, sizeof(int64_t)),
                    arena_take(memory, most, sizeof(int32_t))};
    int32_t *met_by = arena_take_zeroed(memory, graph->variables, sizeof *met_by);
    TRY(memory->status);
    for (int32_t v = 0; v < graph->variables; v++) {
        links->first[v] = count;
        met_by[v] = v + 1;
        const clique *each;
        FOR_EACH_CLIQUE_OF (graph, v, each)
            for (const int32_t *other = each->scope; other < each->scope + each->arity; other++)
                if (met_by[*other] != v + 1) {
                    met_by[*other] = v + 1;
                    links->neighbours[count++] = *other;
                }
        TRY(watch_step(guard, 2 + 2 * (count - links->first[v])));
    }
    links->first[graph->variables] = count;
    return BESAG_OK;
}

besag_status spread_from(watch *guard, const adjacency *links, int32_t *queue, int32_t *count,
                         bool *seen) {
    int32_t end = *count;
    for (int32_t i = 0; i < end; i++)
        seen[queue[i]] = true;
    for (int32_t i = 0; i < end; i++) {
        FOR_EACH_NEIGHBOUR (links, queue[i], other)
            if (!seen[*other]) {
                seen[*other] = true;
                queue[end++] = *other;
            }
        TRY(watch_step(guard, 8));
    }
    *count = end;
    return BESAG_OK;
}

besag_status sweep_order(watch *guard, const adjacency *links, int32_t *order, bool *seen,
                         int32_t *parts) {
    memset(seen, false, (size_t)links->nodes);
    *parts = 0;
    for (int32_t node = 0; node < links->nodes; node++) {
        if (seen[node])
            continue;
        int32_t count = 1, again = 1;
        order[0] = node;
        TRY(spread_from(guard, links, order, &count, seen));
        for (int32_t i = 0; i < count; i++)
            seen[order[i]] = false;
        order[0] = order[count - 1];
        TRY(spread_from(guard, links, order, &again, seen));
        order += again;
        ++*parts;
    }
    return BESAG_OK;
}
