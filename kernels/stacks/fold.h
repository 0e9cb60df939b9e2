/* Folds many samples into one state, for projections. A fold reads samples or the states that
 * another fold made, so any set of axes is a chain of them; each has one order of operations:
 *
 *   planes   a reduction, taking planes as the engine lists them
 *   rows     output row j takes the `band` rows from j * band, downwards
 *   columns  lane i of GP_FOLD_LANES takes columns i, i + GP_FOLD_LANES ...; then the upper half
 *            of the lanes is merged into the lower, until one is left
 *
 * The state of an extreme is a sample. Any other has 64-bit fields, in a GP_U64 image whose rows
 * hold one field after the other, gp_fold_stride() apart; gp_op_fold_finish makes floats of it. */
#ifndef GP_KERNELS_FOLD_H
#define GP_KERNELS_FOLD_H

#include "kernels/common/elementary.h"
#include "kernels/common/op.h"
#include "kernels/stacks/extremes.h"
#include "kernels/stacks/typed.h"

typedef enum {
    GP_FOLD_MAX,
    GP_FOLD_MIN,
    GP_FOLD_WHOLE, /* the sum of integers */
    GP_FOLD_REAL,  /* the sum and count of floats */
    GP_FOLD_SPREAD /* what a standard deviation needs */
} gp_fold_kind;

/* Every pair of a kind and an input type, as X(kind, type). */
// clang-format off
#define GP_FOLD_VARIANTS(X)                                                                        \
    X(MAX, U8) X(MAX, U16) X(MAX, U32) X(MAX, F32)                                                 \
    X(MIN, U8) X(MIN, U16) X(MIN, U32) X(MIN, F32)                                                 \
    X(WHOLE, U8) X(WHOLE, U16) X(WHOLE, U32) X(WHOLE, U64)                                         \
    X(REAL, F32) X(REAL, U64)                                                                      \
    X(SPREAD, U8) X(SPREAD, U16) X(SPREAD, U32) X(SPREAD, F32) X(SPREAD, U64)
// clang-format on

typedef struct {
    gp_fold_kind kind;
    int32_t width; /* of the input, in samples or states */
    int32_t band;  /* rows: how many make one; planes: 0 */
    bool mean;     /* finish: divide a sum by its count */
    double count;  /* finish: how many integers each sum has */
} gp_fold_args;

typedef struct {
    gp_view in, out;
    const gp_item *items;
    gp_fold_args args;
} gp_fold_kernel_args;

enum {
    GP_FOLD_LANES = 32,
    GP_FOLD_MAX_FIELDS = 4,
    GP_FOLD_PACK = 8, /* columns of samples for each GPU thread */
    GP_FOLD_THREADS = 128
};

/* With a constant kind, the members that it does not use compile away. */
typedef struct {
    uint64_t whole;
    uint32_t best;
    double sum, count;
    /* SPREAD sums the distances from its first sample, so a large mean costs no precision. */
    double origin, squares;
} gp_fold;

GP_INLINE bool gp_fold_is_extreme(gp_fold_kind kind) {
    return kind == GP_FOLD_MAX || kind == GP_FOLD_MIN;
}

GP_INLINE int gp_fold_fields(gp_fold_kind kind) {
    return kind == GP_FOLD_SPREAD ? 4 : kind == GP_FOLD_REAL ? 2 : 1;
}

GP_INLINE int64_t gp_fold_stride(int64_t width) {
    return GP_ROUND_UP(width, GP_FOLD_PACK);
}

GP_INLINE gp_fold gp_fold_empty(gp_fold_kind kind, gp_dtype dtype) {
    uint32_t worst = kind == GP_FOLD_MIN || dtype == GP_F32 ? UINT32_MAX : 0; /* a NaN, too */
    gp_fold fold = {0, worst, 0, 0, 0, 0};
    return fold;
}

GP_INLINE gp_fold gp_fold_load(gp_fold_kind kind, gp_dtype dtype, const void *row, int64_t stride,
                               int64_t x) {
    const uint64_t *fields = (const uint64_t *)row;
    gp_fold fold = gp_fold_empty(kind, dtype);
    if (gp_fold_is_extreme(kind)) {
        fold.best = gp_word_at(row, dtype, x);
    } else if (kind == GP_FOLD_WHOLE) {
        fold.whole = fields[x];
    } else {
        fold.sum = gp_bits_double(fields[x]);
        fold.count = gp_bits_double(fields[stride + x]);
    }
    if (kind == GP_FOLD_SPREAD) {
        fold.origin = gp_bits_double(fields[2 * stride + x]);
        fold.squares = gp_bits_double(fields[3 * stride + x]);
    }
    return fold;
}

GP_INLINE void gp_fold_store(gp_fold_kind kind, gp_dtype dtype, void *row, int64_t stride,
                             int64_t x, gp_fold fold) {
    uint64_t *fields = (uint64_t *)row;
    if (gp_fold_is_extreme(kind)) {
        gp_word_put(row, dtype, x, fold.best);
    } else if (kind == GP_FOLD_WHOLE) {
        fields[x] = fold.whole;
    } else {
        fields[x] = gp_double_bits(fold.sum);
        fields[stride + x] = gp_double_bits(fold.count);
    }
    if (kind == GP_FOLD_SPREAD) {
        fields[2 * stride + x] = gp_double_bits(fold.origin);
        fields[3 * stride + x] = gp_double_bits(fold.squares);
    }
}

GP_INLINE uint32_t gp_fold_extreme(gp_fold_kind kind, gp_dtype dtype, uint32_t a, uint32_t b) {
    if (dtype != GP_F32)
        return kind == GP_FOLD_MAX ? GP_MAX(a, b) : GP_MIN(a, b);
    return gp_float_bits(kind == GP_FOLD_MAX ? gp_larger(gp_bits_float(a), gp_bits_float(b))
                                             : gp_smaller(gp_bits_float(a), gp_bits_float(b)));
}

GP_INLINE gp_fold gp_fold_add(gp_fold_kind kind, gp_dtype dtype, gp_fold fold, uint32_t word) {
    double value = gp_word_value(word, dtype);
    bool counts = dtype != GP_F32 || value == value;
    fold.best = gp_fold_extreme(kind, dtype, fold.best, word);
    fold.whole += word;
    if (kind == GP_FOLD_SPREAD) {
        fold.origin = fold.count == 0 ? value : fold.origin;
        value -= fold.origin;
    }
    value = counts ? value : 0;
    fold.sum += value;
    fold.squares += value * value;
    fold.count += counts ? 1.0 : 0.0;
    return fold;
}

GP_INLINE gp_fold gp_fold_merge(gp_fold_kind kind, gp_dtype dtype, gp_fold a, gp_fold b) {
    a.best = gp_fold_extreme(kind, dtype, a.best, b.best);
    a.whole += b.whole;
    if (kind == GP_FOLD_SPREAD) {
        a.origin = a.count == 0 ? b.origin : a.origin;
        double shift = b.count == 0 ? 0 : b.origin - a.origin, moved = b.sum + b.count * shift;
        a.squares += b.squares + shift * (b.sum + moved);
        b.sum = moved;
    }
    a.sum += b.sum;
    a.count += b.count;
    return a;
}

/* Folds in the sample or the state at column x of a row of input. */
GP_INLINE gp_fold gp_fold_take(gp_fold_kind kind, gp_dtype dtype, gp_fold fold, const void *row,
                               int64_t stride, int64_t x) {
    if (dtype == GP_U64)
        return gp_fold_merge(kind, dtype, fold, gp_fold_load(kind, dtype, row, stride, x));
    return gp_fold_add(kind, dtype, fold, gp_word_at(row, dtype, x));
}

GP_INLINE float gp_fold_finish(gp_fold_kind kind, gp_fold_args args, const void *row, int64_t x) {
    gp_fold fold = gp_fold_load(kind, GP_U64, row, gp_fold_stride(args.width), x);
    if (kind == GP_FOLD_SPREAD) {
        double variance = (fold.squares - fold.sum * fold.sum / fold.count) / fold.count;
        return (float)sqrt(variance < 0 ? 0 : variance);
    }
    double sum = kind == GP_FOLD_WHOLE ? (double)fold.whole : fold.sum;
    double count = kind == GP_FOLD_WHOLE ? args.count : fold.count;
    return count == 0 ? NAN : (float)(args.mean ? sum / count : sum);
}

GP_ISA_DECLARE(gp_rows_fn, gp_fold_planes_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_fold_rows_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_fold_columns_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_fold_finish_rows);
extern const gp_op gp_op_fold_planes, gp_op_fold_rows, gp_op_fold_columns, gp_op_fold_finish;

#endif
