/* Makes one sample of each whole block. The input's reach along Z is the block's slices. Each
 * column of a block is combined first, slice by slice and downwards, and then the columns from
 * left to right. */
#ifndef GP_KERNELS_BIN_H
#define GP_KERNELS_BIN_H

#include "kernels/common/elementary.h"
#include "kernels/common/op.h"
#include "kernels/stacks/extremes.h"
#include "kernels/stacks/typed.h"

typedef enum {
    GP_BIN_MAX,
    GP_BIN_NARROW, /* a sum of integers that fits int32 */
    GP_BIN_WIDE    /* any other sum, as a double */
} gp_bin_kind;

/* Every pair of a kind and an input type, as X(kind, type). */
// clang-format off
#define GP_BIN_VARIANTS(X)                                                                         \
    X(MAX, U8) X(MAX, U16) X(MAX, U32) X(MAX, F32) X(NARROW, U8) X(NARROW, U16)                    \
    X(WIDE, U8) X(WIDE, U16) X(WIDE, U32) X(WIDE, F32)
// clang-format on

typedef struct {
    gp_bin_kind kind;
    int32_t z, y, x;
    double scale; /* of a sum */
} gp_bin_args;

typedef struct {
    gp_view in, out;
    gp_bin_args args;
    int32_t tile; /* output columns for each row of a thread block */
} gp_bin_kernel_args;

enum {
    GP_BIN_MAX_SIZE = 1024,
    GP_BIN_COLUMNS = 2048, /* of input that a thread block or a CPU thread holds at a time */
    GP_BIN_PACK = 8,
    GP_BIN_THREADS = GP_BIN_COLUMNS / GP_BIN_PACK
};

/* A partial result is the bits of a double for GP_BIN_WIDE, and a word otherwise. */
GP_INLINE gp_dtype gp_bin_partial_type(gp_bin_kind kind, gp_dtype dtype) {
    return kind == GP_BIN_WIDE ? GP_U64 : kind == GP_BIN_NARROW ? GP_U32 : dtype;
}

GP_INLINE uint32_t gp_bin_words(gp_bin_kind kind, gp_dtype dtype, uint32_t a, uint32_t b) {
    if (kind == GP_BIN_NARROW)
        return a + b;
    return dtype == GP_F32 ? gp_float_bits(gp_larger(gp_bits_float(a), gp_bits_float(b)))
                           : GP_MAX(a, b);
}

/* Adds in[x] to partials[x], or starts that with it. */
GP_INLINE void gp_bin_take(gp_bin_kind kind, gp_dtype dtype, void *partials, const void *in,
                           int64_t x, bool first) {
    uint32_t word = gp_word_at(in, dtype, x);
    gp_dtype type = gp_bin_partial_type(kind, dtype);
    if (kind == GP_BIN_WIDE) {
        uint64_t *sum = (uint64_t *)partials + x;
        double value = gp_word_value(word, dtype);
        *sum = gp_double_bits(first ? value : gp_bits_double(*sum) + value);
    } else {
        gp_word_put(partials, type, x,
                    first ? word : gp_bin_words(kind, dtype, gp_word_at(partials, type, x), word));
    }
}

/* Makes out[x] of the `width` partials from x * width. */
GP_INLINE void gp_bin_finish(gp_bin_kind kind, gp_dtype dtype, const void *partials, int width,
                             double scale, void *out, int x) {
    if (kind == GP_BIN_WIDE) {
        const uint64_t *sums = (const uint64_t *)partials + x * width;
        double sum = gp_bits_double(sums[0]);
        GP_UNROLL(4)
        for (int i = 1; i < width; i++)
            sum += gp_bits_double(sums[i]);
        ((float *)out)[x] = (float)(sum * scale);
        return;
    }
    gp_dtype type = gp_bin_partial_type(kind, dtype);
    uint32_t word = gp_word_at(partials, type, x * width);
    GP_UNROLL(4)
    for (int i = 1; i < width; i++)
        word = gp_bin_words(kind, dtype, word, gp_word_at(partials, type, x * width + i));
    if (kind == GP_BIN_MAX)
        gp_word_put(out, dtype, x, word);
    else if ((float)scale == scale) /* a power of two, so the result is the same */
        ((float *)out)[x] = (float)(int32_t)word * (float)scale;
    else
        ((float *)out)[x] = (float)((double)(int32_t)word * scale);
}

GP_ISA_DECLARE(gp_rows_fn, gp_bin_rows);
extern const gp_op gp_op_bin;

#endif
