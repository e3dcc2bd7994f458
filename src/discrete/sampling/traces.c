/* Each chain is split in two halves of n samples. With W the mean variance within a half and B the
 * variance of their means, V = W (n - 1) / n + B estimates the true variance, and R-hat = sqrt(V /
 * W).
 *
 * The autocorrelation at lag t is 1 - (the mean of (x[i] - x[i - t])^2) / 2V. The effective number
 * of samples is their number over 1 + twice its sum, which stops when a pair of lags adds nothing
 * (Geyer 1992). */
#include "discrete/sampling/traces.h"

#include <math.h>

#include "base/integers.h"

enum { MOST_TERMS = 1 << 25 };

typedef struct halves {
    const double *values;
    int64_t chains, length;
} halves;

static double value_at(const halves *self, int64_t half, int64_t i) {
    return self->values[(half % 2 * self->length + i) * self->chains + half / 2] - self->values[0];
}

static double correlation(const halves *self, int64_t lag, double variance) {
    double sum = 0;
    for (int64_t half = 0; half < 2 * self->chains; half++)
        for (int64_t i = lag; i < self->length; i++) {
            const double change = value_at(self, half, i) - value_at(self, half, i - lag);
            sum += change * change;
        }
    return 1 - sum / (double)(2 * self->chains * (self->length - lag)) / (2 * variance);
}

trace_summary summarise_traces(const double *values, int64_t chains, int64_t length) {
    const halves self = {values, chains, length / 2};
    const double n = (double)self.length, count = 2 * (double)chains;
    if (self.length < 2)
        return (trace_summary){NAN, NAN};
    double within = 0, sum = 0, squares = 0;
    for (int64_t half = 0; half < 2 * chains; half++) {
        double mean = 0;
        for (int64_t i = 0; i < self.length; i++)
            mean += value_at(&self, half, i) / n;
        for (int64_t i = 0; i < self.length; i++)
            within += (value_at(&self, half, i) - mean) * (value_at(&self, half, i) - mean) /
                      ((n - 1) * count);
        sum += mean;
        squares += mean * mean;
    }
    const double variance =
        within * (n - 1) / n + fmax(squares - sum * sum / count, 0) / (count - 1);
    if (variance == 0)
        return (trace_summary){1, n * count};
    /* Past the lags that there is time for, the correlation is taken to fall geometrically. */
    const int64_t lags = min64(self.length, max64(MOST_TERMS / (chains * length), 4));
    double time = -1;
    for (int64_t lag = 0; lag + 1 < lags; lag += 2) {
        const double pair =
            correlation(&self, lag, variance) + correlation(&self, lag + 1, variance);
        if (pair <= 0)
            break;
        time += 2 * pair;
        if (lag + 3 >= lags && lags < self.length)
            time += pair * (double)(lag + 1) / fmax(-log(pair / 2), (double)lag / n);
    }
    return (trace_summary){sqrt(variance / within), n * count / fmax(time, 1)};
}
