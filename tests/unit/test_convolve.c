#include "tests/unit/filter_rules.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int rows, columns;
    gp_border border;
    int *weights;
    int total; /* of their sizes */
} kernel;

static kernel random_kernel(int rows, int columns, gp_border border) {
    kernel k = {rows, columns, border, test_alloc((size_t)rows * columns * sizeof(int)), 0};
    for (int i = 0; i < rows * columns; i++) {
        k.weights[i] = (int)(test_random() % 7) - 2;
        k.total += k.weights[i] < 0 ? -k.weights[i] : k.weights[i];
    }
    return k;
}

static const char *node_for(const kernel *k) {
    char *rows = test_alloc((size_t)k->rows * (k->columns + 1) * 4), *end = rows;
    for (int i = 0; i < k->rows * k->columns; i++)
        end += sprintf(end, "%s%d", !i ? "" : i % k->columns ? "," : "],[", k->weights[i]);
    return test_printf("out: {op: convolve, in: a, border: %s, kernel: [[%s]]}",
                       rule_borders[k->border], rows);
}

static double convolved(const test_image *image, int64_t plane, int y, int x, const void *context) {
    const kernel *k = context;
    double sum = 0;
    for (int i = 0; i < k->rows * k->columns; i++) {
        int dy = i / k->columns - k->rows / 2, dx = i % k->columns - k->columns / 2;
        if (k->weights[i])
            sum += k->weights[i] * rule_sample(image, plane, y - dy, x - dx, k->border);
    }
    return sum;
}

static void check_convolve(const test_image *in, const kernel *k) {
    test_image got = test_eval(node_for(k), in, 1), want = rule_apply(in, convolved, k);
    test_assert_close(&got, &want, rule_tolerance(in->image.dtype) * k->total,
                      test_printf("%d by %d, %s", k->rows, k->columns, rule_borders[k->border]));
}

static const struct {
    int image_y, image_x, rows, columns;
} cases[] = {
    {1, 1, 1, 1},   {1, 1, 5, 3},     {70, 131, 3, 3}, {33, 128, 1, 5},  {66, 3, 7, 1},
    {20, 70, 9, 9}, {67, 20, 17, 11}, {3, 66, 3, 101}, {6, 9, 101, 101},
};

START_TEST(kernels_of_any_size) {
    int n = _i / 2;
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 2, cases[n].image_y, cases[n].image_x),
                                     (gp_dtype)(_i % 3));
    kernel k = random_kernel(cases[n].rows, cases[n].columns, (gp_border)(_i % 4));
    check_convolve(&in, &k);
}
END_TEST

START_TEST(zero_weights_spread_no_nan) {
    test_image in = rule_noise_with_holes(TEST_SHAPE(1, 1, 1, 30, 40));
    int cross[] = {0, 1, 0, 0, 0, 0, 2, 0, -3};
    check_convolve(&in, &(kernel){3, 3, GP_BORDER_NEAREST, cross, 6});
    check_convolve(&in, &(kernel){1, 1, GP_BORDER_NEAREST, cross, 0});
}
END_TEST

START_TEST(bad_kernels_are_refused) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    kernel even = random_kernel(3, 2, GP_BORDER_NEAREST);
    kernel large = random_kernel(1, 103, GP_BORDER_NEAREST);
    test_assert_refused(node_for(&even), &in, 1, 2, "must be odd");
    test_assert_refused(node_for(&large), &in, 1, 2, "at most 101");
    test_assert_refused("out: {op: convolve, in: a, kernel: [[1e39]]}", &in, 1, 2, "kernel");
}
END_TEST

TEST_SUITE(convolve, TEST_KERNELS) {
    int sizes = TEST_COUNT(cases) - (getenv("GPIPE_BRIEF") ? 2 : 0);
    tcase_add_loop_test(tests, kernels_of_any_size, 0, 2 * sizes);
    tcase_add_test(tests, zero_weights_spread_no_nan);
    tcase_add_test(tests, bad_kernels_are_refused);
}
