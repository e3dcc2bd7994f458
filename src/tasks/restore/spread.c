#include "tasks/restore/spread.h"

#include "base/integers.h"
#include "continuous/posterior/langevin.h"

/* The share of the 5x5 pixels around this one that are missing. */
static double share_missing(const besag_context *context, const volume *pixels, extent at) {
    enum { REACH = 2 };
    const int64_t *size = pixels->size.n, left = max64(at.n[AXIS_X] - REACH, 0);
    const int64_t width = min64(at.n[AXIS_X] + REACH + 1, size[AXIS_X]) - left;
    double missing = 0, count = 0;
    for (int64_t y = max64(at.n[AXIS_Y] - REACH, 0);
         y <= min64(at.n[AXIS_Y] + REACH, size[AXIS_Y] - 1); y++) {
        double row[2 * REACH + 1];
        volume_read(context, pixels, (extent){{at.n[AXIS_Z], y, left}}, width, SAME_UNITS,
                    BESAG_FLOAT64, row);
        for (int64_t x = 0; x < width; x++, count++)
            missing += isnan(row[x]) != 0;
    }
    return missing / count;
}

/* A gap is filled flat, and there an edge-preserving prior is at its surest. What the gap may hide
 * is added: deep inside it, a share of the picture's detail. */
static besag_status allow_for_gaps(workshop *self, const volume *observed) {
    const double hidden = 0.4 * self->camera.tuning.problems[0].detail;
    const int64_t height = observed->size.n[AXIS_Y], width = observed->size.n[AXIS_X];
    float *spread = self->values;
    for (int64_t row = 0; hidden > 0 && row < extent_rows(observed->size); row++) {
        for (int64_t x = 0; x < width; x++, spread++)
            *spread = (float)hypot(
                *spread, hidden * pow(share_missing(self->space.context, observed,
                                                    (extent){{row / height, row % height, x}}),
                                      4));
        TRY(progress_report(self->space.context, 0));
    }
    return BESAG_OK;
}

besag_status spread_store(workshop *self, piece *job) {
    const fast_goal goal = {self->prior.R, &self->fit};
    const extent size = self->setup.observed;
    TRY(langevin_spread(&self->blur, &self->fast, &goal, self->plan->options.samples, job->key,
                        self->values));
    if (self->camera.has_gaps && self->plan->options.prior != BESAG_PRIOR_GAUSSIAN)
        TRY(allow_for_gaps(self, &job->observed));
    const host_field spread = {self->values,
                               BESAG_FLOAT32,
                               {size, size.n[AXIS_X]},
                               job->core,
                               {0, self->camera.tuning.scale.unit}};
    job->saturated = volume_store(self->space.context, &job->result, &spread);
    return BESAG_OK;
}
