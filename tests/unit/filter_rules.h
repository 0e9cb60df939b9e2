/* Plain definitions, in double precision, that the suites of the linear filters compare with. */
#ifndef GP_TESTS_FILTER_RULES_H
#define GP_TESTS_FILTER_RULES_H

#include "kernels/common/sample.h"
#include "tests/support/harness.h"

/* Indexed by gp_border. */
extern const char *const rule_borders[4];

/* A sample of a plane, counted through T, Z and C; `y` and `x` may lie outside. */
double rule_sample(const test_image *image, int64_t plane, int y, int x, gp_border border);

/* The float32 correlation along one axis with 2 * radius + 1 weights. */
test_image rule_correlate(const test_image *image, gp_axis axis, const double *weights, int radius,
                          gp_border border);

void rule_sobel(const test_image *image, int64_t plane, int y, int x, double *dx, double *dy);

/* The float32 image whose samples `rule` gives. */
typedef double rule_fn(const test_image *image, int64_t plane, int y, int x, const void *context);
test_image rule_apply(const test_image *image, rule_fn *rule, const void *context);

/* How far float32 sums of the noise in test_image_noise may stray. */
double rule_tolerance(gp_dtype dtype);

/* Float noise with a NaN and an infinity of each sign, well apart. */
test_image rule_noise_with_holes(gp_shape shape);

#endif
