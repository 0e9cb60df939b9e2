#include "tests/unit/test_regions.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_F32};

static int coordinate(test_pixel pixel, int axis) {
    return axis == 0 ? pixel.x : axis == 1 ? pixel.y : pixel.z;
}

static double centroid(test_region region, int axis) {
    double sum = 0;
    for (int i = 0; i < region.area; i++)
        sum += coordinate(region.pixels[i], axis);
    return sum / region.area;
}

static void check_geometry(const test_table *table, int row, test_region region, gp_per per) {
    static const char *const columns[][3] = {{"centroid_x", "min_x", "max_x"},
                                             {"centroid_y", "min_y", "max_y"},
                                             {"centroid_z", "min_z", "max_z"}};
    test_assert_cell(table, row, "t", region.pixels->t);
    test_assert_cell(table, row, "c", region.pixels->c);
    if (per == GP_PER_PLANE)
        test_assert_cell(table, row, "z", region.pixels->z);
    test_assert_cell(table, row, "label", region.pixels->label);
    test_assert_cell(table, row, "area", region.area);
    for (int axis = 0; axis < (per == GP_PER_PLANE ? 2 : 3); axis++) {
        int least = INT32_MAX, greatest = 0;
        for (int i = 0; i < region.area; i++) {
            least = GP_MIN(least, coordinate(region.pixels[i], axis));
            greatest = GP_MAX(greatest, coordinate(region.pixels[i], axis));
        }
        test_assert_cell(table, row, columns[axis][0], centroid(region, axis));
        test_assert_cell(table, row, columns[axis][1], least);
        test_assert_cell(table, row, columns[axis][2], greatest);
    }
}

/* Asserts that there is a row for each object, and returns the objects. */
static const test_region *check_rows(const test_table *table, const test_image *labels,
                                     gp_shape shape) {
    const test_region *regions = test_regions(labels, shape);
    int row = 0;
    for (; regions[row].area && row < table->row_count; row++)
        check_geometry(table, row, regions[row], labels->image.per);
    ck_assert_msg(row == table->row_count && !regions[row].area, "%d rows, and %d objects or more",
                  table->row_count, row + (regions[row].area > 0));
    return regions;
}

static void check_intensity(const test_image *labels, const test_image *image, gp_shape shape) {
    test_image in[] = {*labels, *image};
    test_table table = test_eval_table("out: {op: measure, in: a, intensity: [b]}", in, 2);
    const test_region *regions = check_rows(&table, labels, shape);
    for (int row = 0; row < table.row_count; row++)
        test_assert_moments(&table, row, "b_", image, 0, regions[row]);
}

START_TEST(every_object_has_its_row) {
    test_pattern pattern = (test_pattern)(_i / 2);
    bool dust = pattern == TEST_LABELS_DUST || pattern == TEST_LABELS_WILD_DUST;
    gp_shape shape = dust ? TEST_SHAPE(2, 2, 1, 18, 13) : TEST_SHAPE(2, 3, 2, 37, 135);
    test_image labels = test_labels(shape, (gp_per)(_i % 2), pattern);
    test_image image = test_image_noise(shape, dtypes[_i % 3]);
    check_intensity(&labels, &image, shape);
}
END_TEST

START_TEST(threads_share_a_large_plane) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 330, 410);
    test_image labels =
        test_labels(shape, GP_PER_PLANE, _i ? TEST_LABELS_COMPACT : TEST_LABELS_SCATTERED);
    test_image image = test_image_noise(shape, _i ? GP_U16 : GP_F32);
    for (int64_t i = 0; i < test_image_samples(&labels); i++)
        test_set(&labels, i, test_get(&labels, i) ? test_get(&labels, i) : 1);
    check_intensity(&labels, &image, shape);
}
END_TEST

START_TEST(one_pixel_and_no_objects) {
    test_image labels = test_labels(TEST_SHAPE(1, 3, 1, 1, 1), GP_PER_PLANE, TEST_LABELS_DUST);
    memset(labels.data, 0, 3 * sizeof(uint32_t));
    test_table table = test_eval_table("out: {op: measure, in: a}", &labels, 1);
    ck_assert_int_eq(table.row_count, 0);
    ck_assert_str_eq(test_header(&table),
                     "t,c,z,label,area,centroid_x,centroid_y,min_x,max_x,min_y,max_y");
    test_set(&labels, 1, UINT32_MAX);
    check_intensity(&labels, &labels, labels.image.shape);
}
END_TEST

START_TEST(offsets_and_odd_floats_do_no_harm) {
    gp_shape shape = TEST_SHAPE(1, 7, 1, 20, 40);
    test_image labels = test_labels(shape, GP_PER_PLANE, TEST_LABELS_NOISE);
    test_image image = test_image_noise(shape, GP_F32);
    for (int i = 0; i < 7 * 800; i++) {
        double noise = test_get(&image, i);
        double planes[] = {1e9 + noise,
                           NAN,
                           i % 3 ? noise : NAN,
                           noise * 3e35,
                           noise * 1e-43,
                           i % 50 ? noise : INFINITY,
                           i % 50    ? noise
                           : i % 100 ? -INFINITY
                                     : INFINITY};
        test_set(&image, i, planes[i / 800]);
    }
    check_intensity(&labels, &image, shape);
}
END_TEST

START_TEST(inputs_broadcast) {
    const gp_shape joint = TEST_SHAPE(5, 4, 2, 19, 23);
    const gp_shape shapes[][2] = {{TEST_SHAPE(1, 1, 2, 19, 23), TEST_SHAPE(5, 4, 1, 19, 23)},
                                  {TEST_SHAPE(5, 4, 2, 1, 23), TEST_SHAPE(1, 4, 2, 19, 1)},
                                  {TEST_SHAPE(1, 4, 2, 19, 23), TEST_SHAPE(5, 1, 2, 19, 23)}};
    test_image labels =
        test_labels(shapes[_i][0], _i == 2 ? GP_PER_VOLUME : GP_PER_PLANE, TEST_LABELS_SCATTERED);
    test_image image = test_image_noise(shapes[_i][1], dtypes[_i]);
    check_intensity(&labels, &image, joint);
}
END_TEST

START_TEST(channels_become_columns) {
    gp_shape shape = TEST_SHAPE(2, 3, 1, 20, 33);
    test_image in[] = {test_labels(shape, (gp_per)_i, TEST_LABELS_COMPACT),
                       test_image_noise(TEST_SHAPE(2, 3, 2, 20, 33), GP_F32),
                       test_image_noise(TEST_SHAPE(2, 3, 3, 20, 33), GP_U8)};
    in[0].image.calibration = (gp_calibration){.x_um = 0.5, .y_um = 0.25, .z_um = 4};
    test_table table = test_eval_table("out: {op: measure, in: a, intensity: [b, c]}", in, 3);
    const test_region *regions = check_rows(&table, &in[0], shape);
    ck_assert_int_eq(table.column_count, (_i ? 14 : 12) + 5 * 5);
    for (int row = 0; row < table.row_count; row++) {
        test_assert_cell(&table, row, _i ? "volume_um3" : "area_um2",
                         regions[row].area / (_i ? 2.0 : 8.0));
        for (int k = 0; k < 5; k++)
            test_assert_moments(&table, row, test_printf("%c_c%d_", "bbccc"[k], k < 2 ? k : k - 2),
                                &in[k < 2 ? 1 : 2], k < 2 ? k : k - 2, regions[row]);
    }
}
END_TEST

static bool on_rim(const test_image *labels, test_pixel pixel, int dy, int dx) {
    static const int offsets[][2] = {{0, 0}, {0, 1}, {1, 0}, {0, -1}, {-1, 0}};
    int same[5];
    for (int i = 0; i < 5; i++) {
        test_pixel at = pixel;
        at.y += dy + offsets[i][0];
        at.x += dx + offsets[i][1];
        same[i] = test_sample_at(labels, at) == pixel.label;
    }
    return same[0] && same[1] + same[2] + same[3] + same[4] < 4;
}

static double perimeter(const test_image *labels, test_region region) {
    const double bent = (1 + M_SQRT2) / 2;
    const double lengths[50] = {[5] = 1,  [7] = 1,     [15] = 1,    [17] = 1,       [25] = 1,
                                [27] = 1, [13] = bent, [23] = bent, [21] = M_SQRT2, [33] = M_SQRT2};
    static const int weights[] = {10, 2, 10, 2, 1, 2, 10, 2, 10};
    double length = 0;
    for (int i = 0; i < region.area; i++) {
        int code = 0;
        for (int k = 0; k < 9; k++)
            code += weights[k] * on_rim(labels, region.pixels[i], k / 3 - 1, k % 3 - 1);
        length += lengths[code];
    }
    return length;
}

static double covariance(test_region region, int first, int second) {
    double a = centroid(region, first), b = centroid(region, second), sum = 0;
    for (int i = 0; i < region.area; i++)
        sum +=
            (coordinate(region.pixels[i], first) - a) * (coordinate(region.pixels[i], second) - b);
    return sum / region.area;
}

START_TEST(shapes_follow_their_definitions) {
    static const int widths[] = {141, 32, 2};
    gp_shape shape = TEST_SHAPE(1, 2, 1, 45, widths[_i / 2]);
    test_image labels =
        test_labels(shape, GP_PER_PLANE, _i % 2 ? TEST_LABELS_NOISE : TEST_LABELS_SCATTERED);
    test_table table = test_eval_table("out: {op: measure, in: a, shape: true}", &labels, 1);
    const test_region *regions = check_rows(&table, &labels, shape);
    for (int row = 0; row < table.row_count; row++) {
        test_region region = regions[row];
        double xx = covariance(region, 0, 0), yy = covariance(region, 1, 1);
        double gap = hypot(xx - yy, 2 * covariance(region, 0, 1)), major = (xx + yy + gap) / 2;
        /* Squared, since a root near zero would magnify this definition's own rounding. */
        ck_assert_double_eq_tol(pow(test_cell(&table, row, "minor_axis") / 4, 2), major - gap,
                                1e-9 * (1 + major));
        ck_assert_double_eq_tol(pow(test_cell(&table, row, "eccentricity"), 2),
                                major > 0 ? gap / major : 0, 1e-9);
        test_assert_cell(&table, row, "major_axis", 4 * sqrt(major));
        test_assert_cell(&table, row, "perimeter", perimeter(&labels, region));
    }
}
END_TEST

START_TEST(objects_are_counted_at_their_centroids) {
    gp_shape shape = _i < 4 ? TEST_SHAPE(2, 4, 1, 30, 50) : TEST_SHAPE(1, 2, 1, 17, 15);
    test_image in[] = {test_labels(shape, (gp_per)(_i % 2), TEST_LABELS_NOISE),
                       test_labels(shape, (gp_per)(_i / 2 % 2),
                                   _i < 4 ? TEST_LABELS_SCATTERED : TEST_LABELS_WILD_DUST)};
    test_table table = test_eval_table("out: {op: measure, in: a, count: b}", in, 2);
    const test_region *regions = check_rows(&table, &in[0], shape);
    const test_region *spots = test_regions(&in[1], shape);
    for (int row = 0; row < table.row_count; row++) {
        int count = 0;
        for (const test_region *spot = spots; spot->area; spot++) {
            test_pixel centre = {spot->pixels->t, spot->pixels->c, (int)rint(centroid(*spot, 2)),
                                 (int)rint(centroid(*spot, 1)), (int)rint(centroid(*spot, 0))};
            count += test_same_scope(in[0].image.per, centre, *regions[row].pixels) &&
                     test_sample_at(&in[0], centre) == regions[row].pixels->label;
        }
        test_assert_cell(&table, row, "b_count", count);
    }
}
END_TEST

static void check_percentiles(const test_image *labels, const test_image *image) {
    const char *node = test_printf(
        "out: {op: measure, in: a, intensity: [b], statistics: [sum, %s, std, max, min, mean]}",
        test_percentile_names);
    test_table table = test_eval_table(node, (test_image[]){*labels, *image}, 2);
    const test_region *regions = check_rows(&table, labels, labels->image.shape);
    int channels = image->image.shape.c;
    for (int row = 0; row < table.row_count; row++)
        for (int c = 0; c < channels; c++) {
            const char *prefix = channels > 1 ? test_printf("b_c%d_", c) : "b_";
            test_assert_moments(&table, row, prefix, image, c, regions[row]);
            test_assert_percentiles(&table, row, prefix, image, c, regions[row]);
        }
}

START_TEST(percentiles_are_exact) {
    test_pattern pattern = (test_pattern)(_i / 2);
    bool dust = pattern == TEST_LABELS_DUST || pattern == TEST_LABELS_WILD_DUST;
    gp_shape shape = dust ? TEST_SHAPE(2, 2, 1, 18, 13) : TEST_SHAPE(1, 2, 1, 21, 135);
    test_image labels = test_labels(shape, (gp_per)(_i % 2), pattern);
    shape.c = 2;
    test_image image = test_image_noise(shape, dtypes[_i % 3]);
    check_percentiles(&labels, &image);
}
END_TEST

START_TEST(percentiles_of_large_objects_and_odd_floats) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 280, 250);
    test_image labels = test_labels(shape, GP_PER_PLANE, TEST_LABELS_NOISE);
    test_image image = test_image_noise(shape, GP_F32);
    for (int i = 0; i < 280 * 250; i++) {
        double noise = test_get(&image, i);
        double by_label[] = {0,
                             i % 3 ? noise : NAN,
                             NAN,
                             1e9 + noise,
                             i % 2 ? noise * 1e-42 : INFINITY,
                             i % 50 ? floor(noise / 300) : -INFINITY};
        test_set(&image, i, by_label[(int)test_get(&labels, i)]);
    }
    check_percentiles(&labels, &image);
    image = test_labels(shape, GP_PER_PLANE, TEST_LABELS_NOISE);
    for (int i = 0; i < 280 * 250; i++)
        test_set(&image, i, i % 3 ? test_random() : i % 2 * (double)UINT32_MAX);
    check_percentiles(&labels, &image);
}
END_TEST

static double parent_of(const test_image *parents, int channel, test_region region) {
    test_pixel centre = {region.pixels->t, channel, (int)rint(centroid(region, 2)),
                         (int)rint(centroid(region, 1)), (int)rint(centroid(region, 0))};
    return test_sample_at(parents, centre);
}

START_TEST(parents_lie_at_the_centroids) {
    gp_shape shape = _i < 4 ? TEST_SHAPE(2, 4, 1, 30, 50) : TEST_SHAPE(2, 2, 1, 17, 15);
    test_image in[] = {
        test_labels(shape, (gp_per)(_i % 2), _i < 4 ? TEST_LABELS_SCATTERED : TEST_LABELS_DUST),
        test_labels(TEST_SHAPE(1, _i / 2 == 1 ? 1 : shape.z, 2, shape.y, shape.x),
                    _i / 2 == 1 ? GP_PER_PLANE : GP_PER_VOLUME, TEST_LABELS_WILD_DUST)};
    test_table table = test_eval_table("out: {op: measure, in: a, parent: b}", in, 2);
    const test_region *regions = check_rows(&table, &in[0], shape);
    for (int row = 0; row < table.row_count; row++) {
        test_assert_cell(&table, row, "b_c0_label", parent_of(&in[1], 0, regions[row]));
        test_assert_cell(&table, row, "b_c1_label", parent_of(&in[1], 1, regions[row]));
    }
}
END_TEST

static bool has_neighbour(const test_image *labels, test_pixel pixel, int dy, int dx) {
    test_pixel at = {pixel.t, pixel.c, pixel.z, pixel.y + dy, pixel.x + dx};
    return test_sample_at(labels, at) == pixel.label;
}

/* Each pair is met from both its pixels. */
static double length_of(const test_image *labels, test_region region) {
    double twice = 0;
    for (const test_pixel *at = region.pixels; at < region.pixels + region.area; at++)
        for (int k = 0; k < 9; k++) {
            int dy = k / 3 - 1, dx = k % 3 - 1;
            bool bridged = dy && dx &&
                           (has_neighbour(labels, *at, dy, 0) || has_neighbour(labels, *at, 0, dx));
            twice += has_neighbour(labels, *at, dy, dx) && !bridged ? hypot(dy, dx) : 0;
        }
    return twice / 2;
}

START_TEST(lengths_follow_their_definition) {
    const gp_shape shapes[] = {TEST_SHAPE(1, 2, 1, 45, 141), TEST_SHAPE(1, 1, 1, 33, 32),
                               TEST_SHAPE(1, 1, 1, 40, 2), TEST_SHAPE(1, 1, 1, 260, 256)};
    test_image labels = test_labels(shapes[_i], GP_PER_PLANE, TEST_LABELS_NOISE);
    test_table table = test_eval_table("out: {op: measure, in: a, length: true}", &labels, 1);
    const test_region *regions = check_rows(&table, &labels, shapes[_i]);
    for (int row = 0; row < table.row_count; row++)
        test_assert_cell(&table, row, "length", length_of(&labels, regions[row]));
}
END_TEST

START_TEST(units_follow_the_calibration) {
    static const struct {
        gp_per per;
        gp_calibration calibration;
        const char *last_columns;
    } cases[] = {{GP_PER_PLANE,
                  {0.5, 0.5, 2, 3},
                  ",length,time_s,centroid_x_um,centroid_y_um,major_axis_um,minor_axis_um,"
                  "perimeter_um,length_um"},
                 {GP_PER_PLANE, {0.5, 0.25, 0, 0}, ",length,centroid_x_um,centroid_y_um"},
                 {GP_PER_PLANE, {0, 0, 0, 0}, ",length"},
                 {GP_PER_VOLUME,
                  {0.5, 0.25, 2, 0},
                  ",volume_um3,centroid_x_um,centroid_y_um,centroid_z_um"}};
    test_image labels = test_labels(TEST_SHAPE(2, 2, 1, 9, 11), cases[_i].per, TEST_LABELS_NOISE);
    gp_calibration steps = labels.image.calibration = cases[_i].calibration;
    test_table table =
        test_eval_table(test_printf("out: {op: measure, in: a, units: true%s}",
                                    cases[_i].per ? "" : ", shape: true, length: true"),
                        &labels, 1);
    const char *header = test_header(&table);
    ck_assert_str_eq(header + strlen(header) - strlen(cases[_i].last_columns),
                     cases[_i].last_columns);
    int row = table.row_count - 1;
    for (int i = 0; i < table.column_count; i++) {
        const char *name = table.columns[i];
        int stem = (int)strlen(name) - 3;
        double step = strstr(name, "_y_")   ? steps.y_um
                      : strstr(name, "_z_") ? steps.z_um
                                            : steps.x_um;
        if (stem > 0 && !strcmp(name + stem, "_um"))
            test_assert_cell(&table, row, name,
                             step * test_cell(&table, row, test_printf("%.*s", stem, name)));
    }
    if (steps.frame_s)
        test_assert_cell(&table, row, "time_s", 3);
}
END_TEST

START_TEST(oblong_pixels_get_a_warning) {
    test_image image = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    image.image.calibration = (gp_calibration){.x_um = 0.5, .y_um = _i ? 0.25 : 0.5};
    test_write("a.tif", &image);
    ck_assert_int_eq(
        test_run(
            "nodes:\n  a: {op: load, path: a.tif, kind: labels}\n"
            "  rows: {op: measure, in: a, shape: true}\n  out: {op: save, in: rows, path: a.csv}\n",
            ""),
        0);
    ck_assert_int_eq(strstr(test_messages(), "as if pixels were square") != NULL, _i);
}
END_TEST

START_TEST(unfit_inputs_are_refused) {
    gp_shape shape = TEST_SHAPE(1, 2, 1, 4, 4);
    test_image in[] = {test_labels(shape, GP_PER_VOLUME, TEST_LABELS_NOISE),
                       test_image_noise(TEST_SHAPE(1, 2, 2, 4, 4), GP_U8),
                       test_image_noise(TEST_SHAPE(1, 3, 1, 4, 4), GP_U8)};
    static const char *const cases[][2] = {
        {"out: {op: measure, in: b}", "`label`"},
        {"out: {op: measure, in: a, count: b}", "`label`"},
        {"out: {op: measure, in: a, shape: true}", "per volume"},
        {"out: {op: measure, in: a, length: true}", "per volume"},
        {"out: {op: measure, in: a, parent: b}", "`label`"},
        {"out: {op: measure, in: a, statistics: [median]}", "`intensity: [raw]`"},
        {"out: {op: measure, in: a, intensity: [b], statistics: [area]}", "'area'"},
        {"out: {op: measure, in: a, count: a, parent: a, intensity: [b,b,b,b,b,b,b,b,b,b,b,b,b]}",
         "the most is 12"},
        {"out: {op: measure, in: a, intensity: [c]}", "do not broadcast"},
        {"out: {op: measure, in: a, intensity: [b, b]}", "twice"},
        {"out: {op: measure, in: a, intensity: [b,b,b,b,b,b,b,b,b,b,b,b,b,b]}", "the most is 13"},
        {"b_c0: {op: select, in: b, c: 0}\nout: {op: measure, in: a, intensity: [b, b_c0]}",
         "two columns"},
    };
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(cases[i][0], in, 3, 2, cases[i][1]);
}
END_TEST

/* Every kernel, in one run that a race checker can finish. */
START_TEST(all_columns_go_together) {
    gp_shape shape = TEST_SHAPE(1, 2, 1, 20, 133);
    test_image in[] = {test_labels(shape, GP_PER_PLANE, TEST_LABELS_SCATTERED),
                       test_image_noise(shape, GP_U8), test_image_noise(shape, GP_U16),
                       test_image_noise(shape, GP_F32)};
    test_table table = test_eval_table(
        test_printf(
            "out: {op: measure, in: a, intensity: [a, b, c, d], count: a, parent: a, shape: true, "
            "length: true, statistics: [mean, std, min, max, sum, %s]}",
            test_percentile_names),
        in, 4);
    const test_region *regions = check_rows(&table, &in[0], shape);
    for (int row = 0; row < table.row_count; row++) {
        test_assert_cell(&table, row, "perimeter", perimeter(&in[0], regions[row]));
        test_assert_cell(&table, row, "length", length_of(&in[0], regions[row]));
        test_assert_cell(&table, row, "a_label", parent_of(&in[0], 0, regions[row]));
        for (int i = 0; i < TEST_COUNT(in); i++) {
            const char *prefix = test_printf("%c_", 'a' + i);
            test_assert_moments(&table, row, prefix, &in[i], 0, regions[row]);
            test_assert_percentiles(&table, row, prefix, &in[i], 0, regions[row]);
        }
    }
}
END_TEST

TEST_SUITE(measure, TEST_KERNELS) {
    tcase_add_test(tests, all_columns_go_together);
    if (getenv("GPIPE_BRIEF"))
        return;
    tcase_add_loop_test(tests, every_object_has_its_row, 0, 2 * TEST_LABEL_PATTERNS);
    tcase_add_loop_test(tests, threads_share_a_large_plane, 0, 2);
    tcase_add_test(tests, one_pixel_and_no_objects);
    tcase_add_test(tests, offsets_and_odd_floats_do_no_harm);
    tcase_add_loop_test(tests, inputs_broadcast, 0, 3);
    tcase_add_loop_test(tests, channels_become_columns, 0, 2);
    tcase_add_loop_test(tests, shapes_follow_their_definitions, 0, 6);
    tcase_add_loop_test(tests, objects_are_counted_at_their_centroids, 0, 7);
    tcase_add_loop_test(tests, percentiles_are_exact, 0, 2 * TEST_LABEL_PATTERNS);
    tcase_add_test(tests, percentiles_of_large_objects_and_odd_floats);
    tcase_add_loop_test(tests, parents_lie_at_the_centroids, 0, 6);
    tcase_add_loop_test(tests, lengths_follow_their_definition, 0, 4);
    tcase_add_loop_test(tests, units_follow_the_calibration, 0, 4);
    tcase_add_loop_test(tests, oblong_pixels_get_a_warning, 0, 2);
    tcase_add_test(tests, unfit_inputs_are_refused);
}
