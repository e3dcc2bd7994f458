/* Maximum flow and minimum cut in a directed network. */
#ifndef BESAG_MAXFLOW_H
#define BESAG_MAXFLOW_H

#include <besag/model.h>

/* Arc i runs from node tails[i] to node heads[i], counting from 0. Capacities are not negative, and
 * may be infinite. Arcs may repeat, loop, enter the source or leave the sink. The limits are
 * BESAG_MAX_VARIABLES nodes and BESAG_MAX_EDGES arcs. */
typedef struct besag_network {
    int64_t nodes;
    besag_array tails, heads, capacities;
    int64_t source, sink;
} besag_network;

typedef struct besag_maxflow_report {
    size_t size;
    double value; /* exact for whole capacities, up to 2^53; infinite if no cut is finite */
    double seconds;
} besag_maxflow_report;

BESAG_API const besag_table *besag_maxflow_report_table(void);

/* `source_side` gets 1 for each node on the source's side of the minimum cut that has the fewest
 * there, and 0 for the rest. `flows` gets the flow on each arc. Either may be NULL, as may
 * `report`; set `report->size` before the call. Works in 40 bytes an arc and 50 a node. */
BESAG_API besag_status besag_maxflow(besag_context *context, const besag_network *network,
                                     const besag_array *source_side, const besag_array *flows,
                                     besag_maxflow_report *report);

/* Reads the text of a DIMACS max-flow file, whose node 1 becomes node 0. A failure's message names
 * the line at fault. The network may outlive the context and the text. */
BESAG_API besag_status besag_dimacs_parse(besag_context *context, const char *text, size_t length,
                                          besag_network **network);

/* Frees what besag_dimacs_parse made. */
BESAG_API void besag_dimacs_free(besag_network *network);

#endif
