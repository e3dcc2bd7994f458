#include "base/ranges.h"

#include "base/integers.h"
#include "base/pool.h"

enum { MAX_RANGES = 512 };

typedef struct loop {
    range_function *function;
    const void *job;
    int64_t count, length;
    totals *parts;
} loop;

static void run_range(void *argument, int64_t range, int worker) {
    const loop *self = argument;
    const int64_t first = range * self->length;
    totals part = {{0}};
    self->function(self->job, first, min64(first + self->length, self->count), worker, part.sum);
    self->parts[range] = part;
}

totals for_ranges(besag_context *context, int workers, int64_t count, int64_t grain,
                  range_function *function, const void *job) {
    totals parts[MAX_RANGES], whole = {{0}};
    const int64_t length = grain * max64(divide_up(count, grain * MAX_RANGES), 1);
    const int64_t ranges = divide_up(count, length);
    pool_run(context, workers, ranges, run_range, &(loop){function, job, count, length, parts});
    for (int64_t range = 0; range < ranges; range++)
        for (int i = 0; i < MAX_SUMS; i++)
            whole.sum[i] += parts[range].sum[i];
    return whole;
}
