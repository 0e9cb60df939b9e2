#include "tests/unit/filter_rules.h"

typedef struct {
    double low, high;
    bool l1;
} thresholds;

typedef struct {
    test_image dx, dy;
    thresholds t;
} field;

static double sobel(const test_image *image, int64_t plane, int y, int x, const void *along_x) {
    double dx, dy;
    rule_sobel(image, plane, y, x, &dx, &dy);
    return along_x ? dx : dy;
}

static double strength(const field *f, int64_t plane, int y, int x) {
    double dx = rule_sample(&f->dx, plane, y, x, GP_BORDER_CONSTANT);
    double dy = rule_sample(&f->dy, plane, y, x, GP_BORDER_CONSTANT);
    return f->t.l1 ? fabs(dx) + fabs(dy) : dx * dx + dy * dy;
}

enum { NONE, WEAK, STRONG };

static double ridge(const test_image *image, int64_t plane, int y, int x, const void *context) {
    const field *f = context;
    double dx = rule_sample(image, plane, y, x, GP_BORDER_CONSTANT);
    double dy = rule_sample(&f->dy, plane, y, x, GP_BORDER_CONSTANT);
    bool level = fabs(dy) * 32768 < fabs(dx) * 13573;
    bool steep = fabs(dy) * 32768 > fabs(dx) * (13573 + 65536);
    int step_y = !level, step_x = level ? 1 : steep ? 0 : (dx < 0) == (dy < 0) ? 1 : -1;
    double m = strength(f, plane, y, x), after = strength(f, plane, y + step_y, x + step_x);
    bool peak =
        m > strength(f, plane, y - step_y, x - step_x) && (level || steep ? m >= after : m > after);
    double power = f->t.l1 ? 1 : 2;
    return peak ? (m > pow(f->t.low, power)) + (m > pow(f->t.high, power)) : NONE;
}

static test_image edges_of(const field *f) {
    gp_shape shape = f->dx.image.shape;
    test_image ridges = rule_apply(&f->dx, ridge, f), mask = test_image_new(shape, GP_U8);
    int64_t samples = test_image_samples(&mask), count = 0;
    int64_t *stack = test_alloc(10 * (size_t)samples * sizeof *stack);
    for (int64_t i = 0; i < samples; i++)
        if (test_get(&ridges, i) == STRONG)
            stack[count++] = i;
    while (count) {
        int64_t i = stack[--count];
        if (test_get(&mask, i))
            continue;
        test_set(&mask, i, 255);
        for (int n = 0; n < 9; n++) {
            int dy = n / 3 - 1, dx = n % 3 - 1;
            if (rule_sample(&ridges, i / shape.x / shape.y, (int)(i / shape.x % shape.y) + dy,
                            (int)(i % shape.x) + dx, GP_BORDER_CONSTANT))
                stack[count++] = i + dy * shape.x + dx;
        }
    }
    return mask;
}

/* Returns how many edge pixels there are. */
static int check_edges(const char *ports, const test_image *inputs, int input_count,
                       const field *f) {
    const char *node = test_printf("out: {op: canny, %s, low: %.17g, high: %.17g, norm: %s}", ports,
                                   f->t.low, f->t.high, f->t.l1 ? "l1" : "l2");
    test_image got = test_eval(node, inputs, input_count), want = edges_of(f);
    test_assert_close(&got, &want, 0, node);
    int count = 0;
    for (int64_t i = 0; i < test_image_samples(&got); i++)
        count += test_get(&got, i) != 0;
    return count;
}

static field field_of(const test_image *in, thresholds t) {
    return (field){rule_apply(in, sobel, "x"), rule_apply(in, sobel, NULL), t};
}

static int check_canny(const test_image *in, thresholds t) {
    field f = field_of(in, t);
    return check_edges("in: a", in, 1, &f);
}

/* Whole numbers, so that float slopes are exact; few levels make many ties. */
static test_image noise_of(gp_shape shape, gp_dtype dtype, int levels, int step) {
    test_image image = test_image_new(shape, dtype);
    for (int64_t i = 0; i < test_image_samples(&image); i++)
        test_set(&image, i, (double)(test_random() % (uint32_t)levels) * step);
    return image;
}

static const int sides[][2] = {{1, 1}, {1, 33}, {40, 1}, {2, 8}, {17, 64}, {70, 263}, {19, 41}};

START_TEST(noise_on_any_shape) {
    gp_dtype dtype = (gp_dtype)(_i % 3);
    gp_shape shape = TEST_SHAPE(1, 2, 1, sides[_i / 3][0], sides[_i / 3][1]);
    int top = dtype == GP_U8 ? 255 : 65535;
    test_image smooth = noise_of(shape, dtype, top + 1, 1),
               tied = noise_of(shape, dtype, 4, top / 3);
    check_canny(&smooth, (thresholds){0.3 * top, 3.3 * top, _i % 2});
    check_canny(&tied, (thresholds){2.0 * top / 3, 4.0 * top, !(_i % 2)});
}
END_TEST

/* With few strong pixels, edges must be followed far, across bands and tiles. */
START_TEST(weak_noise_is_joined_across_a_large_plane) {
    test_image in = noise_of(TEST_SHAPE(1, 1, 1, 140, 4100), GP_U8, 256, 1);
    ck_assert_int_gt(check_canny(&in, (thresholds){0, 900, false}), 1000);
}
END_TEST

/* Strengths of 2^35 that differ by 1, which a float cannot tell apart. */
START_TEST(sixteen_bit_strengths_are_exact) {
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 9, 12), GP_U16);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, i % 12 < 6 ? 0 : 50000);
    test_set(&in, 4 * 12 + 4, 1);
    test_set(&in, 5 * 12 + 6, 50001);
    ck_assert_int_gt(check_canny(&in, (thresholds){200000, 200000, false}), 0);
    ck_assert_int_gt(check_canny(&in, (thresholds){199999.9999, 199999.9999, false}), 8);
}
END_TEST

/* A spiral of weak slopes, from a corner inwards, with one strong pixel at either end. */
START_TEST(hysteresis_follows_a_spiral) {
    enum { SIDE = 150, GAP = 3 };
    gp_shape shape = TEST_SHAPE(1, 1, 1, SIDE, SIDE);
    field f = {test_image_new(shape, GP_F32), test_image_new(shape, GP_F32), {1, 50, false}};
    const int strides[] = {1, SIDE, -1, -SIDE};
    int at = 0, length = 0;
    for (int turn = 0, side = SIDE - 1; side > GAP;
         turn++, side -= turn > 1 && turn % 2 ? GAP : 0) {
        for (int i = 0; i < side; i++, length++) {
            test_set(turn % 2 ? &f.dx : &f.dy, at, i ? 10 : 20);
            at += strides[turn % 4];
        }
    }
    test_set(&f.dy, _i ? at : 0, 100);
    int found = check_edges("dx: a, dy: b", (test_image[]){f.dx, f.dy}, 2, &f);
    ck_assert_int_gt(found, length * 9 / 10);
}
END_TEST

START_TEST(slopes_may_be_given_and_broadcast) {
    test_image row = test_image_noise(TEST_SHAPE(1, 1, 1, 1, 45), GP_U8);
    field f = {test_image_new(TEST_SHAPE(1, 2, 1, 21, 45), GP_F32),
               rule_noise_with_holes(TEST_SHAPE(1, 2, 1, 21, 45)),
               {100, 700, _i}};
    for (int64_t i = 0; i < test_image_samples(&f.dx); i++)
        test_set(&f.dx, i, test_get(&row, i % 45));
    ck_assert_int_gt(check_edges("dx: a, dy: b", (test_image[]){row, f.dy}, 2, &f), 0);
}
END_TEST

START_TEST(sigma_blurs_first) {
    test_image in = test_image_cells(TEST_SHAPE(1, 1, 1, 80, 90), GP_U8);
    test_image got = test_eval("out: {op: canny, in: a, sigma: 1.5, low: 10, high: 60}", &in, 1);
    test_image want = test_eval("soft: {op: blur, in: a, sigma: 1.5}\n"
                                "out: {op: canny, in: soft, low: 10, high: 60}",
                                &in, 1);
    test_assert_close(&got, &want, 0, "sigma");
    ck_assert_ptr_nonnull(memchr(got.data, 255, (size_t)test_image_samples(&got)));
}
END_TEST

START_TEST(bad_parameters_are_refused) {
    static const char *const cases[][2] = {
        {"in: a, low: 2, high: 1", "must not be over"},
        {"in: a, low: -1, high: 1", "negative"},
        {"in: a, dx: a, dy: a, low: 1, high: 2", "not both"},
        {"dx: a, low: 1, high: 2", "both 'dx' and 'dy'"},
        {"dx: a, dy: a, sigma: 1, low: 1, high: 2", "applies to 'in'"},
    };
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(test_printf("out: {op: canny, %s}", cases[i][0]), &in, 1, 2,
                            cases[i][1]);
}
END_TEST

TEST_SUITE(canny, TEST_KERNELS) {
    tcase_add_loop_test(tests, noise_on_any_shape, 0, 3 * TEST_COUNT(sides));
    tcase_add_test(tests, weak_noise_is_joined_across_a_large_plane);
    tcase_add_test(tests, sixteen_bit_strengths_are_exact);
    tcase_add_loop_test(tests, hysteresis_follows_a_spiral, 0, 2);
    tcase_add_loop_test(tests, slopes_may_be_given_and_broadcast, 0, 2);
    tcase_add_test(tests, sigma_blurs_first);
    tcase_add_test(tests, bad_parameters_are_refused);
}
