/* What Python cannot reach: each instruction set, and allocations that fail. */
#include <besag/maxflow.h>
#include <besag/minimize.h>

#include "budget.h"

enum { HEIGHT = 37, WIDTH = 45, NODES = HEIGHT * WIDTH, MOST_LABELS = 5 };

typedef struct trial {
    int64_t labels;
    double scale;
    besag_method method;
    bool as_graph;
    int64_t iterations;
    besag_minimize_report report;
} trial;

/* A noisy ramp under a linear prior, which a cut solves exactly. */
static besag_status build(besag_context *context, const trial *self, besag_model **model) {
    static double unary[NODES * MOST_LABELS];
    static int32_t edges[2 * NODES][2];
    dice rng = {1, 0};
    int64_t count = 0;
    for (int32_t node = 0; node < NODES; node++) {
        const int64_t truth = node % WIDTH * self->labels / WIDTH;
        for (int64_t label = 0; label < self->labels; label++)
            unary[node * self->labels + label] =
                self->scale * (double)(roll_integer(&rng, 0, 12) + 3 * (label != truth));
        if (node % WIDTH > 0)
            edges[count][0] = node - 1, edges[count++][1] = node;
        if (node >= WIDTH)
            edges[count][0] = node - WIDTH, edges[count++][1] = node;
    }
    double weight = 2 * self->scale;
    const besag_array weights = besag_array_view(&weight, BESAG_FLOAT64, 0, NULL);
    const besag_pairwise linear = {BESAG_FORM_LINEAR, .cap = INFINITY};
    if (self->as_graph) {
        const besag_array costs =
            besag_array_view(unary, BESAG_FLOAT64, 2, (int64_t[]){NODES, self->labels});
        const besag_array ends = besag_array_view(edges, BESAG_INT32, 2, (int64_t[]){count, 2});
        return besag_model_graph(context, &costs, &ends, &linear, &weights, model);
    }
    const besag_array costs =
        besag_array_view(unary, BESAG_FLOAT64, 3, (int64_t[]){HEIGHT, WIDTH, self->labels});
    const besag_neighbours four[] = {{{0, 1}, &weights}, {{1, 0}, &weights}};
    return besag_model_grid(context, &costs, &linear, four, 2, model);
}

/* Solves, changes a node, and solves again. */
static besag_status solve_twice(besag_context *context, besag_solver *solver, trial *self,
                                const besag_array *labels) {
    besag_minimize_options options;
    besag_minimize_defaults(&options, sizeof options);
    options.method = self->method;
    options.iterations = self->iterations;
    self->report.size = sizeof self->report;
    TRY(besag_solver_minimize(context, solver, NULL, &options, labels, &self->report));
    int32_t node = 100;
    double row[MOST_LABELS] = {1000 * self->scale};
    const besag_array where = besag_array_view(&node, BESAG_INT32, 0, NULL);
    const besag_array costs = besag_array_view(row, BESAG_FLOAT64, 1, &self->labels);
    TRY(besag_solver_set_unary(context, solver, &where, &costs));
    return besag_solver_minimize(context, solver, NULL, &options, labels, NULL);
}

static besag_status solve(besag_context *context, void *user) {
    static int16_t found[NODES];
    besag_model *model = NULL;
    besag_solver *solver = NULL;
    besag_status status = build(context, user, &model);
    if (status == BESAG_OK)
        status = besag_solver_new(context, model, &solver);
    if (status == BESAG_OK) {
        int64_t shape[BESAG_MAX_AXES];
        const int rank = besag_model_shape(model, shape);
        const besag_array labels = besag_array_view(found, BESAG_INT16, rank, shape);
        status = solve_twice(context, solver, user, &labels);
        assert_true(status != BESAG_OK || found[100] != 0);
    }
    besag_solver_free(solver);
    besag_model_free(model);
    return status;
}

static besag_minimize_report solved_on(instruction_set isa, trial attempt) {
    besag_context *context = context_with(isa, 2);
    assert_int_equal(solve(context, &attempt), BESAG_OK);
    besag_context_free(context);
    return attempt.report;
}

static void each_instruction_set_brackets_the_minimum(void **state) {
    (void)state;
    const double scales[] = {1, 1e5, 0.37};
    const besag_method methods[] = {BESAG_METHOD_AUTO, BESAG_METHOD_TRWS, BESAG_METHOD_EXPANSION};
    for (int i = 0; i < 6; i++) {
        trial attempt = {i % 2 ? MOST_LABELS : 2, scales[i / 2], BESAG_METHOD_CUT, true, 0, {0}};
        const double least = solved_on(ISA_BASELINE, attempt).energy;
        FOR_EACH_ISA(isa) {
            for (int k = 0; k < 6; k++) {
                attempt.method = methods[k / 2], attempt.as_graph = k % 2;
                const besag_minimize_report report = solved_on(isa, attempt);
                assert_near(report.energy / least, 1.005, 0.005 + 1e-12);
                assert_true(report.lower_bound <= least * (1 + 1e-12));
                if (attempt.method != BESAG_METHOD_EXPANSION)
                    assert_true(report.lower_bound >= 0.99 * least);
            }
        }
    }
}

static besag_status find_flow(besag_context *context, void *user) {
    const char text[] = "p max 4 4\nn 1 s\nn 4 t\na 1 2 3\na 1 3 2\na 2 4 2\na 3 4 3\n";
    besag_network *network = NULL;
    besag_status status = besag_dimacs_parse(context, text, sizeof text - 1, &network);
    if (status == BESAG_OK)
        status = besag_maxflow(context, network, NULL, NULL, user);
    besag_dimacs_free(network);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (besag_method method = BESAG_METHOD_AUTO; method <= BESAG_METHOD_ICM; method++)
        for (int i = 0; i < 4; i++)
            fail_each_allocation(solve, &(trial){2 + i % 2, 1, method, i / 2, 3, {0}});
    besag_maxflow_report report = {.size = sizeof report};
    fail_each_allocation(find_flow, &report);
    assert_near(report.value, 4, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_set_brackets_the_minimum),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
