#include "tests/unit/filter_rules.h"

#include <stdlib.h>

static test_image blur_axis(const test_image *image, gp_axis axis, double sigma, int radius,
                            gp_border border) {
    double *weights = test_alloc((2 * (size_t)radius + 1) * sizeof *weights), total = 0;
    for (int k = -radius; k <= radius; k++)
        total += weights[radius + k] = k ? exp(-k * k / (2 * sigma * sigma)) : 1;
    for (int k = 0; k <= 2 * radius; k++)
        weights[k] /= total;
    return rule_correlate(image, axis, weights, radius, border);
}

static void check_blur(const test_image *in, double z, double y, double x, gp_border border) {
    test_image want = blur_axis(in, GP_X, x, (int)(4 * x + 0.5), border);
    want = blur_axis(&want, GP_Y, y, (int)(4 * y + 0.5), border);
    want = blur_axis(&want, GP_Z, z, (int)(4 * z + 0.5), border);
    const char *node = test_printf("out: {op: blur, in: a, sigma: {y: %g, x: %g%s}, border: %s}", y,
                                   x, z ? test_printf(", z: %g", z) : "", rule_borders[border]);
    test_image got = test_eval(node, in, 1);
    test_assert_close(&got, &want, rule_tolerance(in->image.dtype), node);
}

/* The GPU has code for each radius up to 16, and takes longer filters 16, 4 and 1 or 3 taps at a
 * time. */
START_TEST(every_short_radius) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 37, 275), (gp_dtype)(_i % 3));
    int radius_x = _i <= 16 ? (_i + 5) % 17 : _i + 1;
    check_blur(&in, 0, _i / 4.0, radius_x / 4.0, (gp_border)(_i % 4));
}
END_TEST

static const gp_shape shapes[] = {
    {.size = {1, 1, 1, 1, 1}},   {.size = {1, 2, 1, 2, 67}},   {.size = {2, 1, 1, 70, 3}},
    {.size = {1, 1, 2, 9, 256}}, {.size = {1, 1, 1, 290, 33}},
};

START_TEST(borders_on_any_shape) {
    test_image in = test_image_noise(shapes[_i / 4], (gp_dtype)(_i % 3));
    check_blur(&in, 0, 2, 2, (gp_border)(_i % 4));
    check_blur(&in, 0, 13, 5, (gp_border)(_i % 4));
}
END_TEST

START_TEST(longest_window) {
    test_image wide = test_image_noise(TEST_SHAPE(1, 1, 1, 2, 300), GP_U16);
    test_image tall = test_image_noise(TEST_SHAPE(1, 1, 1, 60, 5), GP_F32);
    check_blur(&wide, 0, 0, 250, GP_BORDER_MIRROR);
    check_blur(&tall, 0, 250, 1, GP_BORDER_REFLECT);
}
END_TEST

START_TEST(volumes) {
    test_image in = test_image_noise(TEST_SHAPE(2, 11, 2, 13, 45), (gp_dtype)(_i % 3));
    check_blur(&in, 0.7, 1, 1, (gp_border)_i);
    check_blur(&in, 6, 0, 0, (gp_border)_i);
}
END_TEST

START_TEST(size_sets_the_window_on_its_axes) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 30, 41), GP_U16);
    test_image want = blur_axis(&in, GP_X, 1.7, 2, GP_BORDER_NEAREST);
    want = blur_axis(&want, GP_Y, 1.7, 7, GP_BORDER_NEAREST);
    test_image got = test_eval("out: {op: blur, in: a, sigma: 1.7, size: {x: 5}}", &in, 1);
    test_assert_close(&got, &want, rule_tolerance(GP_U16), "size");
}
END_TEST

START_TEST(sigma_0_only_converts) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 5, 19), GP_U16);
    test_image want = blur_axis(&in, GP_X, 0, 0, GP_BORDER_NEAREST);
    test_image got = test_eval("out: {op: blur, in: a, sigma: 0, size: 5}", &in, 1);
    test_assert_close(&got, &want, 0, "sigma 0");
}
END_TEST

START_TEST(labels_are_read_as_numbers) {
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 9, 21), GP_U32);
    in.image.kind = GP_KIND_LABELS;
    test_set(&in, 94, 777);
    check_blur(&in, 0, 1, 1, GP_BORDER_NEAREST);
}
END_TEST

START_TEST(nan_and_infinity_stay_in_their_windows) {
    test_image in = rule_noise_with_holes(TEST_SHAPE(1, 4, 1, 70, 90));
    check_blur(&in, 0.3, 1, 1, GP_BORDER_NEAREST);
    check_blur(&in, 0, 4.5, 4.25, GP_BORDER_CONSTANT);
}
END_TEST

START_TEST(bad_windows_are_refused) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    test_assert_refused("out: {op: blur, in: a, sigma: 251}", &in, 1, 2, "250");
    test_assert_refused("out: {op: blur, in: a, sigma: 1, size: 4}", &in, 1, 2, "odd");
}
END_TEST

TEST_SUITE(blur, TEST_KERNELS) {
    bool brief = getenv("GPIPE_BRIEF");
    tcase_add_loop_test(tests, every_short_radius, brief ? 14 : 0, 24);
    tcase_add_loop_test(tests, borders_on_any_shape, 0, 4 * TEST_COUNT(shapes));
    if (!brief)
        tcase_add_test(tests, longest_window);
    tcase_add_loop_test(tests, volumes, 0, 4);
    tcase_add_test(tests, size_sets_the_window_on_its_axes);
    tcase_add_test(tests, sigma_0_only_converts);
    tcase_add_test(tests, labels_are_read_as_numbers);
    tcase_add_test(tests, nan_and_infinity_stay_in_their_windows);
    tcase_add_test(tests, bad_windows_are_refused);
}
