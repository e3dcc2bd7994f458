#include "continuous/transfer.h"

static void load(backend *space, void *field, placement place, extent window, const volume *pixels,
                 double outside) {
    const int64_t elements = grid_elements(&place.layout);
    const host_field host = {space->call->stage(space, field, elements),
                             space->precision,
                             place.layout,
                             place.origin,
                             place.scale,
                             outside};
    if (space->memory.status != BESAG_OK)
        return;
    volume_load(space->context, pixels, &host, window);
    space->call->commit(space, field, elements);
}

void field_load(backend *space, void *field, placement place, extent window, const volume *pixels) {
    load(space, field, place, window, pixels, 0);
}

void field_load_samples(backend *space, void *field, placement place, const volume *pixels) {
    load(space, field, place, pixels->size, pixels, NAN);
}

int64_t field_store(backend *space, void *field, placement place, const volume *pixels) {
    const host_field host = {space->call->fetch(space, field, grid_elements(&place.layout)),
                             space->precision,
                             place.layout,
                             place.origin,
                             place.scale,
                             0};
    return space->memory.status == BESAG_OK ? volume_store(space->context, pixels, &host) : 0;
}

void field_from_stencil(backend *space, void *field, grid layout, const stencil *weights) {
    const stencil folded = stencil_fold(&space->memory, weights, layout.size);
    const extent size = folded.size, centre = folded.centre;
    const patch where = {.small = {size, size.n[AXIS_X]},
                         .large = layout,
                         .along = {AXIS_Z, AXIS_Y, AXIS_X},
                         .origin = {{-centre.n[AXIS_Z], -centre.n[AXIS_Y], -centre.n[AXIS_X]}}};
    void *small = space->call->allocate(space, extent_count(size));
    const volume source = volume_dense(folded.weights, BESAG_FLOAT64, size);
    field_load(space, small, (placement){.layout = where.small, .scale = SAME_UNITS}, size,
               &source);
    if (space->memory.status != BESAG_OK)
        return;
    space->call->clear(space, field, grid_elements(&layout));
    space->call->paste(space, &where, field, small);
}
