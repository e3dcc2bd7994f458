/* besag_estimate_kernel from C: instruction sets, threads, memory and cancelling. */
#include <besag/restore.h>

#include "budget.h"

enum { SIDE = 96, MOTION = 7 };

static float blurred[SIDE][SIDE];

static besag_array picture(void) {
    return besag_array_view(blurred, BESAG_FLOAT32, 2, (int64_t[]){SIDE, SIDE});
}

/* Overlapping discs, moved along x. */
static int draw(void **state) {
    (void)state;
    static float sharp[SIDE][SIDE + MOTION];
    dice rng = {3, 0};
    for (int disc = 0; disc < 150; disc++) {
        const double v = roll_real(&rng, 0, SIDE), u = roll_real(&rng, 0, SIDE + MOTION);
        const double radius = roll_real(&rng, 4, 14), shade = roll_real(&rng, 0, 1);
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE + MOTION; x++)
                sharp[y][x] +=
                    (float)(fmin(fmax(radius - hypot(y - v, x - u), 0), 1) * (shade - sharp[y][x]));
    }
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            blurred[y][x] = (float)roll_real(&rng, -0.003, 0.003);
            for (int i = 0; i < MOTION; i++)
                blurred[y][x] += sharp[y][x + i] / MOTION;
        }
    return 0;
}

static besag_status estimate(besag_context *context, void *report) {
    const besag_array image = picture();
    *(besag_estimate_kernel_report *)report =
        (besag_estimate_kernel_report){.size = sizeof(besag_estimate_kernel_report)};
    return besag_estimate_kernel(context, &image, NULL, report);
}

static void every_instruction_set_finds_the_motion(void **state) {
    (void)state;
    FOR_EACH_ISA(isa) {
        besag_context *context = context_with(isa, 1);
        besag_estimate_kernel_report report;
        assert_int_equal(estimate(context, &report), BESAG_OK);
        assert_int_equal(report.finding, BESAG_BLUR_BLURRED);
        const int64_t side = report.kernel_size, centre = side / 2;
        double down = 0, across = 0;
        for (int64_t i = 0; i < report.kernel.count; i++) {
            const int64_t y = i / side - centre, x = i % side - centre;
            down += (double)(y * y) * report.kernel.values[i];
            across += (double)(x * x) * report.kernel.values[i];
        }
        assert_near(down, 0, 0.5);
        assert_near(across - down, (MOTION * MOTION - 1) / 12.0, 0.5);
        besag_context_free(context);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    besag_estimate_kernel_report report;
    fail_each_allocation(estimate, &report);
}

static bool stop_midway(const besag_progress *progress) {
    besag_context *context = progress->user;
    context->next_progress_time = 0;
    return progress->fraction < 0.2;
}

static void a_call_can_be_cancelled(void **state) {
    (void)state;
    besag_context *context = context_with(ISA_BASELINE, 1);
    besag_estimate_kernel_report report;
    besag_context_set_progress(context, stop_midway, context);
    assert_int_equal(estimate(context, &report), BESAG_CANCELLED);
    assert_int_equal(context->memory_used, 0);
    const besag_array image = picture();
    assert_int_equal(besag_estimate_kernel(context, &image, NULL, NULL), BESAG_INVALID);
    assert_int_equal(besag_estimate_kernel(context, NULL, NULL, &report), BESAG_INVALID);
    besag_context_free(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_set_finds_the_motion),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_call_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, draw, NULL);
}
