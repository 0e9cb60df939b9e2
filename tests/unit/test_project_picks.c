/* `project` with medians, percentiles and `best`. */
#include "tests/unit/stacks.h"

static int by_size(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double percentile_at(const test_image *in, gp_shape at, gp_axis axis, double percent,
                            double *line) {
    size_t count = 0;
    for (at.size[axis] = 0; at.size[axis] < in->image.shape.size[axis]; at.size[axis]++)
        if (!isnan(test_at(in, at)))
            line[count++] = test_at(in, at);
    if (!count)
        return NAN;
    qsort(line, count, sizeof *line, by_size);
    double position = (double)(count - 1) * (percent / 100), weight = position - floor(position);
    double low = line[(size_t)position], high = line[(size_t)ceil(position)];
    return weight > 0 ? (1 - weight) * low + weight * high : low;
}

/* The long ones are counted in passes, and the short ones taken whole. */
static const struct {
    gp_axis axis;
    int planes;
    const char *method;
    double percent;
} cases[] = {{GP_T, 1, "median", 50},   {GP_Z, 6, "median", 50},   {GP_T, 9, "p0", 0},
             {GP_Z, 33, "p99_9", 99.9}, {GP_T, 260, "median", 50}, {GP_Z, 259, "p100", 100},
             {GP_Z, 300, "p12_5", 12.5}};

START_TEST(percentiles_are_numpys) {
    gp_axis axis = cases[_i / 3].axis;
    gp_dtype dtype = (gp_dtype)(_i % 3);
    gp_shape shape = TEST_SHAPE(2, 2, 2, 2, test_is_brief() ? 5 : 67), flat = shape;
    shape.size[axis] = cases[_i / 3].planes;
    flat.size[axis] = 1;
    test_image in = test_stack(shape, dtype, 50), want = test_image_new(flat, GP_F32);
    for (int64_t i = 0; i < test_image_samples(&in); i++) {
        int x = test_place(shape, i).x; /* the first columns: the top value, ties, and NaN */
        if (x < 2 || (x == 2 && dtype == GP_F32))
            test_set(&in, i, x == 2 ? NAN : x == 1 ? 15 + test_random() % 2 : dtype ? 65535 : 255);
    }
    double *line = test_alloc((size_t)shape.size[axis] * sizeof *line);
    for (int64_t i = 0; i < test_image_samples(&want); i++)
        test_set(&want, i,
                 percentile_at(&in, test_place(flat, i), axis, cases[_i / 3].percent, line));
    test_image got = test_eval(test_printf("out: {op: project, in: a, over: %c, method: %s}",
                                           GP_AXIS_LETTERS[axis], cases[_i / 3].method),
                               &in, 1);
    test_assert_near(&got, &want, 2e-7, cases[_i / 3].method);
}
END_TEST

static double best_at(const test_image *inputs, gp_shape at, gp_axis axis) {
    gp_shape best = at;
    for (at.size[axis] = 1; at.size[axis] < inputs->image.shape.size[axis]; at.size[axis]++) {
        double own = test_at(&inputs[1], at), so_far = test_at(&inputs[1], best);
        if (own > so_far || (isnan(so_far) && !isnan(own)))
            best = at;
    }
    return test_at(inputs, best);
}

START_TEST(the_best_is_the_first_with_the_highest_score) {
    static const gp_shape score_shapes[] = {{.size = {4, 5, 2, 3, 21}}, {.size = {4, 5, 1, 1, 1}}};
    gp_axis axis = _i % 2 ? GP_Z : GP_T;
    gp_shape flat = score_shapes[0];
    test_image inputs[] = {test_stack(flat, (gp_dtype)(_i / 2 % TEST_TYPES), 9),
                           test_stack(score_shapes[_i % 3 / 2], _i % 3 == 1 ? GP_U8 : GP_F32, 1)};
    flat.size[axis] = 1;
    test_image want = test_image_new(flat, inputs->image.dtype);
    for (int64_t i = 0; i < test_image_samples(&want); i++)
        test_set(&want, i, best_at(inputs, test_place(flat, i), axis));
    test_image got =
        test_eval(test_printf("out: {op: project, in: a, over: %c, method: best, score: b}",
                              GP_AXIS_LETTERS[axis]),
                  inputs, 2);
    test_assert_close(&got, &want, 0, "best");
}
END_TEST

/* Eight passes of 76 bytes a pixel would take 9.5 MiB if each had its own memory. */
START_TEST(the_passes_take_turns_with_their_memory) {
    test_image in = test_stack(TEST_SHAPE(70, 1, 1, 128, 128), GP_F32, 0);
    test_write("in.tif", &in);
    ck_assert_int_eq(test_run("nodes:\n  a: {op: load, path: in.tif}\n"
                              "  b: {op: project, in: a, over: t, method: p100}\n"
                              "  c: {op: save, in: b, path: out.tif}",
                              "--memory 4M"),
                     0);
    test_image got = test_read("out.tif");
    test_image want = test_eval("out: {op: project, in: a, over: t}", &in, 1);
    test_assert_close(&got, &want, 0, "p100");
}
END_TEST

START_TEST(wrong_picks_are_refused) {
    static const char *const wrong[][2] = {{"over: xy, method: median", "use `stats`"},
                                           {"over: [t, z], method: p5", "either t or z"},
                                           {"over: t, method: p101", "p0 to p100"},
                                           {"over: t, method: best", "needs a 'score'"},
                                           {"over: t, score: a", "only for `method: best`"}};
    test_image in = test_described_stack();
    for (int i = 0; i < TEST_COUNT(wrong); i++)
        test_assert_refused(test_printf("out: {op: project, in: a, %s}", wrong[i][0]), &in, 1, 2,
                            wrong[i][1]);
}
END_TEST

TEST_SUITE(project_picks, TEST_KERNELS) {
    tcase_add_loop_test(tests, percentiles_are_numpys, 0, 3 * TEST_COUNT(cases));
    tcase_add_loop_test(tests, the_best_is_the_first_with_the_highest_score, 0, 3 * 2 * TEST_TYPES);
    tcase_add_test(tests, the_passes_take_turns_with_their_memory);
    tcase_add_test(tests, wrong_picks_are_refused);
}
