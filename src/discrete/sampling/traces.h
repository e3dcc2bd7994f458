/* How well some chains have mixed, judged by one number from each sample. */
#pragma once

#include <stdint.h>

typedef struct trace_summary {
    double r_hat, effective_samples;
} trace_summary;

/* Sample i of chain c is values[i * chains + c]. Both results are NaN for under four samples a
 * chain. */
trace_summary summarise_traces(const double *values, int64_t chains, int64_t length);
