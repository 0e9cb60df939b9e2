#include "tests/unit/masks.h"

#include <math.h>

/* The squared distance to the nearest zero in the item of `p`, by trying every row. */
static double nearest_squared(const test_image *mask, mask_place p, bool volume, double y_step,
                              double z_step, const int *row_gaps) {
    gp_shape shape = mask->image.shape;
    double best = INFINITY;
    for (int z = volume ? 0 : p.z; z < (volume ? shape.z : p.z + 1); z++) {
        const int *gaps = row_gaps + test_index(mask, p.t, z, p.c, 0, p.x);
        for (int y = 0; y < shape.y; y++) {
            double dx = gaps[y * shape.x], dy = (y - p.y) * y_step, dz = (z - p.z) * z_step;
            if (dx >= 0 && dx * dx + dy * dy + dz * dz < best)
                best = dx * dx + dy * dy + dz * dz;
        }
    }
    return best;
}

/* The distance to the nearest zero in the same row; -1 for none. */
static int *gaps_in_rows(const test_image *mask) {
    int width = mask->image.shape.x;
    int *gaps = test_alloc((size_t)test_image_samples(mask) * sizeof *gaps);
    bool *zero = test_alloc((size_t)width);
    for (int64_t row = 0; row < test_image_samples(mask); row += width) {
        for (int x = 0; x < width; x++)
            zero[x] = test_get(mask, row + x) == 0;
        for (int x = 0; x < width; x++) {
            int gap = 0;
            while (gap < width && !(x >= gap && zero[x - gap]) &&
                   !(x + gap < width && zero[x + gap]))
                gap++;
            gaps[row + x] = gap < width ? gap : -1;
        }
    }
    return gaps;
}

static test_image distances(const test_image *mask, bool volume, double y_step, double z_step) {
    gp_shape shape = mask->image.shape;
    double depth = volume && shape.z > 1 ? shape.z * z_step : 0;
    double diagonal = hypot(hypot(shape.x, shape.y * y_step), depth);
    const int *gaps = gaps_in_rows(mask);
    test_image out = test_image_new(shape, GP_F32);
    for (int64_t i = 0; i < test_image_samples(mask); i++) {
        double squared =
            gaps[i] ? nearest_squared(mask, mask_place_of(mask, i), volume, y_step, z_step, gaps)
                    : 0;
        test_set(&out, i, isinf(squared) ? diagonal : sqrt(squared));
    }
    return out;
}

static const char *distance_node(bool volume) {
    return test_printf("{op: distance, in: a, per: %s}", mask_per_name(volume));
}

static void assert_distances(const test_image *mask, bool volume, double y_step, double z_step,
                             double tolerance) {
    test_image got = test_eval(test_printf("out: %s", distance_node(volume)), mask, 1);
    test_image want = distances(mask, volume, y_step, z_step);
    test_assert_close(&got, &want, tolerance, distance_node(volume));
}

START_TEST(distances_are_exact) {
    test_image mask = mask_make_all(mask_shape(_i), (gp_dtype)((_i + 2) % 4));
    for (int volume = 0; volume < 2; volume++)
        assert_distances(&mask, volume, 1, 1, 0);
}

/* So few zeros that the search gives up, with more of them at each T. */
static test_image pinholes(gp_shape shape) {
    test_image mask = mask_make(shape, GP_U8, MASK_FULL);
    int64_t samples = test_image_samples(&mask) / shape.t;
    for (int t = 0; t < shape.t; t++)
        for (int k = 0; k <= t * t * 3; k++)
            test_set(&mask, t * samples + test_random() % samples, 0);
    return mask;
}

static gp_shape long_shape(bool volume) {
    return volume ? TEST_SHAPE(3, 150, 1, 5, 21) : TEST_SHAPE(3, 1, 1, 257, 150);
}

START_TEST(far_zeros_are_found) {
    test_image mask = pinholes(long_shape(_i));
    assert_distances(&mask, _i, 1, 1, 0);
}

/* Distances reach 512, where float32 has steps of 6e-5. */
START_TEST(steps_follow_the_calibration) {
    bool volume = _i % 2;
    test_image mask = _i < 4 ? pinholes(long_shape(volume)) : mask_make_all(mask_shape(1), GP_U8);
    double y_um = _i / 2 % 2 ? 0.125 : 0.5, z_um = _i / 2 % 2 ? 0.75 : 0.1;
    mask.image.calibration = (gp_calibration){.x_um = 0.32, .y_um = y_um, .z_um = z_um};
    assert_distances(&mask, volume, y_um / 0.32, z_um / 0.32, 1e-4);
}

START_TEST(large_items_are_the_same_in_parts) {
    gp_shape shape = _i ? TEST_SHAPE(1, 9, 1, 30, 500) : TEST_SHAPE(1, 1, 1, 60, 2301);
    test_image mask = mask_make(shape, GP_U8, MASK_BLOBS);
    test_image want = distances(&mask, _i, 1, 1);
    mask_assert_divisible(distance_node(_i), &mask, 1, &want);
}

START_TEST(an_absurd_calibration_is_refused) {
    test_image mask = mask_make(TEST_SHAPE(1, 4, 1, 5, 6), GP_U8, MASK_NOISE);
    mask.image.calibration = (gp_calibration){.x_um = 0.001, .y_um = 0.001, .z_um = 1e6};
    test_assert_refused("out: {op: distance, in: a, per: volume}", &mask, 1, 2,
                        "check the calibration");
    assert_distances(&mask, false, 1, 1, 0);
}

TEST_SUITE(distance, TEST_KERNELS) {
    tcase_add_loop_test(tests, distances_are_exact, 0, mask_cases(MASK_SHAPES, 3));
    tcase_add_loop_test(tests, far_zeros_are_found, 0, 2);
    tcase_add_loop_test(tests, steps_follow_the_calibration, 0, 6);
    tcase_add_loop_test(tests, large_items_are_the_same_in_parts, 0, mask_cases(2, 0));
    tcase_add_test(tests, an_absurd_calibration_is_refused);
}
