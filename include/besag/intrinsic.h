/* Splitting a picture into shading and reflectance.
 *
 * An image is H x W, or H x W x 1 to 4 samples: grey or RGB, then any alpha. A mask is H x W, and
 * not zero on the object. Pixels outside it, or with an alpha of zero, are ignored and may be NaN.
 * `options` and `report` may be NULL. Set `report->size` before the call. */
#ifndef BESAG_INTRINSIC_H
#define BESAG_INTRINSIC_H

#include <besag/trained.h>

typedef struct besag_intrinsic_options {
    size_t size;
    bool linear;
    const besag_trained *model; /* NULL: the one that ships with besag */
} besag_intrinsic_options;

typedef struct besag_intrinsic_report {
    size_t size;
    double seconds;
    int64_t iterations; /* of conjugate gradients */
} besag_intrinsic_report;

BESAG_API const besag_table *besag_intrinsic_options_table(void);
BESAG_API const besag_table *besag_intrinsic_report_table(void);
BESAG_API void besag_intrinsic_defaults(besag_intrinsic_options *options, size_t size);

/* The caller provides floating-point results, which are zero where pixels are ignored:
 *
 *     shading      H x W, in the image's units
 *     reflectance  the image's shape, with a greatest value of one; any alpha passes through
 *     labels       NULL, or H x W x 2: the probability that the change to the pixel on the right,
 *                  and to the one below, is paint
 *
 * Shading times reflectance is the image, so both are gamma-encoded if it is. `mask` may be NULL.
 * Time is linear in the pixels of the mask's bounding box, and the work takes 52 bytes for each. */
BESAG_API besag_status besag_intrinsic(besag_context *context, const besag_array *image,
                                       const besag_array *mask,
                                       const besag_intrinsic_options *options,
                                       const besag_array *shading, const besag_array *reflectance,
                                       const besag_array *labels, besag_intrinsic_report *report);

typedef struct besag_train_shading_options {
    size_t size;
    bool linear;
    int64_t steps;
    int64_t seed;
} besag_train_shading_options;

typedef struct besag_train_shading_report {
    size_t size;
    double seconds;
} besag_train_shading_report;

BESAG_API const besag_table *besag_train_shading_options_table(void);
BESAG_API const besag_table *besag_train_shading_report_table(void);
BESAG_API void besag_train_shading_defaults(besag_train_shading_options *options, size_t size);

/* Learns a model from `count` images and their true shadings, which are encoded alike, in any
 * units, and zero off the object. With a count of zero it draws its own scenes. The work takes 16
 * bytes for each pixel, and at most 400 MB more. */
BESAG_API besag_status besag_train_shading(besag_context *context, const besag_array *images,
                                           const besag_array *shadings, int64_t count,
                                           const besag_train_shading_options *options,
                                           besag_trained **trained,
                                           besag_train_shading_report *report);

#endif
