/* A loop shared among the threads, whose sums have the same bits at any thread count. */
#pragma once

#include "base/arena.h"

enum { MAX_SUMS = 4 };

typedef struct totals {
    double sum[MAX_SUMS];
} totals;

/* Does items first to end - 1, and adds to `sums`, which start at zero. */
typedef void range_function(const void *job, int64_t first, int64_t end, int worker,
                            double sums[MAX_SUMS]);

/* Cuts `count` items into ranges of a multiple of `grain`, and runs them on `workers` threads. */
totals for_ranges(besag_context *context, int workers, int64_t count, int64_t grain,
                  range_function *function, const void *job);

/* The same for a pass over fields in `memory`, and open to cancelling. A cancel is kept in its
 * status. Once that has failed, ranges are left undone, and fields may hold any number. */
totals for_ranges_in(arena *memory, int workers, int64_t count, int64_t grain,
                     range_function *function, const void *job);
