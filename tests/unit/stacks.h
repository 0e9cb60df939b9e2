/* What the suites of the nodes for stacks share. */
#ifndef GP_TESTS_STACKS_H
#define GP_TESTS_STACKS_H

#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>

enum { TEST_TYPES = 4 }; /* GP_U8 to GP_U32, for loop tests */

/* Whether the run must be short enough for a sanitizer of GPU code. */
static inline bool test_is_brief(void) {
    return getenv("GPIPE_BRIEF") != NULL;
}

/* Noise; labels for uint32, and for float32 with one sample in `odd_in` a NaN, an infinity or a
 * zero of either sign (none if that is 0). */
static inline test_image test_stack(gp_shape shape, gp_dtype dtype, unsigned odd_in) {
    static const double odd[] = {NAN, NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0};
    test_image image = test_image_noise(shape, dtype);
    image.image.kind = dtype == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    for (int64_t i = 0; dtype == GP_F32 && odd_in && i < test_image_samples(&image); i++)
        if (test_random() % odd_in == 0)
            test_set(&image, i, odd[test_random() % TEST_COUNT(odd)]);
    return image;
}

static inline gp_shape test_place(gp_shape shape, int64_t index) {
    gp_shape place;
    for (int axis = GP_X; axis >= GP_T; index /= shape.size[axis--])
        place.size[axis] = (int32_t)(index % shape.size[axis]);
    return place;
}

/* An axis of size 1 is broadcast. */
static inline int64_t test_index_of(const test_image *image, gp_shape place) {
    for (int axis = 0; axis < GP_AXES; axis++)
        if (image->image.shape.size[axis] == 1)
            place.size[axis] = 0;
    return test_index(image, place.t, place.z, place.c, place.y, place.x);
}

static inline double test_at(const test_image *image, gp_shape place) {
    return test_get(image, test_index_of(image, place));
}

/* Each sample within `relative` of what is wanted, the rounding to float32 included. */
static inline void test_assert_near(const test_image *got, const test_image *want, double relative,
                                    const char *what) {
    ck_assert_msg(got->image.dtype == want->image.dtype, "%s: wrong type", what);
    ck_assert_str_eq(gp_shape_phrase(got->image.shape).text,
                     gp_shape_phrase(want->image.shape).text);
    for (int64_t i = 0; i < test_image_samples(want); i++) {
        double a = test_get(got, i), b = test_get(want, i);
        if (!(a == b || (isnan(a) && isnan(b)) ||
              (isfinite(b) && fabs(a - b) <= relative * fabs(b))))
            ck_abort_msg("%s: sample %lld is %.9g, not %.9g", what, (long long)i, a, b);
    }
}

/* A small stack with a calibration and named channels. */
static inline test_image test_described_stack(void) {
    static const char *const names[] = {"dna", "actin", "tubulin"};
    test_image image = test_stack(TEST_SHAPE(4, 6, 3, 8, 12), GP_U16, 0);
    image.image.calibration = (gp_calibration){.x_um = 0.25, .y_um = 0.5, .z_um = 2, .frame_s = 8};
    image.image.channel_names = names;
    return image;
}

static inline void test_assert_calibration(const test_image *image, gp_calibration want) {
    gp_calibration got = image->image.calibration;
    ck_assert_double_eq_tol(got.x_um, want.x_um, 1e-6);
    ck_assert_double_eq_tol(got.y_um, want.y_um, 1e-6);
    ck_assert_double_eq_tol(got.z_um, want.z_um, 1e-6);
    ck_assert_double_eq_tol(got.frame_s, want.frame_s, 1e-6);
}

/* Whether `node`, which reads the full mask `m`, makes a mask: only then does 255 count as 1. */
static inline bool test_keeps_mask(const char *node) {
    test_image a = test_image_new(TEST_SHAPE(1, 2, 1, 4, 4), GP_U8);
    test_image out = test_eval(
        test_printf("m: {op: math, expr: a == 0}\nn: %s\nout: {op: math, expr: n}", node), &a, 1);
    return test_get(&out, 0) == 1;
}

#endif
