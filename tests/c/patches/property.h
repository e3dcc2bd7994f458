/* Tests that hold for random input, on every instruction set. */
#pragma once

#include <string.h>

#include "testing.h"

typedef struct property {
    void (*check)(arena *memory, dice *rng);
} property;

static inline void try_property(void **state) {
    const property *self = *state;
    FOR_EACH_ISA(isa) {
        besag_context *context = context_with(isa, 2);
        dice rng = {random_key(isa, 0), 0};
        for (int trial = 0; trial < 12; trial++) {
            arena memory = arena_on(context);
            self->check(&memory, &rng);
            arena_free(&memory);
        }
        besag_context_free(context);
    }
}

#define PROPERTY(function)                                 \
    {                                                      \
#function, try_property, NULL, NULL, &(property) { \
            function                                       \
        }                                                  \
    }
