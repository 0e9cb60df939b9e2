#include "tests/unit/test_regions.h"

static bool touches_border(test_region region, gp_shape shape, gp_per per) {
    for (int i = 0; i < region.area; i++) {
        test_pixel at = region.pixels[i];
        if (at.x == 0 || at.y == 0 || at.x == shape.x - 1 || at.y == shape.y - 1 ||
            (per == GP_PER_VOLUME && (at.z == 0 || at.z == shape.z - 1)))
            return true;
    }
    return false;
}

static void check_filter(const test_image *labels, int least, int most, bool drop) {
    gp_shape shape = labels->image.shape;
    gp_per per = labels->image.per;
    test_image want = test_image_new(shape, GP_U32);
    const test_region *regions = test_regions(labels, shape);
    int kept = 0;
    for (const test_region *r = regions; r->area; r++) {
        if (r > regions && !test_same_scope(per, *r->pixels, *r[-1].pixels))
            kept = 0;
        if (r->area < least || r->area > most || (drop && touches_border(*r, shape, per)))
            continue;
        kept++;
        for (const test_pixel *at = r->pixels; at < r->pixels + r->area; at++)
            test_set(&want, test_index(&want, at->t, at->z, at->c, at->y, at->x), kept);
    }
    const char *node =
        test_printf("out: {op: filter_objects, in: a, min_area: %d, max_area: %d, border: %s}",
                    least, most, drop ? "drop" : "keep");
    test_image got = test_eval(node, labels, 1);
    test_assert_close(&got, &want, 0, node);
}

START_TEST(objects_stay_by_size_and_place) {
    test_pattern pattern = (test_pattern)(_i / 2);
    bool dust = pattern == TEST_LABELS_DUST || pattern == TEST_LABELS_WILD_DUST;
    test_image labels =
        test_labels(dust ? TEST_SHAPE(1, 3, 2, 18, 11) : TEST_SHAPE(2, 5, 1, 37, 133),
                    (gp_per)(_i % 2), pattern);
    check_filter(&labels, 0, INT32_MAX, !dust);
    check_filter(&labels, dust ? 1 : 29, dust ? 1 : 226, dust);
}
END_TEST

START_TEST(large_and_tiny_planes) {
    test_image large = test_labels(TEST_SHAPE(1, 1, 1, 300, 340), GP_PER_PLANE, (test_pattern)_i);
    test_image dot = test_labels(TEST_SHAPE(1, 4, 1, 1, 1), GP_PER_PLANE, (test_pattern)_i);
    check_filter(&large, 13, 300, true);
    check_filter(&dot, 1, 1, false);
}
END_TEST

START_TEST(unfit_requests_are_refused) {
    test_image in = test_image_noise(TEST_SHAPE(1, 1, 1, 4, 4), GP_U8);
    test_assert_refused("out: {op: filter_objects, in: a}", &in, 1, 2, "`label`");
    test_assert_refused("out: {op: filter_objects, in: a, min_area: 3, max_area: 2}", &in, 1, 2,
                        "no object would stay");
}
END_TEST

TEST_SUITE(filter_objects, TEST_KERNELS) {
    tcase_add_loop_test(tests, objects_stay_by_size_and_place, 0, 2 * TEST_LABEL_PATTERNS);
    tcase_add_loop_test(tests, large_and_tiny_planes, TEST_LABELS_COMPACT,
                        TEST_LABELS_SCATTERED + 1);
    tcase_add_test(tests, unfit_requests_are_refused);
}
