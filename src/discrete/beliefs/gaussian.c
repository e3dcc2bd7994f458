/* Gaussian belief propagation for p(x) ~ exp(h'x - x'Jx / 2). A message is a precision P and an
 * information H. With P(i) and H(i) the sums of J(i, i), h(i) and the messages to i,
 *
 *     P(i -> j) = -J(i, j)^2 / (P(i) - P(j -> i)),
 *     H(i -> j) = -J(i, j) (H(i) - H(j -> i)) / (P(i) - P(j -> i)),
 *
 * and variable i has the mean H(i) / P(i) and the variance 1 / P(i). On a forest, a sweep to the
 * roots and one back are exact: on a chain they are the Kalman filter and smoother.
 *
 * With loops the means are exact at a fixed point and the variances are not (Weiss and Freeman
 * 2001). The precisions settle long before the means, which conjugate gradients then finish. Those
 * also converge where the messages do not. */
#include <inttypes.h>
#include <string.h>

#include "base/table.h"
#include "discrete/inference.h"

#define STRUCT besag_gaussian_options
static const besag_field option_fields[] = {
    POSITIVE(tolerance, 1e-10,
             "Stop once the means' relative residual, and the precisions' change, are this small"),
    INTEGER(iterations, 20000, 2, INFINITY,
            "The most sweeps of messages, and then of conjugate gradients"),
};
static const besag_table options_table = TABLE(option_fields);
#undef STRUCT

#define STRUCT besag_gaussian_report
static const besag_field report_fields[] = {
    CHOICE(stop, stop_names,
           "optimal if all is exact, converged if the means are, and otherwise iterations"),
    FLAG(exact, "Whether the variances are exact, as they are on a graph without loops"),
    INTEGER(iterations, 0, 0, INFINITY, "Sweeps of messages and of conjugate gradients"),
    REAL(residual, 0, 0, INFINITY,
         "|information - precision * means| / |information|, with the diagonal scaled to 1"),
    REAL(seconds, 0, 0, INFINITY, "The wall time"),
};
static const besag_table report_table = TABLE(report_fields);
#undef STRUCT

const besag_table *besag_gaussian_options_table(void) {
    return &options_table;
}

const besag_table *besag_gaussian_report_table(void) {
    return &report_table;
}

void besag_gaussian_defaults(besag_gaussian_options *options, size_t size) {
    besag_table_defaults(&options_table, options, size);
}

/* The two triangles may differ by this much, as they do after rounding to single precision. */
static const double ASYMMETRY = 1e-6;

typedef struct gaussian {
    double precision, information;
} gaussian;

/* The matrix is scaled to a diagonal of 1, and the information to at most 1. */
typedef struct field {
    watch guard;
    arena memory;
    besag_gaussian_options options;
    besag_gaussian_report report;
    adjacency links;
    double *couplings;  /* for each link */
    int64_t *reverse;   /* the same link from its other end */
    gaussian *received; /* along each link */
    double *scales, unit, *information, *means, *variances;
} field;

/* An element off the diagonal, under the lower of its two indices. */
typedef struct element {
    int32_t other;
    double sides[2]; /* above the diagonal and below it */
} element;

static besag_status read_finite(field *self, const char *name, const besag_array *array,
                                double **values) {
    cost_array costs;
    TRY(costs_read_doubles(&self->memory, name, array, &costs));
    *values = costs.data;
    return costs.range.infinite
               ? fail(self->guard.context, BESAG_INVALID, "%s must be finite", name)
               : BESAG_OK;
}

/* Sums the diagonal into `scales`, and lists the rest from first[i] on for each lower index i. */
static besag_status sort_elements(field *self, const besag_sparse *matrix, int64_t *first,
                                  element **elements) {
    besag_context *context = self->guard.context;
    const int32_t nodes = self->links.nodes;
    TRY(array_check(context, "precision", &matrix->values));
    const int64_t count = besag_array_count(&matrix->values);
    TRY(array_check_shape(context, "rows", &matrix->rows, 1, &count));
    TRY(array_check_shape(context, "columns", &matrix->columns, 1, &count));
    int32_t *rows = arena_take(&self->memory, count, sizeof *rows),
            *columns = arena_take(&self->memory, count, sizeof *columns);
    double *values;
    *elements = arena_take(&self->memory, count, sizeof **elements);
    TRY(read_finite(self, "precision", &matrix->values, &values));
    TRY(indices_read(context, "rows", &matrix->rows, 0, nodes - 1, "a variable", rows));
    TRY(indices_read(context, "columns", &matrix->columns, 0, nodes - 1, "a variable", columns));
    for (int64_t i = 0; i < count; i++) {
        first[min64(rows[i], columns[i]) + 2] += rows[i] != columns[i];
        TRY(watch_step(&self->guard, 1));
    }
    for (int32_t v = 0; v < nodes; v++)
        first[v + 2] += first[v + 1];
    for (int64_t i = 0; i < count; i++) {
        const bool below = rows[i] > columns[i];
        if (rows[i] == columns[i])
            self->scales[rows[i]] += values[i];
        else
            (*elements)[first[min64(rows[i], columns[i]) + 1]++] = (element){
                below ? rows[i] : columns[i], {below ? 0 : values[i], below ? values[i] : 0}};
        TRY(watch_step(&self->guard, 2));
    }
    for (int32_t v = 0; v < nodes; v++) {
        if (!(self->scales[v] > 0 && self->scales[v] < INFINITY))
            return fail(context, BESAG_INVALID,
                        "precision[%d, %d] is %g, but the diagonal must be positive", v, v,
                        self->scales[v]);
        self->scales[v] = 1 / sqrt(self->scales[v]);
    }
    return BESAG_OK;
}

/* Adds repeats to their first, leaves each coupling in sides[0], and counts each node's links. */
static besag_status merge_elements(field *self, const int64_t *first, element *elements) {
    int64_t *met_at = arena_take_zeroed(&self->memory, self->links.nodes, sizeof *met_at);
    TRY(self->memory.status);
    for (int32_t v = 0; v < self->links.nodes; v++) {
        for (element *each = elements + first[v]; each < elements + first[v + 1]; each++) {
            if (met_at[each->other] <= first[v]) {
                met_at[each->other] = each - elements + 1;
                continue;
            }
            for (int side = 0; side < 2; side++) {
                elements[met_at[each->other] - 1].sides[side] += each->sides[side];
                each->sides[side] = 0;
            }
        }
        for (element *each = elements + first[v]; each < elements + first[v + 1]; each++) {
            const double scale = self->scales[v] * self->scales[each->other], *sides = each->sides;
            if (fabs(sides[0] - sides[1]) * scale > ASYMMETRY)
                return fail(
                    self->guard.context, BESAG_INVALID,
                    "precision[%d, %d] is %g and precision[%d, %d] is %g, but it must be symmetric",
                    v, each->other, sides[0], each->other, v, sides[1]);
            each->sides[0] = (sides[0] + sides[1]) / 2 * scale;
            self->links.first[v + 2] += sides[0] != 0;
            self->links.first[each->other + 2] += sides[0] != 0;
        }
        TRY(watch_step(&self->guard, 4 + 2 * (first[v + 1] - first[v])));
    }
    return BESAG_OK;
}

static besag_status read_matrix(field *self, const besag_sparse *matrix) {
    const int32_t nodes = self->links.nodes;
    int64_t *first = arena_take_zeroed(&self->memory, nodes + 2, sizeof *first);
    int64_t *next = self->links.first = arena_take_zeroed(&self->memory, nodes + 2, sizeof *next);
    self->scales = arena_take_zeroed(&self->memory, nodes, sizeof(double));
    element *elements;
    TRY(sort_elements(self, matrix, first, &elements));
    TRY(merge_elements(self, first, elements));
    for (int32_t v = 0; v < nodes; v++)
        next[v + 2] += next[v + 1];
    const int64_t count = next[nodes + 1];
    self->links.neighbours = arena_take(&self->memory, count, sizeof(int32_t));
    self->couplings = arena_take(&self->memory, count, sizeof(double));
    self->reverse = arena_take(&self->memory, count, sizeof(int64_t));
    self->received = arena_take(&self->memory, count, sizeof(gaussian));
    TRY(self->memory.status);
    for (int32_t v = 0; v < nodes; v++)
        for (const element *each = elements + first[v]; each < elements + first[v + 1]; each++) {
            if (each->sides[0] == 0)
                continue;
            const int64_t out = next[v + 1]++, back = next[each->other + 1]++;
            self->links.neighbours[out] = each->other;
            self->links.neighbours[back] = v;
            self->couplings[out] = self->couplings[back] = each->sides[0];
            self->reverse[out] = back;
            self->reverse[back] = out;
            TRY(watch_step(&self->guard, 8));
        }
    return watch_clear(&self->guard, self->received, count * (int64_t)sizeof(gaussian));
}

/* `change` gets the largest relative change of a variance, or NaN if a precision is not positive.
 */
static besag_status sweep(field *self, const int32_t *order, double *change) {
    const int32_t nodes = self->links.nodes;
    *change = 0;
    for (int32_t i = 0; i < nodes; i++) {
        const int32_t v = order[self->report.iterations % 2 ? i : nodes - 1 - i];
        const int64_t first = self->links.first[v], end = self->links.first[v + 1];
        gaussian belief = {1, self->information[v]};
        for (int64_t link = first; link < end; link++) {
            belief.precision += self->received[link].precision;
            belief.information += self->received[link].information;
        }
        if (!(belief.precision > 0)) {
            *change = NAN;
            return BESAG_OK;
        }
        *change = greater(*change, fabs(1 - self->variances[v] * belief.precision));
        self->variances[v] = 1 / belief.precision;
        self->means[v] = belief.information * self->variances[v];
        for (int64_t link = first; link < end; link++) {
            const double gain =
                -self->couplings[link] / (belief.precision - self->received[link].precision);
            self->received[self->reverse[link]] =
                (gaussian){gain * self->couplings[link],
                           gain * (belief.information - self->received[link].information)};
        }
        TRY(watch_step(&self->guard, 4 + 2 * (end - first)));
    }
    self->report.iterations++;
    return BESAG_OK;
}

static besag_status refuse_as_indefinite(const field *self) {
    return fail(self->guard.context, BESAG_INVALID,
                "precision is not positive definite, so it describes no Gaussian");
}

/* product = J x. `dot` gets x' J x. */
static besag_status multiply(field *self, const double *x, double *product, double *dot) {
    double total = 0;
    for (int32_t v = 0; v < self->links.nodes; v++) {
        double sum = x[v];
        for (int64_t link = self->links.first[v]; link < self->links.first[v + 1]; link++)
            sum += self->couplings[link] * x[self->links.neighbours[link]];
        product[v] = sum;
        total += sum * x[v];
        TRY(watch_step(&self->guard, 1 + degree_of(&self->links, v)));
    }
    *dot = total;
    return BESAG_OK;
}

static besag_status finish_means(field *self) {
    const int32_t nodes = self->links.nodes;
    double *residual = arena_take(&self->memory, nodes, sizeof(double)),
           *direction = arena_take(&self->memory, nodes, sizeof(double));
    double *product = arena_take(&self->memory, nodes, sizeof(double)), curvature, size = 0,
           squares = 0;
    TRY(self->memory.status);
    TRY(multiply(self, self->means, product, &curvature));
    for (int32_t v = 0; v < nodes; v++) {
        direction[v] = residual[v] = self->information[v] - product[v];
        size += self->information[v] * self->information[v];
        squares += residual[v] * residual[v];
        TRY(watch_step(&self->guard, 2));
    }
    if (!(squares <= size) && !self->report.exact) { /* the messages' means are worse than none */
        memset(self->means, 0, (size_t)nodes * sizeof(double));
        memcpy(direction, memcpy(residual, self->information, (size_t)nodes * sizeof(double)),
               (size_t)nodes * sizeof(double));
        squares = size;
    }
    const double goal = self->options.tolerance * self->options.tolerance * size;
    for (int64_t i = 0; i < self->options.iterations && squares > goal && !self->report.exact;
         i++, self->report.iterations++) {
        TRY(multiply(self, direction, product, &curvature));
        if (!(curvature > 0))
            return refuse_as_indefinite(self);
        const double before = squares, step = squares / curvature;
        squares = 0;
        for (int32_t v = 0; v < nodes; v++) {
            self->means[v] += step * direction[v];
            residual[v] -= step * product[v];
            squares += residual[v] * residual[v];
        }
        for (int32_t v = 0; v < nodes; v++)
            direction[v] = residual[v] + squares / before * direction[v];
        self->guard.fraction = log(squares / size) / log(goal / size);
    }
    self->report.residual = size > 0 ? sqrt(squares / size) : 0;
    return BESAG_OK;
}

static besag_status solve(field *self) {
    const int32_t nodes = self->links.nodes;
    int32_t *order = arena_take(&self->memory, nodes, sizeof *order);
    bool *seen = arena_take(&self->memory, nodes, sizeof *seen);
    self->means = arena_take_zeroed(&self->memory, nodes, sizeof(double));
    self->variances = arena_take_zeroed(&self->memory, nodes, sizeof(double));
    TRY(self->memory.status);
    for (int32_t v = 0; v < nodes; v++)
        self->unit = greater(self->unit, fabs(self->information[v] *= self->scales[v]));
    for (int32_t v = 0; self->unit > 0 && v < nodes; v++)
        self->information[v] /= self->unit;
    int32_t parts;
    TRY(sweep_order(&self->guard, &self->links, order, seen, &parts));
    const bool is_forest = self->report.exact = self->links.first[nodes] / 2 == nodes - parts;
    double change = INFINITY;
    while (is_forest ? self->report.iterations < 2 && !isnan(change)
                     : change > self->options.tolerance &&
                           self->report.iterations < self->options.iterations)
        TRY(sweep(self, order, &change));
    if (isnan(change) && is_forest)
        return refuse_as_indefinite(self);
    for (int32_t v = 0; isnan(change) && v < nodes; v++) /* given all the others: a lower bound */
        self->variances[v] = 1;
    TRY(finish_means(self));
    const bool settled =
        change <= self->options.tolerance && self->report.residual <= self->options.tolerance;
    self->report.stop = is_forest ? BESAG_STOP_OPTIMAL
                        : settled ? BESAG_STOP_CONVERGED
                                  : BESAG_STOP_ITERATIONS;
    for (int32_t v = 0; v < nodes; v++) {
        self->means[v] *= self->scales[v] * self->unit;
        self->variances[v] *= self->scales[v] * self->scales[v];
    }
    return BESAG_OK;
}

static besag_status run(field *self, const besag_sparse *precision, const besag_array *information,
                        const besag_array *means, const besag_array *variances) {
    besag_context *context = self->guard.context;
    TRY(array_check(context, "information", information));
    const int64_t nodes = besag_array_count(information);
    if (nodes > BESAG_MAX_VARIABLES)
        return fail(context, BESAG_LIMIT,
                    "information has %" PRId64 " variables; the limit is %" PRId64, nodes,
                    BESAG_MAX_VARIABLES);
    TRY(reals_check(context, "means", means, information->rank, information->shape));
    TRY(reals_check(context, "variances", variances, information->rank, information->shape));
    self->links.nodes = (int32_t)nodes;
    TRY(read_finite(self, "information", information, &self->information));
    TRY(read_matrix(self, precision));
    TRY(solve(self));
    array_write(context->isa, means, 0, nodes, self->means);
    array_write(context->isa, variances, 0, nodes, self->variances);
    return progress_end(context);
}

besag_status besag_gaussian_marginals(besag_context *context, const besag_sparse *precision,
                                      const besag_array *information,
                                      const besag_gaussian_options *options,
                                      const besag_array *means, const besag_array *variances,
                                      besag_gaussian_report *report) {
    TRY(progress_begin(context));
    const double began = system_seconds();
    if (!precision)
        return fail(context, BESAG_INVALID, "precision is missing");
    field self = {watch_on(context), arena_on(context), .report.size = sizeof self.report};
    TRY(options_read(context, &options_table, options, &self.options));
    const besag_status status = run(&self, precision, information, means, variances);
    arena_free(&self.memory);
    self.report.seconds = system_seconds() - began;
    if (status == BESAG_OK)
        report_deliver(report, &self.report, &self.memory);
    return status;
}
