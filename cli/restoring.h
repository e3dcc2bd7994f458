/* What deblur, denoise, inpaint and uncertainty share, beyond restoration.h. */
#pragma once

#include <besag/restore.h>

#include "restoration.h"
#include "trained.h"

#define PRIOR_ARGUMENT                                                                         \
    TRAINED_ARGUMENT("prior", "What clean pictures look like: auto is learned, or qggmrf for " \
                              "volumes. A file comes from besag train prior")

/* Reads the image, any kernel and any trained prior. Photon counts ask for floating point. */
static inline bool restoring_read(restoration *work, job *task) {
    besag_restore_options *options = task->options;
    const bool ok = restoration_read(work, task, &options->axes, &options->spacing) &&
                    trained_read(task, "prior", &options->trained);
    work->wants_float = ok && options->noise_model == BESAG_NOISE_POISSON &&
                        format_holds(work->output_format, BESAG_FLOAT32);
    return ok;
}
