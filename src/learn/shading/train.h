/* Training a shading_model. */
#pragma once

#include "learn/shading/labelling.h"

/* A picture, and the logarithm of its true shading. */
typedef struct shaded_picture {
    log_picture picture;
    plane shading;
} shaded_picture;

typedef struct shading_lessons {
    const shaded_picture *pictures;
    int64_t count; /* with none, scenes are drawn */
    bool linear;   /* how those are photographed */
    int64_t steps;
    uint64_t key; /* of random numbers */
} shading_lessons;

besag_status shading_train(watch *guard, const shading_lessons *lessons, shading_model *model);
