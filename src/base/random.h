/* Random numbers as a function of a key and a counter, so that threads can draw them in any order.
 * The generator is SplitMix64 (Steele, Lea and Flood 2014). */
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t random_bits(uint64_t key, uint64_t counter) {
    uint64_t z = key + (counter + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

/* The key of one of a seed's independent streams. */
static inline uint64_t random_key(int64_t seed, int64_t stream) {
    return random_bits(random_bits((uint64_t)seed, 0), (uint64_t)stream);
}

/* In (0, 1). */
static inline double random_uniform(uint64_t key, uint64_t counter) {
    return ((double)(random_bits(key, counter) >> 12) + 0.5) * 0x1p-52;
}

/* Two independent standard normal numbers, by the Box-Muller transform. */
static inline void random_normal_pair(uint64_t key, uint64_t counter, double pair[2]) {
    const double radius = sqrt(-2 * log(random_uniform(key, 2 * counter)));
    const double angle = 2 * M_PI * random_uniform(key, 2 * counter + 1);
    pair[0] = radius * cos(angle);
    pair[1] = radius * sin(angle);
}
