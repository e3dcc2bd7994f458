/* The conditional random field on pixels. With colour c and place x, its energy is
 *
 *     sum over pixels of -log p(c, x, label) + sum over unlike neighbours of w(|c - c'|^2),
 *     w(d) = smoothness (floor + exp(-rate d / mean d)).
 *
 * p is a mixture with one component for each region, which counts towards a label by the region's
 * share in it. A component reaches only a few regions far, so each stretch of the outline has its
 * own colour models, and most pixels have only one label to choose from.
 *
 * The rest are cut a tile at a time, with a margin. A large image is first cut at a fraction of its
 * size, and each finer level then moves the outline by a pixel or two of the last. */
#include "tasks/segment/outline.h"

#include <string.h>

#include "base/integers.h"
#include "kernels/segment/blobs.h"
#include "tasks/segment/engine.h"

enum {
    FIRST_LEVEL_PIXELS = 400000,
    LEVEL_RATIO = 4,
    QUANTA = 8,       /* in a unit of cost */
    FORBIDDEN = 8000, /* more than the largest weights can pull */
    ABSENT = -1000,   /* the logarithm for a label that is out of reach */
};

/* A component reaches this many regions' sides, and needs this share to count for a label. Its
 * variance gains some of that of the other channels and of the contrast between neighbours. */
static const float REACH = 4, LEAST_SHARE = 0.02F, OTHER_CHANNELS = 0.17F, NOISE = 0.04F,
                   WIDENING = 3;

/* The weight of the log likelihood, and w. */
static const float LIKELIHOOD = 0.44F, PAIR = 3.7F, PAIR_FLOOR = 0.03F, PAIR_RATE = 0.36F;

static const extent PATCH = {{2, 8, 16}}; /* of pixels that share a list of components */

typedef struct level {
    window part;
    extent size;
    uint8_t *labels;
    extent memory; /* the shape of `labels`, which may be larger */
} level;

typedef struct tile {
    const outline_terms *terms;
    const level *own, *coarser;
    const blob_kernels *kernels;
    block core, whole; /* in the level's pixels */
    window part;
    picture pixels, logarithms;
    uint8_t *fixed; /* the label that a pixel must have, or UNMARKED */

    int labels;
    uint8_t present[BESAG_MAX_SEED_LABELS];
    int64_t starts[BESAG_MAX_SEED_LABELS + 1]; /* of each present label's blobs */
    blob *blobs;
    const blob **lists; /* room for all the blobs, for each worker */
    float scale[DIMENSIONS];
} tile;

float shape_prior_at(const shape_prior *self, double y, double x) {
    const int64_t height = self->odds.size.n[AXIS_Y], width = self->odds.size.n[AXIS_X];
    const double v = (y - self->origin[AXIS_Y]) / self->pitch,
                 u = (x - self->origin[AXIS_X]) / self->pitch;
    const int64_t i = clamp64((int64_t)v, 0, height - 2), j = clamp64((int64_t)u, 0, width - 2);
    const float down = (float)(v - (double)i), across = (float)(u - (double)j);
    const float *top = self->odds.values + i * width + j, *bottom = top + width;
    if (down < 0 || down > 1 || across < 0 || across > 1)
        return top[(down > 1) * width + (across > 1)];
    const float upper = top[0] + across * (top[1] - top[0]);
    return upper + down * (bottom[0] + across * (bottom[1] - bottom[0]) - upper);
}

/* The scaled squared distance from a blob to the nearest pixel of a block. */
static float gap_to(const blob *each, block part, const float *scale) {
    float sum = 0;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        const float before = (float)part.first.n[axis] - each->place[axis];
        const float after = each->place[axis] - (float)(part.end.n[axis] - 1);
        const float gap = before > 0 ? before : after > 0 ? after : 0;
        sum += scale[axis] * gap * gap;
    }
    return sum;
}

static blob blob_of(const tile *self, const region *source) {
    blob each = {.weight = source->area};
    for (int axis = 0; axis < DIMENSIONS; axis++)
        each.place[axis] = (source->place[axis] + 0.5F - (float)self->part.origin.n[axis]) /
                               (float)self->part.factor.n[axis] -
                           0.5F;
    memcpy(each.colour, source->colour, sizeof each.colour);
    memcpy(each.precision, source->variance, sizeof each.precision);
    return each;
}

/* Lists the components that reach the tile, label by label. They hold variances for now. */
static besag_status choose_blobs(arena *memory, tile *self) {
    const regions *graph = self->terms->graph;
    const int labels = self->terms->given->labels;
    const block all = {.end = window_pixels(self->part)};
    for (int axis = 0; axis < DIMENSIONS; axis++)
        self->scale[axis] = (float)pow(
            graph->from->spacing[axis] * (double)self->part.factor.n[axis] / (REACH * graph->side),
            2);
    self->blobs = arena_take(memory, 2 * graph->count, sizeof *self->blobs);
    TRY(memory->status);
    int64_t count = 0;
    for (int label = 0; label < labels; label++) {
        for (int64_t r = 0; r < graph->count; r++) {
            const float share = self->terms->shares[r * labels + label];
            if (share < LEAST_SHARE)
                continue;
            self->blobs[count] = blob_of(self, &graph->all[r]);
            self->blobs[count].weight *= share;
            count += gap_to(&self->blobs[count], all, self->scale) < 1;
        }
        if (count > self->starts[self->labels]) {
            self->present[self->labels++] = (uint8_t)label;
            self->starts[self->labels] = count;
        }
    }
    return BESAG_OK;
}

/* Student's distributions, widened by a share of the contrast between neighbours. */
static void widen_blobs(const tile *self, double contrast) {
    const float noise = (float)(NOISE * contrast);
    for (blob *each = self->blobs; each < self->blobs + self->starts[self->labels]; each++) {
        float total = 0;
        for (int c = 0; c < self->pixels.channels; c++)
            total += each->precision[c];
        for (int c = 0; c < self->pixels.channels; c++) {
            const float variance = each->precision[c] + OTHER_CHANNELS * total + noise;
            each->precision[c] = 1 / (WIDENING * variance);
            each->weight *= noise / variance;
        }
    }
}

/* The label of the coarser level, if it is the same all around this place. */
static uint8_t settled_label(const level *coarser, const int64_t place[DIMENSIONS]) {
    block near;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        near.first.n[axis] = max64(place[axis] - 1, 0);
        near.end.n[axis] = min64(place[axis] + 2, coarser->size.n[axis]);
    }
    const uint8_t label =
        coarser->labels[extent_index(coarser->memory, place[0], place[1], place[2])];
    FOR_ROWS (z, y, near)
        for (int64_t x = near.first.n[AXIS_X]; x < near.end.n[AXIS_X]; x++)
            if (coarser->labels[extent_index(coarser->memory, z, y, x)] != label)
                return UNMARKED;
    return label;
}

/* Fixes the pixels that the coarser level has settled, and returns whether that is all of them. */
static bool fix_settled(const tile *self) {
    const extent own = self->part.factor, coarse = self->coarser->part.factor;
    uint8_t *fixed = self->fixed, label = UNMARKED;
    int64_t place[DIMENSIONS];
    bool all = true;
    FOR_ROWS (z, y, self->whole) {
        place[AXIS_Z] = z * own.n[AXIS_Z] / coarse.n[AXIS_Z];
        place[AXIS_Y] = y * own.n[AXIS_Y] / coarse.n[AXIS_Y];
        for (int64_t x = self->whole.first.n[AXIS_X]; x < self->whole.end.n[AXIS_X];) {
            place[AXIS_X] = x * own.n[AXIS_X] / coarse.n[AXIS_X];
            label = settled_label(self->coarser, place);
            all = all && label != UNMARKED;
            const int64_t end =
                min64(divide_up((place[AXIS_X] + 1) * coarse.n[AXIS_X], own.n[AXIS_X]),
                      self->whole.end.n[AXIS_X]);
            for (; x < end; x++, fixed++)
                *fixed = *fixed == UNMARKED ? label : *fixed;
        }
    }
    return all;
}

static bool is_all_fixed(const tile *self, block part) {
    FOR_ROWS (z, y, part)
        if (memchr(self->fixed + extent_index(self->pixels.size, z, y, part.first.n[AXIS_X]),
                   UNMARKED, (size_t)(part.end.n[AXIS_X] - part.first.n[AXIS_X])))
            return false;
    return true;
}

static void fill_block(const picture *target, int channel, block part, float value) {
    FOR_ROWS (z, y, part)
        for (int64_t x = part.first.n[AXIS_X]; x < part.end.n[AXIS_X]; x++)
            picture_channel(target, channel)[extent_index(target->size, z, y, x)] = value;
}

static void weigh_patch(const tile *self, block part, const blob **list) {
    int64_t starts[BESAG_MAX_SEED_LABELS + 1] = {0};
    int rivals = 0;
    for (int k = 0; k < self->labels; k++) {
        int64_t count = starts[k];
        for (int64_t i = self->starts[k]; i < self->starts[k + 1]; i++) {
            list[count] = &self->blobs[i];
            count += gap_to(&self->blobs[i], part, self->scale) < 1;
        }
        rivals += count > starts[k];
        starts[k + 1] = count;
    }
    for (int k = 0; k < self->labels; k++) {
        const int64_t count = starts[k + 1] - starts[k];
        if (count > 0 && rivals > 1)
            self->kernels->mixture(&self->pixels, part, list + starts[k], count, self->scale,
                                   picture_channel(&self->logarithms, k));
        else if (count == 0)
            fill_block(&self->logarithms, k, part, ABSENT);
    }
}

static extent count_blocks(extent size, extent each) {
    return window_pixels((window){.size = size, .factor = each});
}

static block block_at(extent size, extent each, int64_t index) {
    const extent counts = count_blocks(size, each);
    block part;
    for (int axis = DIMENSIONS - 1; axis >= 0; index /= counts.n[axis--]) {
        part.first.n[axis] = index % counts.n[axis] * each.n[axis];
        part.end.n[axis] = min64(part.first.n[axis] + each.n[axis], size.n[axis]);
    }
    return part;
}

static void weigh_patches(void *job, int64_t task, int worker) {
    const tile *self = job;
    const int64_t across = count_blocks(self->pixels.size, PATCH).n[AXIS_X];
    for (int64_t i = task * across; i < (task + 1) * across; i++) {
        const block part = block_at(self->pixels.size, PATCH, i);
        if (!is_all_fixed(self, part))
            weigh_patch(self, part, self->lists + worker * self->starts[self->labels]);
    }
}

static void add_prior(const tile *self) {
    const window *part = &self->part;
    float *object = picture_channel(&self->logarithms, 1);
    for (int64_t y = 0; y < self->pixels.size.n[AXIS_Y]; y++)
        for (int64_t x = 0; x < self->pixels.size.n[AXIS_X]; x++)
            *object++ +=
                shape_prior_at(self->terms->prior,
                               (double)part->origin.n[AXIS_Y] +
                                   ((double)y + 0.5) * (double)part->factor.n[AXIS_Y] - 0.5,
                               (double)part->origin.n[AXIS_X] +
                                   ((double)x + 0.5) * (double)part->factor.n[AXIS_X] - 0.5);
}

static void write_costs(const tile *self, int16_t *costs) {
    const float *logarithms = self->logarithms.values;
    const int64_t plane = self->logarithms.plane, count = extent_count(self->pixels.size);
    const float unit = QUANTA * LIKELIHOOD / self->terms->smoothness;
    for (int64_t i = 0; i < count; i++, costs += self->labels) {
        float best = logarithms[i];
        for (int k = 1; k < self->labels; k++)
            best = logarithms[k * plane + i] > best ? logarithms[k * plane + i] : best;
        for (int k = 0; k < self->labels; k++) {
            const float cost = unit * (best - logarithms[k * plane + i]) + 0.5F;
            costs[k] = (int16_t)(self->fixed[i] != UNMARKED
                                     ? FORBIDDEN * (self->fixed[i] != self->present[k])
                                 : cost < FORBIDDEN ? (int)cost
                                                    : FORBIDDEN);
        }
    }
}

/* Gives each offset its weights. */
static besag_status weigh_pairs(arena *memory, const tile *self, neighbourhood *near,
                                besag_array *weights, double *contrast) {
    const extent size = self->pixels.size;
    double sum = 0, count = 1;
    for (int k = 0; k < near->count; k++) {
        const int64_t *offset = near->pairs[k].offset;
        extent pairs = size;
        for (int axis = 0; axis < DIMENSIONS; axis++)
            pairs.n[axis] -= offset[axis] != 0;
        float *squares = arena_take(memory, extent_count(pairs), sizeof *squares);
        TRY(memory->status);
        weights[k] = besag_array_view(squares, BESAG_FLOAT32, DIMENSIONS, pairs.n);
        FOR_ROWS (z, y, (block){.end = pairs})
            sum += self->kernels->contrasts(
                &self->pixels,
                extent_index(size, z + (offset[0] < 0), y + (offset[1] < 0), offset[2] < 0),
                extent_index(size, offset[0], offset[1], offset[2]), pairs.n[AXIS_X],
                squares + extent_index(pairs, z, y, 0));
        count += (double)extent_count(pairs);
    }
    *contrast = sum / count + 1e-7;
    for (int k = 0; k < near->count; k++) {
        const int64_t pairs = besag_array_count(&weights[k]);
        const float height = QUANTA * PAIR * (float)near->strengths[k];
        uint8_t *whole = arena_take(memory, pairs, 1);
        TRY(memory->status);
        self->kernels->decay(weights[k].data, pairs, (float)(PAIR_RATE / *contrast),
                             PAIR_FLOOR * height, height);
        convert_kernels_f32(memory->context->isa)
            ->store((typed_row){whole, BESAG_UINT8, 1, pairs}, weights[k].data, SAME_UNITS);
        weights[k] = besag_array_view(whole, BESAG_UINT8, DIMENSIONS, weights[k].shape);
        near->pairs[k].weights = &weights[k];
    }
    return BESAG_OK;
}

/* Decides each pixel that is not yet fixed. */
static besag_status cut_tile(arena *memory, watch *guard, tile *self) {
    const scene *from = self->terms->graph->from;
    TRY(scene_read_opponent(memory, guard, from, self->part, &self->pixels));
    const extent size = self->pixels.size;
    const int64_t count = extent_count(size);
    const int workers = pool_workers(guard->context, count);
    self->logarithms = picture_new(memory, size, self->labels);
    self->lists = arena_take(memory, workers * self->starts[self->labels], sizeof(blob *));
    int16_t *costs = arena_take(memory, count * self->labels, sizeof *costs);
    int32_t *chosen = arena_take(memory, count, sizeof *chosen);
    double spacing[DIMENSIONS], contrast;
    for (int axis = 0; axis < DIMENSIONS; axis++)
        spacing[axis] = from->spacing[axis] * (double)self->part.factor.n[axis];
    neighbourhood near = neighbourhood_of(size, spacing);
    besag_array weights[MOST_OFFSETS];
    TRY(memory->status);
    TRY(weigh_pairs(memory, self, &near, weights, &contrast));
    widen_blobs(self, contrast);
    TRY(watch_run(guard, workers, extent_rows(count_blocks(size, PATCH)), weigh_patches, self));
    if (self->terms->prior)
        add_prior(self);
    write_costs(self, costs);
    const int64_t shape[] = {size.n[AXIS_Z], size.n[AXIS_Y], size.n[AXIS_X], self->labels};
    const energy_terms terms = {besag_array_view(costs, BESAG_INT16, DIMENSIONS + 1, shape),
                                .neighbours = &near};
    TRY(engine_minimize(guard, &terms,
                        self->labels == 2 ? BESAG_METHOD_CUT : BESAG_METHOD_EXPANSION, NULL, chosen,
                        NULL));
    for (int64_t i = 0; i < count; i++)
        self->fixed[i] = self->fixed[i] == UNMARKED ? self->present[chosen[i]] : self->fixed[i];
    return BESAG_OK;
}

static besag_status label_tile(arena *memory, watch *guard, tile *self) {
    const window *outer = &self->own->part;
    self->part.factor = outer->factor;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        const int64_t factor = outer->factor.n[axis], start = self->whole.first.n[axis] * factor;
        self->part.origin.n[axis] = outer->origin.n[axis] + start;
        self->part.size.n[axis] =
            min64(self->whole.end.n[axis] * factor, outer->size.n[axis]) - start;
    }
    const extent size = window_pixels(self->part), first = self->whole.first;
    self->fixed = arena_take(memory, extent_count(size), 1);
    TRY(memory->status);
    marks_in_window(self->terms->given, self->terms->graph->from, self->part, self->fixed);
    if (!self->coarser || !fix_settled(self)) {
        TRY(choose_blobs(memory, self));
        if (self->labels > 1)
            TRY(cut_tile(memory, guard, self));
    }
    FOR_ROWS (z, y, self->core) {
        const uint8_t *fixed =
            self->fixed + extent_index(size, z - first.n[AXIS_Z], y - first.n[AXIS_Y], 0);
        uint8_t *row = self->own->labels + extent_index(self->own->memory, z, y, 0);
        for (int64_t x = self->core.first.n[AXIS_X]; x < self->core.end.n[AXIS_X]; x++)
            row[x] = fixed[x - first.n[AXIS_X]] == UNMARKED ? self->present[0]
                                                            : fixed[x - first.n[AXIS_X]];
    }
    return BESAG_OK;
}

static besag_status label_level(watch *guard, const outline_terms *terms, const level *own,
                                const level *coarser) {
    const bool flat = own->size.n[AXIS_Z] == 1;
    const int64_t side = !flat ? 48 : coarser ? 128 : 256, margin = flat && !coarser ? 12 : 6;
    extent each;
    for (int axis = 0; axis < DIMENSIONS; axis++)
        each.n[axis] = divide_up(own->size.n[axis], divide_up(own->size.n[axis], side));
    const int64_t tiles = extent_count(count_blocks(own->size, each));
    const double began = guard->fraction,
                 span = (1 - began) / (double)extent_count(own->part.factor);
    for (int64_t i = 0; i < tiles; i++) {
        tile self = {terms, own, coarser, blob_kernels_f32(guard->context->isa),
                     .core = block_at(own->size, each, i)};
        for (int axis = 0; axis < DIMENSIONS; axis++) {
            self.whole.first.n[axis] = max64(self.core.first.n[axis] - margin, 0);
            self.whole.end.n[axis] = min64(self.core.end.n[axis] + margin, own->size.n[axis]);
        }
        arena memory = arena_on(guard->context);
        const besag_status status = label_tile(&memory, guard, &self);
        arena_free(&memory);
        TRY(status);
        guard->fraction = began + span * (double)(i + 1) / (double)tiles;
        TRY(watch_check(guard));
    }
    return BESAG_OK;
}

static besag_status label_levels(arena *memory, watch *guard, const outline_terms *terms,
                                 uint8_t *labels) {
    const scene *from = terms->graph->from;
    const window *seen = &terms->graph->part;
    window part;
    for (int axis = 0; axis < DIMENSIONS; axis++) {
        const block *box = &terms->given->box;
        part.origin.n[axis] = max64(seen->origin.n[axis], box->first.n[axis]);
        part.size.n[axis] = min64(seen->origin.n[axis] + seen->size.n[axis], box->end.n[axis]) -
                            part.origin.n[axis];
    }
    level own = {.part = window_reduced(from, part, FIRST_LEVEL_PIXELS)}, coarser;
    for (bool first = true;; first = false) {
        const bool last = extent_count(own.part.factor) == 1;
        own.size = window_pixels(own.part);
        own.memory = last ? from->size : own.size;
        own.labels = last ? labels + extent_index(from->size, part.origin.n[0], part.origin.n[1],
                                                  part.origin.n[2])
                          : arena_take(memory, extent_count(own.size), 1);
        TRY(memory->status);
        TRY(label_level(guard, terms, &own, first ? NULL : &coarser));
        if (last)
            return BESAG_OK;
        coarser = own;
        for (int axis = 0; axis < DIMENSIONS; axis++)
            own.part.factor.n[axis] = max64(own.part.factor.n[axis] / LEVEL_RATIO, 1);
    }
}

besag_status outline_cut(watch *guard, const outline_terms *terms, uint8_t *labels) {
    arena memory = arena_on(guard->context);
    const besag_status status = label_levels(&memory, guard, terms, labels);
    arena_free(&memory);
    return status;
}
