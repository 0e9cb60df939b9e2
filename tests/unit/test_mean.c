#include "tests/unit/filter_rules.h"

#include <float.h>

static test_image average_axis(const test_image *image, gp_axis axis, int size) {
    double *weights = test_alloc((size_t)size * sizeof *weights);
    for (int k = 0; k < size; k++)
        weights[k] = 1.0 / size;
    return rule_correlate(image, axis, weights, size / 2, GP_BORDER_NEAREST);
}

static void check_mean(const test_image *in, int z, int y, int x, double tolerance) {
    test_image want = average_axis(in, GP_X, x);
    want = average_axis(&want, GP_Y, y);
    want = average_axis(&want, GP_Z, z);
    const char *node = test_printf("out: {op: mean, in: a, size: {y: %d, x: %d%s}}", y, x,
                                   z > 1 ? test_printf(", z: %d", z) : "");
    test_image got = test_eval(node, in, 1);
    test_assert_close(&got, &want, tolerance, node);
}

/* Small boxes add every tap. The widths of the large ones have each base-4 digit in each place. */
static const struct {
    int image_y, image_x, y, x;
} cases[] = {
    {1, 1, 3, 3},      {1, 1, 61, 61},   {40, 67, 1, 1},   {40, 67, 3, 3},   {40, 300, 21, 21},
    {40, 67, 3, 39},   {90, 67, 27, 27}, {150, 35, 51, 1}, {150, 35, 49, 3}, {5, 300, 1, 65},
    {70, 270, 7, 183}, {3, 1100, 3, 57}, {9, 40, 1001, 9}, {300, 9, 257, 3}, {2, 1030, 5, 2001},
};

START_TEST(boxes_of_any_size) {
    gp_dtype dtype = (gp_dtype)(_i % 3);
    int n = _i / 3;
    test_image in =
        test_image_noise(TEST_SHAPE(1, 2, 1, cases[n].image_y, cases[n].image_x), dtype);
    check_mean(&in, 1, cases[n].y, cases[n].x, rule_tolerance(dtype));
}
END_TEST

START_TEST(volumes) {
    test_image in = test_image_noise(TEST_SHAPE(2, 7, 2, 12, 37), (gp_dtype)_i);
    check_mean(&in, 5, 3, 3, rule_tolerance((gp_dtype)_i));
    check_mean(&in, 21, 1, _i ? 1 : 61, rule_tolerance((gp_dtype)_i));
}
END_TEST

START_TEST(nan_and_infinity_stay_in_their_boxes) {
    test_image in = rule_noise_with_holes(TEST_SHAPE(1, 1, 1, 120, 130));
    check_mean(&in, 1, 3, 5, rule_tolerance(GP_F32));
    check_mean(&in, 1, 29, 39, rule_tolerance(GP_F32));
}
END_TEST

static test_image flat_image(gp_dtype dtype, double value) {
    test_image image = test_image_new(TEST_SHAPE(1, 3, 1, 20, 30), dtype);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        test_set(&image, i, value);
    return image;
}

START_TEST(a_flat_image_stays_flat) {
    test_image bytes = flat_image(GP_U8, 201), words = flat_image(GP_U16, 60001);
    check_mean(&bytes, 3, 7, 7, 0);
    check_mean(&bytes, 1, 101, 101, 0);
    check_mean(&words, 1, 1001, 1001, 0.02);
}
END_TEST

START_TEST(the_largest_floats_do_not_overflow) {
    test_image in = flat_image(GP_F32, FLT_MAX / 2);
    check_mean(&in, 3, 5, 5, FLT_MAX * 1e-6);
    check_mean(&in, 1, 41, 41, FLT_MAX * 1e-6);
}
END_TEST

TEST_SUITE(mean, TEST_KERNELS) {
    tcase_add_loop_test(tests, boxes_of_any_size, 0, 3 * TEST_COUNT(cases));
    tcase_add_loop_test(tests, volumes, 0, 3);
    tcase_add_test(tests, nan_and_infinity_stay_in_their_boxes);
    tcase_add_test(tests, a_flat_image_stays_flat);
    tcase_add_test(tests, the_largest_floats_do_not_overflow);
}
