#include "tasks/deblur_settings.h"

#include <string.h>

#include "continuous/priors/pairwise.h"
#include "signal/survey.h"
#include "tasks/restoration.h"

static const char *const prior_names[] = {"auto", "qggmrf", "gaussian", NULL};
static const char *const solver_names[] = {"fast", "mm", NULL};

#define STRUCT besag_deblur_options
static const besag_field option_fields[] = {
    AXES_OPTION,
    POSITIVE_REALS(spacing, "The size of a voxel along each spatial axis"),
    BOUNDARY_OPTION,
    CHOICE(prior, prior_names, "What sharp pictures are taken to look like"),
    PER_CHANNEL(
        noise, AUTOMATIC, true,
        "The standard deviation of the noise, in the image's units; estimated if not given"),
    POSITIVE(strength, 1, "Multiplies the amount of smoothing"),
    PER_CHANNEL(sigma_x, AUTOMATIC, true,
                "The prior's scale, in the image's units; estimated if not given"),
    REAL(p, 1, 1, 2, "QGGMRF: the power of large differences, below q"),
    REAL(q, 2, 1, 2, "QGGMRF: the power of small differences"),
    POSITIVE(T, 0.5, "QGGMRF: where small differences end, in units of sigma_x"),
    CHOICE(solver, solver_names, "mm is the textbook's method, in double precision"),
    REAL(gap, 1e-4, 1e-12, 0.1, "Fast solver: stop this near the lowest cost, as a share of it"),
    INTEGER(outer, 20, 0, 1e6, "Solver mm: how many surrogates to build"),
    INTEGER(inner, 10, 1, 1e6, "Solver mm: gradient steps on each surrogate"),
};
static const besag_table options_table = TABLE(option_fields);
#undef STRUCT

#define STRUCT besag_deblur_report
static const besag_field report_fields[] = {
    CHOICE(stop, stop_names, "Why the solver stopped"),
    INTEGER(iterations, 0, 0, INFINITY, "The most that any channel or frame took"),
    SECONDS_REPORT,
    SATURATED_REPORT,
    REALS(energies, "The cost at the start and after each iteration"),
    NESTED(settings, &options_table, "The options with every estimate filled in"),
};
static const besag_table report_table = TABLE(report_fields);
#undef STRUCT

const besag_table *besag_deblur_options_table(void) {
    return &options_table;
}

const besag_table *besag_deblur_report_table(void) {
    return &report_table;
}

void besag_deblur_defaults(besag_deblur_options *options, size_t size) {
    besag_table_defaults(&options_table, options, size);
}

besag_status deblur_options_read(besag_context *context, const besag_deblur_options *given,
                                 besag_deblur_options *options) {
    TRY(options_read(context, &options_table, given, options));
    if (options->prior == BESAG_PRIOR_AUTO)
        options->prior = BESAG_PRIOR_QGGMRF;
    if (options->prior == BESAG_PRIOR_QGGMRF && options->p >= options->q)
        return fail(context, BESAG_INVALID, "p is %g, but must be below q, which is %g", options->p,
                    options->q);
    return BESAG_OK;
}

potential deblur_potential(const besag_deblur_options *options, double sigma_x) {
    return options->prior == BESAG_PRIOR_GAUSSIAN
               ? potential_gaussian(sigma_x)
               : potential_qggmrf(sigma_x, options->p, options->q, options->T);
}

/* No kernel is exact, so even a noiseless picture is given some noise: this share of its detail. */
static const double LEAST_NOISE = 0.01;

static double automatic_noise(const frame_series *frames, survey seen) {
    const double span = frames->range.highest - frames->range.lowest;
    return span == 0 ? 1 : fmax(seen.noise, fmax(LEAST_NOISE * seen.detail, 1e-5 * span));
}

/* sigma_x / noise for the default potential. The constants give the best mean PSNR on crops of
 * Kodak photographs under shake, defocus and Gaussian blurs, at noise from 0.3% to 8% of the range.
 */
static double default_smoothing(double detail_over_noise, const stencil *kernel) {
    return 0.285 * pow(fmax(detail_over_noise, 1), 0.64) / cbrt(stencil_sum_of_squares(kernel));
}

/* Another potential gets the sigma_x at which it pulls as hard on a typical edge. */
static double matching_smoothing(const besag_context *context, const besag_deblur_options *options,
                                 double sigma_x) {
    besag_deblur_options usual;
    besag_deblur_defaults(&usual, sizeof usual);
    const potential reference = deblur_potential(&usual, sigma_x);
    const double edge = sigma_x, wanted = potential_weight(context, &reference, edge);
    double scale = sigma_x;
    for (int i = 0; i < 40; i++) {
        /* The weight goes as a power of sigma_x between -q and -p, so this converges. */
        const potential rho = deblur_potential(options, scale);
        scale *= pow(potential_weight(context, &rho, edge) / wanted, 2 / (rho.p + rho.q));
    }
    return scale;
}

/* Single precision resolves a residual to about 1e-7 of the range, and the cost to 1e-7. */
static bool needs_double(const besag_deblur_options *options, double span, double noise,
                         double sigma_x) {
    const double stiffness = deblur_potential(options, sigma_x / noise).curvature;
    return options->solver == BESAG_SOLVER_MM || options->gap < 5e-6 || span > 2e4 * noise ||
           (span > 0 && span < 1e-6 * noise) || stiffness < 1e-5 || stiffness > 1e4;
}

typedef struct channel_estimate {
    double offset, noise, sigma_x;
    bool needs_double;
} channel_estimate;

static besag_status estimate_channel(besag_context *context, const besag_deblur_options *options,
                                     const image *source, const stencil *kernel, int64_t channel,
                                     channel_estimate *estimate) {
    frame_series frames = {image_volume(source, channel, 0), source->frames,
                           .stride = source->t == NO_AXIS ? 0 : source->array.strides[source->t]};
    TRY(image_range(context, source, channel, &frames.range));
    double noise = value_for_channel(options->noise, options->noise_per_channel, channel);
    double sigma_x = value_for_channel(options->sigma_x, options->sigma_x_per_channel, channel);
    survey seen = {0, 0};
    if (isnan(noise) || isnan(sigma_x))
        seen = survey_frames(context, &frames);
    if (isnan(noise))
        noise = automatic_noise(&frames, seen);
    if (isnan(sigma_x))
        sigma_x = noise * matching_smoothing(context, options,
                                             default_smoothing(seen.detail / noise, kernel));
    /* On large differences the prior goes as sigma_x^-p. */
    sigma_x *= pow(options->strength, -1 / deblur_potential(options, 1).p);

    const double span = frames.range.highest - frames.range.lowest;
    *estimate = (channel_estimate){frames.range.lowest + span / 2, noise, sigma_x,
                                   needs_double(options, span, noise, sigma_x)};
    return BESAG_OK;
}

static void set_per_channel(double *common, besag_reals *list, const double *values,
                            int64_t channels) {
    *common = channels == 1 ? values[0] : AUTOMATIC;
    *list = channels == 1 ? (besag_reals){0, NULL} : (besag_reals){channels, values};
}

besag_status deblur_estimate(arena *memory, const image *source, const kernel_set *kernels,
                             deblur_settings *settings) {
    besag_context *context = memory->context;
    besag_deblur_options *options = &settings->options;
    TRY(image_check_per_channel(context, source, "noise", options->noise_per_channel));
    TRY(image_check_per_channel(context, source, "sigma_x", options->sigma_x_per_channel));
    const int64_t channels = source->channels;
    double *noises = arena_take(memory, channels, sizeof(double));
    double *scales = arena_take(memory, channels, sizeof(double));
    settings->offsets = arena_take(memory, channels, sizeof(double));
    options->axes = arena_copy(memory, source->axes, sizeof source->axes, 1);
    options->spacing.values =
        arena_copy(memory, options->spacing.values, options->spacing.count, sizeof(double));
    TRY(memory->status);

    settings->precision = BESAG_FLOAT32;
    for (int64_t channel = 0; channel < channels; channel++) {
        channel_estimate estimate;
        TRY(estimate_channel(context, options, source, &kernels->kernels[channel % kernels->count],
                             channel, &estimate));
        settings->offsets[channel] = estimate.offset;
        noises[channel] = estimate.noise;
        scales[channel] = estimate.sigma_x;
        if (estimate.needs_double)
            settings->precision = BESAG_FLOAT64;
    }
    set_per_channel(&options->noise, &options->noise_per_channel, noises, channels);
    set_per_channel(&options->sigma_x, &options->sigma_x_per_channel, scales, channels);
    options->strength = 1;
    return BESAG_OK;
}
