/* The sums that compare two images within an object: both GP_U16 or both GP_F32, with two GP_U8
 * masks or none. A pixel at which either image is NaN is left out.
 *
 * As in moments.h, all sums are of integers. Floats take a first sweep for their extremes, and are
 * then counted in steps of 2^-51 of their largest magnitude, from GP_PAIR_ZERO so that none is
 * negative. */
#ifndef GP_KERNELS_PAIR_H
#define GP_KERNELS_PAIR_H

#include "kernels/measure/percentiles.h"

#define GP_PAIR_ZERO (1ULL << 51)

/* With both factors cut into two limbs, a sum of products is three words: low times low, the two
 * mixed terms, and high times high. */
enum { GP_PRODUCT_WORDS = 3 };

/* The words that at most GP_PARTIAL_SAMPLES pixels add up to. Of each two, the first is for the
 * first image. The sums in masks count from 0, and have a sign. */
enum {
    GP_PAIR_PIXELS,
    GP_PAIR_SUMS,
    GP_PAIR_SQUARES = GP_PAIR_SUMS + 2,
    GP_PAIR_PRODUCTS = GP_PAIR_SQUARES + 2 * GP_PRODUCT_WORDS,
    GP_PAIR_IN_OWN_MASK = GP_PAIR_PRODUCTS + GP_PRODUCT_WORDS,
    GP_PAIR_IN_BOTH_MASKS = GP_PAIR_IN_OWN_MASK + 2,
    GP_PAIR_WORDS = GP_PAIR_IN_BOTH_MASKS + 2
};

/* An object's totals have two limbs for each word, and the extremes of each image. */
enum { GP_PAIR_TOTAL_SUMS = 2 * GP_PAIR_WORDS, GP_PAIR_MAXIMA = 2 * GP_MOMENT_MAXIMA };

typedef struct {
    uint32_t first, second; /* as in typed.h */
    bool in_first_mask, in_second_mask;
} gp_pair_pixel;

typedef struct {
    double first, second;
} gp_pair_scales;

GP_INLINE gp_pair_scales gp_pair_scales_of(const uint32_t *maxima) {
    gp_pair_scales scales = {gp_moment_scale(maxima) / 2,
                             gp_moment_scale(maxima + GP_MOMENT_MAXIMA) / 2};
    return scales;
}

/* All ones for a pixel that counts, and otherwise 0. */
GP_INLINE uint64_t gp_pair_counts(gp_pair_pixel pixel, gp_dtype dtype) {
    return (uint64_t)((int)gp_word_is_nan(pixel.first, dtype) |
                      (int)gp_word_is_nan(pixel.second, dtype)) -
           1;
}

GP_INLINE void gp_pair_widen(uint32_t *extremes, uint32_t word, uint32_t counts) {
    uint32_t ordinal = gp_word_ordinal(word, GP_F32);
    extremes[GP_LEAST] = GP_MAX(extremes[GP_LEAST], ~ordinal & counts);
    extremes[GP_GREATEST] = GP_MAX(extremes[GP_GREATEST], ordinal & counts);
}

GP_INLINE void gp_pair_add_extremes(uint32_t *maxima, gp_pair_pixel pixel) {
    uint32_t counts = (uint32_t)gp_pair_counts(pixel, GP_F32);
    gp_pair_widen(maxima, pixel.first, counts);
    gp_pair_widen(maxima + GP_MOMENT_MAXIMA, pixel.second, counts);
}

/* An infinity gives rubbish, but the extremes show that there was one. */
GP_INLINE uint64_t gp_pair_steps(uint32_t word, gp_dtype dtype, double scale) {
    if (dtype != GP_F32)
        return word;
    return gp_double_bits((double)gp_bits_float(word) * scale + 0x1.8p52) - gp_double_bits(0x1p52);
}

GP_INLINE void gp_pair_add_product(uint64_t *words, gp_dtype dtype, uint64_t x, uint64_t y) {
    if (dtype != GP_F32) {
        words[0] += (uint64_t)((uint32_t)x * (uint32_t)y);
        return;
    }
    uint32_t x_low = (uint32_t)x & GP_LIMB_MASK, x_high = (uint32_t)(x >> GP_LIMB_BITS);
    uint32_t y_low = (uint32_t)y & GP_LIMB_MASK, y_high = (uint32_t)(y >> GP_LIMB_BITS);
    words[0] += (uint64_t)x_low * y_low;
    words[1] += (uint64_t)x_low * y_high + (uint64_t)x_high * y_low;
    words[2] += (uint64_t)x_high * y_high;
}

GP_INLINE void gp_pair_add_sums(uint64_t *words, gp_dtype dtype, gp_pair_pixel pixel,
                                gp_pair_scales scales) {
    uint64_t counts = gp_pair_counts(pixel, dtype), zero = dtype == GP_F32 ? GP_PAIR_ZERO : 0;
    uint64_t x = gp_pair_steps(pixel.first, dtype, scales.first) & counts;
    uint64_t y = gp_pair_steps(pixel.second, dtype, scales.second) & counts;
    words[GP_PAIR_PIXELS] += counts & 1;
    words[GP_PAIR_SUMS] += x;
    words[GP_PAIR_SUMS + 1] += y;
    gp_pair_add_product(words + GP_PAIR_SQUARES, dtype, x, x);
    gp_pair_add_product(words + GP_PAIR_SQUARES + GP_PRODUCT_WORDS, dtype, y, y);
    gp_pair_add_product(words + GP_PAIR_PRODUCTS, dtype, x, y);
    uint64_t in_first = counts & (0 - (uint64_t)pixel.in_first_mask);
    uint64_t in_second = counts & (0 - (uint64_t)pixel.in_second_mask);
    words[GP_PAIR_IN_OWN_MASK] += (x - zero) & in_first;
    words[GP_PAIR_IN_OWN_MASK + 1] += (y - zero) & in_second;
    words[GP_PAIR_IN_BOTH_MASKS] += (x - zero) & in_first & in_second;
    words[GP_PAIR_IN_BOTH_MASKS + 1] += (y - zero) & in_first & in_second;
}

GP_INLINE bool gp_pair_word_is_signed(int word) {
    return word >= GP_PAIR_IN_OWN_MASK;
}

/* What the words add to one of the GP_PAIR_TOTAL_SUMS. */
GP_INLINE uint64_t gp_pair_limb(const uint64_t *words, int sum) {
    uint64_t word = words[sum / 2];
    if (sum % 2 == 0)
        return word & GP_LIMB_MASK;
    return gp_pair_word_is_signed(sum / 2) ? (uint64_t)((int64_t)word >> GP_LIMB_BITS)
                                           : word >> GP_LIMB_BITS;
}

#endif
