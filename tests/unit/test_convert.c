#include "tests/support/harness.h"

#include <math.h>
#include <string.h>

/* Their scales are powers of two, so that ties are exact. */
static const double ranges[][2] = {
    {0, 510}, {1000.5, 5080.5}, {300, 300 + 255.0 / 256}, {-9e4, 40560}};

START_TEST(every_uint16_is_stretched_and_those_outside_are_counted) {
    double low = ranges[_i][0], high = ranges[_i][1];
    test_image in = test_image_new(TEST_SHAPE(1, 1, 1, 199, 331), GP_U16);
    test_image want = test_image_new(in.image.shape, GP_U8);
    int clipped = 0;
    for (int64_t i = 0; i < test_image_samples(&in); i++) {
        double sample = (double)(i % 65536), level = rint((sample - low) * 255 / (high - low));
        test_set(&in, i, sample);
        test_set(&want, i, fmin(fmax(level, 0), 255));
        clipped += level < 0 || level > 255;
    }
    const char *node =
        test_printf("out: {op: convert, in: a, dtype: uint8, range: [%.17g, %.17g]}", low, high);
    test_image got = test_eval(node, &in, 1);
    test_assert_close(&got, &want, 0, node);
    ck_assert_msg(strstr(test_messages(), test_printf(" %d ", clipped)), "not %d: %s", clipped,
                  test_messages());
}
END_TEST

TEST_SUITE(convert, TEST_KERNELS) {
    tcase_add_loop_test(tests, every_uint16_is_stretched_and_those_outside_are_counted, 0,
                        TEST_COUNT(ranges));
}
