/* besag_deblur: builds the blur and the prior, and solves each channel of each frame. */
#include "continuous/operators/blur.h"
#include "continuous/solvers/fast.h"
#include "continuous/solvers/mm.h"
#include "continuous/transfer.h"
#include "tasks/deblur_settings.h"
#include "tasks/restoration.h"

typedef struct deblur_job {
    deblur_settings settings;
    image source, target;
    kernel_set kernels;
    double spacing[DIMENSIONS];
    besag_deblur_report report;
    double *energies; /* the report's, with room for every iteration */
    int64_t volumes_done;
} deblur_job;

/* Everything that serves the channels of one kernel. Only one of the solvers is made. */
typedef struct workshop {
    backend space;
    blur_operator A;
    pairwise_prior R;
    fast_solver fast;
    mm_solver mm;
    double *mm_energies;
} workshop;

static void open_workshop(besag_context *context, const deblur_job *job, const stencil *kernel,
                          workshop *shop) {
    const besag_deblur_options *options = &job->settings.options;
    const bool textbook = options->solver == BESAG_SOLVER_MM;
    backend *space = &shop->space;
    *space = restoration_backend(context, job->settings.precision);
    shop->A =
        blur_new(space, &(blur_setup){kernel, job->source.size, options->boundary,
                                      .other_fields = textbook ? MM_FIELDS : FAST_FIELDS + 1});
    linear_operator *A = &shop->A.base;
    shop->R =
        pairwise_new(space, A->layout, A->domain, job->spacing, deblur_potential(options, 1).p);
    if (space->memory.status != BESAG_OK)
        return;
    if (textbook) {
        shop->mm = mm_solver_new(A, &shop->R);
        shop->mm_energies = arena_take(&space->memory, options->outer + 1, sizeof(double));
    } else {
        shop->fast = fast_solver_new(A);
        if (space->memory.status == BESAG_OK)
            A->prepare(A, &shop->R.base.hessian, shop->fast.x);
    }
}

/* A volume that has stopped keeps adding its last energy. */
static void add_to_report(deblur_job *job, const solver_history *history) {
    besag_deblur_report *report = &job->report;
    for (; report->iterations < history->iterations; report->iterations++)
        job->energies[report->iterations + 1] = job->energies[report->iterations];
    for (int64_t k = 0; k <= report->iterations; k++)
        job->energies[k] += history->energies[min64(k, history->iterations)];
    if (history->stop != BESAG_STOP_CONVERGED)
        report->stop = history->stop;
}

static besag_status deblur_volume(deblur_job *job, workshop *shop, units scale, int64_t channel,
                                  int64_t frame) {
    const besag_deblur_options *options = &job->settings.options;
    const bool textbook = options->solver == BESAG_SOLVER_MM;
    backend *space = &shop->space;
    const volume blurred = image_volume(&job->source, channel, frame);
    const volume sharp = image_volume(&job->target, channel, frame);
    const placement as_data = {.layout = shop->A.base.layout, .scale = scale};
    const placement as_x = {shop->A.base.layout, shop->A.origin, scale};
    void *data = textbook ? shop->mm.data : shop->fast.data;
    void *x = textbook ? shop->mm.x : shop->fast.x;
    const double share = 1 / (double)(job->source.channels * job->source.frames);
    progress_stage(space->context, share * (double)job->volumes_done++, share);

    field_load(space, data, as_data, blurred.size, &blurred);
    blur_encode(&shop->A, data);
    solver_history history = {.energies = shop->mm_energies};
    if (textbook) {
        field_load(space, x, as_x, shop->A.base.domain, &blurred);
        TRY(mm_solve(&shop->mm, options->outer, options->inner, &history));
    } else {
        const fast_goal goal = {&shop->R.base, .gap = options->gap};
        fast_start(&shop->fast, &goal);
        TRY(fast_solve(&shop->fast, &goal, &history));
    }
    job->report.saturated += field_store(space, x, as_x, &sharp);
    add_to_report(job, &history);
    return space->memory.status;
}

/* The solvers work in units of the noise, which leaves the cost as it is. */
static besag_status deblur_channel(deblur_job *job, workshop *shop, int64_t channel) {
    const besag_deblur_options *options = &job->settings.options;
    const units scale = {job->settings.offsets[channel],
                         value_for_channel(options->noise, options->noise_per_channel, channel)};
    const double sigma_x =
        value_for_channel(options->sigma_x, options->sigma_x_per_channel, channel) / scale.unit;
    pairwise_set_potential(&shop->R, deblur_potential(options, sigma_x), sigma_x);
    for (int64_t frame = 0; frame < job->source.frames; frame++)
        TRY(deblur_volume(job, shop, scale, channel, frame));
    return BESAG_OK;
}

static besag_status deblur_with_kernel(besag_context *context, deblur_job *job, int64_t index) {
    workshop shop = {0};
    open_workshop(context, job, &job->kernels.kernels[index], &shop);
    besag_status status = shop.space.memory.status;
    for (int64_t channel = index; status == BESAG_OK && channel < job->source.channels;
         channel += job->kernels.count)
        status = deblur_channel(job, &shop, channel);
    shop.space.call->close(&shop.space);
    return status;
}

static besag_status deblur(arena *memory, const besag_array *pixels, const besag_array *kernel,
                           const besag_deblur_options *given, const besag_array *result,
                           besag_deblur_report *report) {
    besag_context *context = memory->context;
    const double started = system_seconds();
    deblur_job job = {.report = {.size = sizeof job.report, .stop = BESAG_STOP_CONVERGED}};
    besag_deblur_options *options = &job.settings.options;
    TRY(deblur_options_read(context, given, options));
    TRY(image_open(context, pixels, options->axes, &job.source));
    TRY(image_open_result(context, result, &job.source, job.source.size, &job.target));
    TRY(image_spacing(context, &job.source, options->spacing, job.spacing));
    TRY(image_kernels(memory, &job.source, kernel, &job.kernels));
    for (int64_t index = 0; index < job.kernels.count; index++)
        stencil_trim(&job.kernels.kernels[index]);
    TRY(deblur_estimate(memory, &job.source, &job.kernels, &job.settings));

    job.report.settings = arena_copy(memory, options, 1, sizeof *options);
    job.energies =
        arena_take(memory, max64(options->outer, FAST_MAX_ITERATIONS) + 1, sizeof(double));
    TRY(memory->status);
    job.energies[0] = 0;
    for (int64_t index = 0; index < job.kernels.count; index++)
        TRY(deblur_with_kernel(context, &job, index));
    image_copy_alpha(context, &job.target, &job.source, (extent){{0}});
    TRY(progress_end(context));

    job.report.energies = (besag_reals){job.report.iterations + 1, job.energies};
    job.report.seconds = system_seconds() - started;
    report_deliver(report, &job.report, memory);
    return BESAG_OK;
}

besag_status besag_deblur(besag_context *context, const besag_array *pixels,
                          const besag_array *kernel, const besag_deblur_options *options,
                          const besag_array *result, besag_deblur_report *report) {
    TRY(progress_begin(context));
    arena memory = arena_on(context);
    const besag_status status = deblur(&memory, pixels, kernel, options, result, report);
    arena_free(&memory);
    return status;
}
