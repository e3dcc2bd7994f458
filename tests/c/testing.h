/* What the C tests share: cmocka, seeded random numbers and a loop over the instruction sets. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* the library has its own */

#include "base/context.h"
#include "base/integers.h"
#include "base/random.h"

#define FOR_EACH_ISA(isa) \
    for (instruction_set isa = ISA_BASELINE; (isa) <= system_instruction_set(); (isa)++)

/* Fails on NaN too. */
#define assert_near(actual, expected, tolerance) \
    check_near(actual, expected, tolerance, #actual, __FILE__, __LINE__)

static inline void check_near(double actual, double expected, double tolerance, const char *what,
                              const char *file, int line) {
    if (fabs(actual - expected) <= tolerance)
        return;
    print_error("%s is %.17g, not within %g of %.17g\n", what, actual, tolerance, expected);
    _fail(file, line);
}

typedef struct dice {
    uint64_t key, counter;
} dice;

static inline double roll_real(dice *rng, double lowest, double highest) {
    return lowest + (highest - lowest) * random_uniform(rng->key, rng->counter++);
}

/* Both ends are included. */
static inline int64_t roll_integer(dice *rng, int64_t lowest, int64_t highest) {
    const uint64_t choices = (uint64_t)(highest - lowest) + 1;
    return lowest + (int64_t)(random_bits(rng->key, rng->counter++) % choices);
}

static inline besag_context *context_with(instruction_set isa, int threads) {
    besag_context *context = besag_context_new();
    assert_non_null(context);
    context->isa = isa;
    context->threads = threads;
    return context;
}
