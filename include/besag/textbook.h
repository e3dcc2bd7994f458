/* The steps of majorization-minimization, one call each, for teaching and for building on. They run
 * the code of besag_deblur's solver mm, in double precision. docs/majorization.md derives them:
 *
 *     f(x)     = |y - A x|^2 / (2 noise^2) + sum over pairs {s, r} of b rho(x[s] - x[r])
 *     Q(x; x') = |y - A x|^2 / (2 noise^2) + sum over pairs {s, r} of b~ (x[s] - x[r])^2
 *
 * x is `image` and y is `observed`, both H x W. A is circular convolution with `kernel`, as
 * <besag/restore.h> describes it. b is 1/6 along rows and columns, and 1/12 on diagonals.
 *
 * An 8 x H x W array has a plane for each (row, column) offset from s to its neighbour r:
 *
 *     (-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1).
 *
 * So each pair is there twice. Where r lies outside the image there is no pair, and the entry is 0.
 *
 * Arrays have any type and layout, and values of at most 1e100. The caller provides the results,
 * which overlap no argument. The last two calls take O(n log n) time for n pixels, and the others
 * O(n). The most working memory is about 70 bytes a pixel. */
#ifndef BESAG_TEXTBOOK_H
#define BESAG_TEXTBOOK_H

#include <besag/array.h>
#include <besag/context.h>

#define BESAG_TEXTBOOK_PLANES 8

typedef enum besag_textbook_prior {
    BESAG_TEXTBOOK_QGGMRF,
    BESAG_TEXTBOOK_GAUSSIAN,
} besag_textbook_prior;

/* The fields mean what they do for besag_deblur, and p, q and T have its defaults. Nothing is
 * estimated: a call whose formula has `noise` or `sigma_x` in it must be given them. */
typedef struct besag_textbook_options {
    size_t size;
    besag_textbook_prior prior;
    double noise, sigma_x, p, q, T;
} besag_textbook_options;

BESAG_API const besag_table *besag_textbook_options_table(void);
BESAG_API void besag_textbook_defaults(besag_textbook_options *options, size_t size);

/* rho and rho' of each element, for an array of any shape. */
BESAG_API besag_status besag_textbook_potential(besag_context *context,
                                                const besag_array *differences,
                                                const besag_textbook_options *options,
                                                const besag_array *result);
BESAG_API besag_status besag_textbook_influence(besag_context *context,
                                                const besag_array *differences,
                                                const besag_textbook_options *options,
                                                const besag_array *result);

/* x[s] - x[r], and in `valid` a 1 for each pair. Both are 8 x H x W. */
BESAG_API besag_status besag_textbook_neighbour_differences(besag_context *context,
                                                            const besag_array *image,
                                                            const besag_array *result,
                                                            const besag_array *valid);

/* b~ = b rho'(d) / (2 d) at the image's differences d, and its limit where d = 0; 8 x H x W. */
BESAG_API besag_status besag_textbook_surrogate_weights(besag_context *context,
                                                        const besag_array *image,
                                                        const besag_textbook_options *options,
                                                        const besag_array *result);

/* 1 / (|A|^2 / noise^2 + 4 max_s sum_r b~), a step that cannot raise Q. `kernel` may be NULL, which
 * stands for any kernel without negative elements: then |A| = 1. */
BESAG_API besag_status besag_textbook_step_size(besag_context *context, const besag_array *weights,
                                                const besag_array *kernel,
                                                const besag_textbook_options *options,
                                                double *step);

/* The gradient of Q at the image; H x W. The two entries of each pair in `weights` must agree. */
BESAG_API besag_status besag_textbook_surrogate_gradient(
    besag_context *context, const besag_array *image, const besag_array *weights,
    const besag_array *observed, const besag_array *kernel, const besag_textbook_options *options,
    const besag_array *result);

/* f at the image. */
BESAG_API besag_status besag_textbook_true_cost(besag_context *context, const besag_array *image,
                                                const besag_array *observed,
                                                const besag_array *kernel,
                                                const besag_textbook_options *options,
                                                double *cost);

#endif
