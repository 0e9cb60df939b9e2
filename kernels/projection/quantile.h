/* A percentile of each pixel's samples along T or Z, exact and with NaN skipped. Samples are
 * compared by their ordinals.
 *
 * gp_op_quantile_whole   Has all the planes in its reach, and finds each ordinal bit by bit.
 * gp_op_quantile_count   A reduction, for any number of planes. One pass finds four more bits, so
 *                        there are two for each byte of a sample. in[1] is the pass before.
 * gp_op_quantile_finish  Makes floats of the last pass.
 *
 * A pass is a GP_U32 image whose rows hold one field after the other, each `width` long. */
#ifndef GP_KERNELS_QUANTILE_H
#define GP_KERNELS_QUANTILE_H

#include "kernels/common/op.h"
#include "kernels/measure/percentiles.h"
#include "kernels/stacks/typed.h"

enum {
    GP_QUANTILE_BITS = 4,
    GP_QUANTILE_DIGITS = 1 << GP_QUANTILE_BITS,
    GP_QUANTILE_THREADS = 128
};

/* The first fields count, for each digit, the samples up to the last ordinal that has it. */
enum {
    GP_QUANTILE_PREFIX = GP_QUANTILE_DIGITS, /* the bits found before this pass */
    GP_QUANTILE_SAMPLES,                     /* those that are not NaN; unknown in the first pass */
    GP_QUANTILE_ABOVE,                       /* the least ordinal beyond the last digit */
    GP_QUANTILE_FIELDS
};

typedef struct {
    double share;   /* from 0 to 1 */
    gp_dtype dtype; /* of the samples: GP_U8, GP_U16 or GP_F32 */
    int32_t width;
    int32_t shift; /* how many bits lie below this pass's */
} gp_quantile_args;

typedef struct {
    gp_view in, before, out;
    const gp_item *items;
    gp_quantile_args args;
} gp_quantile_kernel_args;

#define GP_QUANTILE_NAN UINT32_MAX

GP_INLINE uint32_t gp_quantile_ordinal(const void *row, gp_dtype dtype, int64_t x) {
    uint32_t word = gp_word_at(row, dtype, x);
    return gp_word_is_nan(word, dtype) ? GP_QUANTILE_NAN : gp_word_ordinal(word, dtype);
}

GP_INLINE int gp_quantile_first_shift(gp_dtype dtype) {
    return 8 * (int)gp_dtype_bytes(dtype) - GP_QUANTILE_BITS;
}

GP_INLINE uint32_t gp_quantile_rank(double share, uint32_t samples) {
    return samples ? (uint32_t)gp_neighbours_of(share, samples).lower : 0;
}

/* The last ordinal that has the prefix and then the digit, but never NaN's. */
GP_INLINE uint32_t gp_quantile_bound(uint32_t prefix, int digit, int shift) {
    uint32_t bound = prefix + ((uint32_t)digit << shift) + ((1U << shift) - 1);
    return GP_MIN(bound, GP_QUANTILE_NAN - 1);
}

/* `lower` is the ordinal at the percentile's rank, and `next` that of the sample after it. */
GP_INLINE float gp_quantile_value(const gp_quantile_args *args, uint32_t samples, uint32_t lower,
                                  uint32_t next) {
    bool is_between = samples && gp_neighbours_of(args->share, samples).weight > 0;
    return (float)gp_percentile_value(args->share, samples, lower, is_between ? next : lower,
                                      args->dtype);
}

GP_INLINE uint32_t gp_quantile_field(const uint32_t *row, int32_t width, int field, int x) {
    return row[(int64_t)field * width + x];
}

/* The first digit with more than `rank` samples up to it; GP_QUANTILE_DIGITS if there is none. */
GP_INLINE int gp_quantile_digit(const uint32_t *row, int32_t width, int x, uint32_t rank) {
    int digit = 0;
    for (int d = 0; d < GP_QUANTILE_DIGITS; d++)
        digit += gp_quantile_field(row, width, d, x) <= rank;
    return digit;
}

/* Starts a pixel of a pass from the one before, which the first pass ignores. */
GP_INLINE void gp_quantile_start(const gp_quantile_args *args, const uint32_t *before, int x,
                                 uint32_t *prefix, uint32_t *samples) {
    int shift = args->shift + GP_QUANTILE_BITS, first = gp_quantile_first_shift(args->dtype);
    *prefix = *samples = 0;
    if (shift > first)
        return;
    *samples = gp_quantile_field(before, args->width,
                                 shift == first ? GP_QUANTILE_DIGITS - 1 : GP_QUANTILE_SAMPLES, x);
    int digit = gp_quantile_digit(before, args->width, x, gp_quantile_rank(args->share, *samples));
    *prefix = gp_quantile_field(before, args->width, GP_QUANTILE_PREFIX, x) +
              ((uint32_t)(digit % GP_QUANTILE_DIGITS) << shift);
}

GP_INLINE float gp_quantile_finish(const gp_quantile_args *args, const uint32_t *row, int x) {
    uint32_t samples = gp_quantile_field(row, args->width, GP_QUANTILE_SAMPLES, x);
    uint32_t prefix = gp_quantile_field(row, args->width, GP_QUANTILE_PREFIX, x);
    uint32_t rank = gp_quantile_rank(args->share, samples);
    int next = gp_quantile_digit(row, args->width, x, rank + 1);
    return gp_quantile_value(args, samples, prefix + gp_quantile_digit(row, args->width, x, rank),
                             next < GP_QUANTILE_DIGITS
                                 ? prefix + next
                                 : gp_quantile_field(row, args->width, GP_QUANTILE_ABOVE, x));
}

/* How many planes the item's map lists. */
GP_INLINE int gp_planes_listed(const gp_view *view, int item) {
    int count = 0;
    while (count < view->span && gp_view_entry(view, item, count) >= 0)
        count++;
    return count;
}

GP_ISA_DECLARE(gp_rows_fn, gp_quantile_whole_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_quantile_count_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_quantile_finish_rows);
extern const gp_op gp_op_quantile_whole, gp_op_quantile_count, gp_op_quantile_finish;

/* The CPU takes this many pixels at a time, and gp_op_quantile_whole their ordinals in all planes.
 */
enum { GP_QUANTILE_BLOCK = 64 };

#endif
