#include "tests/support/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FRAMES = 12, WAVES = 48 };

typedef double shifts[MOST_FRAMES][3];

static double uniform(double low, double high) {
    return low + (high - low) * (test_random() % 100001) / 100000;
}

static void add_wave(double *frame, gp_shape shape, const double *k, double phase) {
    double step_cos = cos(k[2]), step_sin = sin(k[2]);
    for (int row = 0; row < shape.z * shape.y; row++) {
        int z = row / shape.y, y = row % shape.y;
        double re = cos(phase + k[0] * z + k[1] * y), im = sin(phase + k[0] * z + k[1] * y);
        for (int x = 0; x < shape.x; x++) {
            double next = re * step_cos - im * step_sin;
            *frame++ += re;
            im = re * step_sin + im * step_cos;
            re = next;
        }
    }
}

/* Views of one sum of waves, with noise, which the shifts would move onto one another. */
static test_image filmed(gp_shape shape, gp_dtype dtype, shifts planted) {
    test_image movie = test_image_new(shape, dtype);
    int64_t samples = (int64_t)shape.z * shape.y * shape.x;
    double *sums = test_alloc((size_t)(shape.t * samples) * sizeof *sums);
    for (int wave = 0; wave < WAVES; wave++) {
        double k[] = {uniform(-1.2, 1.2), uniform(-1, 1), uniform(-1, 1)}, phase = uniform(0, 7);
        for (int t = 0; t < shape.t; t++)
            add_wave(sums + t * samples, shape, k,
                     phase + k[0] * planted[t][0] + k[1] * planted[t][1] + k[2] * planted[t][2]);
    }
    for (int64_t i = 0; i < shape.t * samples; i++)
        test_set(&movie, i, rint(fmin(fmax(128 + 5 * sums[i] + uniform(-3, 3), 0), 255)));
    return movie;
}

/* Up to an eighth of the frame, and none for the first. */
static void jitter(gp_shape shape, shifts planted) {
    const int32_t size[] = {shape.z, shape.y, shape.x};
    for (int t = 0; t < shape.t; t++)
        for (int axis = 0; axis < 3; axis++)
            planted[t][axis] = t && size[axis] > 1 ? uniform(-1, 1) * size[axis] / 8 : 0;
}

static double shift_of(const test_table *table, int t, int axis) {
    static const char *const names[] = {"shift_z", "shift_y", "shift_x"};
    return axis == 0 && table->column_count == 4 ? 0 : test_cell(table, t, names[axis]);
}

/* Frame `t` was moved onto frame `onto`. */
static void assert_found(const test_table *table, shifts planted, int t, int onto) {
    ck_assert(test_cell(table, t, "t") == t);
    for (int axis = 0; axis < 3; axis++)
        ck_assert_double_eq_tol(shift_of(table, t, axis), planted[t][axis] - planted[onto][axis],
                                0.1);
}

static const struct {
    int depth, height, width;
    gp_dtype dtype;
} sizes[] = {{1, 47, 61, GP_U8},
             {1, 193, 70, GP_U16},
             {1, 40, 211, GP_F32},
             {9, 33, 37, GP_U16},
             {1, 750, 730, GP_U8}}; /* the last is shared by the threads */

START_TEST(finds_shifts_to_a_tenth_of_a_pixel) {
    gp_shape shape = TEST_SHAPE(2, sizes[_i].depth, 1, sizes[_i].height, sizes[_i].width);
    shifts planted = {0};
    jitter(shape, planted);
    test_image in = filmed(shape, sizes[_i].dtype, planted);
    test_table table = test_eval_table("out: {op: drift, in: a}", &in, 1);
    ck_assert_int_eq(table.row_count, shape.t);
    ck_assert_int_eq(table.column_count, shape.z > 1 ? 5 : 4);
    for (int t = 0; t < shape.t; t++)
        assert_found(&table, planted, t, 0);
}
END_TEST

static void fill_frame(test_image *movie, int t, double value) {
    int64_t samples = test_image_samples(movie) / movie->image.shape.t;
    for (int64_t i = 0; i < samples; i++)
        test_set(movie, t * samples + i, value);
}

/* Every size of slab puts the blank frames somewhere else in the launches. */
START_TEST(a_blank_frame_is_passed_over) {
    static const char marks[] = "..x...xx.x.";
    gp_shape shape = TEST_SHAPE(sizeof marks - 1, 1, 1, 44, 50);
    shifts planted = {0};
    jitter(shape, planted);
    test_image in = filmed(shape, GP_F32, planted);
    for (int t = 0; t < shape.t; t++)
        if (marks[t] == '.')
            fill_frame(&in, t, t % 2 ? 7.5 : NAN);
    test_set(&in, test_index(&in, 2, 0, 0, 20, 20), NAN);
    test_set(&in, test_index(&in, 6, 0, 0, 30, 10), -INFINITY);
    const char *graph = test_printf("nodes: {a: {op: load, path: a.tif},"
                                    "moves: {op: drift, in: a, reference: %s},"
                                    "out: {op: save, in: moves, path: out.csv}}",
                                    _i % 2 ? "previous" : "first");
    test_way way = {.threads = 3, .pipeline.slab_planes = _i / 2};
    test_result result = test_evaluate(graph, &in, &way);
    test_result whole = test_evaluate(graph, &in, &(test_way){.on_cpu = true});
    ck_assert_msg(!result.status, "%s", test_messages());
    test_assert_same(&result, &whole, "slabs");
    ck_assert_int_eq(result.planes_read, shape.t);
    const test_table *table = &result.outputs[0].table;
    for (int t = 0; t < shape.t; t++) {
        double correlation = test_cell(table, t, "correlation");
        ck_assert(marks[t] == '.' ? correlation == 0 : correlation > 0.8);
        if (marks[t] != '.')
            assert_found(table, planted, t, 2);
        for (int axis = 0; marks[t] == '.' && axis < 3; axis++)
            ck_assert(shift_of(table, t, axis) == (t ? shift_of(table, t - 1, axis) : 0));
    }
}
END_TEST

START_TEST(one_warning_counts_the_blank_frames) {
    test_image in = test_image_cells(TEST_SHAPE(5, 1, 1, 9, 11), GP_U8);
    fill_frame(&in, 1, 3);
    fill_frame(&in, 4, 0);
    test_write("a.tif", &in);
    const char *graph = "nodes: {a: {op: load, path: a.tif}, moves: {op: drift, in: a},"
                        "out: {op: save, in: moves, path: out.csv}}";
    ck_assert_int_eq(test_run(graph, "--batch 2"), 0);
    const char *warning = strstr(test_messages(), "moves: 2 frames are blank");
    ck_assert(warning && !strstr(warning + 1, "moves: "));
}
END_TEST

START_TEST(steps_add_up_and_are_bounded_one_by_one) {
    shifts planted = {0};
    for (int t = 0; t < 8; t++)
        memcpy(planted[t], (double[]){0, -0.02 * t, 9.3 * t}, sizeof planted[t]);
    test_image in = filmed(TEST_SHAPE(8, 1, 1, 56, 60), GP_U16, planted);
    test_table table =
        test_eval_table("out: {op: drift, in: a, reference: previous, max_shift: 10}", &in, 1);
    assert_found(&table, planted, 7, 0);
    table = test_eval_table("out: {op: drift, in: a, max_shift: {y: 0, x: 2.5}}", &in, 1);
    for (int t = 0; t < 8; t++)
        ck_assert(shift_of(&table, t, 1) == 0 && fabs(shift_of(&table, t, 2)) <= 2.5);
}
END_TEST

static double pearson(const test_image *movie, int t, int onto, int dy, int dx) {
    gp_shape shape = movie->image.shape;
    double n = 0, a = 0, b = 0, aa = 0, bb = 0, ab = 0;
    for (int y = GP_MAX(dy, 0); y < shape.y + GP_MIN(dy, 0); y++)
        for (int x = GP_MAX(dx, 0); x < shape.x + GP_MIN(dx, 0); x++) {
            double one = test_get(movie, test_index(movie, onto, 0, 0, y, x));
            double other = test_get(movie, test_index(movie, t, 0, 0, y - dy, x - dx));
            n++, a += one, b += other, aa += one * one, bb += other * other, ab += one * other;
        }
    return (ab - a * b / n) / sqrt((aa - a * a / n) * (bb - b * b / n));
}

START_TEST(another_image_of_any_scale_can_be_the_reference) {
    gp_shape shape = TEST_SHAPE(5, 1, 1, 45, 71);
    shifts planted = {0};
    jitter(shape, planted);
    test_image in = filmed(shape, GP_U8, planted);
    test_table table = test_eval_table(test_printf("one: {op: select, in: a, t: 3}\n"
                                                   "still: {op: math, expr: (one - 128) * %s}\n"
                                                   "out: {op: drift, in: a, to: still}",
                                                   _i ? "2e36" : "1e-33"),
                                       &in, 1);
    for (int t = 0; t < shape.t; t++) {
        assert_found(&table, planted, t, 3);
        int dy = (int)rint(shift_of(&table, t, 1)), dx = (int)rint(shift_of(&table, t, 2));
        ck_assert_double_eq_tol(test_cell(&table, t, "correlation"), pearson(&in, t, 3, dy, dx),
                                1e-5);
    }
}
END_TEST

START_TEST(a_still_movie_of_any_shape_does_not_drift) {
    static const int sides[][3] = {{1, 1, 1}, {1, 1, 37}, {1, 29, 1}, {2, 2, 2}, {3, 5, 18}};
    const int *side = sides[_i];
    test_image one = test_image_noise(TEST_SHAPE(1, side[0], 1, side[1], side[2]), GP_U16);
    test_table table = test_eval_table(
        "still: {op: select, in: a, t: [0, 0]}\nout: {op: drift, in: still}", &one, 1);
    for (int axis = 0; axis < 3; axis++)
        ck_assert_double_eq_tol(shift_of(&table, 1, axis), 0, 0.01);
    ck_assert_double_eq_tol(test_cell(&table, 1, "correlation"), _i > 0, 1e-6);
}
END_TEST

START_TEST(what_cannot_be_compared_is_refused) {
    static const struct {
        const char *params, *words;
    } cases[] = {{"in: a", "`select` the one"},
                 {"in: b", "axes: t"},
                 {"in: c, to: b", "size of a frame"},
                 {"in: c, to: a", "2 channels"},
                 {"in: c, to: c, reference: first", "keep one"},
                 {"in: d", "12000 rows"}};
    test_image in[] = {test_image_new(TEST_SHAPE(2, 1, 2, 4, 4), GP_U8),
                       test_image_new(TEST_SHAPE(1, 2, 1, 4, 4), GP_U8),
                       test_image_new(TEST_SHAPE(2, 1, 1, 4, 4), GP_U8),
                       test_image_new(TEST_SHAPE(2, 1, 1, 12001, 1), GP_U8)};
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(test_printf("out: {op: drift, %s}", cases[i].params), in, 4, GP_INVALID,
                            cases[i].words);
}
END_TEST

TEST_SUITE(drift, TEST_KERNELS) {
    bool brief = getenv("GPIPE_BRIEF") != NULL;
    tcase_add_loop_test(tests, finds_shifts_to_a_tenth_of_a_pixel, 0, TEST_COUNT(sizes) - brief);
    tcase_add_loop_test(tests, a_blank_frame_is_passed_over, 2, brief ? 6 : 10);
    tcase_add_test(tests, one_warning_counts_the_blank_frames);
    tcase_add_test(tests, steps_add_up_and_are_bounded_one_by_one);
    tcase_add_loop_test(tests, another_image_of_any_scale_can_be_the_reference, 0, 2);
    tcase_add_loop_test(tests, a_still_movie_of_any_shape_does_not_drift, 0, 5);
    tcase_add_test(tests, what_cannot_be_compared_is_refused);
}
