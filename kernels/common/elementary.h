/* Elementary functions that give the same bits under every compiler, since they use only
 * operations that IEEE 754 defines exactly. Zeros, infinities and NaN are treated as in C and
 * NumPy. None branches, so loops over them vectorise. */
#ifndef GP_KERNELS_ELEMENTARY_H
#define GP_KERNELS_ELEMENTARY_H

#include "kernels/common/sample.h"

#include <float.h>

/* Unrolls the next loop wholly, once inlining shows that it runs at most so many times. */
#define GP_PRAGMA(words) _Pragma(#words)
#ifdef __CUDACC__
#define GP_UNROLL(times) GP_PRAGMA(unroll)
#else
#define GP_UNROLL(times) GP_PRAGMA(GCC unroll times)
#endif

GP_INLINE uint64_t gp_double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GP_INLINE double gp_bits_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Both take the coefficient of the highest power first. */
GP_INLINE float gp_polynomialf(float x, const float *terms, int count) {
    float sum = terms[0];
    GP_UNROLL(16)
    for (int i = 1; i < count; i++)
        sum = fmaf(sum, x, terms[i]);
    return sum;
}

GP_INLINE double gp_polynomial(double x, const double *terms, int count) {
    double sum = terms[0];
    GP_UNROLL(16)
    for (int i = 1; i < count; i++)
        sum = fma(sum, x, terms[i]);
    return sum;
}

/* For positive, finite x: the m in [sqrt(1/2), sqrt(2)) with x = m * 2^exponent. */
GP_INLINE float gp_split_exponent(float x, float *exponent) {
    uint32_t bits = gp_float_bits(x < FLT_MIN ? x * 0x1p23F : x);
    uint32_t whole = (bits - 0x3F3504F3U) & 0xFF800000U;
    *exponent = (float)((int32_t)whole >> 23) - (x < FLT_MIN ? 23.0F : 0.0F);
    return gp_bits_float(bits - whole);
}

/* ln 2 in two parts; the first is short enough that its multiples are exact. */
#define GP_LN2_HIGH 0x1.62e4p-1F
#define GP_LN2_LOW 0x1.7f7d1cp-20F
#define GP_LN2 0x1.62e42fefa39efp-1

/* Within 1 ulp. This polynomial, and those of gp_expf and gp_atan2f, are minimax fits. */
GP_INLINE float gp_logf(float x) {
    const float terms[] = {-0.0762286186F, 0.129084989F,  -0.132446885F,
                           0.14181219F,    -0.166087627F, 0.20002F,
                           -0.250016004F,  0.333333254F,  -0.499999881F};
    float exponent, f = gp_split_exponent(x, &exponent) - 1;
    float small = fmaf(gp_polynomialf(f, terms, 9) * f, f, exponent * GP_LN2_LOW);
    float result = fmaf(exponent, GP_LN2_HIGH, f + small);
    result = x < INFINITY ? result : x;
    result = x == 0 ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

/* Within 1 ulp. */
GP_INLINE float gp_expf(float x) {
    const float terms[] = {
        0.00138207432F, 0.0083686756F, 0.0416682661F, 0.166665211F, 0.49999994F, 1, 1};
    const float rounder = 0x1.8p23F; /* a sum with this has its whole part in the lowest bits */
    x = x < -104 ? -104 : x;
    x = x > 89 ? 89 : x;
    float shifted = fmaf(x, 0x1.715476p0F, rounder), whole = shifted - rounder;
    float rest = fmaf(whole, -GP_LN2_LOW, fmaf(whole, -GP_LN2_HIGH, x));
    /* Two factors, as one cannot reach the subnormal numbers or overflow. */
    uint32_t biased = gp_float_bits(shifted) - gp_float_bits(rounder) + 2 * 127;
    return gp_polynomialf(rest, terms, 7) * gp_bits_float(biased / 2 << 23) *
           gp_bits_float((biased - biased / 2) << 23);
}

/* ln(1 + f) for 1 + f in [sqrt(1/2), sqrt(2)], as 2 artanh(f / (2 + f)). Each of up to ten terms
 * gives five bits. */
GP_INLINE double gp_log_near_one(double f, int count) {
    const double terms[] = {2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13,
                            2.0 / 11, 2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3};
    double s = f / (2 + f);
    return fma(s, fma(s * s, gp_polynomial(s * s, terms + 10 - count, count), -f), f);
}

/* Within 1.5 ulp. */
GP_INLINE double gp_log_double(double x) {
    uint64_t bits = gp_double_bits(x < DBL_MIN ? x * 0x1p52 : x);
    uint64_t whole = (bits - 0x3FE6A09E667F3BCDULL) & 0xFFF0000000000000ULL;
    double exponent = (double)((int32_t)(whole >> 32) >> 20) - (x < DBL_MIN ? 52 : 0);
    double near = gp_log_near_one(gp_bits_double(bits - whole) - 1, 10);
    double result = fma(exponent, GP_LN2, fma(exponent, 0x1.abc9e3b39803fp-56, near));
    result = x < (double)INFINITY ? result : x;
    result = x == 0 ? -(double)INFINITY : result;
    return x < 0 ? (double)NAN : result;
}

/* e^x to 36 bits, for x in [-700, 700]. */
GP_INLINE double gp_exp_coarse(double x) {
    const double terms[] = {1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
                            1.0 / 24,     1.0 / 6,     1.0 / 2,    1,         1};
    const double rounder = 0x1.8p52 + 1023;
    double shifted = fma(x, 1 / GP_LN2, rounder);
    return gp_polynomial(fma(shifted - rounder, -GP_LN2, x), terms, 10) *
           gp_bits_double(gp_double_bits(shifted) << 52);
}

/* Within 0.51 ulp, so a power that a float can hold is exact. */
GP_INLINE float gp_powf(float x, float y) {
    float size = fabsf(x), exponent, mantissa = gp_split_exponent(size, &exponent);
    exponent = size < INFINITY ? exponent : size;
    exponent = size == 0 ? -INFINITY : exponent;
    double power = (double)y * fma((double)exponent, GP_LN2, gp_log_near_one(mantissa - 1, 6));
    power = power < -200 ? -200 : power;
    power = power > 200 ? 200 : power;
    float result = (float)gp_exp_coarse(power);
    result = size == 1 ? 1 : result;
    result = y == 0 ? 1 : result;
    /* What a negative base multiplies that by. */
    float sign = floorf(y * 0.5F) == y * 0.5F ? 1.0F : -1.0F;
    float fractional = size == 0 || size == INFINITY ? 1 : NAN;
    sign = floorf(y) == y ? sign : fractional;
    return (int32_t)gp_float_bits(x) < 0 ? result * sign : result;
}

/* Within 2 ulp. */
GP_INLINE float gp_atan2f(float y, float x) {
    const float terms[] = {0.00292035984F, -0.0163665209F, 0.0432094261F, -0.0755199343F,
                           0.106658928F,   -0.142110243F,  0.199937686F,  -0.333331525F};
    const float right_angle = 0x1.921fb6p0F;
    float across = fabsf(x), up = fabsf(y);
    float ratio = (up > across ? across : up) / (up > across ? up : across);
    float diagonal = up == 0 ? 0.0F : 1.0F;
    ratio = up == across ? diagonal : ratio;
    float square = ratio * ratio;
    float angle = fmaf(gp_polynomialf(square, terms, 8) * square, ratio, ratio);
    angle = up > across ? right_angle - angle : angle;
    angle = (int32_t)gp_float_bits(x) < 0 ? 2 * right_angle - angle : angle;
    return copysignf(angle, y);
}

#endif
