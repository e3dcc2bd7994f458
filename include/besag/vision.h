/* Depth from a stereo pair, and motion between two frames.
 *
 * A picture is height x width, with a last axis for any samples: grey or RGB, and then any alpha,
 * which is ignored. The two may differ in type, units and exposure, but not in size. Results are
 * the caller's, of a floating-point type.
 *
 * `options` and `report` may be NULL. Set `report->size` before the call. */
#ifndef BESAG_VISION_H
#define BESAG_VISION_H

#include <besag/array.h>
#include <besag/context.h>

typedef enum besag_effort {
    BESAG_EFFORT_NORMAL,
    BESAG_EFFORT_FAST,
    BESAG_EFFORT_BEST
} besag_effort;

typedef enum besag_stereo_method {
    BESAG_STEREO_SCANLINE,
    BESAG_STEREO_TRWS,
    BESAG_STEREO_BP,
    BESAG_STEREO_EXPANSION,
    BESAG_STEREO_SWAP,
    BESAG_STEREO_ICM,
} besag_stereo_method;

/* besag_stereo_options_table and the manual describe each field. */
typedef struct besag_stereo_options {
    size_t size;
    double min_disparity, max_disparity;
    besag_effort effort;
    besag_stereo_method method;
} besag_stereo_options;

typedef struct besag_stereo_report {
    size_t size;
    int64_t min_disparity, max_disparity; /* the range that was searched */
    double seconds;
} besag_stereo_report;

/* Each is height x width, and all but the first may be NULL. */
typedef struct besag_stereo_maps {
    const besag_array *disparity;  /* pixel x of the left picture is pixel x - d of the right */
    const besag_array *confidence; /* from 0, where the disparity was filled in, towards 1 */
    const besag_array *occluded;   /* of any type: 1 where the right picture lacks the pixel */
} besag_stereo_maps;

BESAG_API const besag_table *besag_stereo_options_table(void);
BESAG_API const besag_table *besag_stereo_report_table(void);
BESAG_API void besag_stereo_defaults(besag_stereo_options *options, size_t size);

/* The pair must be rectified. Time is linear in the pixels and the disparities. */
BESAG_API besag_status besag_stereo(besag_context *context, const besag_array *left,
                                    const besag_array *right, const besag_stereo_options *options,
                                    const besag_stereo_maps *maps, besag_stereo_report *report);

typedef struct besag_flow_options {
    size_t size;
    besag_effort effort;
    int64_t seed;
} besag_flow_options;

typedef struct besag_flow_report {
    size_t size;
    double largest; /* motion, in pixels */
    double seconds;
} besag_flow_report;

BESAG_API const besag_table *besag_flow_options_table(void);
BESAG_API const besag_table *besag_flow_report_table(void);
BESAG_API void besag_flow_defaults(besag_flow_options *options, size_t size);

/* `flow` is height x width x 2. Pixel (x, y) of the first frame moves by its (dx, dy). Time and
 * memory are linear in the pixels. */
BESAG_API besag_status besag_flow(besag_context *context, const besag_array *first,
                                  const besag_array *second, const besag_flow_options *options,
                                  const besag_array *flow, besag_flow_report *report);

#endif
