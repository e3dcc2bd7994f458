/* P = (H'H + c L)^-1 is diagonal in the Fourier domain, but it pretends that the whole periodic
 * grid was observed. With E selecting the pixels that were not, the true matrix lacks H'E E'H, and
 * Woodbury's identity gives its inverse:
 *
 *     P + P H'E S^-1 E'H P,     S = E'(I - H P H') E.
 *
 * The missing pixels form one band for each axis. A band is periodic along the other axes, so for
 * each of their frequencies S is a small Toeplitz matrix across it, and is solved exactly. The
 * bands' solutions are added, which keeps the whole symmetric and positive definite, and is wrong
 * only where they cross. Without this correction a camera's blur needs five to ten times the
 * iterations. */
#include "continuous/operators/border.h"

static patch band_across(const backend *space, grid layout, extent observed, int axis) {
    patch where = {
        .large = layout,
        .along = {axis, axis == AXIS_Z ? AXIS_Y : AXIS_Z, axis == AXIS_X ? AXIS_Y : AXIS_X}};
    extent size;
    for (int i = 0; i < DIMENSIONS; i++)
        size.n[i] = layout.size.n[where.along[i]];
    size.n[0] -= observed.n[axis];
    where.origin.n[axis] = observed.n[axis];
    where.small = space->call->layout(space, size);
    return where;
}

int64_t border_elements(const backend *space, grid layout, extent observed) {
    int64_t elements = 0;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        const patch where = band_across(space, layout, observed, axis);
        elements += 2 * grid_elements(&where.small);
    }
    return elements;
}

border border_new(backend *space, grid layout, extent observed) {
    border self = {0};
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        if (layout.size.n[axis] == observed.n[axis])
            continue;
        border_band *band = &self.bands[self.count++];
        band->where = band_across(space, layout, observed, axis);
        const int64_t elements = grid_elements(&band->where.small);
        band->plan = space->call->plan(space, band->where.small.size, true);
        band->values = space->call->allocate(space, elements);
        band->system = space->call->allocate(space, elements);
    }
    return self;
}

void border_set_system(backend *space, const border *self, const void *leftover) {
    for (const border_band *band = self->bands; band < self->bands + self->count; band++) {
        patch lags = band->where;
        lags.origin = (extent){{0}};
        space->call->cut(space, &lags, leftover, band->system);
        const fourier_filter transform = {
            SPECTRAL_KEEP, .a = {band->system, band->system, .target_is_spectrum = true},
            .as_multiplier = true};
        space->call->filter(space, band->plan, &transform);
    }
}

void border_solve(backend *space, const border *self, void *field) {
    const border_band *end = self->bands + self->count;
    for (const border_band *band = self->bands; band < end; band++) {
        space->call->cut(space, &band->where, field, band->values);
        space->call->solve_toeplitz(space, band->plan, band->values, band->system);
    }
    space->call->clear(space, field, grid_elements(&self->bands[0].where.large));
    for (const border_band *band = self->bands; band < end; band++)
        space->call->paste(space, &band->where, field, band->values);
}
