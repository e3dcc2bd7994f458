#include "learn/lessons.h"

#include <math.h>

#include "base/integers.h"
#include "base/random.h"

enum { PATCH = 128, LARGEST_KERNEL = 27, SHAKE_STEPS = 256 };

/* How often each kind of lesson comes up; the rest is deblurring. */
static const double DENOISING = 0.28, INPAINTING = 0.07, COLOUR_DIFFERENCES = 0.14,
                    ROUND_BLURS = 0.2;

typedef struct draws {
    uint64_t key, counter;
} draws;

static double uniform(draws *from, double lowest, double highest) {
    return lowest + (highest - lowest) * random_uniform(from->key, from->counter++);
}

static int64_t below(draws *from, int64_t count) {
    return (int64_t)uniform(from, 0, (double)count);
}

static stencil blank(arena *memory, int64_t side) {
    return (stencil){{{1, side, side}},
                     {{0, side / 2, side / 2}},
                     arena_take_zeroed(memory, side * side, sizeof(double))};
}

/* Adds a Gaussian spot. */
static void stamp(const stencil *kernel, double y, double x, double width) {
    const int64_t last = kernel->size.n[AXIS_X] - 1, reach = (int64_t)(3 * width) + 1;
    for (int64_t j = max64(lround(y) - reach, 0); j <= min64(lround(y) + reach, last); j++)
        for (int64_t i = max64(lround(x) - reach, 0); i <= min64(lround(x) + reach, last); i++)
            *stencil_at(kernel, 0, j, i) +=
                exp(-(pow((double)j - y, 2) + pow((double)i - x, 2)) / (2 * width * width));
}

/* A hand's track: a velocity that wanders, and keeps being drawn back to rest. */
static void draw_shake(draws *from, const stencil *kernel) {
    double track[SHAKE_STEPS][2], position[2] = {0}, velocity[2] = {0};
    double low[2] = {0}, high[2] = {0};
    for (int step = 0; step < SHAKE_STEPS; step++) {
        for (int axis = 0; axis < 2; axis++) {
            velocity[axis] = 0.97 * velocity[axis] + uniform(from, -1, 1);
            track[step][axis] = position[axis] += velocity[axis];
            low[axis] = fmin(low[axis], position[axis]);
            high[axis] = fmax(high[axis], position[axis]);
        }
    }
    const double scale =
        uniform(from, 3, LARGEST_KERNEL - 5) / fmax(high[0] - low[0], high[1] - low[1]);
    const double width = uniform(from, 0.35, 0.65), middle = LARGEST_KERNEL / 2;
    for (int step = 0; step < SHAKE_STEPS; step++)
        stamp(kernel, middle + scale * (track[step][0] - (low[0] + high[0]) / 2),
              middle + scale * (track[step][1] - (low[1] + high[1]) / 2), width);
}

/* A Gaussian, or a disc. */
static void draw_round_blur(draws *from, const stencil *kernel) {
    const int middle = LARGEST_KERNEL / 2;
    if (below(from, 2)) {
        stamp(kernel, middle, middle, uniform(from, 0.5, 2.5));
        return;
    }
    const double radius = uniform(from, 1, 7);
    for (int y = 0; y < LARGEST_KERNEL; y++)
        for (int x = 0; x < LARGEST_KERNEL; x++)
            *stencil_at(kernel, 0, y, x) =
                fmin(fmax(radius + 0.5 - hypot(y - middle, x - middle), 0), 1);
}

static stencil draw_kernel(arena *memory, draws *from, bool blurs) {
    const stencil kernel = blank(memory, blurs ? LARGEST_KERNEL : 1);
    if (!kernel.weights)
        return kernel;
    if (!blurs)
        kernel.weights[0] = 1;
    else if (uniform(from, 0, 1) < ROUND_BLURS)
        draw_round_blur(from, &kernel);
    else
        draw_shake(from, &kernel);
    const double sum = stencil_absolute_sum(&kernel);
    for (int64_t i = 0; i < extent_count(kernel.size); i++)
        kernel.weights[i] /= sum;
    return kernel;
}

/* A square of the picture, shrunk by halves / 2 with a box filter. */
typedef struct crop {
    int64_t plane, top, left, side, halves;
    bool transposed, flipped;
} crop;

static crop draw_crop(draws *from, extent size) {
    const int64_t shortest = min64(size.n[AXIS_Y], size.n[AXIS_X]);
    crop where = {.plane = below(from, size.n[AXIS_Z]), .side = min64(PATCH, shortest)};
    where.halves = min64(2 + below(from, 3), 2 * shortest / where.side);
    const int64_t covered = divide_up(where.side * where.halves, 2);
    where.top = below(from, size.n[AXIS_Y] - covered + 1);
    where.left = below(from, size.n[AXIS_X] - covered + 1);
    where.transposed = below(from, 2);
    where.flipped = below(from, 2);
    return where;
}

static void add_crop(const besag_context *context, const volume *pixels, crop where, double factor,
                     const stencil *patch) {
    double row[2 * PATCH];
    const int64_t fine = where.side * where.halves;
    for (int64_t j = 0; j < fine; j++) {
        convert_kernels_f64(context->isa)
            ->load(
                row,
                volume_row(pixels, where.plane, where.top + j / 2, where.left, divide_up(fine, 2)),
                SAME_UNITS);
        const int64_t y = where.flipped ? where.side - 1 - j / where.halves : j / where.halves;
        for (int64_t x = 0; x < where.side; x++) {
            double sum = 0;
            for (int64_t i = x * where.halves; i < (x + 1) * where.halves; i++)
                sum += row[i / 2];
            *(where.transposed ? stencil_at(patch, 0, x, y) : stencil_at(patch, 0, y, x)) +=
                factor * sum / (double)(where.halves * where.halves);
        }
    }
}

lesson lesson_draw(arena *memory, const clean_picture *pictures, int64_t count, uint64_t key) {
    static const double basis[COLOURS][COLOURS] = OPPONENT_BASIS;
    draws from = {key, 0};
    const clean_picture *picture = &pictures[below(&from, count)];
    const crop where = draw_crop(&from, picture->colours[0].size);
    const double kind = uniform(&from, 0, 1);
    const bool blurs = kind >= DENOISING + INPAINTING;
    const double noise = picture->span * exp(blurs ? uniform(&from, log(0.0025), log(0.05))
                                                   : uniform(&from, log(0.01), log(0.2)));
    lesson self = {.truth = blank(memory, where.side), .kernel = draw_kernel(memory, &from, blurs)};
    self.missing = kind < INPAINTING ? uniform(&from, 0.3, 0.85) : 0;
    self.colour_difference = picture->is_colour && uniform(&from, 0, 1) < COLOUR_DIFFERENCES;
    if (memory->status != BESAG_OK)
        return self;

    const double *mix = basis[self.colour_difference ? 1 + below(&from, 2) : 0];
    for (int c = 0; c < (picture->is_colour ? COLOURS : 1); c++) {
        const double share = !picture->is_colour      ? 1
                             : self.colour_difference ? mix[c]
                                                      : 1.0 / COLOURS;
        add_crop(memory->context, &picture->colours[c], where, share / noise, &self.truth);
    }
    const int64_t pixels = extent_count(self.truth.size);
    double mean = 0;
    for (int64_t i = 0; i < pixels; i++)
        mean += self.truth.weights[i] / (double)pixels;
    for (int64_t i = 0; i < pixels; i++)
        self.truth.weights[i] -= mean;
    return self;
}
