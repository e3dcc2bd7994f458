/* The QGGMRF potential (Thibault, Sauer, Bouman and Hsieh 2007). With t = |d| / (T sigma_x),
 * u = t^(q - p) and c = 2 T^(p - 2) / (p sigma_x^2),
 *
 *     rho(d)      = c t^(q - 2) d^2 / (2 (1 + u))
 *     rho'(d) / d = c t^(q - 2) (q + p u) / (2 (1 + u)^2).
 *
 * Written so, nothing divides by d, and for q = 2 the weight at d = 0 is its limit c. For q < 2
 * that limit is infinite, so t has a floor, below which the potential is quadratic. The Gaussian
 * potential is the case u = 0, q = 2, c = 1 / sigma_x^2. */
#pragma once

#include "kernels/pairwise.h"

typedef struct potential_constants {
    element inverse_threshold, tail_power, core_power, half_p, half_q;
} potential_constants;

/* Both lack the factor c. */
typedef struct potential_values {
    vec twice_energy, weight;
} potential_values;

INLINE potential_constants potential_prepare(const potential *rho) {
    const potential_constants constants = {(element)(1 / rho->threshold),
                                           (element)(rho->q - rho->p), (element)(rho->q - 2),
                                           (element)(rho->p / 2), (element)(rho->q / 2)};
    return constants;
}

/* A rough weight is good to 15%, for a fraction of the work. */
INLINE potential_values potential_at(potential_form form, bool rough, potential_constants k,
                                     vec d) {
    potential_values values = {d * d, vec_splat(1)};
    if (form == POTENTIAL_GAUSSIAN)
        return values;

    vec u = vec_abs(d) * k.inverse_threshold, core = vec_splat(1);
    if (form == POTENTIAL_QUADRATIC_CORE) {
        const vec t = u + (element)(sizeof(element) == 4 ? 1e-36 : 1e-300);
        u = rough ? vec_rough_pow(t, k.tail_power) : vec_pow(t, k.tail_power);
    } else if (form == POTENTIAL_GENERAL) {
        const vec log_t = vec_log2(vec_max(u, vec_splat((element)1e-6)));
        u = vec_exp2(k.tail_power * log_t);
        core = vec_exp2(k.core_power * log_t);
    }
    const vec r = rough ? vec_rough_reciprocal(1 + u) : vec_reciprocal(1 + u);
    const vec share = form == POTENTIAL_GENERAL ? core * r : r;
    values.twice_energy = d * d * share;
    values.weight = (k.half_q + k.half_p * u) * r * share;
    return values;
}
