#include "tests/unit/masks.h"

#include <math.h>
#include <stdlib.h>

/* The steps in thirds of an x pixel, so that this definition is exact. */
typedef struct {
    int y, z;
} thirds;

static const thirds equal_steps = {3, 3};

/* The lowest label among the nearest pixels that differ from the one at `index`; -1 if there is
 * none within `limit`, which is a squared distance in thirds. `others` lists the item's pixels that
 * can be that. */
static double nearest_other(const test_image *labels, int64_t index, const mask_place *others,
                            const double *numbers, int count, thirds step, double limit) {
    mask_place p = mask_place_of(labels, index);
    double own = test_get(labels, index), found = -1;
    for (int k = 0; k < count; k++) {
        double dx = 3 * (others[k].x - p.x), dy = step.y * (others[k].y - p.y);
        double dz = step.z * (others[k].z - p.z), squared = dx * dx + dy * dy + dz * dz;
        if (numbers[k] == own || squared > limit)
            continue;
        found = squared < limit || found < 0 ? numbers[k] : fmin(found, numbers[k]);
        limit = squared;
    }
    return found;
}

/* The nearest pixel of another label has a neighbour that differs from it. */
static bool is_on_a_rim(const test_image *labels, int64_t index, bool volume) {
    int64_t around[26];
    for (int k = mask_neighbours(labels, index, volume, false, around); k--;)
        if (test_get(labels, around[k]) != test_get(labels, index))
            return true;
    return false;
}

static test_image moved(const test_image *labels, bool shrink, double distance, thirds step) {
    gp_shape shape = labels->image.shape;
    bool volume = labels->image.per == GP_PER_VOLUME;
    int64_t size = (int64_t)shape.x * shape.y * (volume ? shape.z : 1);
    ck_assert(!volume || shape.c == 1);
    mask_place *rim = test_alloc((size_t)size * sizeof *rim);
    double *numbers = test_alloc((size_t)size * sizeof *numbers);
    test_image out = test_image_new(shape, GP_U32);
    for (int64_t first = 0; first < test_image_samples(labels); first += size) {
        int count = 0;
        for (int64_t i = first; i < first + size; i++)
            if (is_on_a_rim(labels, i, volume)) {
                rim[count] = mask_place_of(labels, i);
                numbers[count++] = test_get(labels, i);
            }
        for (int64_t i = first; i < first + size; i++) {
            double label = test_get(labels, i);
            if (shrink == (label != 0)) {
                double other =
                    nearest_other(labels, i, rim, numbers, count, step, 9 * distance * distance);
                label = other < 0 ? label : shrink ? 0 : other;
            }
            test_set(&out, i, label);
        }
    }
    return out;
}

/* Boxes that overlap each other and the edge, on even coordinates so that ties are common. Frame t
 * has t * t of them, and the later ones are smaller. */
static test_image boxes(gp_shape shape, bool volume, int largest) {
    test_image labels = test_image_new(shape, GP_U32);
    labels.image.kind = GP_KIND_LABELS;
    labels.image.per = volume && shape.z > 1 ? GP_PER_VOLUME : GP_PER_PLANE;
    int64_t frame = test_image_samples(&labels) / shape.t;
    for (int t = 0; t < shape.t; t++)
        for (int k = 0; k < t * t; k++) {
            mask_place centre = mask_place_of(&labels, test_random() % frame);
            int radius = largest / (k + 1);
            uint32_t label = k % 3 ? test_random() | 1 : 1 + test_random() % 3;
            for (int64_t i = 0; i < frame; i++) {
                mask_place p = mask_place_of(&labels, i);
                if (abs(p.x - centre.x / 2 * 2) <= radius &&
                    abs(p.y - centre.y / 2 * 2) <= radius && abs(p.z - centre.z / 2 * 2) <= radius)
                    test_set(&labels, t * frame + i, label);
            }
        }
    return labels;
}

static const char *node_for(bool shrink, const char *distance) {
    return test_printf("{op: %s, in: a, distance: %s}", shrink ? "shrink" : "expand", distance);
}

static void assert_moved(const test_image *labels, bool shrink, const char *written,
                         double distance, thirds step) {
    test_image got = test_eval(test_printf("out: %s", node_for(shrink, written)), labels, 1);
    test_image want = moved(labels, shrink, distance, step);
    test_assert_close(&got, &want, 0, node_for(shrink, written));
    ck_assert_int_eq(got.image.per, labels->image.per);
}

static void assert_pixels(const test_image *labels, bool shrink, double distance) {
    assert_moved(labels, shrink, test_printf("%g", distance), distance, equal_steps);
}

START_TEST(every_shape_is_exact) {
    static const double distances[] = {0.5, 1.5, 5, 32, 33};
    gp_shape shape = mask_shape(_i / 2);
    shape.t = 4;
    test_image labels = boxes(shape, shape.c == 1 && _i % 2, 6);
    for (int k = 0; k < TEST_COUNT(distances); k++)
        assert_pixels(&labels, (_i / 2 + _i + k) % 2, distances[k]);
}

/* Few and distant objects, or wide ones, so that the search gives up. */
START_TEST(long_distances_are_exact) {
    const gp_shape shapes[] = {TEST_SHAPE(4, 1, 1, 900, 37), TEST_SHAPE(4, 1, 1, 20, 700),
                               TEST_SHAPE(4, 200, 1, 3, 18)};
    gp_shape shape = shapes[_i / 2];
    bool shrink = _i % 2;
    test_image labels =
        boxes(shape, true, shrink ? 1 + GP_MAX(shape.y, GP_MAX(shape.z, shape.x)) / 2 : 1);
    assert_pixels(&labels, shrink, 20);
    assert_pixels(&labels, shrink, 45);
    assert_pixels(&labels, shrink, 1e9);
}

START_TEST(steps_follow_the_calibration) {
    thirds step = _i / 2 ? (thirds){2, 10} : (thirds){5, 1};
    test_image labels = boxes(TEST_SHAPE(4, 9, 1, 31, 45), true, _i % 2 ? 12 : 2);
    labels.image.calibration =
        (gp_calibration){.x_um = 0.3, .y_um = 0.1 * step.y, .z_um = (float)(0.1 * step.z)};
    assert_moved(&labels, _i % 2, "5", 5, step);
    assert_moved(&labels, _i % 2, "0.6um", 2, step);
    assert_moved(&labels, _i % 2, "12um", 40, step);
}

START_TEST(large_items_are_the_same_in_parts) {
    test_image labels =
        boxes(_i ? TEST_SHAPE(3, 9, 1, 30, 300) : TEST_SHAPE(3, 1, 1, 400, 301), true, 4);
    for (int distance = 7; distance < 100; distance *= 9) {
        test_image want = moved(&labels, false, distance, equal_steps);
        mask_assert_divisible(node_for(false, test_printf("%d", distance)), &labels, 1, &want);
    }
}

START_TEST(what_cannot_be_done_is_refused) {
    test_image labels = boxes(TEST_SHAPE(2, 1, 1, 2, 40000), false, 1);
    test_assert_refused("out: {op: expand, in: a, distance: 35000}", &labels, 1, 2, "too long");
    test_assert_refused("out: {op: expand, in: a, distance: {x: 2}}", &labels, 1, 2, "one length");
    test_assert_refused("out: {op: shrink, in: a, distance: 2um}", &labels, 1, 2, "calibration");
    assert_pixels(&labels, false, 30000);
}

TEST_SUITE(expand, TEST_KERNELS) {
    tcase_add_loop_test(tests, every_shape_is_exact, 0, mask_cases(2 * MASK_SHAPES, 4));
    tcase_add_loop_test(tests, long_distances_are_exact, 0, mask_cases(6, 2));
    tcase_add_loop_test(tests, steps_follow_the_calibration, 0, mask_cases(4, 1));
    tcase_add_loop_test(tests, large_items_are_the_same_in_parts, 0, mask_cases(2, 0));
    tcase_add_test(tests, what_cannot_be_done_is_refused);
}
