#include "tasks/restore/workshop.h"

#include "continuous/posterior/langevin.h"
#include "continuous/transfer.h"
#include "signal/fill.h"
#include "tasks/restoration.h"

/* The curvature of the penalty on negative light, where the data term's is about one. */
#define WALL 0.3

void workshop_begin(workshop *self, besag_context *context, const restore_plan *plan,
                    int64_t group) {
    *self = (workshop){plan, sensor_for(plan, group)};
    const sensor *camera = &self->camera;
    const int solver_fields = plan->options.solver == BESAG_SOLVER_MM ? MM_FIELDS : FAST_FIELDS + 1;
    const int fit_fields = camera->is_plain ? 0 : 2 + camera->has_weights;
    self->space = restoration_backend(context, camera->precision);
    self->setup =
        (blur_setup){plan_kernel(plan, group), .data_as_pixels = !camera->is_plain,
                     .other_fields = solver_fields + fit_fields + prior_fields(&plan->options)};
}

/* Filling gaps and sampling take more of the host's memory for a while. */
int64_t workshop_bytes(workshop *self, extent tile, besag_boundary boundary) {
    blur_setup setup = self->setup;
    setup.observed = tile;
    setup.boundary = boundary;
    setup.other_fields += self->camera.is_plain                  ? 0
                          : self->plan->task == TASK_UNCERTAINTY ? 1 + LANGEVIN_HOST_ARRAYS
                                                                 : 1.5;
    return blur_elements(&self->space, &setup) * (int64_t)besag_type_size(self->space.precision);
}

static void open_data_term(workshop *self) {
    backend *space = &self->space;
    const int64_t m = self->A.base.data_elements;
    self->fit =
        (data_term){self->camera.model, space->call->allocate(space, m),
                    self->camera.has_weights ? space->call->allocate(space, m) : NULL,
                    space->call->allocate(space, m), (double)extent_count(self->A.observed)};
    self->values = arena_take(&space->memory, extent_count(self->A.base.domain), sizeof(float));
}

besag_status workshop_open(workshop *self, extent tile, besag_boundary boundary) {
    const besag_restore_options *options = &self->plan->options;
    const sensor *camera = &self->camera;
    backend *space = &self->space;
    TRY(space->memory.status);
    self->setup.observed = tile;
    self->setup.boundary = boundary;
    self->A = blur_new(space, &self->setup);
    TRY(prior_open(&self->prior, options, &camera->tuning, &self->A.base));
    if (options->solver == BESAG_SOLVER_MM) {
        self->mm = mm_solver_new(&self->A.base, &self->prior.pairwise);
        self->mm_energies = arena_take(&space->memory, options->outer + 1, sizeof(double));
        return space->memory.status;
    }
    const units scale = camera->tuning.scale;
    if (camera->model.poisson)
        prior_bound(&self->prior, (camera->floor - scale.offset) / scale.unit, INFINITY, WALL);
    self->fast = fast_solver_new(&self->A.base);
    if (!camera->is_plain)
        open_data_term(self);
    return prior_attach(&self->prior, &self->fast);
}

static placement as_data(const workshop *self, units scale) {
    return (placement){.layout = self->A.base.layout, .scale = scale};
}

static placement as_x(const workshop *self, extent from, units scale) {
    placement place = {self->A.base.layout, self->A.origin, scale};
    for (int axis = 0; axis < DIMENSIONS; axis++)
        place.origin.n[axis] += from.n[axis];
    return place;
}

static void load_start(workshop *self, const volume *pixels, units scale, void *data, void *x) {
    field_load(&self->space, data, as_data(self, scale), pixels->size, pixels);
    blur_encode(&self->A, data);
    if (x)
        field_load(&self->space, x, as_x(self, (extent){{0}}, scale), self->A.base.domain, pixels);
}

static besag_status restore_plain(workshop *self, piece *job) {
    const besag_restore_options *options = &self->plan->options;
    const bool textbook = options->solver == BESAG_SOLVER_MM,
               from_x = textbook || prior_needs_start(&self->prior);
    const units scale = self->camera.tuning.scale;
    void *x = textbook ? self->mm.x : self->fast.x;
    load_start(self, &job->observed, scale, textbook ? self->mm.data : self->fast.data,
               from_x ? x : NULL);
    job->history.energies = self->mm_energies;
    TRY(textbook ? mm_solve(&self->mm, options->outer, options->inner, &job->history)
                 : prior_solve(&self->prior, NULL, from_x, 1, &job->history));
    job->saturated = field_store(&self->space, x, as_x(self, job->core, scale), &job->result);
    return self->space.memory.status;
}

static double sum_of(const float *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Fills the data term, and the solver's start. Finds the observation's mean. */
static besag_status load_samples(workshop *self, const volume *observed, double *mean) {
    backend *space = &self->space;
    const int64_t count = extent_count(observed->size);
    const volume samples = volume_dense(self->values, BESAG_FLOAT32, observed->size);
    TRY(sensor_read(&self->camera, space->context, observed, self->values));
    field_load_samples(space, (void *)self->fit.y, as_data(self, SAME_UNITS), &samples);
    extent plane = samples.size;
    plane.n[AXIS_Z] /= self->plan->planes;
    for (int64_t i = 0; self->camera.has_gaps && i < self->plan->planes; i++)
        TRY(fill_gaps(space->context, self->values + i * extent_count(plane), plane));
    *mean = self->camera.model.poisson ? sum_of(self->values, count) / (double)count : 0;
    load_start(self, &samples, SAME_UNITS, self->fast.data,
               prior_needs_start(&self->prior) ? self->fast.x : NULL);
    if (self->fit.weights) {
        sensor_weigh(&self->camera, self->values, samples.size);
        field_load(space, (void *)self->fit.weights, as_data(self, SAME_UNITS), samples.size,
                   &samples);
    }
    return space->memory.status;
}

/* Smoothing and the floor each move a little light. Returns the factor on what lies above the floor
 * that makes the blurred result as bright as the observation. */
static double light_factor(workshop *self, double observed_mean) {
    backend *space = &self->space;
    const linear_operator *A = &self->A.base;
    const volume whole = volume_dense(self->values, BESAG_FLOAT32, A->domain);
    const volume frame = volume_dense(self->values, BESAG_FLOAT32, self->A.observed);
    field_store(space, self->fast.x, as_data(self, SAME_UNITS), &whole);
    const units above = sensor_finish(&self->camera, self->values, extent_count(whole.size));
    field_load(space, self->fast.step, as_data(self, SAME_UNITS), whole.size, &whole);
    A->forward(A, self->fast.step, self->fast.data);
    field_store(space, self->fast.data, as_data(self, SAME_UNITS), &frame);
    const double wanted =
        observed_mean + (self->camera.tuning.scale.offset - above.offset) / above.unit;
    const double found =
        sum_of(self->values, extent_count(frame.size)) / (double)extent_count(frame.size);
    return found > 0 ? fmin(fmax(wanted / found, 0), 2) : 1;
}

static besag_status store_spread(workshop *self, piece *job) {
    const fast_goal goal = {self->prior.R, &self->fit};
    const extent size = self->A.observed;
    TRY(langevin_spread(&self->A, &self->fast, &goal, self->plan->options.samples, job->key,
                        self->values));
    const host_field spread = {self->values,
                               BESAG_FLOAT32,
                               {size, size.n[AXIS_X]},
                               job->core,
                               {0, self->camera.tuning.scale.unit}};
    job->saturated = volume_store(self->space.context, &job->result, &spread);
    return BESAG_OK;
}

static besag_status store_picture(workshop *self, piece *job, double observed_mean) {
    const sensor *camera = &self->camera;
    const bool keeps_light =
        camera->model.poisson && !camera->has_gaps && isinf(camera->model.highest);
    const double factor = keeps_light ? light_factor(self, observed_mean) : 1;
    const extent size = job->result.size;
    const volume core = volume_dense(self->values, BESAG_FLOAT32, size);
    const volume known = volume_part(&job->observed, job->core, size);
    field_store(&self->space, self->fast.x, as_x(self, job->core, SAME_UNITS), &core);
    TRY(self->space.memory.status);
    host_field solved = {self->values,
                         BESAG_FLOAT32,
                         {size, size.n[AXIS_X]},
                         .scale = sensor_finish(camera, self->values, extent_count(size))};
    solved.scale.unit *= factor;
    job->saturated = volume_store_gaps(self->space.context, &job->result, &solved,
                                       self->plan->task == TASK_INPAINT ? &known : NULL);
    return BESAG_OK;
}

besag_status workshop_restore(workshop *self, piece *job) {
    if (self->camera.is_plain)
        return restore_plain(self, job);
    besag_context *context = self->space.context;
    const double start = context->stage_start, span = context->stage_span;
    const bool samples = self->plan->task == TASK_UNCERTAINTY;
    /* What the data leave open, in gaps and above the clipping level, is slow to settle. */
    const int64_t patience = self->camera.has_gaps || isfinite(self->camera.model.highest) ? 2 : 1;
    double mean;
    TRY(load_samples(self, &job->observed, &mean));
    progress_stage(context, start, samples ? 0 : span);
    TRY(prior_solve(&self->prior, &self->fit, false, patience, &job->history));
    progress_stage(context, start, span);
    return samples ? store_spread(self, job) : store_picture(self, job, mean);
}
