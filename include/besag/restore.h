/* Blurring and deblurring.
 *
 * `axes` names each axis of an image: z, y and x are space, t counts independent frames, c
 * independent channels, and s the samples of a colour (grey or RGB, then any alpha, which passes
 * through). Without it an image is x, yx, yxs if its last axis has 3 or 4 elements, or else zyx.
 *
 * A kernel is the picture that one point of light makes. Its axes are the image's spatial ones, in
 * the image's order; leading ones may be left out. One more axis, in front, gives a kernel for
 * each channel. Its centre is at index size / 2, and it is normalised to sum to one.
 *
 * The caller provides `result`, of any type and layout, not overlapping the image. It has the
 * image's units; integers are rounded and saturated. After a failure its content is undefined.
 *
 * `options` and `report` may be NULL. Set `report->size` before the call. What a report points to
 * belongs to the context, and lasts until another call on it has filled a report. */
#ifndef BESAG_RESTORE_H
#define BESAG_RESTORE_H

#include <besag/array.h>
#include <besag/context.h>

typedef enum besag_boundary {
    BESAG_BOUNDARY_UNKNOWN,  /* light comes in from outside the frame, as in a camera */
    BESAG_BOUNDARY_CIRCULAR, /* the picture wraps around */
} besag_boundary;

typedef enum besag_prior_kind {
    BESAG_PRIOR_AUTO,
    BESAG_PRIOR_QGGMRF,
    BESAG_PRIOR_GAUSSIAN,
} besag_prior_kind;

typedef enum besag_deblur_solver {
    BESAG_SOLVER_FAST,
    BESAG_SOLVER_MM, /* the textbook's majorization-minimization, in double precision */
} besag_deblur_solver;

typedef struct besag_blur_options {
    size_t size;
    const char *axes;
    besag_boundary boundary;
    double noise;
    besag_reals noise_per_channel;
    int64_t seed;
} besag_blur_options;

typedef struct besag_blur_report {
    size_t size;
    double seconds;
    int64_t saturated; /* samples that the result's type could not hold */
} besag_blur_report;

BESAG_API const besag_table *besag_blur_options_table(void);
BESAG_API const besag_table *besag_blur_report_table(void);
BESAG_API void besag_blur_defaults(besag_blur_options *options, size_t size);

/* Writes the shape of besag_blur's result: the image's, less the kernel's size minus one on each
 * spatial axis unless the boundary is circular. */
BESAG_API besag_status besag_blur_shape(besag_context *context, const besag_array *image,
                                        const besag_array *kernel,
                                        const besag_blur_options *options,
                                        int64_t shape[BESAG_MAX_AXES]);

/* The forward model: convolves and adds white Gaussian noise. O(n log n) time for n pixels. */
BESAG_API besag_status besag_blur(besag_context *context, const besag_array *image,
                                  const besag_array *kernel, const besag_blur_options *options,
                                  const besag_array *result, besag_blur_report *report);

/* besag_deblur_options_table, `besag deblur --help` and the manual describe each field. */
typedef struct besag_deblur_options {
    size_t size;
    const char *axes;
    besag_reals spacing;
    besag_boundary boundary;
    besag_prior_kind prior;
    double noise;
    besag_reals noise_per_channel;
    double strength;
    double sigma_x;
    besag_reals sigma_x_per_channel;
    double p, q, T;
    besag_deblur_solver solver;
    double gap;
    int64_t outer, inner;
} besag_deblur_options;

typedef struct besag_deblur_report {
    size_t size;
    besag_stop stop;
    int64_t iterations;
    double seconds;
    int64_t saturated;    /* samples that the result's type could not hold */
    besag_reals energies; /* at the start and after each iteration, over all channels and frames */
    const besag_deblur_options *settings; /* every estimate filled in; can be passed back */
} besag_deblur_report;

BESAG_API const besag_table *besag_deblur_options_table(void);
BESAG_API const besag_table *besag_deblur_report_table(void);
BESAG_API void besag_deblur_defaults(besag_deblur_options *options, size_t size);

/* The most probable sharp image, in the shape of the blurred one. An iteration takes O(n log n)
 * time, and the work about 40 bytes for each of the n pixels of one channel of one frame. */
BESAG_API besag_status besag_deblur(besag_context *context, const besag_array *image,
                                    const besag_array *kernel, const besag_deblur_options *options,
                                    const besag_array *result, besag_deblur_report *report);

#endif
