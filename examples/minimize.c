/* Finds the step in a noisy signal.    cc minimize.c $(pkg-config --cflags --libs besag) */
#include <besag/besag.h>
#include <stdio.h>

enum { NODES = 8 };

int main(void) {
    float unary[NODES][2] = {{0, 4}, {1, 3}, {3, 1}, {0, 4}, {4, 0}, {3, 1}, {1, 3}, {4, 0}};
    float weight = 2;
    int32_t found[NODES];
    const besag_array costs = besag_array_view(unary, BESAG_FLOAT32, 2, (int64_t[]){NODES, 2});
    const besag_array weights = besag_array_view(&weight, BESAG_FLOAT32, 0, NULL);
    const besag_array labels = besag_array_view(found, BESAG_INT32, 1, costs.shape);
    const besag_pairwise potts = {.form = BESAG_FORM_POTTS};
    const besag_neighbours next = {{1}, &weights};

    besag_context *context = besag_context_new();
    besag_model *model = NULL;
    besag_minimize_report report = {.size = sizeof report};
    besag_status status = besag_model_grid(context, &costs, &potts, &next, 1, &model);
    if (status == BESAG_OK)
        status = besag_minimize(context, model, NULL, NULL, &labels, &report);
    if (status == BESAG_OK) {
        for (int node = 0; node < NODES; node++)
            printf("%d ", found[node]);
        printf("cost %g, and nothing costs under %g\n", report.energy, report.lower_bound);
    } else {
        fprintf(stderr, "%s\n", besag_message(context));
    }
    besag_model_free(model);
    besag_context_free(context);
    return status != BESAG_OK;
}
