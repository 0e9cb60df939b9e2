#include "tests/unit/masks.h"
#include "tests/unit/stacks.h"

typedef struct {
    const test_image *image;
    bool volume;
    double prominence;
    int64_t *reached; /* by the latest walk */
    int64_t *seen_by; /* for each sample, one more than the start of the latest walk to reach it */
} walker;

/* Walks from `start` over the samples that are less than the prominence below it. Returns how many
 * those are, or 0 if one of them is higher. */
static int64_t walk_hill(const walker *w, int64_t start) {
    double top = test_get(w->image, start);
    int64_t count = 1, around[26];
    w->reached[0] = start;
    w->seen_by[start] = start + 1;
    for (int64_t next = 0; next < count; next++)
        for (int k = mask_neighbours(w->image, w->reached[next], w->volume, true, around); k--;) {
            double height = test_get(w->image, around[k]);
            if (height > top)
                return 0;
            if ((height > top - w->prominence || height == top) &&
                w->seen_by[around[k]] != start + 1) {
                w->seen_by[around[k]] = start + 1;
                w->reached[count++] = around[k];
            }
        }
    return count;
}

static bool counts(const test_image *image, int64_t i, double above, const test_image *mask) {
    return test_get(image, i) > above &&
           (!mask || test_at(mask, test_place(image->image.shape, i)) != 0);
}

static test_image prominent(const test_image *image, bool volume, double prominence, double above,
                            const test_image *mask) {
    size_t samples = (size_t)test_image_samples(image);
    size_t items = (size_t)gp_shape_planes(image->image.shape);
    walker w = {image, volume, prominence, test_alloc(samples * 8), test_alloc(samples * 8)};
    int *numbers = test_alloc(items * sizeof *numbers);
    double *lowest = test_alloc(items * sizeof *lowest);
    for (size_t item = 0; item < items; item++)
        lowest[item] = INFINITY;
    for (int64_t i = 0; i < (int64_t)samples; i++) {
        double *low = &lowest[mask_item_of(image, i, volume)];
        *low = fmin(*low, test_get(image, i));
    }
    test_image out = test_image_new(image->image.shape, GP_U32);
    for (int64_t i = 0; i < (int64_t)samples; i++) {
        int item = mask_item_of(image, i, volume);
        double top = test_get(image, i);
        if (test_get(&out, i) != 0 || !counts(image, i, above, mask) ||
            !(top - lowest[item] >= prominence))
            continue;
        int64_t count = walk_hill(&w, i);
        numbers[item] += count > 0;
        for (int64_t k = 0; k < count; k++)
            if (test_get(image, w.reached[k]) == top && counts(image, w.reached[k], above, mask))
                test_set(&out, w.reached[k], numbers[item]);
    }
    return out;
}

static void assert_prominent(const test_image *image, bool volume, double prominence, double above,
                             const test_image *mask) {
    const char *node =
        test_printf("out: {op: maxima, in: a, prominence: %.17g, above: %g, per: %s%s}", prominence,
                    above, mask_per_name(volume), mask ? ", mask: b" : "");
    test_image got = test_eval(node, (test_image[]){*image, mask ? *mask : *image}, mask ? 2 : 1);
    test_image want = prominent(image, volume, prominence, above, mask);
    test_assert_close(&got, &want, 0, node);
}

/* Few levels, so that peaks and passes tie. The floats are on both sides of 0. */
START_TEST(peaks_stand_out_by_the_prominence) {
    static const double steps[] = {[GP_U8] = 1, [GP_U16] = 257, [GP_F32] = 0.25, [GP_U32] = 70001};
    gp_dtype dtype = (gp_dtype)(_i % 4);
    gp_shape shape = mask_shape(_i);
    test_image cells = test_image_cells(shape, GP_U8), image = test_stack(shape, dtype, 50);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        if (isfinite(test_get(&image, i)))
            test_set(&image, i,
                     (floor(test_get(&cells, i) / 4) - 9 * (dtype == GP_F32)) * steps[dtype]);
    test_image mask = mask_make(TEST_SHAPE(1, 1, 1, shape.y, shape.x), GP_U8, MASK_NOISE);
    for (int volume = 0; volume < 2; volume++) {
        assert_prominent(&image, volume, steps[dtype], -1000, NULL);
        assert_prominent(&image, volume, 2.5 * steps[dtype], 0, &mask);
        assert_prominent(&image, volume, 20 * steps[dtype], 40 * steps[dtype], NULL);
    }
}

START_TEST(noise_is_exact) {
    test_image image = test_stack(TEST_SHAPE(1, 3, 1, 40, 70), (gp_dtype)(_i % 3), 40);
    assert_prominent(&image, _i / 3, _i % 3 == GP_U16 ? 9000.1 : 40.1, -1000, NULL);
}

/* One ridge winds through every tile, with small bumps on it. */
START_TEST(paths_may_wind) {
    test_image image =
        mask_make(TEST_SHAPE(1, _i ? 5 : 1, 1, 67, 99), GP_U8, _i ? MASK_MAZE : MASK_SPIRAL);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        if (test_get(&image, i) != 0)
            test_set(&image, i, 100 + (test_random() % 300 ? 0 : test_random() % 30));
    assert_prominent(&image, _i, 25, 100, NULL);
}

START_TEST(close_peaks_far_above_their_base_are_told_apart) {
    static const double row[] = {-2000, 1e-3, 0, 1.0000002e-3, 0, 1e-3, -2000};
    test_image image = test_image_new(TEST_SHAPE(1, 1, 1, 1, TEST_COUNT(row)), GP_F32);
    for (int x = 0; x < TEST_COUNT(row); x++)
        test_set(&image, x, row[x]);
    assert_prominent(&image, false, 1000, 0, NULL);
    assert_prominent(&image, false, 1e300, 0, NULL);
    test_image flat = test_image_new(TEST_SHAPE(1, 1, 1, 3, 3), GP_U8);
    assert_prominent(&flat, false, 1, -1, NULL);
}

START_TEST(a_plain_size_covers_z_per_volume) {
    test_image image = test_image_noise(TEST_SHAPE(1, 5, 1, 9, 12), GP_U16);
    test_image got = test_eval("out: {op: maxima, in: a, size: 3, per: volume}", &image, 1);
    test_image want = test_eval("out: {op: maxima, in: a, size: {xy: 3, z: 3}}", &image, 1);
    test_assert_close(&got, &want, 0, "per volume");
    test_assert_refused("out: {op: maxima, in: a, size: {z: 3}, per: plane}", &image, 1, 2,
                        "per: volume");
    test_assert_refused("out: {op: maxima, in: a}", &image, 1, 2, "needs 'size'");
    test_assert_refused("out: {op: maxima, in: a, size: 3, prominence: 1}", &image, 1, 2, "both");
    test_assert_refused("out: {op: maxima, in: a, prominence: 0}", &image, 1, 2, "over 0");
}

TEST_SUITE(prominence, TEST_KERNELS) {
    tcase_add_loop_test(tests, peaks_stand_out_by_the_prominence, 0, mask_cases(MASK_SHAPES, 3));
    tcase_add_loop_test(tests, noise_is_exact, 0, mask_cases(6, 1));
    tcase_add_loop_test(tests, paths_may_wind, 0, mask_cases(2, 1));
    tcase_add_test(tests, close_peaks_far_above_their_base_are_told_apart);
    tcase_add_test(tests, a_plain_size_covers_z_per_volume);
}
