/* What the restoration tasks share: rows of their tables, and the choice of back end. */
#pragma once

#include "base/table.h"
#include "continuous/backend.h"

extern const char *const boundary_names[];

#define AXES_OPTION \
    TEXT(axes, "A letter for each axis: z, y, x space, t frames, c channels, s colour samples")
#define BOUNDARY_OPTION \
    CHOICE(boundary, boundary_names, "Whether light comes from outside the frame, or wraps around")
#define SATURATED_REPORT \
    INTEGER(saturated, 0, 0, INFINITY, "How many samples the result's type could not hold")

/* On the context's device. Failure shows in its arena; close it either way. */
backend restoration_backend(besag_context *context, besag_type precision);
