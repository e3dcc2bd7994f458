/* Training a patch set. */
#pragma once

#include "learn/patches/set.h"
#include "signal/resize.h"

enum { SMALLEST_PATCH_PICTURE = 16 };

typedef struct patch_lessons {
    const plane *pictures; /* each spans about one */
    int64_t count;
    int64_t crops; /* for each pass */
    resize_filter filter;
    uint64_t key; /* of random numbers */
} patch_lessons;

/* The set's tables go into `memory`. */
besag_status patch_set_train(arena *memory, watch *guard, const patch_lessons *lessons,
                             patch_set *set);
