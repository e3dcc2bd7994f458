/* An object that outlives a call has a context of its own, its keeper, on which its arenas live.
 * During a call the keeper stands in for the caller's context: it has the caller's threads, limits
 * and callbacks, and hands back any error. */
#pragma once

#include "base/context.h"

/* A zeroed object that begins with its keeper and then an arena on that, which holds the object.
 * NULL after a failure, which is BESAG_LIMIT. */
typedef struct kept {
    besag_context keeper;
    arena memory;
} kept;

void *kept_new(besag_context *caller, size_t size);
void kept_free(kept *object);

/* These bracket a call's use of the object. The first returns the context to use, and the second
 * its `status`. */
besag_context *kept_enter(kept *object, const besag_context *caller);
besag_status kept_leave(const kept *object, besag_context *caller, besag_status status);
