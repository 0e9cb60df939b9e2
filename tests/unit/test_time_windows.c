/* Windows along T. Those along Z have their own definitions in the nodes' suites, so a window along
 * T is held against the same along Z, on the image with those axes swapped. */
#include "tests/unit/stacks.h"

#include <string.h>

static test_image swapped(const test_image *image) {
    gp_shape shape = image->image.shape;
    test_image out =
        test_image_new(TEST_SHAPE(shape.z, shape.t, shape.c, shape.y, shape.x), image->image.dtype);
    out.image.kind = image->image.kind;
    for (int64_t i = 0; i < test_image_samples(image); i++) {
        gp_shape at = test_place(shape, i);
        test_set(&out, test_index(&out, at.z, at.t, at.c, at.y, at.x), test_get(image, i));
    }
    return out;
}

/* The @ stands for the axis. */
static const char *const windows[] = {
    "blur, sigma: {xy: 1, @: 0.8}, border: mirror",
    "blur, sigma: {@: 4}, border: constant",
    "mean, size: {@: 5}",
    "median, size: {@: 3}",
    "median, size: {xy: 3, @: 11}",
    "dilate, size: {@: 14}",
    "tophat, size: {x: 3, @: 4}",
};

static const char *node_along(char axis, const char *window) {
    int before = (int)strcspn(window, "@");
    return test_printf("out: {in: a, op: %.*s%c%s}", before, window, axis, window + before + 1);
}

START_TEST(a_window_along_t_is_one_along_z) {
    const char *window = windows[_i / 3];
    test_image movie = test_stack(TEST_SHAPE(17, 2, 2, 5, 19), (gp_dtype)(_i % 3), 40);
    test_image stack = swapped(&movie), along_z = test_eval(node_along('z', window), &stack, 1);
    test_image got = test_eval(node_along('t', window), &movie, 1), want = swapped(&along_z);
    test_assert_close(&got, &want, 0, window);
}
END_TEST

static int by_size(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static int nearest(int index, int size) {
    return GP_MIN(GP_MAX(index, 0), size - 1);
}

START_TEST(a_median_may_span_frames_and_slices) {
    static const struct { int t, z, x; } sizes[] = {{3, 3, 1}, {5, 3, 3}, {3, 9, 1}};
    int t = sizes[_i / 2].t, z = sizes[_i / 2].z, x = sizes[_i / 2].x;
    gp_shape shape = TEST_SHAPE(6, 4, 2, 3, 7);
    test_image in = test_stack(shape, _i % 2 ? GP_U16 : GP_U8, 0);
    test_image want = test_image_new(shape, in.image.dtype);
    for (int64_t i = 0; i < test_image_samples(&in); i++) {
        gp_shape at = test_place(shape, i);
        double window[45];
        for (int k = 0; k < t * z * x; k++)
            window[k] = test_get(&in, test_index(&in, nearest(at.t + k % t - t / 2, shape.t),
                                                 nearest(at.z + k / t % z - z / 2, shape.z), at.c,
                                                 at.y, nearest(at.x + k / t / z - x / 2, shape.x)));
        qsort(window, (size_t)t * z * x, sizeof *window, by_size);
        test_set(&want, i, window[t * z * x / 2]);
    }
    test_image got = test_eval(
        test_printf("out: {op: median, in: a, size: {t: %d, z: %d, x: %d}}", t, z, x), &in, 1);
    test_assert_close(&got, &want, 0, "median");
}
END_TEST

START_TEST(a_time_becomes_frames) {
    test_image in = test_described_stack(); /* a frame every 8 s */
    test_image got = test_eval("out: {op: mean, in: a, size: {t: 0.4min}}", &in, 1);
    test_image want = test_eval("out: {op: mean, in: a, size: {t: 3}}", &in, 1);
    test_assert_close(&got, &want, 0, "mean");
}
END_TEST

START_TEST(a_window_along_both_axes_passes_over_a_missing_z) {
    test_image in = test_stack(TEST_SHAPE(5, 1, 1, 3, 4), GP_U16, 0);
    test_image got = test_eval("out: {op: median, in: a, size: {t: 3, z: 3}}", &in, 1);
    ck_assert_ptr_nonnull(strstr(test_messages(), "has no Z"));
    test_image want = test_eval("out: {op: median, in: a, size: {t: 3}}", &in, 1);
    test_assert_close(&got, &want, 0, "median");
}
END_TEST

START_TEST(wrong_windows_are_refused) {
    test_image movie = test_stack(TEST_SHAPE(3, 3, 1, 4, 4), GP_U8, 0);
    test_image pages = test_stack(TEST_SHAPE(1, 3, 1, 4, 4), GP_U8, 0);
    test_assert_refused("out: {op: blur, in: a, sigma: {t: 1}}", &pages, 1, 2, "`axes: t`");
    test_assert_refused("out: {op: blur, in: a, sigma: {t: 1s}}", &movie, 1, 2, "`frame_interval`");
    test_assert_refused("out: {op: mean, in: a, size: {t: 3um}}", &movie, 1, 2, "ms, s, min and h");
    test_assert_refused("out: {op: open, in: a, radius: {t: 1}}", &movie, 1, 2, "no axis 't'");
    test_assert_refused("out: {op: median, in: a, size: {t: 11, z: 11}}", &movie, 1, 2,
                        "most planes are 101");
}
END_TEST

TEST_SUITE(time_windows, TEST_KERNELS) {
    tcase_add_loop_test(tests, a_window_along_t_is_one_along_z, 0, 3 * TEST_COUNT(windows));
    tcase_add_loop_test(tests, a_median_may_span_frames_and_slices, 0, 6);
    tcase_add_test(tests, a_time_becomes_frames);
    tcase_add_test(tests, a_window_along_both_axes_passes_over_a_missing_z);
    tcase_add_test(tests, wrong_windows_are_refused);
}
