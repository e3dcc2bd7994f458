#include "continuous/priors/learned.h"

#include <math.h>

#include "base/context.h"
#include "base/integers.h"

/* The build turns learned.besag into this list. */
static const unsigned char SHIPPED[] = {
#include "learned.bytes"
};

/* The range that training covers. */
static const double MOST_DETAIL = 40, LEAST_KERNEL_ENERGY = 0.004;

#define ARRAY(model, member) \
    { "prior/" #member, (double *)(model)->member, sizeof(model)->member / sizeof(double) }
#define ARRAYS(model)                                                              \
    {                                                                              \
        ARRAY(model, filters), ARRAY(model, log_pooling), ARRAY(model, log_gains), \
            ARRAY(model, log_weights)                                              \
    }

besag_status learned_read(besag_context *context, const besag_trained *trained,
                          const char *argument, learned_model *model) {
    const besag_trained shipped = {SHIPPED, sizeof SHIPPED};
    const named_array arrays[] = ARRAYS(model);
    return archive_read(context, trained ? trained : &shipped, argument, "prior", arrays,
                        COUNT_OF(arrays));
}

besag_status learned_write(besag_context *context, learned_model *model, besag_trained **trained) {
    const named_array arrays[] = ARRAYS(model);
    return archive_write(context, arrays, COUNT_OF(arrays), trained);
}

typedef struct features {
    double value[FEATURES];
    double gain; /* past the trained range the prior stays as it is, in the picture's own units */
} features;

static features features_of(circumstances problem) {
    const double detail =
        problem.filling ? FILLING_DETAIL : fmin(fmax(problem.detail, 1), MOST_DETAIL);
    const double d = log(detail) - 1.2;
    const double blur = -log(fmin(fmax(problem.kernel_energy, LEAST_KERNEL_ENERGY), 1)) / 3.5;
    return (features){{1, d, blur, d * d / 2, d * blur, blur * (blur - 1),
                       problem.colour_difference, problem.filling},
                      detail / fmax(problem.detail, problem.filling ? detail / 2 : detail)};
}

/* exp(sum_f feature[f] slopes[f][i]) for one of the 24 filters or experts. */
static double factor(const features *problem, const void *slopes, int i) {
    double sum = 0;
    for (int f = 0; f < FEATURES; f++)
        sum += problem->value[f] * ((const double *)slopes)[f * EXPERTS + i];
    return exp(sum);
}

expert_bank learned_bank(const learned_model *model, circumstances problem, double strength) {
    const features given = features_of(problem);
    expert_bank bank;
    for (int i = 0; i < EXPERTS; i++) {
        const int parity = i / OF_EACH_PARITY, filter = i % OF_EACH_PARITY;
        const int g = i / GROUP_SIZE, j = i % GROUP_SIZE;
        const double gain = given.gain * factor(&given, model->log_gains, i);
        for (int k = 0; k < EXPERT_TAPS; k++)
            bank.filters[parity][filter][k] = gain * model->filters[parity][filter][k];
        for (int m = 0; m < GROUP_SIZE; m++)
            bank.pooling[g][j][m] = exp(model->log_pooling[g][j][m]);
        bank.weights[g][j] = strength * factor(&given, model->log_weights, i);
    }
    return bank;
}

void learned_pull_back(const learned_model *model, circumstances problem,
                       const expert_bank *by_bank, learned_model *by_model) {
    const features given = features_of(problem);
    const expert_bank bank = learned_bank(model, problem, 1);
    for (int i = 0; i < EXPERTS; i++) {
        const int parity = i / OF_EACH_PARITY, filter = i % OF_EACH_PARITY;
        const int g = i / GROUP_SIZE, j = i % GROUP_SIZE;
        const double gain = given.gain * factor(&given, model->log_gains, i);
        double by_log_gain = 0;
        for (int k = 0; k < EXPERT_TAPS; k++) {
            by_model->filters[parity][filter][k] += gain * by_bank->filters[parity][filter][k];
            by_log_gain += bank.filters[parity][filter][k] * by_bank->filters[parity][filter][k];
        }
        for (int m = 0; m < GROUP_SIZE; m++)
            by_model->log_pooling[g][j][m] += bank.pooling[g][j][m] * by_bank->pooling[g][j][m];
        for (int f = 0; f < FEATURES; f++) {
            by_model->log_gains[f][parity][filter] += given.value[f] * by_log_gain;
            by_model->log_weights[f][g][j] +=
                given.value[f] * bank.weights[g][j] * by_bank->weights[g][j];
        }
    }
}
