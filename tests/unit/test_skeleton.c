#include "tests/unit/masks.h"

#include <string.h>

/* Conditions G1 to G3 of Guo and Hall. The neighbours go anticlockwise from the east. */
static bool goes(const uint8_t *plane, gp_shape shape, int y, int x, int pass) {
    static const int dx[8] = {1, 1, 0, -1, -1, -1, 0, 1}, dy[8] = {0, -1, -1, -1, 0, 1, 1, 1};
    bool set[9];
    for (int k = 0; k < 9; k++) {
        int row = y + dy[k % 8], column = x + dx[k % 8];
        set[k] = row >= 0 && row < shape.y && column >= 0 && column < shape.x &&
                 plane[row * shape.x + column];
    }
    int groups = 0, even_pairs = 0, odd_pairs = 0, side = 4 * pass;
    for (int k = 0; k < 8; k += 2) {
        groups += !set[k] && (set[k + 1] || set[k + 2]);
        even_pairs += set[k] || set[k + 1];
        odd_pairs += set[k + 1] || set[k + 2];
    }
    int pairs = GP_MIN(even_pairs, odd_pairs);
    return groups == 1 && pairs >= 2 && pairs <= 3 &&
           !(set[side] && (set[side + 1] || set[side + 2] || !set[(side + 7) % 8]));
}

static test_image thinned(const test_image *mask) {
    gp_shape shape = mask->image.shape;
    int size = shape.y * shape.x;
    test_image out = test_image_new(shape, GP_U8);
    uint8_t *before = test_alloc((size_t)size);
    for (int64_t i = 0; i < test_image_samples(mask); i++)
        test_set(&out, i, test_get(mask, i) != 0 ? 255 : 0);
    for (int64_t first = 0; first < test_image_samples(mask); first += size) {
        uint8_t *plane = (uint8_t *)out.data + first;
        for (int pass = 0, idle = 0; idle < 2; pass = !pass) {
            memcpy(before, plane, (size_t)size);
            for (int i = 0; i < size; i++)
                if (before[i] && goes(before, shape, i / shape.x, i % shape.x, pass))
                    plane[i] = 0;
            idle = memcmp(before, plane, (size_t)size) == 0 ? idle + 1 : 0;
        }
    }
    return out;
}

static void assert_thinned(const test_image *mask) {
    test_image got = test_eval("out: {op: skeleton, in: a}", mask, 1), want = thinned(mask);
    test_assert_close(&got, &want, 0, "skeleton");
    ck_assert_int_eq(got.image.kind, GP_KIND_MASK);
}

START_TEST(every_pattern_is_thinned) {
    test_image mask = mask_make_all(mask_shape(_i), (gp_dtype)(_i % 4));
    assert_thinned(&mask);
}

/* The tiles in the middle sleep until the rim, or a hole that grows, comes near. */
START_TEST(thick_objects_take_many_rounds) {
    test_image mask = mask_make(TEST_SHAPE(2, 1, 1, 170, 201), GP_U8, MASK_FULL);
    for (int k = 0; k < 3; k++)
        test_set(&mask, test_random() % (170 * 201), 0);
    assert_thinned(&mask);
}

TEST_SUITE(skeleton, TEST_KERNELS) {
    tcase_add_loop_test(tests, every_pattern_is_thinned, 0, mask_cases(MASK_SHAPES, 3));
    tcase_add_loop_test(tests, thick_objects_take_many_rounds, 0, mask_cases(1, 0));
}
