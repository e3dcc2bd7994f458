/* Nothing is known of A'A but what it does, so the preconditioner takes it to be its mean diagonal.
 */
#include "continuous/operators/user.h"

#include <string.h>

#include "base/integers.h"
#include "base/random.h"
#include "continuous/transfer.h"

enum { WIDEST_VECTOR = 64 };

/* Projectors and back-projectors that interpolate differently pass; a lost factor does not. */
static const double ADJOINT_TOLERANCE = 0.1;

static volume picture_of(const user_operator *self) {
    return volume_dense(self->picture.data, BESAG_FLOAT64, self->base.domain);
}

static volume data_of(const user_operator *self) {
    return volume_dense(self->data.data, BESAG_FLOAT64,
                        (extent){{1, 1, besag_array_count(&self->data)}});
}

static placement data_place(const user_operator *self) {
    return (placement){.layout = {data_of(self).size, self->base.data_elements},
                       .scale = SAME_UNITS};
}

static void weigh(const user_operator *self, double factor) {
    double *values = self->data.data;
    for (int64_t i = 0, count = besag_array_count(&self->data); i < count; i++)
        values[i] *= factor * self->roots[i];
}

static void call_user(const user_operator *self, bool adjoint) {
    backend *space = self->base.space;
    const besag_operator *measure = self->measure;
    const volume written = adjoint ? picture_of(self) : data_of(self);
    if (space->memory.status == BESAG_OK)
        space->memory.status = progress_report(space->context, 0);
    if (space->memory.status != BESAG_OK)
        return;
    memset(written.data, 0, (size_t)extent_count(written.size) * sizeof(double));
    const besag_measurement arrays = {measure->user, self->picture, self->data};
    if (!(adjoint ? measure->adjoint : measure->forward)(&arrays)) {
        space->memory.status = fail(space->context, BESAG_CANCELLED, "operator cancelled the call");
        return;
    }
    value_range range = NO_VALUES;
    volume_measure(space->context, &written, &range);
    if (!range.finite)
        space->memory.status =
            fail(space->context, BESAG_INVALID, "operator's %s gave NaN or an infinite value",
                 adjoint ? "adjoint" : "forward");
}

void user_operator_load(const user_operator *self, double factor, void *field) {
    const volume data = data_of(self);
    weigh(self, factor);
    field_load(self->base.space, field, data_place(self), data.size, &data);
}

static void forward(const linear_operator *base, const void *x, void *data) {
    const user_operator *self = (const user_operator *)base;
    const volume picture = picture_of(self);
    field_store(base->space, (void *)x, (placement){.layout = base->layout, .scale = SAME_UNITS},
                &picture);
    call_user(self, false);
    user_operator_load(self, self->gain, data);
}

static void adjoint(const linear_operator *base, const void *data, void *x) {
    const user_operator *self = (const user_operator *)base;
    const volume picture = picture_of(self), values = data_of(self);
    field_store(base->space, (void *)data, data_place(self), &values);
    weigh(self, self->gain);
    call_user(self, true);
    field_load(base->space, x, (placement){.layout = base->layout, .scale = SAME_UNITS},
               picture.size, &picture);
}

static void prepare(linear_operator *base, const stencil *hessian, void *scratch) {
    linear_operator *smoother = &((user_operator *)base)->smoother.base;
    smoother->prepare(smoother, hessian, scratch);
}

static double descend(linear_operator *base, double stiffness, bool start, const void *residual,
                      void *direction, void *measured) {
    const user_operator *self = (const user_operator *)base;
    backend *space = base->space;
    const int64_t n = grid_elements(&base->layout);
    if (start)
        space->call->clear(space, direction, n);
    adjoint(base, residual, self->scratch);
    space->call->combine(space, 1 / self->diagonal, direction, 1 / self->diagonal, self->scratch,
                         n);
    blur_apply_root(&self->smoother, stiffness / self->diagonal, direction, base->layout.size);
    const double slope = self->diagonal * space->call->dots(space, direction, direction, n).sum[0];
    blur_apply_root(&self->smoother, stiffness / self->diagonal, direction, base->domain);
    forward(base, direction, measured);
    return slope;
}

static besag_array doubles_like(arena *memory, const besag_array *shape) {
    return besag_array_view(arena_take_zeroed(memory, besag_array_count(shape), sizeof(double)),
                            BESAG_FLOAT64, shape->rank, shape->shape);
}

user_operator user_operator_new(backend *space, const besag_operator *measure,
                                const besag_array *picture, const besag_array *data) {
    const stencil point = stencil_point();
    extent size = {{1, 1, 1}};
    for (int axis = 0; axis < picture->rank; axis++)
        size.n[DIMENSIONS - picture->rank + axis] = picture->shape[axis];
    const blur_operator smoother =
        blur_new(space, &(blur_setup){&point, size, BESAG_BOUNDARY_UNKNOWN});
    return (user_operator){
        .base = {space, smoother.base.layout, size,
                 round_up(besag_array_count(data), WIDEST_VECTOR), .forward = forward,
                 .adjoint = adjoint, .prepare = prepare, .descend = descend},
        .measure = measure,
        .picture = doubles_like(&space->memory, picture),
        .data = doubles_like(&space->memory, data),
        .roots = arena_take(&space->memory, besag_array_count(data), sizeof(double)),
        .gain = 1,
        .smoother = smoother,
        .scratch = space->call->allocate(space, smoother.base.data_elements)};
}

besag_status user_operator_flat(const user_operator *self, double *data) {
    for (int64_t i = 0; i < extent_count(self->base.domain); i++)
        ((double *)self->picture.data)[i] = 1;
    call_user(self, false);
    memcpy(data, self->data.data, (size_t)besag_array_count(&self->data) * sizeof *data);
    return self->base.space->memory.status;
}

/* For random signs e, the mean of |A e|^2 is the trace of A'A. */
besag_status user_operator_probe(user_operator *self, void *field, void *data) {
    backend *space = self->base.space;
    const volume picture = picture_of(self);
    const int64_t pixels = extent_count(picture.size);
    for (int64_t i = 0; i < pixels; i++)
        ((double *)picture.data)[i] = random_bits(0, (uint64_t)i) & 1 ? 1 : -1;
    field_load(space, field, (placement){.layout = self->base.layout, .scale = SAME_UNITS},
               picture.size, &picture);
    forward(&self->base, field, data);
    adjoint(&self->base, data, self->scratch);
    const double there = space->call->dots(space, data, data, self->base.data_elements).sum[0];
    const double back =
        space->call->dots(space, field, self->scratch, grid_elements(&self->base.layout)).sum[1];
    TRY(space->memory.status);
    if (!(there > 0))
        return fail(space->context, BESAG_INVALID, "operator measures nothing that has any weight");
    if (!(fabs(back / there - 1) <= ADJOINT_TOLERANCE))
        return fail(space->context, BESAG_INVALID,
                    "operator's adjoint does not match its forward: <x, adjoint(forward(x))> is "
                    "%.3g times |forward(x)|^2",
                    back / there);
    self->diagonal = there / (double)pixels;
    return BESAG_OK;
}
