/* Each block of about 8x8 pixels is given an orthonormal cosine transform, in which white noise has
 * the same variance at every frequency and is independent between them. So the blocks with the
 * least energy at low frequencies can be picked as the flattest without biasing the rest, and their
 * energy at high frequencies is the noise (Ponomarenko et al. 2007).
 *
 * Blocks that are clipped or constant have lost their noise, and are left out.
 *
 * JPEG removes the high frequencies and leaves an error at the others, which that would miss. The
 * error is independent between its 8x8 cells, so it shows as steps in every eighth column. */
#include "signal/survey.h"

#include <math.h>
#include <stdlib.h>

#include "base/integers.h"

enum { SIDE = 8, AREA = SIDE * SIDE, MOST_BLOCKS = 1024, FEWEST_FLAT_BLOCKS = 24, RUN_CELLS = 4 };

/* Bands of the frequency u + v, where each of u and v runs from 0 to 7/8. */
enum { COARSE, FINE, BANDS, NO_BAND = BANDS };
static const double COARSE_BELOW = 0.3, FINE_ABOVE = 0.9;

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
    return frequency < COARSE_BELOW ? COARSE : frequency > FINE_ABOVE ? FINE : NO_BAND;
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

/* Where the i-th sample of this size lies. */
static volume sample_of(const frame_series *frames, int64_t i, int height, int width,
                        int64_t *left) {
    const int64_t *size = frames->first.size.n;
    const int64_t plane = spread(i, AXIS_Z, frames->count * size[AXIS_Z]);
    const int64_t top = spread(i, AXIS_Y, size[AXIS_Y] - height + 1);
    *left = spread(i, AXIS_X, size[AXIS_X] - width + 1);
    volume sample = frames->first;
    sample.data = (char *)volume_row(&sample, plane % size[AXIS_Z], top, *left, width).data +
                  plane / size[AXIS_Z] * frames->stride;
    return sample;
}

/* Values are read as shares of the range. */
static units unit_range(const frame_series *frames) {
    return (units){frames->range.lowest, frames->range.highest - frames->range.lowest};
}

/* Reads block i, and says whether it can show the noise. */
static bool read_block(const convert_kernels *convert, const frame_series *frames,
                       const block_transform *shape, int64_t i, float pixels[SIDE][SIDE]) {
    int64_t left;
    const volume block = sample_of(frames, i, shape->height, shape->width, &left);
    for (int y = 0; y < shape->height; y++)
        convert->load(pixels[y], volume_row(&block, 0, y, 0, shape->width), unit_range(frames));
    int clipped = 0, like_first = 0;
    for (int y = 0; y < shape->height; y++) {
        for (int x = 0; x < shape->width; x++) {
            clipped += (pixels[y][x] <= 0) | (pixels[y][x] >= 1);
            like_first += pixels[y][x] == pixels[0][0];
        }
    }
    return clipped <= 2 && like_first < shape->height * shape->width;
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The second smallest of the steps in one column of four cells in a row: a seam is in every cell,
 * and the picture's own edges are not. The third difference is blind to smooth shading. */
static float common_step(const float *v) {
    float least = INFINITY, second = INFINITY;
    for (int cell = 0; cell < RUN_CELLS; cell++, v += SIDE) {
        const float step = fabsf(v[0] - v[3] + 3 * (v[2] - v[1])) / 2;
        const float larger = step > least ? step : least;
        second = larger < second ? larger : second;
        least = step < least ? step : least;
    }
    return second;
}

/* Only a column that stands well clear of the other seven counts. */
static double compression_variance(const convert_kernels *convert, const frame_series *frames,
                                   int64_t count) {
    enum { RUN = RUN_CELLS * SIDE + 3, FEWEST_RUNS = 256 };
    const double clear = 1.2, variance_per_step = 1.2; /* fitted on JPEG qualities of 50 to 95 */
    if (frames->first.size.n[AXIS_X] < RUN || count < FEWEST_RUNS)
        return 0;
    float steps[SIDE] = {0};
    for (int64_t i = 0; i < count; i++) {
        int64_t left;
        float v[RUN];
        const volume run = sample_of(frames, i, 1, RUN, &left);
        convert->load(v, volume_row(&run, 0, 0, 0, RUN), unit_range(frames));
        for (int x = 0; x < SIDE; x++)
            steps[(left + x) % SIDE] += common_step(v + x);
    }
    qsort(steps, SIDE, sizeof *steps, ascending);
    const double seam = steps[SIDE - 1] / (double)count,
                 usual = clear * steps[SIDE / 2] / (double)count;
    return seam > usual ? variance_per_step * (seam * seam - usual * usual) : 0;
}

static int flattest_first(const void *a, const void *b) {
    return ascending(&((const block_energy *)a)->band[COARSE],
                     &((const block_energy *)b)->band[COARSE]);
}

static double noise_variance(block_energy *blocks, int64_t count) {
    qsort(blocks, (size_t)count, sizeof *blocks, flattest_first);
    const int64_t flat = min64(max64(count / 4, FEWEST_FLAT_BLOCKS), count);
    double sum = 0;
    for (int64_t i = 0; i < flat; i++)
        sum += blocks[i].band[FINE];
    return flat > 0 ? sum / (double)flat : 0;
}

survey survey_frames(const besag_context *context, const frame_series *frames) {
    const double span = frames->range.highest - frames->range.lowest;
    if (span == 0)
        return (survey){0, 0};
    const block_transform transform = transform_for(frames->first.size);
    const int64_t pixel_count = extent_count(frames->first.size) * frames->count;
    const int64_t count =
        clamp64(2 * pixel_count / ((int64_t)transform.height * transform.width), 1, MOST_BLOCKS);
    const convert_kernels *convert = convert_kernels_f32(context->isa);
    block_energy noisy[MOST_BLOCKS];
    int64_t noisy_count = 0;
    double amplitudes = 0;
    for (int64_t i = 0; i < count; i++) {
        float pixels[SIDE][SIDE] = {{0}};
        const bool shows_noise = read_block(convert, frames, &transform, i, pixels);
        noisy[noisy_count] = energy_of(&transform, pixels);
        amplitudes += sqrtf(noisy[noisy_count].band[COARSE]);
        noisy_count += shows_noise;
    }
    return (survey){span * sqrt(noise_variance(noisy, noisy_count) +
                                compression_variance(convert, frames, count)),
                    span * amplitudes / (double)count};
}
