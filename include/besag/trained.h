/* Trained models. As bytes, one carries its format's version and a checksum, and reads the same on
 * every type of machine. A model never changes, so threads and contexts may share it. */
#ifndef BESAG_TRAINED_H
#define BESAG_TRAINED_H

#include <besag/array.h>
#include <besag/context.h>

typedef struct besag_trained besag_trained;

/* Checks and copies the bytes of a trained file. */
BESAG_API besag_status besag_trained_new(besag_context *context, const void *bytes, size_t size,
                                         besag_trained **trained);
BESAG_API void besag_trained_free(besag_trained *trained);

/* What to write to a file. The bytes belong to the model. */
BESAG_API const void *besag_trained_bytes(const besag_trained *trained, size_t *size);

typedef struct besag_train_prior_options {
    size_t size;
    int64_t steps;
    int64_t seed;
    const besag_trained *start; /* NULL: the prior that ships with besag */
    bool from_scratch;
} besag_train_prior_options;

typedef struct besag_train_prior_report {
    size_t size;
    double seconds;
    besag_reals gains; /* in dB over the degraded pictures, for each hundredth of the steps */
} besag_train_prior_report;

BESAG_API const besag_table *besag_train_prior_options_table(void);
BESAG_API const besag_table *besag_train_prior_report_table(void);
BESAG_API void besag_train_prior_defaults(besag_train_prior_options *options, size_t size);

/* Learns a prior for restoration from `count` clean images, grey or colour, with the default axes
 * and at least 32 pixels on a side; a stack counts as its planes. A step takes about 0.1 s of one
 * core, whatever the images' size. `options` and `report` may be NULL. */
BESAG_API besag_status besag_train_prior(besag_context *context, const besag_array *images,
                                         int64_t count, const besag_train_prior_options *options,
                                         besag_trained **trained, besag_train_prior_report *report);

#endif
