/* Labels over 2^24, which float32 cannot all tell apart, on every way into floats. */
#include "tests/support/harness.h"

#include <string.h>

enum { EXACT = 1 << 24, WITH_TWO_INPUTS = 2 /* the first cases below */ };

static test_image labels_with(uint32_t first, uint32_t second) {
    test_image labels = test_image_new(TEST_SHAPE(1, 2, 1, 4, 20), GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    test_set(&labels, 0, first);
    test_set(&labels, test_image_samples(&labels) - 1, second);
    return labels;
}

static const char *const into_floats[] = {
    "out: {op: math, expr: a * b}",
    "out: {op: merge, in: [a, b]}",
    "out: {op: blur, in: a, sigma: {xy: 1, z: 1}}",
    "out: {op: mean, in: a, size: 3}",
    "out: {op: convolve, in: a, kernel: [[1, 2, 1]]}",
    "out: {op: gradient, in: a}",
    "out: {op: canny, in: a, low: 1, high: 2}",
    "out: {op: threshold, in: a, method: otsu, per: plane}",
    "out: {op: project, in: a, over: z, method: mean}",
    "out: {op: project, in: a, over: xy, method: std}",
    "out: {op: bin, in: a, size: 2, method: sum}",
    "out: {op: convert, in: a, dtype: float32, range: [0, 1]}",
};

START_TEST(there_is_a_warning_only_if_a_label_changes) {
    int count = _i < WITH_TWO_INPUTS ? 2 : 1;
    test_image inputs[] = {labels_with(EXACT - 1, EXACT + 2),
                           test_image_noise(TEST_SHAPE(1, 1, 1, 4, 20), GP_U8)};
    test_eval(into_floats[_i], inputs, count);
    ck_assert_ptr_null(strstr(test_messages(), "rounds"));
    inputs[0] = labels_with(EXACT, EXACT + 1);
    test_eval(into_floats[_i], inputs, count);
    const char *messages = test_messages();
    ck_assert_msg(strstr(messages, "out: float32 rounds the labels of 1 sample,"), "%s", messages);
    ck_assert_ptr_null(strstr(strstr(messages, "rounds") + 1, "rounds"));
}
END_TEST

static const char *const keeping_labels[] = {
    "out: {op: merge, in: [a, a]}",
    "out: {op: project, in: a, over: z, method: max}",
    "out: {op: bin, in: a, size: 2, method: max}",
    "out: {op: dilate, in: a, size: 3}",
};

START_TEST(nodes_that_keep_the_type_keep_the_labels) {
    test_image labels = labels_with(EXACT, EXACT + 1);
    test_image out = test_eval(keeping_labels[_i], &labels, 1);
    ck_assert_double_eq(test_get(&out, test_image_samples(&out) - 1), EXACT + 1);
    ck_assert_ptr_null(strstr(test_messages(), "rounds"));
}
END_TEST

START_TEST(a_sum_is_rounded_only_at_its_end) {
    test_image labels = labels_with(1, EXACT + 1);
    test_image sum = test_eval("out: {op: project, in: a, over: zyx, method: sum}", &labels, 1);
    ck_assert_double_eq(test_get(&sum, 0), EXACT + 2);
}
END_TEST

TEST_SUITE(large_labels, TEST_KERNELS) {
    tcase_add_loop_test(tests, there_is_a_warning_only_if_a_label_changes, 0,
                        TEST_COUNT(into_floats));
    tcase_add_loop_test(tests, nodes_that_keep_the_type_keep_the_labels, 0,
                        TEST_COUNT(keeping_labels));
    tcase_add_test(tests, a_sum_is_rounded_only_at_its_end);
}
