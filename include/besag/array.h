/* Arrays are borrowed views: besag neither keeps nor frees their data. */
#ifndef BESAG_ARRAY_H
#define BESAG_ARRAY_H

#include <besag/base.h>

/* Element types, in the machine's byte order. */
typedef enum besag_type {
    BESAG_UINT8,
    BESAG_INT8,
    BESAG_UINT16,
    BESAG_INT16,
    BESAG_UINT32,
    BESAG_INT32,
    BESAG_UINT64,
    BESAG_INT64,
    BESAG_FLOAT32,
    BESAG_FLOAT64,
} besag_type;

/* Element (i, j, ...) lies i * strides[0] + j * strides[1] + ... bytes from `data`. Strides may be
 * negative or zero. Elements are aligned to their size. */
typedef struct besag_array {
    void *data;
    besag_type type;
    int32_t rank;
    int64_t shape[BESAG_MAX_AXES];
    int64_t strides[BESAG_MAX_AXES];
} besag_array;

/* A view of contiguous elements whose last axis runs fastest. */
BESAG_API besag_array besag_array_view(void *data, besag_type type, int rank, const int64_t *shape);

/* The number of elements in a valid array. */
BESAG_API int64_t besag_array_count(const besag_array *array);

/* The bytes in one element, or 0 for an unknown type. */
BESAG_API size_t besag_type_size(besag_type type);

#endif
