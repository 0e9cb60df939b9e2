#include "tests/support/evaluate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where an index beyond the image reads, or -1 for a zero. */
static int inside(int index, int size, bool reflect) {
    while (reflect && (index < 0 || index >= size))
        index = index < 0 ? -1 - index : 2 * size - 1 - index;
    return index >= 0 && index < size ? index : -1;
}

typedef struct {
    int depth, height, width;
    double *at;
} volume;

static int64_t count_of(volume v) {
    return (int64_t)v.depth * v.height * v.width;
}

/* With what is negative or NaN as 0. */
static volume volume_of(const test_image *image, int t, int z, int depth, int c) {
    volume v = {depth, image->image.shape.y, image->image.shape.x};
    double *next = v.at = test_alloc((size_t)count_of(v) * sizeof *v.at);
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < v.height * v.width; i++)
            *next++ = fmax(test_get(image, test_index(image, t, z + k, c, 0, 0) + i), 0);
    return v;
}

/* A convolution if `sign` is -1 and a correlation if it is 1, at one sample. */
static double weighted_sum(volume in, volume psf, int sign, bool reflect, int64_t at) {
    int x = (int)(at % in.width), y = (int)(at / in.width % in.height);
    int z = (int)(at / in.width / in.height);
    double sum = 0, total = 0;
    const double *weight = psf.at;
    for (int k = 0; k < psf.depth; k++)
        for (int j = 0; j < psf.height; j++) {
            int from_z = inside(z + sign * (k - psf.depth / 2), in.depth, reflect);
            int from_y = inside(y + sign * (j - psf.height / 2), in.height, reflect);
            for (int i = 0; i < psf.width; i++, total += *weight++) {
                int from_x = inside(x + sign * (i - psf.width / 2), in.width, reflect);
                if (from_z >= 0 && from_y >= 0 && from_x >= 0)
                    sum += *weight * in.at[(from_z * in.height + from_y) * in.width + from_x];
            }
        }
    return sum / total;
}

static volume plain_lucy(volume image, volume psf, bool reflect, int iterations) {
    int64_t count = count_of(image);
    volume estimate = image, ratio = image;
    estimate.at = test_alloc((size_t)count * sizeof(double));
    ratio.at = test_alloc((size_t)count * sizeof(double));
    for (int64_t i = 0; i < count; i++)
        estimate.at[i] = 0.5;
    while (iterations--) {
        double highest = 0;
        for (int64_t i = 0; i < count; i++) {
            ratio.at[i] = weighted_sum(estimate, psf, -1, reflect, i);
            highest = fmax(highest, ratio.at[i]);
        }
        for (int64_t i = 0; i < count; i++)
            ratio.at[i] = ratio.at[i] > 1e-6 * highest ? image.at[i] / ratio.at[i] : 0;
        for (int64_t i = 0; i < count; i++)
            estimate.at[i] *= weighted_sum(ratio, psf, 1, reflect, i);
    }
    return estimate;
}

static void assert_volume(const test_image *got, int t, int z, int c, volume want) {
    double highest = 0, worst = 0;
    int64_t plane = (int64_t)want.height * want.width;
    for (int64_t i = 0; i < count_of(want); i++) {
        double sample =
            test_get(got, test_index(got, t, z + (int)(i / plane), c, 0, 0) + i % plane);
        if (!(sample >= 0))
            ck_abort_msg("sample %lld is %g", (long long)i, sample);
        highest = fmax(highest, want.at[i]);
        worst = fmax(worst, fabs(sample - want.at[i]));
    }
    ck_assert_double_le(worst, 2e-5 * highest);
}

/* `in` is the image and the PSF. */
static test_image check_against_sums(const test_image in[2], bool reflect, int iterations) {
    test_image got = test_eval(test_printf("out: {op: deconvolve, in: a, psf: b, iterations: %d, "
                                           "border: %s}",
                                           iterations, reflect ? "reflect" : "constant"),
                               in, 2);
    gp_shape shape = in[0].image.shape, psf = in[1].image.shape;
    int depth = psf.z > 1 ? shape.z : 1;
    for (int t = 0; t < shape.t; t++)
        for (int c = 0; c < shape.c; c++)
            for (int z = 0; z < shape.z; z += depth)
                assert_volume(&got, t, z, c,
                              plain_lucy(volume_of(&in[0], t, z, depth, c),
                                         volume_of(&in[1], 0, 0, psf.z, c % psf.c), reflect,
                                         iterations));
    return got;
}

static const struct {
    gp_shape image, psf;
    gp_dtype dtype;
} cases[] = {
    {{{1, 1, 1, 1, 1}}, {{1, 1, 1, 3, 3}}, GP_U16},
    {{{2, 5, 2, 11, 19}}, {{1, 3, 2, 4, 5}}, GP_F32},
    {{{5, 1, 1, 21, 37}}, {{1, 1, 1, 5, 6}}, GP_U8},
    {{{1, 2, 3, 9, 40}}, {{1, 1, 3, 1, 7}}, GP_U16},
    {{{1, 2, 1, 3, 4}}, {{1, 6, 1, 9, 15}}, GP_U16}, /* reflected more than once */
    {{{1, 1, 1, 3, 1100}}, {{1, 2, 1, 1, 3}}, GP_F32},
    {{{1, 1, 1, 3100, 2}}, {{1, 1, 1, 3, 1}}, GP_U8},
};

START_TEST(matches_direct_sums) {
    int which = _i / 2;
    test_image in[] = {test_image_noise(cases[which].image, cases[which].dtype),
                       test_image_noise(cases[which].psf, GP_F32)};
    if (cases[which].dtype == GP_F32)
        test_set(&in[0], 7, NAN);
    /* Some light stays in place, so that no ratio at a constant border is of round-off. */
    gp_shape psf = cases[which].psf;
    for (int c = 0; c < psf.c; c++)
        test_set(&in[1], test_index(&in[1], 0, psf.z / 2, c, psf.y / 2, psf.x / 2), 3000);
    check_against_sums(in, _i % 2, getenv("GPIPE_BRIEF") ? 2 : 3);
}
END_TEST

/* After one iteration the blurred estimate is near the image. One patch is then just over the
 * floor, but under the bound that stands for it at first; the other is under both. */
START_TEST(the_ratio_is_cut_at_a_millionth_of_the_maximum) {
    enum { SIDE = 48, PATCH = 8 };
    test_image in[] = {test_image_new(TEST_SHAPE(2, 1, 1, SIDE, PATCH), GP_F32),
                       test_image_new(TEST_SHAPE(1, 1, 1, 3, 1), GP_U8)};
    const double levels[SIDE / PATCH] = {1, 0, 1.6e-6, 0, 0, 0.4e-6};
    for (int i = 0; i < 2 * SIDE * PATCH; i++)
        test_set(&in[0], i, levels[i / PATCH % SIDE / PATCH] * (i < SIDE * PATCH ? 1e6 : 1e-3));
    memset(in[1].data, 1, 3);
    test_image got = check_against_sums(in, true, 2);
    for (int t = 0; t < 2; t++) {
        int64_t kept = test_index(&got, t, 0, 0, 20, 3), cut = test_index(&got, t, 0, 0, 44, 3);
        ck_assert_double_eq_tol(test_get(&got, kept) / test_get(&in[0], kept), 1, 0.3);
        ck_assert_double_lt(test_get(&got, cut), 1e-3 * test_get(&in[0], cut));
    }
}
END_TEST

START_TEST(a_black_image_stays_black) {
    test_image in[] = {test_image_new(TEST_SHAPE(1, 3, 1, 5, 6), GP_U8),
                       test_image_cells(TEST_SHAPE(1, 3, 1, 3, 3), GP_U16)};
    check_against_sums(in, true, 3);
}
END_TEST

#define OPTICS "{na: 0.6, wavelength: 600nm, refractive_index: 1.5}"

/* One iteration turns a point into the PSF, which is Airy's pattern in focus and a squared sinc
 * along the axis. */
START_TEST(optics_give_the_known_profiles) {
    int slices = _i ? 13 : 1, z0 = slices / 2;
    test_image point = test_image_new(TEST_SHAPE(1, slices, 1, 15, 21), GP_U16);
    point.image.calibration = (gp_calibration){0.1, 0.15, _i ? 1.2 : 0};
    test_set(&point, test_index(&point, 0, z0, 0, 7, 10), 1000);
    test_image got =
        test_eval("out: {op: deconvolve, in: a, iterations: 1, optics: " OPTICS "}", &point, 1);
    double peak = test_get(&got, test_index(&got, 0, z0, 0, 7, 10));
    for (int y = 0; y < 15; y++)
        for (int x = 0; x < 21; x++) {
            double v = 2 * M_PI * hypot(0.15 * (y - 7), 0.1 * (x - 10));
            ck_assert_double_eq_tol(test_get(&got, test_index(&got, 0, z0, 0, y, x)) / peak,
                                    v > 0 ? pow(2 * j1(v) / v, 2) : 1, 1e-3);
        }
    for (int z = 0; z < slices; z++) {
        double u = 2 * M_PI * 0.4 * 1.2 * (z - z0);
        ck_assert_double_eq_tol(test_get(&got, test_index(&got, 0, z, 0, 7, 10)) / peak,
                                z != z0 ? pow(sin(u / 4) / (u / 4), 2) : 1, 1e-3);
    }
}
END_TEST

START_TEST(a_psf_of_another_calibration_gets_a_warning) {
    test_image in[] = {test_image_cells(TEST_SHAPE(1, 3, 1, 5, 6), GP_U8),
                       test_image_cells(TEST_SHAPE(1, 3, 1, 3, 3), GP_U16)};
    in[0].image.calibration = (gp_calibration){0.1, 0.1, 0.3};
    in[1].image.calibration = (gp_calibration){0.1, 0.1, _i ? 0.2 : 0.3};
    test_eval("out: {op: deconvolve, in: a, psf: b, iterations: 1}", in, 2);
    ck_assert_int_eq(strstr(test_messages(), "0.2 um along z") != NULL, _i);
}
END_TEST

static const struct {
    const char *params;
    int status;
    const char *words;
} refusals[] = {
    {"in: a", GP_INVALID, "either 'psf'"},
    {"in: a, psf: b, optics: " OPTICS, GP_INVALID, "not both"},
    {"in: a, psf: b", GP_FAILED, "channel 1 of the 'psf' sums to 0"},
    {"in: a, psf: c", GP_INVALID, "2 frames"},
    {"in: c, psf: b", GP_INVALID, "2 channels and the image has 1"},
    {"in: d, psf: b", GP_INVALID, "is 1 x 6001 x 3"},
    {"in: a, psf: b, iterations: 1001", GP_INVALID, "from 1 to 1000"},
    {"in: c, optics: " OPTICS, GP_INVALID, "`pixel_size`"},
    {"in: a, optics: " OPTICS, GP_INVALID, "`z_step`"},
    {"in: a, optics: {na: 1.4, wavelength: 1um, refractive_index: 1}", GP_INVALID, "'na' of 1.4"},
    {"in: a, optics: {na: 1, wavelength: 520, refractive_index: 1}", GP_INVALID, "with a unit"},
    {"in: a, optics: {na: 1, wavelength: 520um, refractive_index: 1}", GP_INVALID, "to 20um"},
    {"in: a, optics: {na: 0, wavelength: 1um, refractive_index: 1}", GP_INVALID, "'na' needs"},
    {"in: a, optics: {na: 1, wavelength: 1um}", GP_INVALID, "lacks 'refractive_index'"},
    {"in: a, optics: {NA: 1}", GP_INVALID, "no key 'NA'"},
    {"in: a, optics: 1.2", GP_INVALID, "needs a map"},
};

START_TEST(wrong_requests_are_refused) {
    test_image in[] = {test_image_cells(TEST_SHAPE(1, 2, 2, 5, 6), GP_U8),
                       test_image_new(TEST_SHAPE(1, 1, 2, 3, 3), GP_U8),
                       test_image_cells(TEST_SHAPE(2, 1, 1, 3, 3), GP_U8),
                       test_image_new(TEST_SHAPE(1, 1, 2, 5999, 1), GP_U8)};
    in[0].image.calibration = (gp_calibration){0.1, 0.1};
    test_set(&in[1], 4, 1);
    test_assert_refused(test_printf("out: {op: deconvolve, %s}", refusals[_i].params), in,
                        TEST_COUNT(in), refusals[_i].status, refusals[_i].words);
}
END_TEST

TEST_SUITE(deconvolve, TEST_KERNELS) {
    tcase_add_loop_test(tests, matches_direct_sums, 0,
                        getenv("GPIPE_BRIEF") ? 8 : 2 * TEST_COUNT(cases));
    tcase_add_test(tests, the_ratio_is_cut_at_a_millionth_of_the_maximum);
    tcase_add_test(tests, a_black_image_stays_black);
    tcase_add_loop_test(tests, optics_give_the_known_profiles, 0, 2);
    tcase_add_loop_test(tests, a_psf_of_another_calibration_gets_a_warning, 0, 2);
    tcase_add_loop_test(tests, wrong_requests_are_refused, 0, TEST_COUNT(refusals));
}
