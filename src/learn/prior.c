/* The prior is trained for what it is used for: the error of the most probable picture x0.
 *
 * Let x(b) minimise the cost plus b |x - truth|^2 / 2. That minimum's derivative by b at 0 is the
 * squared error E of x0, and by a parameter it is dR/dtheta at x(b). Mixed derivatives commute, so
 *
 *     dE/dtheta = (dR/dtheta at x(b) - dR/dtheta at x(-b)) / (2 b) + O(b^2)
 *
 * (Domke 2010; Scellier and Bengio 2017). This needs no Hessian, only two more short solves from
 * x0. The loss is log E, so that every lesson counts in dB, and the optimiser is Adam. */
#include "learn/prior.h"

#include <math.h>
#include <string.h>

#include "base/integers.h"
#include "base/pool.h"
#include "base/random.h"
#include "continuous/cpu_priors.h"
#include "continuous/operators/blur.h"
#include "continuous/priors/added.h"
#include "continuous/priors/experts.h"
#include "continuous/solvers/fast.h"
#include "continuous/transfer.h"
#include "signal/fill.h"
#include "signal/survey.h"

enum { BATCH = 8, FREE_ITERATIONS = 14, NUDGED_ITERATIONS = 7 };

/* b, times the mean squared error; that is about the inverse of the cost's curvature. */
static const double NUDGE = 0.03;

static const double FILTER_RATE = 0.004, OTHER_RATE = 0.012, MOMENTUM = 0.9, MEMORY = 0.99;

/* Sharp potentials gain little and slow the solver, so large gains are charged for. */
static const double GAIN_PRICE = 0.002;

learned_model prior_untrained(void) {
    static const int offsets[EXPERT_TAPS][2] = EXPERT_OFFSETS;
    learned_model model = {0};
    for (int i = 0; i < EXPERTS; i++) {
        const int g = i / GROUP_SIZE, m = i % GROUP_SIZE;
        const double angle = M_PI * g / EXPERT_GROUPS, frequency = m % 2 ? 1.2 : 2.4,
                     width = m % 2 ? 1.4 : 1.1;
        double *taps = model.filters[m / 2][2 * g + m % 2], squares = 0;
        for (int k = 0; k < EXPERT_TAPS; k++) {
            const double y = offsets[k][0], x = offsets[k][1];
            const double phase = frequency * (x * cos(angle) + y * sin(angle));
            taps[k] =
                exp(-(x * x + y * y) / (2 * width * width)) * (m / 2 ? sin(phase) : cos(phase));
            squares += 2 * taps[k] * taps[k];
        }
        for (int k = 0; k < EXPERT_TAPS; k++)
            taps[k] /= sqrt(squares);
        for (int j = 0; j < GROUP_SIZE; j++)
            model.log_pooling[g][j][m] = j == m ? 0 : -2;
        model.log_gains[0][m / 2][2 * g + m % 2] = -0.7;
        model.log_gains[1][m / 2][2 * g + m % 2] = -0.5;
        model.log_gains[2][m / 2][2 * g + m % 2] = -0.7;
        model.log_weights[0][g][m] = -1.2;
        model.log_weights[2][g][m] = -0.5;
    }
    return model;
}

/* One lesson being solved. */
typedef struct exercise {
    backend space;
    lesson given;
    blur_operator A;
    experts_prior R;
    fast_solver solver;
    data_term fit;
    fast_goal goal;
    circumstances problem;
    void *truth, *kept_x, *kept_data;
    double error_before;
} exercise;

static void load(exercise *self, void *field, const volume *pixels, double unit) {
    field_load(&self->space, field, (placement){.layout = self->A.base.layout, .scale = {0, unit}},
               pixels->size, pixels);
}

static void copy(exercise *self, void *target, const void *source) {
    backend_copy(&self->space, target, source, self->A.base.data_elements);
}

/* The squared distance of a field from the truth. */
static double error_of(exercise *self, const void *field) {
    copy(self, self->solver.step, field);
    return self->space.call->combine(&self->space, 1, self->solver.step, -1, self->truth,
                                     self->A.base.data_elements);
}

/* Leaves the observation, with any gaps filled, in the solver's data. */
static besag_status degrade(exercise *self, uint64_t key) {
    const extent size = self->given.truth.size;
    const int64_t count = extent_count(size);
    float *pixels = arena_take(&self->space.memory, 2 * count, sizeof(float));
    TRY(self->space.memory.status);
    const volume truth = volume_dense(self->given.truth.weights, BESAG_FLOAT64, size);
    const volume seen = volume_dense(pixels, BESAG_FLOAT32, size);
    const volume gappy = volume_dense(pixels + count, BESAG_FLOAT32, size);
    load(self, self->truth, &truth, 1);
    self->A.base.forward(&self->A.base, self->truth, self->solver.data);
    field_store(&self->space, self->solver.data,
                (placement){.layout = self->A.base.layout, .scale = SAME_UNITS}, &seen);
    double pair[2];
    for (int64_t i = 0; i < count; i++) {
        if (i % 2 == 0)
            random_normal_pair(key, (uint64_t)i, pair);
        const bool hidden = random_uniform(~key, (uint64_t)i) < self->given.missing;
        pixels[i] = hidden ? NAN : pixels[i] + (self->goal.fit ? 0 : (float)pair[i % 2]);
        pixels[count + i] = pixels[i];
    }
    TRY(fill_gaps(self->space.context, pixels, size));

    frame_series frames = {gappy, 1, 0, {INFINITY, -INFINITY, true}};
    volume_measure(self->space.context, &gappy, &frames.range);
    const double detail = survey_frames(self->space.context, &frames).detail;
    const double unit = self->goal.fit ? fmax(detail, 1e-3) / FILLING_DETAIL : 1;
    /* A whole picture varies more than a patch, so the prior must not trust the detail too far. */
    self->problem =
        (circumstances){detail / unit * exp(0.6 * random_uniform(key, UINT64_MAX) - 0.3),
                        stencil_sum_of_squares(&self->given.kernel), self->given.colour_difference,
                        self->goal.fit != NULL};
    load(self, self->truth, &truth, unit);
    load(self, self->solver.data, &seen, unit);
    if (self->goal.fit)
        field_load_samples(&self->space, (void *)self->fit.y,
                           (placement){.layout = self->A.base.layout, .scale = {0, unit}}, &gappy);
    self->error_before = error_of(self, self->solver.data);
    return BESAG_OK;
}

static besag_status set_up(exercise *self, const learned_model *model, uint64_t key) {
    backend *space = &self->space;
    const extent size = self->given.truth.size;
    TRY(space->memory.status);
    self->A = blur_new(space, &(blur_setup){&self->given.kernel, size, BESAG_BOUNDARY_CIRCULAR,
                                            true, FAST_FIELDS + 6});
    linear_operator *A = &self->A.base;
    self->R = experts_new(space, A->layout, size, false);
    self->solver = fast_solver_new(A);
    void *y;
    void **fields[] = {&self->truth, &self->kept_x, &self->kept_data, &y, &self->fit.pull};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = space->call->allocate(space, A->data_elements);
    self->fit = (data_term){
        {.highest = INFINITY, .weight = 1}, y, NULL, self->fit.pull, (double)extent_count(size)};
    self->goal = (fast_goal){&self->R.base, self->given.missing > 0 ? &self->fit : NULL, 1e-6,
                             FREE_ITERATIONS};
    TRY(degrade(self, key));
    self->R.field.banks[0] = learned_bank(model, self->problem, 1);
    experts_update(&self->R);
    A->prepare(A, &self->R.base.hessian, self->solver.x);
    return space->memory.status;
}

typedef struct verdict {
    besag_status status;
    double gain;
    learned_model gradient;
} verdict;

static besag_status work_out(exercise *self, const learned_model *model, verdict *result) {
    const fast_solver *solver = &self->solver;
    solver_history history;
    fast_start(solver, &self->goal);
    TRY(fast_solve(solver, &self->goal, &history));
    /* The floor keeps a nearly blank patch from shouting. */
    const double pixels = self->fit.samples, error = error_of(self, solver->x) + 0.02 * pixels;
    result->gain = 10 * log10((self->error_before + 0.02 * pixels) / error);
    copy(self, self->kept_x, solver->x);
    copy(self, self->kept_data, solver->data);

    const double nudge = NUDGE / fmax(error / pixels, 0.3);
    expert_bank by_bank = {0};
    for (int sign = 1; sign >= -1; sign -= 2) {
        const tethered_prior nudged =
            tethered_new(solver->A, &self->R.base, self->truth, sign * nudge);
        copy(self, solver->x, self->kept_x);
        copy(self, solver->data, self->kept_data);
        TRY(fast_solve(solver, &(fast_goal){&nudged.base, self->goal.fit, 1e-9, NUDGED_ITERATIONS},
                       &history));
        cpu_experts_differentiate(&self->space, &self->R.field, solver->x, sign / (nudge * error),
                                  &by_bank);
    }
    learned_pull_back(model, self->problem, &by_bank, &result->gradient);
    return self->space.memory.status;
}

typedef struct batch {
    const besag_context *context;
    const clean_picture *pictures;
    int64_t count, seed, step;
    const learned_model *model;
    verdict verdicts[BATCH];
} batch;

/* Lessons run side by side, so each has a context of its own, with one thread. */
static void run_lesson(void *argument, int64_t index, int worker) {
    (void)worker;
    batch *job = argument;
    verdict *result = &job->verdicts[index];
    besag_context context = {.isa = job->context->isa, .threads = 1, .memory_limit = INT64_MAX};
    besag_context_set_allocator(&context, NULL);
    const uint64_t key = random_key(job->seed, job->step * BATCH + index);
    exercise self = {.space = backend_on_cpu(&context, BESAG_FLOAT32)};
    self.given = lesson_draw(&self.space.memory, job->pictures, job->count, key);
    *result = (verdict){.status = set_up(&self, job->model, random_bits(key, UINT64_MAX))};
    if (result->status == BESAG_OK)
        result->status = work_out(&self, job->model, result);
    self.space.call->close(&self.space);
}

typedef struct optimiser {
    double mean[LEARNED_NUMBERS], square[LEARNED_NUMBERS];
    double usual_norm; /* of one lesson's gradient */
} optimiser;

/* A lesson whose solves went to different local minima has a wild gradient, so each is capped. */
static void combine_lessons(optimiser *adam, const batch *lessons, learned_model *gradient) {
    *gradient = (learned_model){0};
    for (const verdict *one = lessons->verdicts; one < lessons->verdicts + BATCH; one++) {
        const double *part = (const double *)&one->gradient;
        double norm = 0;
        for (int i = 0; i < LEARNED_NUMBERS; i++)
            norm += part[i] * part[i];
        norm = sqrt(norm);
        if (!(norm > 0) || !isfinite(norm))
            continue;
        const double capped = adam->usual_norm > 0 ? fmin(norm, 3 * adam->usual_norm) : norm;
        adam->usual_norm += (adam->usual_norm > 0 ? 0.02 : 1) * (capped - adam->usual_norm);
        for (int i = 0; i < LEARNED_NUMBERS; i++)
            ((double *)gradient)[i] += part[i] * capped / norm / BATCH;
    }
}

/* The price is on scaling a filter up, however that is done. */
static void charge_for_gains(const learned_model *model, learned_model *gradient) {
    for (int parity = 0; parity < 2; parity++) {
        for (int i = 0; i < OF_EACH_PARITY; i++) {
            double squares = 0;
            for (int k = 0; k < EXPERT_TAPS; k++)
                squares += pow(model->filters[parity][i][k], 2);
            for (int k = 0; k < EXPERT_TAPS; k++)
                gradient->filters[parity][i][k] +=
                    GAIN_PRICE / EXPERTS * model->filters[parity][i][k] / squares;
            gradient->log_gains[0][parity][i] += GAIN_PRICE / EXPERTS;
        }
    }
}

static void take_step(optimiser *adam, const learned_model *gradient, int64_t step, int64_t steps,
                      learned_model *model) {
    const double done = (double)(step + 1), share = (double)step / (double)steps;
    const double pace = fmin(done / 30, 1) * fmin(1, 1.6 * (1 - share));
    for (size_t i = 0; i < LEARNED_NUMBERS; i++) {
        const double g = ((const double *)gradient)[i];
        adam->mean[i] += (1 - MOMENTUM) * (g - adam->mean[i]);
        adam->square[i] += (1 - MEMORY) * (g * g - adam->square[i]);
        const double rate = i < sizeof model->filters / sizeof(double) ? FILTER_RATE : OTHER_RATE;
        ((double *)model)[i] -= pace * rate * adam->mean[i] / (1 - pow(MOMENTUM, done)) /
                                (sqrt(adam->square[i] / (1 - pow(MEMORY, done))) + 1e-8);
    }
}

static besag_status run_steps(besag_context *context, batch *lessons, optimiser *adam,
                              int64_t steps, learned_model *model, double gains[TRAINING_MARKS]) {
    const int64_t marks = min64(steps, TRAINING_MARKS);
    double counts[TRAINING_MARKS] = {0};
    for (lessons->step = 0; lessons->step < steps; lessons->step++) {
        const int64_t mark = lessons->step * marks / steps;
        pool_run(context, context->threads, BATCH, run_lesson, lessons);
        for (int i = 0; i < BATCH; i++) {
            if (lessons->verdicts[i].status != BESAG_OK)
                return fail(context, lessons->verdicts[i].status, "training %s",
                            lessons->verdicts[i].status == BESAG_LIMIT ? "ran out of memory"
                                                                       : "diverged");
            gains[mark] += (lessons->verdicts[i].gain - gains[mark]) / ++counts[mark];
        }
        learned_model gradient;
        combine_lessons(adam, lessons, &gradient);
        charge_for_gains(model, &gradient);
        take_step(adam, &gradient, lessons->step, steps, model);
        TRY(progress_report(context, (double)(lessons->step + 1) / (double)steps));
    }
    return BESAG_OK;
}

besag_status prior_train(besag_context *context, const clean_picture *pictures, int64_t count,
                         int64_t steps, int64_t seed, learned_model *model,
                         double gains[TRAINING_MARKS]) {
    arena memory = arena_on(context);
    batch *lessons = arena_copy(&memory, &(batch){context, pictures, count, seed, .model = model},
                                1, sizeof *lessons);
    optimiser *adam = arena_take_zeroed(&memory, 1, sizeof *adam);
    memset(gains, 0, TRAINING_MARKS * sizeof *gains);
    const besag_status status =
        adam ? run_steps(context, lessons, adam, steps, model, gains) : memory.status;
    arena_free(&memory);
    return status;
}
