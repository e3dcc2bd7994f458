/* Where in the scene a structure might be. */
#pragma once

#include "tasks/segment/shape/structure.h"

typedef struct sighting {
    placement place; /* of the frame */
    int64_t whole;
    float score;
} sighting;

/* Slides the wholes over every place, size and facing. Writes the best, up to `*count` of them and
 * at least one, no two of which are nearly the same. */
besag_status search_scene(watch *guard, const structure *shape, const pyramid *source,
                          sighting *best, int64_t *count);
