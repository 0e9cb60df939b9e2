#include "tests/support/harness.h"

#include <math.h>
#include <stdlib.h>

static const gp_dtype dtypes[] = {GP_U8, GP_U16, GP_F32};
static const char *const methods[] = {"otsu", "triangle", "li", "mean"};

/* The finite samples that share a threshold. */
typedef struct {
    double *at;
    int count;
    double low, high;
    bool whole;
} pool;

static double *counts_in(const pool *p, int bins, double width) {
    double *counts = test_alloc((size_t)bins * sizeof *counts);
    for (int i = 0; i < p->count; i++)
        counts[GP_MIN((int)((p->at[i] - p->low) / width), bins - 1)]++;
    return counts;
}

static double otsu(const pool *p) {
    int bins = p->whole ? (int)(p->high - p->low) + 1 : 256, best = 0;
    double width = p->whole ? 1 : (p->high - p->low) / 256, *counts = counts_in(p, bins, width);
    long double all = 0, below = 0, sum = 0, highest = 0;
    for (int i = 0; i < bins; i++)
        all += counts[i] * i;
    for (int i = 0; i + 1 < bins; i++) {
        below += counts[i];
        sum += counts[i] * i;
        long double gap = sum / below - (all - sum) / (p->count - below);
        long double variance = below * (p->count - below) * gap * gap;
        if (variance > highest * (1 + 1e-15L)) {
            highest = variance;
            best = i;
        }
    }
    return p->low + (p->whole ? best : (best + 0.5) * width);
}

static double triangle(const pool *p) {
    double range = p->high - p->low, width = p->whole ? floor(range / 256) + 1 : range / 256;
    int bins = p->whole ? (int)(range / width) + 1 : 256, peak = 0;
    double *counts = counts_in(p, bins, width);
    for (int i = 0; i < bins; i++)
        peak = counts[i] > counts[peak] ? i : peak;
    int step = peak < bins - 1 - peak ? -1 : 1, tail = step < 0 ? bins - 1 : 0, best = tail;
    double length = abs(peak - tail), norm = sqrt(counts[peak] * counts[peak] + length * length);
    double farthest = -INFINITY;
    for (int i = tail; i != peak; i += step) {
        double distance = counts[peak] / norm * abs(i - tail) - length / norm * counts[i];
        if (distance > farthest) {
            farthest = distance;
            best = i;
        }
    }
    return p->low + (p->whole ? (best + 1) * width - 1 : (best + 0.5) * width);
}

static double mean_between(const pool *p, double above, double up_to) {
    double sum = 0, count = 0;
    for (int i = 0; i < p->count; i++)
        if (p->at[i] > above && p->at[i] <= up_to) {
            sum += p->at[i];
            count++;
        }
    return sum / count;
}

static double li(const pool *samples) {
    pool p = *samples;
    double width = p.whole ? 1 : (p.high - p.low) / 4096;
    for (int i = 0; i < p.count; i++) {
        double bin = fmin(ceil((p.at[i] - p.low) / width), p.whole ? INFINITY : 4096);
        p.at[i] = p.whole ? bin : fmax(bin - 0.5, 0);
    }
    double level = mean_between(&p, -1, INFINITY), before = -1;
    while (fabs(level - before) > (p.whole ? 0.5 : 0)) {
        double dark = mean_between(&p, -1, level), bright = mean_between(&p, level, INFINITY);
        if (dark == 0)
            break;
        before = level;
        level = (dark - bright) / (log(dark) - log(bright));
    }
    return p.low + level * width;
}

static double level_of(const pool *p, int method) {
    if (p->low >= p->high)
        return p->low;
    if (method == 3)
        return mean_between(p, -INFINITY, INFINITY);
    return method == 0 ? otsu(p) : method == 1 ? triangle(p) : li(p);
}

/* The planes that share a threshold have the same number. */
static int group_of(gp_shape shape, int64_t index, gp_per per) {
    int plane = (int)(index / shape.y / shape.x), c = plane % shape.c;
    if (per == GP_PER_PLANE)
        return plane;
    return per == GP_PER_STACK ? c : plane / shape.c / shape.z * shape.c + c;
}

/* What may be asked of a method. The mask has the image's shape. */
typedef struct {
    const test_image *mask;
    double factor, min, max;
} request;

static bool is_inside(const request *asked, int64_t index) {
    return !asked || !asked->mask || test_get(asked->mask, index) != 0;
}

static void check_request(const test_image *in, int method, gp_per per, const request *asked) {
    static const char *const scopes[] = {"plane", "volume", "stack"};
    gp_shape shape = in->image.shape;
    int64_t samples = test_image_samples(in);
    test_image want = test_image_new(shape, GP_U8);
    double *values = test_alloc((size_t)samples * sizeof *values);
    for (int group = 0; group <= group_of(shape, samples - 1, per); group++) {
        pool p = {values, 0, INFINITY, -INFINITY, in->image.dtype != GP_F32};
        for (int64_t i = 0; i < samples; i++)
            if (group_of(shape, i, per) == group && isfinite(test_get(in, i)) &&
                is_inside(asked, i)) {
                p.low = fmin(p.low, values[p.count++] = test_get(in, i));
                p.high = fmax(p.high, test_get(in, i));
            }
        double level = level_of(&p, method);
        if (asked)
            level = fmin(fmax(level * asked->factor, asked->min), asked->max);
        for (int64_t i = 0; i < samples; i++)
            if (group_of(shape, i, per) == group)
                test_set(&want, i, test_get(in, i) > level && is_inside(asked, i) ? 255 : 0);
    }
    bool masked = asked && asked->mask;
    const char *more = asked ? test_printf(", factor: %g, min: %g, max: %g%s", asked->factor,
                                           asked->min, asked->max, masked ? ", mask: b" : "")
                             : "";
    const char *node = test_printf("out: {op: threshold, in: a, method: %s, per: %s%s}",
                                   methods[method], scopes[per], more);
    test_image got = test_eval(node, (test_image[]){*in, masked ? *asked->mask : *in}, 1 + masked);
    test_assert_close(&got, &want, 0, node);
}

static void check_method(const test_image *in, int method, gp_per per) {
    check_request(in, method, per, NULL);
}

START_TEST(a_method_sees_only_the_mask) {
    gp_shape shape = TEST_SHAPE(2, 2, 1, 21, 37);
    test_image in = test_image_cells(shape, dtypes[_i % 3]);
    test_image mask = test_image_new(shape, (gp_dtype)(_i % 4));
    mask.image.kind = _i % 4 == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    for (int i = 0; i < 3 * 21 * 37; i++) /* the last plane has nothing in its mask */
        test_set(&mask, i, test_get(&in, i) > 30 && i % 37 > 4 ? 1 + i % 200 : 0);
    for (gp_per per = GP_PER_PLANE; per <= GP_PER_STACK; per++)
        check_request(&in, _i / 3, per, &(request){&mask, 1, -1e9, 1e9});
}
END_TEST

START_TEST(the_factor_comes_before_the_bounds) {
    test_image in = test_image_cells(TEST_SHAPE(3, 1, 1, 21, 37), dtypes[_i]);
    for (int i = 0; i < 21 * 37; i++)
        test_set(&in, i, floor(test_get(&in, i) / 8));
    const request requests[] = {{NULL, 0.375, -1e9, 1e9},
                                {NULL, 0.5, 100, 1e9},
                                {&in, 2.125, -1e9, 200},
                                {NULL, 3, 50, 50}};
    for (int i = 0; i < TEST_COUNT(requests); i++)
        check_request(&in, i % 2 * 3, GP_PER_PLANE, &requests[i]);
}
END_TEST

START_TEST(a_mask_broadcasts_and_bounds_an_inverted_value) {
    test_image in[] = {test_image_noise(TEST_SHAPE(1, 2, 1, 3, 1100), GP_U8),
                       test_image_new(TEST_SHAPE(2, 1, 1, 1, 1100), GP_F32)};
    test_image want = test_image_new(TEST_SHAPE(2, 2, 1, 3, 1100), GP_U8);
    const double samples[] = {0, -0.0, -0.25, NAN, 1e-40, 0, 0};
    for (int i = 0; i < 2200; i++)
        test_set(&in[1], i, samples[i % 7]);
    for (int i = 0; i < 2 * 6600; i++) {
        bool inside = test_get(&in[1], i / 6600 * 1100 + i % 1100) != 0;
        test_set(&want, i, inside && test_get(&in[0], i % 6600) <= 99 ? 255 : 0);
    }
    const char *node = "out: {op: threshold, in: a, value: 99, invert: true, mask: b}";
    test_image got = test_eval(node, in, 2);
    test_assert_close(&got, &want, 0, node);
}
END_TEST

START_TEST(methods_follow_their_definitions) {
    test_image in = test_image_cells(TEST_SHAPE(2, 3, 2, 21, 37), dtypes[_i % 3]);
    for (int64_t i = 0; i < 21 * 37; i++) {
        test_set(&in, test_index(&in, 0, 1, 0, 0, 0) + i, floor(test_get(&in, i) / 3) + 40);
        test_set(&in, test_index(&in, 1, 2, 1, 0, 0) + i, 7);
    }
    for (gp_per per = GP_PER_PLANE; per <= GP_PER_STACK; per++)
        check_method(&in, _i / 3, per);
}
END_TEST

START_TEST(large_and_tiny_planes) {
    test_image large = test_image_cells(TEST_SHAPE(1, 1, 1, 301, 333), dtypes[_i]);
    test_image dot = test_image_noise(TEST_SHAPE(2, 1, 1, 1, 1), dtypes[_i]);
    check_method(&large, 0, GP_PER_PLANE);
    check_method(&large, 3, GP_PER_PLANE);
    for (int method = 0; method < TEST_COUNT(methods); method++)
        check_method(&dot, method, GP_PER_PLANE);
}
END_TEST

START_TEST(nan_and_infinities_set_no_level) {
    test_image in = test_image_cells(TEST_SHAPE(1, 3, 1, 20, 30), GP_F32);
    const double odd[] = {NAN, INFINITY, -INFINITY};
    for (int i = 0; i < 600; i++) {
        test_set(&in, i, NAN);
        test_set(&in, 600 + i, i % 7 < 3 ? odd[i % 7] : test_get(&in, 600 + i));
    }
    check_method(&in, _i, GP_PER_PLANE);
    check_method(&in, _i, GP_PER_VOLUME);
}
END_TEST

START_TEST(fixed_values_compare_exactly) {
    static const double levels[] = {-1e300, -0.5, 0, 0.1, 100, 100.5, 255, 65535, 16777217, 1e300};
    static const double samples[] = {0, 1, 100, 101, 255, 65535, 16777217, 16777218, 0.1, -1, NAN};
    static const int fitting[] = {[GP_U8] = 5, [GP_U16] = 6, [GP_U32] = 8, [GP_F32] = 11};
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 3, 71), (gp_dtype)_i);
    test_image want = test_image_new(in.image.shape, GP_U8);
    in.image.kind = _i == GP_U32 ? GP_KIND_LABELS : GP_KIND_IMAGE;
    for (int i = 0; i < 3 * 71; i++)
        test_set(&in, i, samples[i % fitting[_i]]);
    for (int k = 0; k < 2 * TEST_COUNT(levels); k++) {
        double level = levels[k / 2];
        for (int i = 0; i < 3 * 71; i++)
            test_set(&want, i,
                     255 * (k % 2 ? test_get(&in, i) <= level : test_get(&in, i) > level));
        const char *node = test_printf("out: {op: threshold, in: a, value: %.17g, invert: %s}",
                                       level, k % 2 ? "true" : "false");
        test_image got = test_eval(node, &in, 1);
        test_assert_close(&got, &want, 0, node);
    }
}
END_TEST

START_TEST(unclear_requests_are_refused) {
    test_image in = test_image_noise(TEST_SHAPE(1, 2, 1, 4, 4), GP_U8);
    test_assert_refused("out: {op: threshold, in: a, method: otsu}", &in, 1, 2, "'per'");
    test_assert_refused("out: {op: threshold, in: a}", &in, 1, 2, "'value' or 'method'");
    test_assert_refused("out: {op: threshold, in: a, value: 1, method: li}", &in, 1, 2, "not both");
    test_assert_refused("out: {op: threshold, in: a, value: 1, min: 2}", &in, 1, 2, "adjusts");
    test_assert_refused("out: {op: threshold, in: a, method: li, factor: 0}", &in, 1, 2, "above 0");
    test_assert_refused("out: {op: threshold, in: a, method: li, min: 2, max: 1}", &in, 1, 2,
                        "above 'max'");
}
END_TEST

/* One case for each kernel, which a race checker can finish. */
START_TEST(each_type_is_counted) {
    test_image in = test_image_cells(TEST_SHAPE(1, 2, 1, 21, 37), dtypes[_i % 3]);
    check_method(&in, _i, _i % 2 ? GP_PER_PLANE : GP_PER_VOLUME);
}
END_TEST

TEST_SUITE(threshold, TEST_KERNELS) {
    tcase_add_loop_test(tests, each_type_is_counted, 0, TEST_COUNT(methods));
    tcase_add_test(tests, a_mask_broadcasts_and_bounds_an_inverted_value);
    if (getenv("GPIPE_BRIEF"))
        return;
    tcase_add_loop_test(tests, a_method_sees_only_the_mask, 0, 3 * TEST_COUNT(methods));
    tcase_add_loop_test(tests, the_factor_comes_before_the_bounds, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, methods_follow_their_definitions, 0, 3 * TEST_COUNT(methods));
    tcase_add_loop_test(tests, large_and_tiny_planes, 0, TEST_COUNT(dtypes));
    tcase_add_loop_test(tests, nan_and_infinities_set_no_level, 0, TEST_COUNT(methods));
    tcase_add_loop_test(tests, fixed_values_compare_exactly, GP_U8, GP_U32 + 1);
    tcase_add_test(tests, unclear_requests_are_refused);
}
