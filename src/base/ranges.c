#include "base/ranges.h"

#include "base/integers.h"
#include "base/watch.h"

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

static totals run_loop(besag_context *context, besag_status *status, int workers, int64_t grain,
                       loop whole_loop) {
    totals parts[MAX_RANGES], whole = {{0}};
    whole_loop.parts = parts;
    whole_loop.length = grain * max64(divide_up(whole_loop.count, grain * MAX_RANGES), 1);
    const int64_t ranges = divide_up(whole_loop.count, whole_loop.length);
    watch guard = watch_on(context);
    if (!status)
        pool_run(context, workers, ranges, run_range, &whole_loop);
    else if (*status == BESAG_OK)
        *status = watch_run(&guard, workers, ranges, run_range, &whole_loop);
    for (int64_t range = 0; (!status || *status == BESAG_OK) && range < ranges; range++)
        for (int i = 0; i < MAX_SUMS; i++)
            whole.sum[i] += parts[range].sum[i];
    return whole;
}

totals for_ranges(besag_context *context, int workers, int64_t count, int64_t grain,
                  range_function *function, const void *job) {
    return run_loop(context, NULL, workers, grain, (loop){function, job, count});
}

totals for_ranges_in(arena *memory, int workers, int64_t count, int64_t grain,
                     range_function *function, const void *job) {
    return run_loop(memory->context, &memory->status, workers, grain, (loop){function, job, count});
}
