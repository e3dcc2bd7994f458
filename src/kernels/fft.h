/* Fourier transforms with one transform in each vector lane. A complex vector is a vector of real
 * parts followed by one of imaginary parts. */
#pragma once

#include "kernels/variants.h"

enum { FFT_MAX_STAGES = 24, FFT_LARGEST_RADIX = 12 };

/* The plan for one axis. Frequencies come out in the order that is quickest. */
typedef struct fft_line {
    int64_t length;
    int64_t smooth_length; /* the product of the radices; over `length` for Bluestein's method */
    int stages, radices[FFT_MAX_STAGES];
    const void *roots;    /* exp(-2 pi i j / smooth_length), as (re, im) */
    const void *chirp;    /* exp(-pi i j^2 / length), or NULL for a smooth length */
    void *chirp_spectrum; /* filled by prepare_chirp */
} fft_line;

/* Where a line leaves frequencies k and -k. */
typedef struct fft_places {
    int32_t side[2];
} fft_places;

/* Up to 2 * lanes real rows, and their half spectra in the same amount of memory: for each block of
 * `lanes` frequencies, one complex vector for each row. */
typedef struct fft_rows {
    const fft_line *line;
    const fft_places *places; /* for each frequency */
    int64_t stride;           /* elements in a row: 2 * lanes for each block */
    double paired, single;    /* scale factors; `single` where k and -k are the same */
} fft_rows;

/* In each function, `scratch` holds smooth_length + lanes complex vectors. */
typedef struct fft_kernels {
    int lanes;

    void (*prepare_chirp)(const fft_line *line, void *scratch);

    /* Unscaled transforms of complex vectors that lie `stride` apart. */
    void (*forward)(const fft_line *line, void *data, int64_t stride, void *scratch);
    void (*inverse)(const fft_line *line, void *data, int64_t stride, void *scratch);

    /* `spectra` may be `pixels`. */
    void (*rows_forward)(const fft_rows *plan, const void *pixels, void *spectra, int rows,
                         void *scratch);

    /* In place. Row r keeps its first widths[r] pixels, and the rest becomes zero. */
    void (*rows_inverse)(const fft_rows *plan, void *data, int rows, const int64_t *widths,
                         void *scratch);
} fft_kernels;

DECLARE_REAL_KERNELS(fft_kernels)
