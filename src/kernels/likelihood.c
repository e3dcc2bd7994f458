/* Compiled for: f32 f64 */
#include "kernels/likelihood.h"

#include "base/integers.h"
#include "kernels/vec_math.h"

#include "kernels/formulas/likelihood.h"

/* Sums move to double precision after this many vectors. */
enum { RUN = 128 };

static void apply(const likelihood_run *run, int64_t first, int64_t end, double sums[3]) {
    const likelihood_constants constants = likelihood_prepare(&run->model);
    const vec *u = run->u, *y = constants.bounds ? run->u : run->y, *weights = run->weights;
    const vec *a = run->a, *b = run->b;
    vec *pull = run->pull;
    for (int64_t i = first / VEC_LANES; i < end / VEC_LANES;) {
        vec parts[3] = {0};
        for (const int64_t stop = min64(i + RUN, end / VEC_LANES); i < stop; i++) {
            const likelihood_values values =
                likelihood_at(&constants, u[i], y[i], weights ? weights[i] : vec_splat(1));
            if (pull) {
                parts[0] += values.energy;
                parts[1] += values.pull * a[i];
                parts[2] += values.weight;
                pull[i] = constants.bounds ? pull[i] + values.pull : values.pull;
            } else {
                parts[0] += values.weight * a[i] * a[i];
                parts[1] += values.weight * a[i] * b[i];
                parts[2] += values.weight * b[i] * b[i];
            }
        }
        for (int k = 0; k < 3; k++)
            sums[k] += vec_sum(parts[k]);
    }
}

DEFINE_KERNELS(likelihood_kernels) = {apply};
