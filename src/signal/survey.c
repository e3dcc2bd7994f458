/* Each block of about 8x8 pixels is given an orthonormal cosine transform, in which white noise has
 * the same variance at every frequency and is independent between them. So the blocks with the
 * least energy at low frequencies can be picked as the flattest without biasing the rest, and their
 * energy at high frequencies is the noise (Ponomarenko et al. 2007).
 *
 * Blocks that are clipped or constant have lost their noise, and are left out. */
#include "signal/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/integers.h"

enum { SIDE = 8, AREA = SIDE * SIDE, MOST_BLOCKS = 1024, FEWEST_FLAT_BLOCKS = 24 };

/* Bands of the frequency u + v, where each of u and v runs from 0 to 1. */
enum { COARSE, MIDDLE, FINE, BANDS, NO_BAND = BANDS };
static const double COARSE_BELOW = 0.4, MIDDLE_BELOW = 0.9;

typedef struct block_energy {
    float band[BANDS]; /* the mean square of each band's coefficients */
} block_energy;

typedef struct block_transform {
    int height, width;
    float down[SIDE][SIDE], across[SIDE][SIDE]; /* [pixel][frequency] */
    float share[BANDS][AREA];
} block_transform;

static void fill_basis(int length, float basis[SIDE][SIDE]) {
    for (int i = 0; i < length; i++)
        for (int k = 0; k < length; k++)
            basis[i][k] =
                (float)(sqrt((k ? 2.0 : 1.0) / length) * cos(M_PI * (i + 0.5) * k / length));
}

/* In a thin block the frequencies that exist are stretched to cover the bands. */
static int band_of(const block_transform *self, int u, int v) {
    const int highest = self->height + self->width - 2;
    if (u + v == 0 || u >= self->height || v >= self->width)
        return NO_BAND;
    const double frequency = 1.75 * (u + v) / highest;
    return frequency < COARSE_BELOW ? COARSE : frequency < MIDDLE_BELOW ? MIDDLE : FINE;
}

static block_transform transform_for(extent size) {
    block_transform self = {.height = (int)min64(size.n[AXIS_Y], SIDE),
                            .width = (int)min64(size.n[AXIS_X], SIDE)};
    fill_basis(self.height, self.down);
    fill_basis(self.width, self.across);
    int counts[BANDS + 1] = {0};
    for (int i = 0; i < AREA; i++)
        counts[band_of(&self, i / SIDE, i % SIDE)]++;
    for (int i = 0; i < AREA; i++) {
        const int band = band_of(&self, i / SIDE, i % SIDE);
        if (band != NO_BAND)
            self.share[band][i] = 1.0F / (float)counts[band];
    }
    return self;
}

static block_energy energy_of(const block_transform *self, float pixels[SIDE][SIDE]) {
    float rows[SIDE][SIDE] = {{0}}, spectrum[SIDE][SIDE] = {{0}}, sums[BANDS][SIDE] = {{0}};
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int v = 0; v < SIDE; v++)
                rows[y][v] += pixels[y][x] * self->across[x][v];
    for (int u = 0; u < SIDE; u++)
        for (int y = 0; y < SIDE; y++)
            for (int v = 0; v < SIDE; v++)
                spectrum[u][v] += self->down[y][u] * rows[y][v];
    block_energy energy = {{0}};
    for (int band = 0; band < BANDS; band++) {
        for (int u = 0; u < SIDE; u++)
            for (int v = 0; v < SIDE; v++)
                sums[band][v] += self->share[band][u * SIDE + v] * spectrum[u][v] * spectrum[u][v];
        for (int v = 0; v < SIDE; v++)
            energy.band[band] += sums[band][v];
    }
    return energy;
}

/* The i-th point of an evenly spread sequence in the unit cube (Roberts 2018), on one axis. */
static int64_t spread(int64_t i, int axis, int64_t choices) {
    static const double steps[] = {0.5497004779019703, 0.6710436067037893, 0.8191725133961645};
    const double position = 0.5 + (double)i * steps[axis];
    return (int64_t)((position - (double)(int64_t)position) * (double)choices);
}

/* Reads block i, scaled to [0, 1], and says whether it can show the noise. */
static bool read_block(const convert_kernels *convert, const frame_series *frames,
                       const block_transform *shape, int64_t i, float pixels[SIDE][SIDE]) {
    const int64_t *size = frames->first.size.n;
    const int64_t plane = spread(i, AXIS_Z, frames->count * size[AXIS_Z]);
    const int64_t top = spread(i, AXIS_Y, size[AXIS_Y] - shape->height + 1);
    const int64_t left = spread(i, AXIS_X, size[AXIS_X] - shape->width + 1);
    volume frame = frames->first;
    frame.data += plane / size[AXIS_Z] * frames->stride;
    const units scale = {frames->range.lowest, frames->range.highest - frames->range.lowest};
    int clipped = 0, like_first = 0;
    for (int y = 0; y < shape->height; y++) {
        convert->load(pixels[y],
                      volume_row(&frame, plane % size[AXIS_Z], top + y, left, shape->width), scale);
        for (int x = 0; x < shape->width; x++) {
            clipped += (pixels[y][x] <= 0) | (pixels[y][x] >= 1);
            like_first += pixels[y][x] == pixels[0][0];
        }
    }
    return clipped <= 2 && like_first < shape->height * shape->width;
}

static int flattest_first(const void *a, const void *b) {
    const float first = ((const block_energy *)a)->band[COARSE];
    const float second = ((const block_energy *)b)->band[COARSE];
    return (first > second) - (first < second);
}

static double noise_variance(block_energy *blocks, int64_t count) {
    qsort(blocks, (size_t)count, sizeof *blocks, flattest_first);
    const int64_t flat = min64(max64(count / 4, FEWEST_FLAT_BLOCKS), count);
    double sum = 0;
    for (int64_t i = 0; i < flat; i++)
        sum += blocks[i].band[FINE];
    return flat > 0 ? sum / (double)flat : 0;
}

besag_status survey_frames(besag_context *context, const frame_series *frames, survey *result) {
    const double span = frames->range.highest - frames->range.lowest;
    *result = (survey){0, 0};
    if (span == 0)
        return BESAG_OK;
    const block_transform transform = transform_for(frames->first.size);
    const int64_t pixel_count = extent_count(frames->first.size) * frames->count;
    const int64_t count =
        clamp64(2 * pixel_count / ((int64_t)transform.height * transform.width), 1, MOST_BLOCKS);
    block_energy noisy[MOST_BLOCKS];
    int64_t noisy_count = 0;
    double amplitudes = 0;
    for (int64_t i = 0; i < count; i++) {
        float pixels[SIDE][SIDE] = {{0}};
        const bool shows_noise =
            read_block(convert_kernels_f32(context->isa), frames, &transform, i, pixels);
        noisy[noisy_count] = energy_of(&transform, pixels);
        amplitudes += sqrtf(noisy[noisy_count].band[COARSE]);
        noisy_count += shows_noise;
    }
    *result = (survey){span * sqrt(noise_variance(noisy, noisy_count)),
                       span * amplitudes / (double)count};
    return BESAG_OK;
}
