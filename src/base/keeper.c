#include "base/keeper.h"

void *kept_new(besag_context *caller, size_t size) {
    kept first = {0};
    first.memory = arena_on(kept_enter(&first, caller));
    kept *object = arena_take_zeroed(&first.memory, 1, size);
    kept_leave(&first, caller, BESAG_OK);
    if (object) {
        *object = first;
        object->memory.context = &object->keeper;
    }
    return object;
}

void kept_free(kept *object) {
    kept last = *object;
    last.memory.context = &last.keeper;
    arena_free(&last.memory);
}

besag_context *kept_enter(kept *object, const besag_context *caller) {
    const int64_t used = object->keeper.memory_used;
    object->keeper = *caller;
    object->keeper.memory_used = used;
    object->memory.status = BESAG_OK;
    return &object->keeper;
}

besag_status kept_leave(const kept *object, besag_context *caller, besag_status status) {
    const int64_t used = caller->memory_used;
    *caller = object->keeper;
    caller->memory_used = used;
    return status;
}
