/* Gives the DIMACS reader any bytes. A network that it accepts must be one that can be solved. */
#include <besag/maxflow.h>

#include <stdlib.h>

enum { MOST_NODES_SOLVED = 1 << 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    besag_context *context = besag_context_new();
    besag_network *network = NULL;
    if (besag_dimacs_parse(context, (const char *)data, size, &network) != BESAG_OK) {
        if (!besag_message(context)[0])
            abort();
    } else if (network->nodes <= MOST_NODES_SOLVED &&
               besag_maxflow(context, network, NULL, NULL, NULL) != BESAG_OK) {
        abort();
    }
    besag_dimacs_free(network);
    besag_context_free(context);
    return 0;
}
