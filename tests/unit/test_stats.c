#include "kernels/measure/moments.h"
#include "tests/unit/test_regions.h"

#include <math.h>
#include <string.h>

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

static void check_area(const test_table *table, int row, const test_image *image,
                       test_region region) {
    double area = 0, samples = 0;
    for (int i = 0; i < region.area; i++) {
        double value = test_sample_at(image, region.pixels[i]);
        samples += !isnan(value);
        area += !isnan(value) && value != 0;
    }
    test_assert_cell(table, row, "area", area);
    test_assert_cell(table, row, "fraction", area / samples);
}

/* `mask` may be NULL. */
static void check_statistics(const test_image *image, const test_image *mask, gp_per per) {
    const char *node =
        test_printf("out: {op: stats, in: a, per: %s%s, "
                    "statistics: [fraction, sum, %s, min, area, max, mean, std]}",
                    per ? "volume" : "plane", mask ? ", mask: b" : "", test_percentile_names);
    test_table table =
        test_eval_table(node, (test_image[]){*image, mask ? *mask : *image}, mask ? 2 : 1);
    const test_region *regions = whole_regions(image->image.shape, per);
    check_places(&table, regions, per);
    for (int row = 0; row < table.row_count; row++) {
        test_region region = mask ? test_region_inside(regions[row], mask) : regions[row];
        test_assert_moments(&table, row, "", image, 0, region);
        test_assert_percentiles(&table, row, "", image, 0, region);
        check_area(&table, row, image, region);
    }
}

START_TEST(listed_statistics_follow_the_definitions) {
    const gp_shape shapes[] = {TEST_SHAPE(2, 3, 1, 19, 35), TEST_SHAPE(1, 2, 1, 1, 1),
                               TEST_SHAPE(1, 1, 1, 270, 301)};
    gp_shape shape = shapes[_i / 3];
    test_image image = test_image_noise(shape, (gp_dtype)(_i % 3));
    for (int64_t i = 1; i < test_image_samples(&image); i += 5)
        test_set(&image, i, 0);
    shape.t = 1;
    test_image mask = test_image_new(shape, GP_U16);
    for (int64_t i = shape.z > 1 ? shape.y * shape.x : 0; i < test_image_samples(&mask); i++)
        test_set(&mask, i, i % 3 * 256);
    check_statistics(&image, NULL, (gp_per)(_i % 2));
    check_statistics(&image, &mask, (gp_per)(1 - _i % 2));
}
END_TEST

START_TEST(percentiles_tell_all_floats_apart) {
    test_image image = test_image_noise(TEST_SHAPE(6, 1, 1, 10, 30), GP_F32);
    for (int i = 0; i < 6 * 300; i++) {
        double noise = test_get(&image, i);
        double planes[] = {1e9 + noise * 100,
                           NAN,
                           i % 3 ? -noise * 1e-42 : NAN,
                           i % 2 ? -0.0 : 0.0,
                           i % 50 ? noise : -INFINITY,
                           i % 2 ? noise : INFINITY};
        test_set(&image, i, planes[i / 300]);
    }
    check_statistics(&image, NULL, GP_PER_PLANE);
}
END_TEST

START_TEST(labels_are_counted_within_a_mask) {
    test_image in[] = {test_labels(TEST_SHAPE(1, 1, 1, 1, 6), GP_PER_PLANE, TEST_LABELS_DUST),
                       test_image_new(TEST_SHAPE(2, 1, 1, 1, 6), GP_U8)};
    memcpy(in[0].data, (uint32_t[]){7, 0, UINT32_MAX, UINT32_MAX - 1, 7, 9}, 6 * sizeof(uint32_t));
    memset(in[1].data, 1, 5);
    test_table table = test_eval_table(
        "out: {op: stats, in: a, mask: b, statistics: [area, count, fraction]}", in, 2);
    const double want[] = {0, 0, 0, 4, 3, 0.8, 1, 0, 0, 0, 0, NAN};
    ck_assert_str_eq(test_header(&table), "t,c,z,area,count,fraction");
    ck_assert_int_eq(table.row_count, 2);
    for (int i = 0; i < TEST_COUNT(want); i++)
        test_assert_cell(&table, i / 6, table.columns[i % 6], want[i]);
    table = test_eval_table("out: {op: stats, in: a, statistics: area}", in, 1);
    test_assert_cell(&table, 0, "area", 5);
}
END_TEST

START_TEST(units_follow_the_calibration) {
    test_image image = test_image_noise(TEST_SHAPE(3, 2, 1, 4, 5), GP_U8);
    image.image.calibration = (gp_calibration){.x_um = 0.5, .y_um = 0.25, .frame_s = 3};
    const char *node = "out: {op: stats, in: a, statistics: [max, area], units: true, per: %s}";
    test_table table = test_eval_table(test_printf(node, "plane"), &image, 1);
    ck_assert_str_eq(test_header(&table), "t,c,z,max,area,time_s,area_um2");
    test_assert_cell(&table, 5, "time_s", 6);
    test_assert_cell(&table, 5, "area_um2", test_cell(&table, 5, "area") / 8);
    table = test_eval_table(test_printf(node, "volume"), &image, 1);
    ck_assert_str_eq(test_header(&table), "t,c,z,max,area,time_s");
}
END_TEST

START_TEST(unfit_statistics_are_refused) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 4, 4);
    test_image in[] = {test_image_noise(shape, GP_U8),
                       test_labels(shape, GP_PER_PLANE, TEST_LABELS_NOISE)};
    const char *many = "p0";
    for (int i = 1; i <= 32; i++)
        many = test_printf("%s, p%d", many, i);
    const char *const cases[][2] = {
        {"meadian", "'meadian'"}, {"p100_1", "'p100_1'"}, {"p", "'p'"},       {"p5_", "'p5_'"},
        {"p_5", "'p_5'"},         {"p1_2_3", "'p1_2_3'"}, {"p99.9", "p99_9"}, {"min, min", "twice"},
        {"count", "`label`"},     {many, "more than 32"}};
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(test_printf("out: {op: stats, in: a, statistics: [%s]}", cases[i][0]),
                            in, 2, 2, cases[i][1]);
    test_assert_refused("out: {op: stats, in: b, statistics: [mean]}", in, 2, 2, "`mask: b`");
}
END_TEST

START_TEST(default_columns_on_a_mask_get_a_warning) {
    test_image image = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    test_write("a.tif", &image);
    const char *graph =
        "nodes:\n  a: {op: load, path: a.tif}\n  b: {op: threshold, in: a, value: 9}\n"
        "  rows: {op: stats, in: b%s}\n  out: {op: save, in: rows, path: %d.csv}\n";
    for (int listed = 0; listed < 2; listed++) {
        ck_assert_int_eq(
            test_run(test_printf(graph, listed ? ", statistics: sum" : "", listed), ""), 0);
        ck_assert_int_eq(strstr(test_messages(), "[area, fraction]") == NULL, listed);
    }
}
END_TEST

TEST_SUITE(stats, TEST_KERNELS) {
    tcase_add_loop_test(tests, images_follow_the_definitions, 0, 9);
    tcase_add_test(tests, offsets_and_odd_floats_do_no_harm);
    tcase_add_loop_test(tests, the_ends_of_the_range_do_not_overflow, GP_U8, GP_U16 + 1);
    tcase_add_test(tests, sums_hold_the_most_samples);
    tcase_add_loop_test(tests, distinct_labels_are_counted, 0, 2 * TEST_LABEL_PATTERNS);
    tcase_add_loop_test(tests, listed_statistics_follow_the_definitions, 0, 9);
    tcase_add_test(tests, percentiles_tell_all_floats_apart);
    tcase_add_test(tests, labels_are_counted_within_a_mask);
    tcase_add_test(tests, units_follow_the_calibration);
    tcase_add_test(tests, unfit_statistics_are_refused);
    tcase_add_test(tests, default_columns_on_a_mask_get_a_warning);
}
