#include "tests/unit/stacks.h"

typedef struct {
    int z, y, x;
} window;

/* Negative, zero or positive, with -0 before +0 and NaN last. */
static int compare(double a, double b) {
    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);
    return a == b ? !!signbit(b) - !!signbit(a) : a < b ? -1 : 1;
}

static int nearest(int index, int size) {
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

/* No more than half of the window lies on either side of a median. */
static bool is_median(const double *samples, gp_shape shape, gp_shape at, window size,
                      double value) {
    int before = 0, after = 0, half = size.z * size.y * size.x / 2;
    for (int dz = -(size.z / 2); dz <= size.z / 2; dz++) {
        int plane = (at.t * shape.z + nearest(at.z + dz, shape.z)) * shape.c + at.c;
        for (int dy = -(size.y / 2); dy <= size.y / 2; dy++) {
            const double *row = samples + (plane * shape.y + nearest(at.y + dy, shape.y)) * shape.x;
            for (int dx = -(size.x / 2); dx <= size.x / 2; dx++) {
                int side = compare(row[nearest(at.x + dx, shape.x)], value);
                before += side < 0;
                after += side > 0;
            }
        }
    }
    return before <= half && after <= half;
}

static void check(test_image in, window size) {
    const char *node = test_printf("out: {op: median, in: a, size: {z: %d, y: %d, x: %d}}", size.z,
                                   size.y, size.x);
    test_image out = test_eval(node, &in, 1);
    gp_shape shape = in.image.shape;
    ck_assert_int_eq(out.image.dtype, in.image.dtype);
    ck_assert_str_eq(gp_shape_phrase(out.image.shape).text, gp_shape_phrase(shape).text);
    double *samples = test_alloc(sizeof *samples * (size_t)test_image_samples(&in));
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        samples[i] = test_get(&in, i);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        if (!is_median(samples, shape, test_place(shape, i), size, test_get(&out, i)))
            ck_abort_msg("%s on %s: wrong at %s", node, gp_image_phrase(&in.image).text,
                         gp_shape_phrase(test_place(shape, i)).text);
}

START_TEST(small_windows) {
    static const window sizes[] = {{1, 3, 3}, {1, 5, 5}, {1, 7, 7}, {1, 1, 3},
                                   {1, 3, 1}, {1, 1, 7}, {1, 1, 9}, {1, 3, 5},
                                   {1, 5, 3}, {1, 7, 1}, {1, 3, 9}, {1, 1, 1}};
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        check(test_stack(TEST_SHAPE(1, 1, 2, 35, i < 3 ? 263 : 21), _i, 5), sizes[i]);
    check(test_stack(TEST_SHAPE(1, 1, 1, 3, 2115), _i, 5), sizes[1]);
}
END_TEST

START_TEST(large_windows) {
    static const window sizes[] = {{1, 9, 9}, {1, 21, 15}, {1, 1, 41}, {1, 11, 1}};
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        check(test_stack(TEST_SHAPE(2, 1, 1, 35, 67), _i, 5), sizes[i]);
    check(test_stack(TEST_SHAPE(1, 1, 1, 34, 37), _i, 5), (window){1, 37, 39});
    check(test_stack(TEST_SHAPE(1, 1, 1, 2, 530), _i, 5), (window){1, 3, 101});
    check(test_stack(TEST_SHAPE(1, 1, 1, 140, 2), _i, 5), (window){1, 101, 3});
}
END_TEST

/* Many ties, and medians that move far from one sample to the next. */
START_TEST(structured_images) {
    test_image in = test_stack(TEST_SHAPE(1, 1, 1, 45, 50), _i, 0);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, i / 50 % 16 < 8 ? 3 : i % 50 < 25 ? 200 : (int)(i % 7));
    check(in, (window){1, 11, 11});
    check(in, (window){1, 5, 5});
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, 7);
    check(in, (window){1, 11, 11});
}
END_TEST

START_TEST(volumes) {
    static const window sizes[] = {{3, 3, 3}, {3, 1, 1},  {5, 1, 1}, {9, 3, 1}, {7, 7, 1},
                                   {3, 5, 5}, {13, 1, 1}, {7, 1, 1}, {9, 1, 1}};
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        check(test_stack(TEST_SHAPE(1 + i % 2, 5, 2 - i % 2, 17, 9), _i, 5), sizes[i]);
    check(test_stack(TEST_SHAPE(1, 4, 1, 67, 301), _i, 5), sizes[1]);
}
END_TEST

START_TEST(windows_larger_than_the_image) {
    check(test_stack(TEST_SHAPE(1, 1, 1, 1, 1), _i, 0), (window){1, 5, 5});
    check(test_stack(TEST_SHAPE(1, 1, 1, 1, 6), _i, 0), (window){1, 5, 5});
    check(test_stack(TEST_SHAPE(1, 1, 1, 2, 2), _i, 0), (window){1, 7, 7});
    check(test_stack(TEST_SHAPE(1, 1, 1, 5, 7), _i, 5), (window){1, 101, 101});
    check(test_stack(TEST_SHAPE(1, 2, 1, 2, 3), _i, 5), (window){101, 19, 19});
}
END_TEST

/* On the GPU, so few blocks have room for such tiles that each must take several. */
START_TEST(tiles_that_take_turns) {
    check(test_stack(TEST_SHAPE(1, 2, 1, 2, 100), GP_F32, 5), (window){101, 19, 19});
}
END_TEST

START_TEST(masks_stay_masks_and_bad_sizes_are_refused) {
    ck_assert(test_keeps_mask("{op: median, in: m, size: 3}"));
    test_image in = test_stack(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8, 0);
    test_assert_refused("out: {op: median, in: a, size: 4}", &in, 1, 2, "odd");
    test_assert_refused("out: {op: median, in: a, size: 103}", &in, 1, 2, "101");
    test_assert_refused("out: {op: median, in: a, size: {z: 3}}", &in, 1, 2, "no Z");
}
END_TEST

TEST_SUITE(median, TEST_KERNELS) {
    int first = test_is_brief() ? GP_U16 : 0, end = test_is_brief() ? GP_U16 + 1 : TEST_TYPES;
    tcase_add_loop_test(tests, small_windows, first, end);
    tcase_add_loop_test(tests, large_windows, first, end);
    tcase_add_loop_test(tests, structured_images, 0, TEST_TYPES);
    tcase_add_loop_test(tests, volumes, first, end);
    tcase_add_test(tests, masks_stay_masks_and_bad_sizes_are_refused);
    if (test_is_brief())
        return;
    tcase_add_loop_test(tests, windows_larger_than_the_image, 0, TEST_TYPES);
    tcase_add_test(tests, tiles_that_take_turns);
}
