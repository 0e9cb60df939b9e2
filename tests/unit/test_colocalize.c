#include "tests/unit/test_regions.h"

#include <math.h>
#include <stdlib.h>

/* The inputs a to e of every case. */
enum { FIRST, SECOND, FIRST_MASK, SECOND_MASK, OBJECTS, INPUTS };

typedef struct {
    double pearson, manders[2];
} coefficients;

static coefficients coefficients_of(const test_image *in, test_region region) {
    long double count = 0, sums[2] = {0}, own[2] = {0}, both[2] = {0}, squares[2] = {0},
                products = 0;
    for (int sweep = 0; sweep < 2; sweep++)
        for (const test_pixel *at = region.pixels; at < region.pixels + region.area; at++) {
            double v[OBJECTS];
            for (int i = 0; i < OBJECTS; i++)
                v[i] = test_sample_at(&in[i], *at);
            if (isnan(v[FIRST]) || isnan(v[SECOND]))
                continue;
            count += sweep == 0;
            for (int i = 0; i < 2 && sweep == 0; i++) {
                sums[i] += v[i];
                own[i] += v[FIRST_MASK + i] != 0 ? v[i] : 0;
                both[i] += v[FIRST_MASK] != 0 && v[SECOND_MASK] != 0 ? v[i] : 0;
            }
            if (sweep == 0)
                continue;
            long double x = v[FIRST] - sums[0] / count, y = v[SECOND] - sums[1] / count;
            squares[0] += x * x;
            squares[1] += y * y;
            products += x * y;
        }
    coefficients want = {(double)(products / sqrtl(squares[0] * squares[1]))};
    for (int i = 0; i < 2; i++)
        want.manders[i] = own[i] != 0 && isfinite(sums[i]) ? (double)(both[i] / own[i]) : NAN;
    return want;
}

/* `scope` is a `per`, or NULL for the objects. */
static void check_table(const test_image *in, gp_shape shape, const char *scope, bool masks) {
    test_image regions_of = in[OBJECTS];
    if (scope) {
        regions_of = test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U32);
        test_set(&regions_of, 0, 1);
        regions_of.image.per = scope[0] == 'v' ? GP_PER_VOLUME : GP_PER_PLANE;
    }
    const char *node = test_printf("out: {op: colocalize, in: [a, b], %s%s%s}",
                                   scope ? "per: " : "objects: ", scope ? scope : "e",
                                   masks ? ", masks: [c, d]" : "");
    test_table table = test_eval_table(node, in, INPUTS);
    ck_assert_str_eq(test_header(&table), test_printf("t,c,z,%spearson%s", scope ? "" : "label,",
                                                      masks ? ",m1,m2" : ""));
    const test_region *regions = test_regions(&regions_of, shape);
    for (int row = 0; row < table.row_count; row++) {
        ck_assert(regions[row].area);
        test_pixel at = *regions[row].pixels;
        test_assert_cell(&table, row, "t", at.t);
        test_assert_cell(&table, row, "c", at.c);
        test_assert_cell(&table, row, "z", regions_of.image.per == GP_PER_VOLUME ? 0 : at.z);
        if (!scope)
            test_assert_cell(&table, row, "label", at.label);
        coefficients want = coefficients_of(in, regions[row]);
        test_assert_cell(&table, row, "pearson", want.pearson);
        for (int i = 0; i < 2 && masks; i++)
            test_assert_cell(&table, row, i ? "m2" : "m1", want.manders[i]);
    }
    ck_assert(!regions[table.row_count].area);
}

static test_image random_mask(gp_shape shape, gp_dtype dtype) {
    test_image mask = test_image_new(shape, dtype);
    for (int64_t i = 0; i < test_image_samples(&mask); i++)
        test_set(&mask, i, test_random() % 3 * (dtype == GP_U8 ? 1 : 256));
    return mask;
}

static void fill_inputs(test_image *in, gp_shape shape, gp_dtype first, gp_dtype second, gp_per per,
                        test_pattern pattern) {
    in[FIRST] = test_image_noise(shape, first);
    in[SECOND] = test_image_noise(shape, second);
    in[FIRST_MASK] = random_mask(shape, GP_U8);
    in[SECOND_MASK] = random_mask(shape, first);
    in[OBJECTS] = test_labels(shape, per, pattern);
}

START_TEST(coefficients_follow_their_definitions) {
    gp_shape shape = TEST_SHAPE(2, 2, 1, 19, 133);
    test_image in[INPUTS];
    fill_inputs(in, shape, (gp_dtype)(_i % 3), (gp_dtype)(_i / 3), (gp_per)(_i % 2),
                TEST_LABELS_SCATTERED);
    check_table(in, shape, NULL, _i % 4 != 1);
    check_table(in, shape, _i % 2 ? "plane" : "volume", _i % 4 != 2);
}
END_TEST

START_TEST(many_objects_come_in_portions) {
    gp_shape shape = TEST_SHAPE(1, 2, 1, 18, 13);
    test_image in[INPUTS];
    fill_inputs(in, shape, GP_F32, GP_U8, GP_PER_PLANE, TEST_LABELS_WILD_DUST);
    check_table(in, shape, NULL, true);
}
END_TEST

/* Long rows at the top of the range, which vary only in their last bits. */
START_TEST(bright_flat_images_lose_nothing) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 33, 2200);
    gp_dtype dtype = _i ? GP_F32 : GP_U16;
    test_image in[INPUTS];
    fill_inputs(in, shape, dtype, dtype, GP_PER_PLANE, TEST_LABELS_NOISE);
    for (int i = 0; i < 33 * 2200; i++) {
        uint32_t x = test_random() % 2, y = x + test_random() % 3;
        test_set(&in[FIRST], i, (_i ? 0xFFFFFF : 0xFFFF) - x);
        test_set(&in[SECOND], i, (_i ? 0xFFFFFF : 0xFFFF) - y);
    }
    check_table(in, shape, "plane", true);
}
END_TEST

START_TEST(odd_floats_and_constants) {
    gp_shape shape = TEST_SHAPE(7, 1, 1, 10, 30);
    test_image in[INPUTS];
    fill_inputs(in, shape, GP_F32, GP_F32, GP_PER_PLANE, TEST_LABELS_NOISE);
    for (int i = 0; i < 7 * 300; i++) {
        double noise = test_get(&in[FIRST], i);
        double planes[] = {
            0.1, NAN, i % 3 ? noise : NAN, -noise * 3e35, noise * 1e-43, i % 50 ? noise : INFINITY,
            0};
        test_set(&in[FIRST], i, planes[i / 300]);
        if (i % 7 == 0)
            test_set(&in[SECOND], i, NAN);
    }
    check_table(in, shape, "plane", true);
    check_table(in, shape, NULL, true);
}
END_TEST

START_TEST(inputs_broadcast) {
    const gp_shape joint = TEST_SHAPE(2, 3, 2, 9, 11);
    test_image in[] = {test_image_noise(TEST_SHAPE(2, 1, 1, 9, 1), GP_U8),
                       test_image_noise(TEST_SHAPE(1, 3, 2, 9, 11), GP_U16),
                       random_mask(TEST_SHAPE(1, 1, 1, 1, 11), GP_F32),
                       random_mask(TEST_SHAPE(2, 3, 1, 9, 11), GP_U8),
                       test_labels(TEST_SHAPE(1, 1, 1, 9, 11), GP_PER_PLANE, TEST_LABELS_NOISE)};
    check_table(in, joint, "volume", true);
    check_table(in, joint, NULL, true);
}
END_TEST

START_TEST(unfit_inputs_are_refused) {
    test_image in[INPUTS];
    fill_inputs(in, TEST_SHAPE(1, 2, 1, 4, 4), GP_U8, GP_U8, GP_PER_PLANE, TEST_LABELS_NOISE);
    static const char *const cases[][2] = {
        {"in: a", "two images"},
        {"in: [a, b, c]", "two images"},
        {"in: [a, b], masks: [c]", "one for each image"},
        {"in: [a, b], objects: c", "`label`"},
        {"in: [a, b], objects: e, per: volume", "labelled per plane"},
    };
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(test_printf("out: {op: colocalize, %s}", cases[i][0]), in, INPUTS, 2,
                            cases[i][1]);
}
END_TEST

TEST_SUITE(colocalize, TEST_KERNELS) {
    /* The first three cases run every kernel, which a race checker can finish. */
    bool brief = getenv("GPIPE_BRIEF");
    tcase_add_loop_test(tests, coefficients_follow_their_definitions, 0, brief ? 3 : 9);
    if (brief)
        return;
    tcase_add_test(tests, many_objects_come_in_portions);
    tcase_add_loop_test(tests, bright_flat_images_lose_nothing, 0, 2);
    tcase_add_test(tests, odd_floats_and_constants);
    tcase_add_test(tests, inputs_broadcast);
    tcase_add_test(tests, unfit_inputs_are_refused);
}
