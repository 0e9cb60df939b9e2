/* The count, extremes, sum and spread of samples, gathered in integers so that the order in which
 * they arrive cannot change a bit of the result.
 *
 * Integer samples are summed exactly. Floats take two sweeps: the first finds the extremes, and the
 * second sums each sample as a multiple of 2^-52 of the largest magnitude, which is exact for all
 * samples within 2^28 of it. The totals are 64-bit sums and 32-bit maxima, and all start at zero.
 * The least sample is kept as the maximum of the inverted ordinals. */
#ifndef GP_KERNELS_MOMENTS_H
#define GP_KERNELS_MOMENTS_H

#include "kernels/common/elementary.h"
#include "kernels/stacks/typed.h"

/* With no samples, `count` is 0 and the rest are NaN. */
typedef struct {
    double count, sum, min, max;
    double deviations; /* the sum of the squared distances from the mean */
} gp_stats;

/* A sum too long for one word is kept in several *limbs* of 26 bits. The rest of each word takes
 * the carries of up to GP_MOST_SAMPLES samples. Samples of up to 16 bits need only the first three
 * sums. */
enum { GP_SUM_LOW, GP_SQUARES, GP_SUM_HIGH = GP_SQUARES + 4, GP_COUNTED, GP_WIDE_SUMS };
enum { GP_NARROW_SUMS = 3, GP_LIMB_BITS = 26, GP_LIMB_MASK = (1 << GP_LIMB_BITS) - 1 };
enum { GP_LEAST /* inverted */, GP_GREATEST, GP_MOMENT_MAXIMA };
#define GP_MOST_SAMPLES 0x1p36

typedef enum { GP_SWEEP_EXTREMES = 1, GP_SWEEP_SUMS = 2, GP_SWEEP_BOTH = 3 } gp_sweep;

/* The largest magnitudes, as bits, that count as samples: without infinities, and with them. */
enum { GP_FINITE_BITS = 0x7F7FFFFF, GP_INFINITE_BITS = 0x7F800000 };

/* The moments of at most GP_PARTIAL_SAMPLES samples. With a sample's magnitude as the limbs a and
 * b, the squares are `high` = a * a, `cross` = a * b and `low` = b * b. */
typedef struct {
    uint64_t sum, low, cross, high;
    uint32_t count, least, greatest;
} gp_partial;

enum { GP_PARTIAL_SAMPLES = 2048 };

GP_INLINE bool gp_is_wide(gp_dtype dtype) {
    return dtype == GP_F32 || dtype == GP_U32;
}

GP_INLINE int gp_moment_sums(gp_dtype dtype) {
    return gp_is_wide(dtype) ? (int)GP_WIDE_SUMS : (int)GP_NARROW_SUMS;
}

GP_INLINE gp_sweep gp_first_sweep(gp_dtype dtype) {
    return dtype == GP_F32 ? GP_SWEEP_EXTREMES : GP_SWEEP_BOTH;
}

/* A sample's ordinal is an unsigned integer that sorts as the sample does, with -0 below +0. No
 * float but a NaN has the ordinal 0. */
GP_INLINE uint32_t gp_word_ordinal(uint32_t word, gp_dtype dtype) {
    return dtype == GP_F32 ? word ^ ((uint32_t)((int32_t)word >> 31) | 0x80000000U) : word;
}

GP_INLINE uint32_t gp_ordinal_word(uint32_t ordinal, gp_dtype dtype) {
    return dtype == GP_F32 ? ordinal ^ ((uint32_t)((int32_t)~ordinal >> 31) | 0x80000000U)
                           : ordinal;
}

/* The power of two that brings the floats between these extremes below 2^52. */
GP_INLINE double gp_moment_scale(const uint32_t *maxima) {
    uint32_t least = gp_ordinal_word(~maxima[GP_LEAST], GP_F32) >> 23 & 0xFF;
    uint32_t greatest = gp_ordinal_word(maxima[GP_GREATEST], GP_F32) >> 23 & 0xFF;
    return gp_bits_double((uint64_t)(1023 + 51 + 127 - GP_MAX(least, greatest)) << 52);
}

GP_INLINE void gp_partial_add_wide(gp_partial *partial, gp_dtype dtype, uint32_t word,
                                   double scale) {
    uint64_t magnitude = word, sign = 0;
    uint32_t counts = 1;
    if (dtype == GP_F32) {
        counts = (word & 0x7FFFFFFF) <= GP_FINITE_BITS;
        double scaled = (double)gp_bits_float(word & 0x7FFFFFFF & (0 - counts)) * scale;
        magnitude = gp_double_bits(scaled + 0x1p52) - gp_double_bits(0x1p52);
        sign = 0 - (uint64_t)(word >> 31);
    }
    uint32_t a = (uint32_t)(magnitude >> GP_LIMB_BITS), b = (uint32_t)magnitude & GP_LIMB_MASK;
    partial->sum += (magnitude ^ sign) - sign;
    partial->low += (uint64_t)b * b;
    partial->cross += (uint64_t)a * b;
    partial->high += (uint64_t)a * a;
    partial->count += counts;
}

/* `limit` is GP_FINITE_BITS or GP_INFINITE_BITS; it and `scale` matter only for floats. */
GP_INLINE void gp_partial_add(gp_partial *partial, gp_dtype dtype, gp_sweep sweep, uint32_t word,
                              uint32_t limit, double scale) {
    if (sweep & GP_SWEEP_EXTREMES) {
        uint32_t counts = 0 - (uint32_t)(dtype != GP_F32 || (word & 0x7FFFFFFF) <= limit);
        uint32_t ordinal = gp_word_ordinal(word, dtype), least = ~ordinal & counts,
                 greatest = ordinal & counts;
        partial->least = GP_MAX(partial->least, least);
        partial->greatest = GP_MAX(partial->greatest, greatest);
    }
    if (sweep & GP_SWEEP_SUMS && gp_is_wide(dtype)) {
        gp_partial_add_wide(partial, dtype, word, scale);
    } else if (sweep & GP_SWEEP_SUMS) {
        partial->sum += word;
        partial->low += (uint64_t)(word * word);
    }
}

/* What a partial adds to each of the gp_moment_sums(). */
GP_INLINE void gp_partial_limbs(const gp_partial *partial, gp_dtype dtype, uint64_t *limbs) {
    limbs[GP_SUM_LOW] = partial->sum;
    limbs[GP_SQUARES] = partial->low & GP_LIMB_MASK;
    limbs[GP_SQUARES + 1] = partial->low >> GP_LIMB_BITS;
    if (!gp_is_wide(dtype))
        return;
    limbs[GP_SUM_LOW] &= GP_LIMB_MASK;
    limbs[GP_SUM_HIGH] = (uint64_t)((int64_t)partial->sum >> GP_LIMB_BITS);
    limbs[GP_SQUARES + 1] += 2 * (partial->cross & GP_LIMB_MASK);
    limbs[GP_SQUARES + 2] = 2 * (partial->cross >> GP_LIMB_BITS) + (partial->high & GP_LIMB_MASK);
    limbs[GP_SQUARES + 3] = partial->high >> GP_LIMB_BITS;
    limbs[GP_COUNTED] = partial->count;
}

/* Leaves 26 bits in every limb but the last, which has the sign. */
GP_INLINE void gp_limbs_carry(int64_t *limbs, int count) {
    for (int i = 0; i + 1 < count; i++) {
        limbs[i + 1] += limbs[i] >> GP_LIMB_BITS;
        limbs[i] &= GP_LIMB_MASK;
    }
}

GP_INLINE double gp_limbs_value(const int64_t *limbs, int count) {
    double value = 0;
    for (int i = count - 1; i >= 0; i--)
        value = value * (1 << GP_LIMB_BITS) + (double)limbs[i];
    return value;
}

/* Fills in the sum and the deviations, from n * squares - sum * sum taken exactly. */
GP_INLINE void gp_moments_spread(const uint64_t *sums, bool wide, uint64_t count, double scale,
                                 gp_stats *summary) {
    int64_t sum[4] = {(int64_t)sums[GP_SUM_LOW], wide ? (int64_t)sums[GP_SUM_HIGH] : 0, 0, 0};
    int64_t squares[6] = {0, 0, 0, 0, 0, 0}, spread[7] = {0, 0, 0, 0, 0, 0, 0};
    for (int i = 0; i < (wide ? 4 : 2); i++) {
        squares[i] += (int64_t)(sums[GP_SQUARES + i] & GP_LIMB_MASK);
        squares[i + 1] += (int64_t)(sums[GP_SQUARES + i] >> GP_LIMB_BITS);
    }
    gp_limbs_carry(sum, 4);
    gp_limbs_carry(squares, 6);
    for (int i = 0; i < 6; i++) {
        spread[i] += squares[i] * (int64_t)(count & GP_LIMB_MASK);
        spread[i + 1] += squares[i] * (int64_t)(count >> GP_LIMB_BITS);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            spread[i + j] -= sum[i] * sum[j];
    gp_limbs_carry(spread, 7);
    summary->sum = gp_limbs_value(sum, 4) / scale;
    summary->deviations = gp_limbs_value(spread, 7) / (double)count / scale / scale;
}

/* `samples` counts NaN too. Without `sums` only the extremes mean anything. */
GP_INLINE gp_stats gp_moments_stats(const uint64_t *sums, const uint32_t *maxima, gp_dtype dtype,
                                    uint64_t samples) {
    gp_stats summary = {0, NAN, NAN, NAN, NAN};
    if (!samples || (dtype == GP_F32 && !maxima[GP_GREATEST]))
        return summary;
    summary.count = (double)samples;
    summary.min = gp_word_value(gp_ordinal_word(~maxima[GP_LEAST], dtype), dtype);
    summary.max = gp_word_value(gp_ordinal_word(maxima[GP_GREATEST], dtype), dtype);
    if (summary.min == -INFINITY || summary.max == INFINITY) {
        summary.sum = summary.min + summary.max;
    } else if (sums) {
        uint64_t count = dtype == GP_F32 ? sums[GP_COUNTED] : samples;
        summary.count = (double)count;
        gp_moments_spread(sums, gp_is_wide(dtype), count,
                          dtype == GP_F32 ? gp_moment_scale(maxima) : 1, &summary);
    }
    return summary;
}

/* The summary of two sets together, by the update of Chan, Golub and LeVeque. */
GP_INLINE gp_stats gp_stats_pool(gp_stats a, gp_stats b) {
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    double step = b.sum / b.count - a.sum / a.count;
    a.deviations += b.deviations + step * step * (a.count * b.count / (a.count + b.count));
    a.count += b.count;
    a.sum += b.sum;
    a.min = GP_MIN(a.min, b.min);
    a.max = GP_MAX(a.max, b.max);
    return a;
}

/* A rounded sum must not move the mean of equal samples, nor give them a spread. */
GP_INLINE double gp_stats_mean(const gp_stats *summary) {
    return summary->min == summary->max ? summary->min : summary->sum / summary->count;
}

#endif
