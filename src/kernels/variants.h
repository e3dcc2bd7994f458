/* A kernel source is compiled once for each instruction set and element type. Each copy defines a
 * table of function pointers, and the caller picks one at run time:
 *
 *     fft.h     typedef struct fft_kernels {...} fft_kernels;
 *               DECLARE_REAL_KERNELS(fft_kernels)
 *     fft.c     DEFINE_KERNELS(fft_kernels) = {...};
 *     caller    fft_kernels_for(context->isa, BESAG_FLOAT32)
 *
 * Kernels do not allocate, fail or start threads. */
#pragma once

#include <besag/array.h>

#include "base/system.h"

/* Makes an enum from a list of cases, each of which a kernel is specialised for. */
#define AS_ENUMERATOR(name) name,

#define PASTE_VARIANT(table, element, isa) table##_##element##_##isa
#define NAME_VARIANT(table, element, isa) PASTE_VARIANT(table, element, isa)

/* The build defines KERNEL_ELEMENT and KERNEL_ISA. */
#define DEFINE_KERNELS(table) const table NAME_VARIANT(table, KERNEL_ELEMENT, KERNEL_ISA)

/* Declares table_element(isa), for an element such as f32 or i16. */
#ifdef __x86_64__
#define DECLARE_KERNELS(table, element)                                                            \
    extern const table table##_##element##_baseline, table##_##element##_avx2,                     \
        table##_##element##_avx512;                                                                \
    static inline const table *table##_##element(instruction_set isa) {                            \
        const table *const variants[] = {&table##_##element##_baseline, &table##_##element##_avx2, \
                                         &table##_##element##_avx512};                             \
        return variants[isa];                                                                      \
    }
#else
#define DECLARE_KERNELS(table, element)                                 \
    extern const table table##_##element##_baseline;                    \
    static inline const table *table##_##element(instruction_set isa) { \
        (void)isa;                                                      \
        return &table##_##element##_baseline;                           \
    }
#endif

/* Declares table_for(isa, precision), for BESAG_FLOAT32 and BESAG_FLOAT64. */
#define DECLARE_REAL_KERNELS(table)                                                     \
    DECLARE_KERNELS(table, f32)                                                         \
    DECLARE_KERNELS(table, f64)                                                         \
    static inline const table *table##_for(instruction_set isa, besag_type precision) { \
        return precision == BESAG_FLOAT64 ? table##_f64(isa) : table##_f32(isa);        \
    }
