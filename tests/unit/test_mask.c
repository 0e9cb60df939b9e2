#include "tests/unit/masks.h"
#include "tests/unit/stacks.h"

static void assert_masked(const test_image *in, const test_image *where, gp_shape shape) {
    for (int inside = 0; inside < 2; inside++) {
        const char *node = test_printf("out: {op: mask, in: a, %sside: b}", inside ? "in" : "out");
        test_image want = test_image_new(shape, in->image.dtype);
        for (int64_t i = 0; i < test_image_samples(&want); i++) {
            gp_shape at = test_place(shape, i);
            test_set(&want, i, (test_at(where, at) != 0) == inside ? test_at(in, at) : 0);
        }
        test_image got = test_eval(node, (test_image[]){*in, *where}, 2);
        test_assert_close(&got, &want, 0, node);
        ck_assert_int_eq(got.image.kind, in->image.kind);
    }
}

START_TEST(keeps_one_side) {
    test_image where = mask_make_all(mask_shape(_i), (gp_dtype)(_i / 2 % 4));
    test_image in = test_stack(where.image.shape, (gp_dtype)(_i % 4), 9);
    assert_masked(&in, &where, where.image.shape);
}

START_TEST(both_inputs_broadcast) {
    test_image in = test_stack(TEST_SHAPE(2, 1, 3, 1, 70), (gp_dtype)_i, 9);
    test_image where = mask_make(TEST_SHAPE(1, 4, 1, 9, 1), GP_U8, MASK_NOISE);
    assert_masked(&in, &where, TEST_SHAPE(2, 4, 3, 9, 70));
}

START_TEST(needs_just_one_side) {
    test_image in = test_stack(TEST_SHAPE(1, 1, 1, 4, 5), GP_U8, 0);
    test_assert_refused("out: {op: mask, in: a}", &in, 1, 2, "needs 'inside' or 'outside'");
    test_assert_refused("out: {op: mask, in: a, inside: a, outside: a}", &in, 1, 2, "not both");
    ck_assert(test_keeps_mask("{op: mask, in: m, outside: a}"));
}

TEST_SUITE(mask, TEST_KERNELS) {
    tcase_add_loop_test(tests, keeps_one_side, 0, mask_cases(MASK_SHAPES, 4));
    tcase_add_loop_test(tests, both_inputs_broadcast, 0, 4);
    tcase_add_test(tests, needs_just_one_side);
}
