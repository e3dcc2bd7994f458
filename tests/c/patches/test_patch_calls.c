/* besag_upscale and besag_intrinsic from C: the instruction sets agree, and failures are clean. */
#include <besag/besag.h>

#include "budget.h"

enum { HEIGHT = 13, WIDTH = 21, AREA = HEIGHT * WIDTH, FACTOR = 3 };

typedef struct results {
    float large[FACTOR * FACTOR * AREA * 4], shading[AREA], reflectance[AREA * 4], labels[AREA * 2];
} results;

static besag_array picture(void *data, int64_t factor, int64_t samples) {
    return besag_array_view(data, BESAG_FLOAT32, samples ? 3 : 2,
                            (int64_t[]){factor * HEIGHT, factor * WIDTH, samples});
}

/* A lit disc on a ground of another colour, with a transparent corner. */
static besag_array draw(float pixels[AREA * 4]) {
    for (int i = 0; i < AREA; i++) {
        const int y = i / WIDTH, x = i % WIDTH;
        for (int c = 0; c < 3; c++)
            pixels[4 * i + c] = (float)((hypot(y - 6.3, x - 9.1) < 5 ? 0.1 + 0.2 * c : 0.9) *
                                        (0.7 + 0.2 * sin(0.3 * x + 0.17 * y)));
        pixels[4 * i + 3] = x + y > 3;
    }
    return picture(pixels, 1, 4);
}

static besag_status enlarge(besag_context *context, void *user) {
    float pixels[AREA * 4];
    const besag_array small = draw(pixels), large = picture(((results *)user)->large, FACTOR, 4);
    besag_upscale_options options;
    besag_upscale_defaults(&options, sizeof options);
    options.factor = FACTOR;
    return besag_upscale(context, &small, &options, &large, NULL);
}

static besag_status separate(besag_context *context, void *user) {
    results *out = user;
    float pixels[AREA * 4];
    const besag_array source = draw(pixels), shading = picture(out->shading, 1, 0);
    const besag_array reflectance = picture(out->reflectance, 1, 4),
                      labels = picture(out->labels, 1, 2);
    return besag_intrinsic(context, &source, NULL, NULL, &shading, &reflectance, &labels, NULL);
}

static void assert_alike(const results *a, const results *b) {
    const float *first = (const float *)a, *second = (const float *)b;
    double squares = 0;
    for (size_t i = 0; i < sizeof *a / sizeof *first; i++)
        squares += pow(first[i] - second[i], 2);
    assert_near(sqrt(squares * sizeof *first / sizeof *a), 0, 3e-3);
}

static void instruction_sets_and_scarce_memory_give_one_result(void **state) {
    (void)state;
    static results expected, found;
    fail_each_allocation(enlarge, &expected);
    fail_each_allocation(separate, &expected);
    FOR_EACH_ISA(isa) {
        besag_context *context = context_with(isa, 2);
        memset(&found, 0xff, sizeof found);
        assert_int_equal(enlarge(context, &found), BESAG_OK);
        assert_int_equal(separate(context, &found), BESAG_OK);
        assert_alike(&found, &expected);
        besag_context_free(context);
    }
}

static void wrong_results_are_refused(void **state) {
    (void)state;
    static results out;
    float pixels[AREA * 4];
    besag_context *context = besag_context_new();
    const besag_array source = draw(pixels), reflectance = picture(out.reflectance, 1, 4);
    besag_array shading = picture(out.shading, 1, 0);
    assert_int_equal(besag_upscale(context, &source, NULL, &reflectance, NULL), BESAG_INVALID);
    assert_non_null(strstr(besag_message(context), "26x42x4"));
    assert_int_equal(besag_intrinsic(context, &source, NULL, NULL, &shading, &source, NULL, NULL),
                     BESAG_INVALID);
    assert_string_equal(besag_message(context), "reflectance must not overlap the image");
    shading.type = BESAG_INT32;
    assert_int_equal(
        besag_intrinsic(context, &source, NULL, NULL, &shading, &reflectance, NULL, NULL),
        BESAG_INVALID);
    assert_string_equal(besag_message(context), "shading must be floating point");
    besag_context_free(context);
}

static void training_fails_cleanly_without_memory(void **state) {
    (void)state;
    static uint8_t noise[200 * 200];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_bits(0, i);
    const besag_array sharp = besag_array_view(noise, BESAG_UINT8, 2, (int64_t[]){200, 200});
    for (int allowed = 0; allowed < 8; allowed++) {
        budget left = {allowed, 0};
        besag_context *context = besag_context_new();
        besag_trained *trained;
        besag_context_set_allocator(
            context, &(besag_allocator){&left, allocate_on_budget, release_on_budget});
        assert_int_equal(besag_train_patches(context, &sharp, 1, NULL, &trained, NULL),
                         BESAG_LIMIT);
        left.allocations_left = allowed / 2;
        assert_int_equal(besag_train_shading(context, NULL, NULL, 0, NULL, &trained, NULL),
                         BESAG_LIMIT);
        assert_null(trained);
        besag_context_free(context);
        assert_int_equal(left.live, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instruction_sets_and_scarce_memory_give_one_result),
        cmocka_unit_test(wrong_results_are_refused),
        cmocka_unit_test(training_fails_cleanly_without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
