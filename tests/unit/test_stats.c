#include "kernels/measure/moments.h"
#include "tests/unit/test_regions.h"

#include <math.h>

static const char *stats_node(gp_per per) {
    return test_printf("out: {op: stats, in: a, per: %s}", per ? "volume" : "plane");
}

/* A region for each plane or volume. */
static const test_region *whole_regions(gp_shape shape, gp_per per) {
    test_image everything = test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U32);
    test_set(&everything, 0, 1);
    everything.image.per = per;
    return test_regions(&everything, shape);
}

static void check_places(const test_table *table, const test_region *regions, gp_per per) {
    for (int row = 0; row < table->row_count; row++) {
        ck_assert(regions[row].area);
        test_assert_cell(table, row, "t", regions[row].pixels->t);
        test_assert_cell(table, row, "c", regions[row].pixels->c);
        test_assert_cell(table, row, "z", per ? 0 : regions[row].pixels->z);
    }
    ck_assert(!regions[table->row_count].area);
}

static void check_image(const test_image *image) {
    for (gp_per per = GP_PER_PLANE; per <= GP_PER_VOLUME; per++) {
        test_table table = test_eval_table(stats_node(per), image, 1);
        const test_region *regions = whole_regions(image->image.shape, per);
        check_places(&table, regions, per);
        for (int row = 0; row < table.row_count; row++)
            test_assert_moments(&table, row, "", image, 0, regions[row]);
    }
}

START_TEST(images_follow_the_definitions) {
    const gp_shape shapes[] = {TEST_SHAPE(2, 3, 2, 19, 35), TEST_SHAPE(1, 2, 1, 1, 1),
                               TEST_SHAPE(1, 1, 1, 270, 301)};
    test_image image = test_image_noise(shapes[_i / 3], (gp_dtype)(_i % 3));
    check_image(&image);
}
END_TEST

START_TEST(offsets_and_odd_floats_do_no_harm) {
    test_image image = test_image_noise(TEST_SHAPE(5, 3, 1, 10, 30), GP_F32);
    for (int i = 0; i < 5 * 900; i++) {
        double noise = test_get(&image, i);
        double volumes[] = {1e9 + noise, NAN, i % 900 < 400 ? NAN : noise, 0.1,
                            i % 700 ? noise : -INFINITY};
        test_set(&image, i, volumes[i / 900]);
    }
    check_image(&image);
}
END_TEST

START_TEST(the_ends_of_the_range_do_not_overflow) {
    test_image image = test_image_new(TEST_SHAPE(1, 2, 1, 520, 521), (gp_dtype)_i);
    for (int i = 0; i <= 520 * 521; i++)
        test_set(&image, i, _i == GP_U8 ? 255 : 65535);
    test_table table = test_eval_table(stats_node(GP_PER_PLANE), &image, 1);
    const test_region *planes = whole_regions(image.image.shape, GP_PER_PLANE);
    for (int row = 0; row < 2; row++)
        test_assert_moments(&table, row, "", &image, 0, planes[row]);
}
END_TEST

/* Half of 2^36 samples are the largest uint32 and half are one less, as no test image could be. */
START_TEST(sums_hold_the_most_samples) {
    gp_partial partial = {0};
    for (int i = 0; i < GP_PARTIAL_SAMPLES; i++)
        gp_partial_add(&partial, GP_U32, GP_SWEEP_BOTH, UINT32_MAX - i % 2, 0, 1);
    uint64_t sums[GP_WIDE_SUMS], count = (uint64_t)GP_MOST_SAMPLES;
    gp_partial_limbs(&partial, GP_U32, sums);
    for (int i = 0; i < GP_WIDE_SUMS; i++)
        sums[i] *= count / GP_PARTIAL_SAMPLES;
    uint32_t keys[] = {partial.least, partial.greatest};
    gp_stats summary = gp_moments_stats(sums, keys, GP_U32, count);
    ck_assert_double_eq(summary.sum / summary.count, UINT32_MAX - 0.5);
    ck_assert_double_eq(summary.deviations / summary.count, 0.25);
}
END_TEST

START_TEST(distinct_labels_are_counted) {
    gp_shape shape = TEST_SHAPE(2, 2, 2, 18, 21);
    test_image labels = test_labels(shape, (gp_per)(_i % 2), (test_pattern)(_i / 2));
    gp_per per = labels.image.per;
    test_table table = test_eval_table(stats_node(per), &labels, 1);
    const test_region *places = whole_regions(shape, per), *object = test_regions(&labels, shape);
    check_places(&table, places, per);
    for (int row = 0; row < table.row_count; row++) {
        int count = 0;
        for (; object->area && test_same_scope(per, *object->pixels, *places[row].pixels); object++)
            count++;
        test_assert_cell(&table, row, "count", count);
    }
}
END_TEST

TEST_SUITE(stats, TEST_KERNELS) {
    tcase_add_loop_test(tests, images_follow_the_definitions, 0, 9);
    tcase_add_test(tests, offsets_and_odd_floats_do_no_harm);
    tcase_add_loop_test(tests, the_ends_of_the_range_do_not_overflow, GP_U8, GP_U16 + 1);
    tcase_add_test(tests, sums_hold_the_most_samples);
    tcase_add_loop_test(tests, distinct_labels_are_counted, 0, 2 * TEST_LABEL_PATTERNS);
}
