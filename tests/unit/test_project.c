#include "tests/unit/stacks.h"

#include <string.h>

enum { MAX, MIN, MEAN, SUM, STD, METHODS };
static const char *const methods[] = {"max", "min", "mean", "sum", "std"};

typedef struct {
    double max, min, count;
    long double sum, squares;
} totals;

static double result_of(const totals *t, int method) {
    const double results[] = {t->max, t->min, (double)(t->sum / t->count), (double)t->sum,
                              sqrt((double)(t->squares / t->count))};
    return t->count ? results[method] : NAN;
}

static test_image reference(const test_image *in, const char *over, int method) {
    gp_shape shape = in->image.shape;
    for (int axis = 0; axis < GP_AXES; axis++)
        if (strchr(over, GP_AXIS_LETTERS[axis]))
            shape.size[axis] = 1;
    test_image want = test_image_new(shape, method <= MIN ? in->image.dtype : GP_F32);
    totals *all = test_alloc(sizeof *all * (size_t)test_image_samples(&want));
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t i = 0; i < test_image_samples(in); i++) {
            totals *t = &all[test_index_of(&want, test_place(in->image.shape, i))];
            double value = test_get(in, i);
            if (isnan(value))
                continue;
            if (pass) {
                t->squares += (value - t->sum / t->count) * (value - t->sum / t->count);
                continue;
            }
            t->max = t->count ? fmax(t->max, value) : value;
            t->min = t->count ? fmin(t->min, value) : value;
            t->sum += value;
            t->count++;
        }
    }
    for (int64_t i = 0; i < test_image_samples(&want); i++)
        test_set(&want, i, result_of(&all[i], method));
    return want;
}

static void check(test_image in, const char *over, int method) {
    const char *node =
        test_printf("out: {op: project, in: a, over: %s, method: %s}", over, methods[method]);
    test_image got = test_eval(node, &in, 1), want = reference(&in, over, method);
    bool exact = method <= MIN || (method == SUM && in.image.dtype != GP_F32);
    test_assert_near(&got, &want, exact ? 0 : 0x1p-23, node);
}

START_TEST(every_method_over_every_axis) {
    static const char *const overs[] = {"t",  "z",         "c",      "y",      "x",
                                        "xy", "[t, z, c]", "[z, x]", "[t, xy]"};
    test_image in = test_stack(TEST_SHAPE(2, 5, 2, 5, 35), _i, 400);
    for (int i = 0; i < TEST_COUNT(overs); i++)
        for (int method = 0; method < METHODS; method++)
            if (!test_is_brief() || method == (i + _i) % METHODS)
                check(in, overs[i], method);
}
END_TEST

START_TEST(long_axes) {
    check(test_stack(TEST_SHAPE(1, 1, 1, 4200, 3), GP_F32, 0), "xy", _i);
    check(test_stack(TEST_SHAPE(1, 1, 1, 130, 9), GP_U16, 0), "y", _i);
    check(test_stack(TEST_SHAPE(1, 3, 1, 9, 1100), GP_U16, 0), "z", _i);
    check(test_stack(TEST_SHAPE(67, 1, 1, 2, 3), GP_U8, 0), "t", _i);
    check(test_stack(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8, 0), "[z, xy]", _i);
}
END_TEST

START_TEST(nan_is_skipped_unless_alone) {
    test_image in = test_stack(TEST_SHAPE(1, 3, 1, 70, 40), GP_F32, 0);
    for (int64_t i = 0; i < test_image_samples(&in); i++) {
        gp_shape at = test_place(in.image.shape, i);
        if (at.z == 0 || at.x == 0 || at.y < 65 || test_random() % 3 == 0)
            test_set(&in, i, NAN);
    }
    check(in, "z", _i);
    check(in, "xy", _i);
    check(in, "[z, xy]", _i);
}
END_TEST

START_TEST(an_offset_does_not_cancel) {
    static const double offsets[] = {250, 65000, 1.6e7, 4.2e9};
    test_image in = test_stack(TEST_SHAPE(1, 9, 1, 70, 33), _i, 0);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, offsets[_i] + test_random() % 2);
    check(in, "z", STD);
    check(in, "[z, xy]", STD);
    check(in, "[z, xy]", SUM);
}
END_TEST

START_TEST(zeros_are_ordered_by_sign) {
    test_image in = test_image_new(TEST_SHAPE(1, 2, 1, 1, 2), GP_F32);
    test_set(&in, 0, -0.0);
    test_set(&in, 3, -0.0);
    test_image max = test_eval("out: {op: project, in: a, over: z}", &in, 1);
    test_image min = test_eval("out: {op: project, in: a, over: z, method: min}", &in, 1);
    for (int i = 0; i < 2; i++)
        ck_assert(!signbit(test_get(&max, i)) && signbit(test_get(&min, i)));
}
END_TEST

START_TEST(descriptions_carry_over) {
    test_image in = test_described_stack();
    test_image out = test_eval("out: {op: project, in: a, over: y, method: std}", &in, 1);
    test_assert_calibration(&out, in.image.calibration);
    ck_assert_str_eq(out.image.channel_names[2], "tubulin");
    ck_assert_ptr_null(test_eval("out: {op: project, in: a, over: c}", &in, 1).image.channel_names);
    ck_assert(test_keeps_mask("{op: project, in: m, over: z}"));
    ck_assert(!test_keeps_mask("{op: project, in: m, over: z, method: mean}"));
}
END_TEST

START_TEST(the_wrong_axis_gets_a_warning_but_a_single_plane_none) {
    for (int slices = 1; slices <= 2; slices++) {
        test_image in = test_stack(TEST_SHAPE(1, slices, 1, 2, 2), GP_U8, 0);
        test_write("a.tif", &in);
        ck_assert_int_eq(test_run("nodes:\n"
                                  "  a: {op: load, path: a.tif}\n"
                                  "  p: {op: project, in: a, over: t}\n"
                                  "  o: {op: save, in: p, path: o.tif}\n",
                                  ""),
                         0);
        ck_assert_int_eq(strstr(test_messages(), "`axes: t`") != NULL, slices > 1);
    }
}
END_TEST

TEST_SUITE(project, TEST_KERNELS) {
    int first_method = test_is_brief() ? STD : 0;
    tcase_add_loop_test(tests, every_method_over_every_axis, 0, TEST_TYPES);
    tcase_add_loop_test(tests, long_axes, first_method, METHODS);
    tcase_add_loop_test(tests, nan_is_skipped_unless_alone, first_method, METHODS);
    tcase_add_loop_test(tests, an_offset_does_not_cancel, 0, test_is_brief() ? 1 : TEST_TYPES);
    tcase_add_test(tests, zeros_are_ordered_by_sign);
    tcase_add_test(tests, the_wrong_axis_gets_a_warning_but_a_single_plane_none);
    tcase_add_test(tests, descriptions_carry_over);
}
