/* Solving one lesson, and finding how the prior should change. */
#pragma once

#include "learn/lessons.h"

typedef struct verdict {
    besag_status status;
    double gain; /* in dB, over the degraded patch */
    learned_model gradient;
} verdict;

/* Draws the lesson of this key. It uses only the calling thread. */
void exercise_run(besag_context *context, const clean_picture *pictures, int64_t count,
                  uint64_t key, const learned_model *model, verdict *result);
