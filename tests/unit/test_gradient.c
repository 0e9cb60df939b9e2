#include "tests/unit/filter_rules.h"

enum { MAGNITUDE, X, Y, ANGLE, COMPONENTS };
static const char *const components[] = {"magnitude", "x", "y", "angle"};

typedef struct {
    bool sobel;
    int component;
} choice;

static double central(const test_image *image, int64_t plane, int y, int x, gp_axis axis) {
    int at = axis == GP_X ? x : y, size = image->image.shape.size[axis];
    int steps = (at > 0) + (at < size - 1), dy = axis == GP_Y, dx = axis == GP_X;
    double rise = rule_sample(image, plane, y + dy, x + dx, GP_BORDER_NEAREST) -
                  rule_sample(image, plane, y - dy, x - dx, GP_BORDER_NEAREST);
    return steps ? rise / steps : 0;
}

static double slope(const test_image *image, int64_t plane, int y, int x, const void *context) {
    const choice *c = context;
    double dx = central(image, plane, y, x, GP_X), dy = central(image, plane, y, x, GP_Y);
    if (c->sobel)
        rule_sobel(image, plane, y, x, &dx, &dy);
    double values[] = {sqrt(dx * dx + dy * dy), dx, dy, atan2(dy, dx)};
    return values[c->component];
}

static void check_gradient(const test_image *in, choice c, double tolerance) {
    const char *node = test_printf("out: {op: gradient, in: a, method: %s, component: %s}",
                                   c.sobel ? "sobel" : "central", components[c.component]);
    test_image got = test_eval(node, in, 1), want = rule_apply(in, slope, &c);
    test_assert_close(&got, &want, tolerance, node);
}

static const int sides[][2] = {{1, 1}, {1, 18}, {35, 1}, {2, 2}, {9, 128}, {34, 131}, {3, 261}};

/* The slopes of whole numbers are exact, so the floats are made whole too. */
START_TEST(every_component_on_any_shape) {
    test_image in = test_image_noise(TEST_SHAPE(1, 2, 1, sides[_i / 2][0], sides[_i / 2][1]),
                                     (gp_dtype)(_i % 3));
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, floor(test_get(&in, i)));
    double tolerances[] = {rule_tolerance(in.image.dtype), 0, 0, 1e-6};
    for (int component = 0; component < COMPONENTS; component++)
        check_gradient(&in, (choice){_i % 2, component}, tolerances[component]);
}
END_TEST

START_TEST(nan_and_infinity_reach_only_their_neighbours) {
    test_image in = rule_noise_with_holes(TEST_SHAPE(1, 1, 1, 11, 40));
    test_image line = rule_noise_with_holes(TEST_SHAPE(1, 1, 1, 1, 40));
    check_gradient(&in, (choice){_i, MAGNITUDE}, rule_tolerance(GP_F32));
    check_gradient(&in, (choice){_i, X}, rule_tolerance(GP_F32));
    check_gradient(&line, (choice){_i, Y}, 0);
}
END_TEST

START_TEST(magnitudes_survive_extreme_units) {
    double unit = _i ? 1e30 : 1e-30;
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 6, 40), GP_F32);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, test_get(&in, i) * unit);
    check_gradient(&in, (choice){false, MAGNITUDE}, rule_tolerance(GP_F32) * unit);
}
END_TEST

TEST_SUITE(gradient, TEST_KERNELS) {
    tcase_add_loop_test(tests, every_component_on_any_shape, 0, 2 * TEST_COUNT(sides));
    tcase_add_loop_test(tests, nan_and_infinity_reach_only_their_neighbours, 0, 2);
    tcase_add_loop_test(tests, magnitudes_survive_extreme_units, 0, 2);
}
