/* Blur kernels from a name and a few numbers, for those who have none measured.
 *
 *     "gaussian"   sigma                             in pixels; one value, or one for each axis
 *     "disc"       radius                            defocus, in pixels
 *     "motion"     length, angle                     a straight line, in pixels and degrees
 *     "widefield"  na, wavelength, index, spacing    a fluorescence microscope
 *
 * A kernel has the axes y and x, with z in front if `sigma`, `spacing` or `shape` has three values.
 * It sums to one, and is centred at index size / 2. */
#ifndef BESAG_KERNEL_H
#define BESAG_KERNEL_H

#include <besag/array.h>
#include <besag/context.h>

typedef struct besag_kernel_options {
    size_t size;
    besag_reals sigma;
    double radius;
    double length, angle;
    double na, wavelength, index; /* the wavelength is in nanometres */
    besag_reals spacing;          /* in micrometres */
    besag_reals shape;
} besag_kernel_options;

BESAG_API const besag_table *besag_kernel_options_table(void);
BESAG_API void besag_kernel_defaults(besag_kernel_options *options, size_t size);

/* Writes the rank and the shape of besag_kernel's result. */
BESAG_API besag_status besag_kernel_shape(besag_context *context, const char *name,
                                          const besag_kernel_options *options, int *rank,
                                          int64_t shape[BESAG_MAX_AXES]);

/* Fills `result`, which is float32 or float64. It takes 8 bytes for each element, and linear time.
 */
BESAG_API besag_status besag_kernel(besag_context *context, const char *name,
                                    const besag_kernel_options *options, const besag_array *result);

#endif
