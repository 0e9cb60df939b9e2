#include "kernels/common/elementary.h"
#include "tests/support/harness.h"

/* In units of the last place of a number with so many bits. Zeros and infinities must be exact. */
static double error_in_ulp(double got, long double want, int bits, int least_exponent) {
    double rounded = bits == FLT_MANT_DIG ? (float)want : (double)want;
    if (isnan(got) || isnan(rounded))
        return isnan(got) && isnan(rounded) ? 0 : INFINITY;
    if (isinf(rounded) || want == 0)
        return got == rounded && !signbit(got) == !signbit(rounded) ? 0 : INFINITY;
    return (double)ldexpl(fabsl(got - want), bits - GP_MAX(ilogbl(want) + 1, least_exponent));
}

static void check(const char *name, float x, float y, float got, double want, double most) {
    if (!(error_in_ulp(got, want, FLT_MANT_DIG, FLT_MIN_EXP) <= most))
        ck_abort_msg("%s of %a, %a is %a, not %a", name, x, y, got, want);
}

static void check_all(float x, float y) {
    check("log", x, 0, gp_logf(x), log((double)x), 1);
    check("exp", x, 0, gp_expf(x), exp((double)x), 1);
    check("pow", x, y, gp_powf(x, y), pow((double)x, y), 0.51);
    check("atan2", x, y, gp_atan2f(x, y), atan2((double)x, y), 2);
    double wide = (double)x * y * y * y * y * y * y * y;
    if (!(error_in_ulp(gp_log_double(wide), logl(wide), DBL_MANT_DIG, DBL_MIN_EXP) <= 1.5))
        ck_abort_msg("the double log of %a is %a", wide, gp_log_double(wide));
}

START_TEST(special_values) {
    static const float values[] = {0,   1,       2,       3,      0.5F,     2.5F,     88.8F,
                                   104, FLT_MIN, FLT_MAX, 1e-45F, 16777215, INFINITY, NAN};
    for (int i = 0; i < 2 * TEST_COUNT(values); i++)
        for (int k = 0; k < 2 * TEST_COUNT(values); k++)
            check_all(i % 2 ? -values[i / 2] : values[i / 2],
                      k % 2 ? -values[k / 2] : values[k / 2]);
}
END_TEST

static float uniform(float low, float high) {
    return low + (high - low) * (float)(test_random() >> 8) * 0x1p-24F;
}

START_TEST(random_values) {
    for (int i = 0; i < 30000; i++) {
        float any = gp_bits_float(test_random()), other = gp_bits_float(test_random());
        if (!isnan(any) && !isnan(other))
            check_all(any, other);
        check_all(uniform(0, 4), uniform(-4, 4));
        check_all(uniform(-110, 110), floorf(uniform(-25, 25)));
    }
}
END_TEST

TEST_SUITE(elementary, TEST_HOST) {
    tcase_add_test(tests, special_values);
    tcase_add_test(tests, random_values);
}
