#include "tests/unit/stacks.h"

enum { MAX, SUM, MEAN };

static double of_block(const test_image *in, gp_shape at, gp_shape block, int method) {
    int count = block.z * block.y * block.x;
    double max = NAN, sum = 0;
    for (int i = 0; i < count; i++) {
        gp_shape place = test_place(block, i);
        for (int axis = 0; axis < GP_AXES; axis++)
            place.size[axis] += at.size[axis] * block.size[axis];
        max = fmax(max, test_at(in, place));
        sum += test_at(in, place);
    }
    return method == MAX ? max : method == SUM ? sum : sum / count;
}

static void check(test_image in, int z, int y, int x) {
    static const char *const methods[] = {"max", "sum", "mean"};
    gp_shape block = TEST_SHAPE(1, z, 1, y, x), shape = in.image.shape;
    for (int axis = 0; axis < GP_AXES; axis++)
        shape.size[axis] /= block.size[axis];
    for (int m = 0; m < TEST_COUNT(methods); m++) {
        const char *node = test_printf(
            "out: {op: bin, in: a, size: {z: %d, y: %d, x: %d}, method: %s}", z, y, x, methods[m]);
        test_image got = test_eval(node, &in, 1);
        test_image want = test_image_new(shape, m ? GP_F32 : in.image.dtype);
        for (int64_t i = 0; i < test_image_samples(&want); i++)
            test_set(&want, i, of_block(&in, test_place(shape, i), block, m));
        test_assert_near(&got, &want, m ? 0x1p-23 : 0, node);
    }
}

START_TEST(blocks_of_every_shape) {
    static const int sizes[][3] = {{1, 2, 2}, {2, 3, 3}, {1, 4, 4},
                                   {5, 1, 1}, {2, 1, 7}, {1, 1, 1}};
    test_image in = test_stack(TEST_SHAPE(1, 5, 2, 19, 29), _i, 100);
    for (int i = 0; i < TEST_COUNT(sizes); i++)
        check(in, sizes[i][0], sizes[i][1], sizes[i][2]);
}
END_TEST

START_TEST(wide_images_and_blocks) {
    test_image in = test_stack(TEST_SHAPE(1, 1, 1, 3, 4300), _i, 0);
    check(in, 1, 2, 3);
    check(in, 1, 1, 101);
    check(in, 1, 3, 1023);
}
END_TEST

START_TEST(sums_beyond_32_bits) {
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 260, 260), GP_U16);
    for (int64_t i = 0; i < test_image_samples(&in); i++)
        test_set(&in, i, 65535);
    check(in, 1, 260, 260);
    check(in, 1, 128, 256);
}
END_TEST

START_TEST(descriptions_follow_the_blocks) {
    test_image in = test_described_stack();
    test_image out = test_eval("out: {op: bin, in: a, size: {z: 3, y: 4, x: 2}}", &in, 1);
    test_assert_calibration(&out, (gp_calibration){0.5, 2, 6, 8});
    ck_assert_str_eq(out.image.channel_names[1], "actin");
    ck_assert(test_keeps_mask("{op: bin, in: m, size: 2, method: max}"));
    ck_assert(!test_keeps_mask("{op: bin, in: m, size: 2}"));
    test_assert_refused("out: {op: bin, in: a, size: 9}", &in, 1, 2, "no whole block");
}
END_TEST

TEST_SUITE(bin, TEST_KERNELS) {
    tcase_add_loop_test(tests, blocks_of_every_shape, 0, TEST_TYPES);
    tcase_add_loop_test(tests, wide_images_and_blocks, 0, TEST_TYPES);
    tcase_add_test(tests, sums_beyond_32_bits);
    tcase_add_test(tests, descriptions_follow_the_blocks);
}
