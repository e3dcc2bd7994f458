/* Moving users' pixels and stencils to and from a back end's fields. */
#pragma once

#include "continuous/backend.h"
#include "signal/stencil.h"
#include "signal/volume.h"

/* How a volume sits in a field. */
typedef struct placement {
    grid layout;
    extent origin;
    units scale;
} placement;

/* See volume_load and volume_store. */
void field_load(backend *space, void *field, placement place, extent window, const volume *pixels);
int64_t field_store(backend *space, void *field, placement place, const volume *pixels);

/* The y of a data_term: NaN wherever the volume has no pixel. */
void field_load_samples(backend *space, void *field, placement place, const volume *pixels);

/* Writes the stencil into an otherwise zero field, with its centre at the origin. */
void field_from_stencil(backend *space, void *field, grid layout, const stencil *weights);
