/* The public call besag_fit_grid: one table, shared by every pair of axis neighbours.
 *
 * Where each site has d neighbours, belief propagation gives the pairs the marginal q(a, b) if
 *
 *     costs(a, b) = -log q(a, b) + (1 - 1 / d) log(q(a) q(b)).
 *
 * That is the answer for the method bp, and exact for endless chains. Gibbs sampling goes on from
 * there with a chain that starts at each image (Younes 1989). */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/integers.h"
#include "base/random.h"
#include "discrete/sampling/chains.h"
#include "learn/ipf.h"

enum { MOST_LABELS = 1024, SWEEPS_BETWEEN_COUNTS = 2, SITES_PER_STEP = 1 << 16, MOST_COUNTS = 64 };

typedef struct picture {
    besag_model *model;
    prepared_model target;
    chain_set chain;
    int32_t *labels;
} picture;

typedef struct album {
    fitter fit;
    picture *pictures;
    int64_t count, labels, sites;
    double pairs;
} album;

/* Counts each pair's labels, and returns how many pairs there are. */
static double count_pairs(const picture *each, double *counts) {
    const besag_model *model = each->model;
    double total = 0;
    for (const grid_pairs *pairs = model->pairs; pairs < model->pairs + model->offsets; pairs++)
        for (int64_t first = 0; first < model->nodes; first += model->shape[2]) {
            const grid_span span = grid_span_of(model, pairs, 0, first, model->shape[2]);
            for (const int32_t *label = each->labels + span.first;
                 label < each->labels + span.first + span.count; label++)
                counts[label[0] * model->labels + label[pairs->step]]++;
            total += (double)span.count;
        }
    return total;
}

static void symmetrise(double *counts, int64_t labels, double total) {
    for (int64_t a = 0; a < labels; a++)
        for (int64_t b = 0; b <= a; b++)
            counts[a * labels + b] = counts[b * labels + a] =
                (counts[a * labels + b] + counts[b * labels + a]) / (2 * total);
}

/* The model has the image's shape and pairs. Its table only stands in for the one being learned. */
static besag_status read_picture(album *self, int64_t index, const besag_array *image) {
    besag_context *context = self->fit.guard->context;
    picture *each = &self->pictures[index];
    char name[32];
    snprintf(name, sizeof name, "images[%" PRId64 "]", index);
    TRY(array_check(context, name, image));
    if (image->rank < 1 || image->rank > AXES)
        return fail(context, BESAG_INVALID, "%s is %s, but must have 1, 2 or 3 axes", name,
                    describe_shape(image->rank, image->shape).text);
    besag_array unary = {&(int16_t){0}, BESAG_INT16, .rank = image->rank + 1};
    besag_neighbours axes[AXES] = {
        {.offset = {1, 0, 0}}, {.offset = {0, 1, 0}}, {.offset = {0, 0, 1}}};
    memcpy(unary.shape, image->shape, sizeof unary.shape);
    unary.shape[image->rank] = self->labels;
    TRY(QUIETLY(context,
                besag_model_grid(context, &unary, &(besag_pairwise){.form = BESAG_FORM_POTTS}, axes,
                                 image->rank, &each->model)));
    each->labels = arena_take(self->fit.memory, each->model->nodes, sizeof(int32_t));
    TRY(self->fit.memory->status);
    TRY(labels_read(context, each->model, name, image, each->labels));
    self->pairs += count_pairs(each, self->fit.wanted);
    self->sites += each->model->nodes;
    return BESAG_OK;
}

static void start_from_beliefs(album *self) {
    fitter *fit = &self->fit;
    const int64_t labels = self->labels;
    const double degree = 2 * self->pairs / (double)self->sites;
    double *single = fit->marginals;
    for (int64_t i = 0; i < labels * labels; i++)
        single[i / labels] += fit->wanted[i];
    for (int64_t i = 0; i < labels * labels; i++) {
        fit->costs[i] =
            (1 - 1 / degree) * log(single[i / labels] * single[i % labels]) - log(fit->wanted[i]);
        fit->uses[i] = self->pairs;
    }
}

static void use_table(picture *each, double *costs) {
    lattice *grid = &each->target.grid;
    factor_graph *graph = &each->target.graph;
    grid->common.form = SITES_TABLE;
    for (int64_t i = 0; each->target.on_lattice && i < each->model->labels * each->model->labels;
         i++)
        grid->tables[0][i] = grid->tables[1][i] = (float)costs[i];
    for (clique *pair = graph->cliques; pair < graph->cliques + graph->count; pair++)
        pair->costs = costs;
}

static besag_status measure(fitter *fit, int64_t length) {
    album *self = fit->model;
    const int64_t counts = length * min64(divide_up(SITES_PER_STEP, self->sites), MOST_COUNTS);
    memset(fit->marginals, 0, (size_t)fit->first[1] * sizeof(double));
    for (picture *each = self->pictures; each < self->pictures + self->count; each++) {
        use_table(each, fit->costs);
        each->target.guard = *fit->guard;
        for (int64_t i = 0; i < counts; i++) {
            const besag_status status = chains_run(&each->chain, SWEEPS_BETWEEN_COUNTS, NULL);
            *fit->guard = each->target.guard;
            TRY(status);
            chains_read(&each->chain, 0, each->labels);
            count_pairs(each, fit->marginals);
        }
    }
    symmetrise(fit->marginals, self->labels, self->pairs * (double)counts);
    return BESAG_OK;
}

static besag_status refine(album *self) {
    fitter *fit = &self->fit;
    for (int64_t i = 0; i < self->count; i++) {
        picture *each = &self->pictures[i];
        each->target =
            (prepared_model){each->model, *fit->guard, .memory = arena_on(fit->guard->context)};
        TRY(prepare_for_sweeps(&each->target, NULL));
        TRY(chains_new(&each->target, 1, (int64_t)random_key(fit->options.seed, i), each->labels,
                       &each->chain));
    }
    if (!isnan(fit->options.seconds))
        fit->guard->deadline = fit->report.seconds + fit->options.seconds;
    return unless_expired(fit->guard, fit_by_sampling(fit, 2 * self->pairs / (double)self->sites));
}

static besag_status learn(album *self, const besag_array *images, const besag_array *table) {
    fitter *fit = &self->fit;
    besag_context *context = fit->guard->context;
    if (fit->options.method == BESAG_FITTING_EXACT)
        return fail(context, BESAG_INVALID,
                    "method is exact, but a grid's table is learned by gibbs or bp; fit takes ties "
                    "and any method");
    TRY(fitter_allocate(fit));
    self->pictures = arena_take_zeroed(fit->memory, self->count, sizeof(picture));
    TRY(fit->memory->status);
    for (int64_t i = 0; i < self->count; i++)
        TRY(read_picture(self, i, &images[i]));
    if (self->pairs == 0)
        return fail(context, BESAG_INVALID, "images has no two neighbouring sites to learn from");
    symmetrise(fit->wanted, self->labels, self->pairs);
    fitter_normalise(fit);
    start_from_beliefs(self);
    fit->report.method = fit->options.method ? fit->options.method : BESAG_FITTING_GIBBS;
    if (fit->report.method == BESAG_FITTING_GIBBS)
        TRY(refine(self));
    else
        fit->report.stop = BESAG_STOP_CONVERGED;
    const double least = least_of(fit->costs, fit->first[1]);
    for (int64_t i = 0; i < fit->first[1]; i++)
        fit->costs[i] -= least;
    array_write(context->isa, table, 0, fit->first[1], fit->costs);
    return BESAG_OK;
}

besag_status besag_fit_grid(besag_context *context, const besag_array *images, int64_t count,
                            const besag_fit_options *options, const besag_array *table,
                            besag_fit_report *report) {
    TRY(progress_begin(context));
    if (!images || count < 1)
        return fail(context, BESAG_INVALID, "images is empty");
    TRY(array_check(context, "table", table));
    const int64_t labels = table->rank ? table->shape[0] : 0;
    TRY(reals_check(context, "table", table, 2, (int64_t[]){labels, labels}));
    if (labels < 1 || labels > MOST_LABELS)
        return fail(context, labels ? BESAG_LIMIT : BESAG_INVALID,
                    "labels is %" PRId64 ", but must be from 1 to %d", labels, MOST_LABELS);
    watch guard = watch_on(context);
    arena memory = arena_on(context);
    album self = {{&guard, &memory, .tables = 1, (int64_t[]){0, labels * labels},
                   .measure = measure, &self, NAN},
                  .count = count,
                  labels};
    TRY(fitter_begin(&self.fit, options));
    const besag_status status = learn(&self, images, table);
    for (int64_t i = 0; self.pictures && i < count; i++) {
        arena_free(&self.pictures[i].target.memory);
        besag_model_free(self.pictures[i].model);
    }
    return fitter_end(&self.fit, status, report);
}
