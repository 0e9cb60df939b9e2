/* Changes the type of samples: from those of images and labels, to those and int16. Floats round
 * half to even and saturate, NaN giving 0. Float to float leaves one pattern of NaN. The finding
 * counts the samples that were clipped, or the labels that a float does not hold exactly. From
 * uint32 to uint32 it copies the labels and counts those all the same. With an in[1], it counts
 * only within the gp_counted that is its row. */
#ifndef GP_KERNELS_CONVERT_H
#define GP_KERNELS_CONVERT_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    bool scaled; /* first map v to (v - low) * scale */
    double low, scale;
} gp_convert_args;

typedef struct {
    gp_view in, out;
    gp_convert_args args;
    uint64_t *findings;
    gp_view counted; /* has no data if all samples count */
} gp_convert_kernel_args;

typedef struct {
    int32_t top, left, bottom, right;
} gp_counted;

GP_INLINE gp_counted gp_counted_of(const gp_view *counted, const gp_view *out, int item) {
    gp_counted all = {0, 0, out->height, out->width};
    return counted && counted->data ? *(const gp_counted *)gp_view_row(counted, item, 0) : all;
}

enum { GP_CONVERT_THREADS = 256, GP_CONVERT_SAMPLES = 8 /* for each thread */ };

GP_INLINE void gp_convert_store(void *row, gp_dtype dtype, int64_t x, uint32_t bits) {
    if (dtype == GP_U8)
        ((uint8_t *)row)[x] = (uint8_t)bits;
    else if (dtype == GP_U16 || dtype == GP_I16)
        ((uint16_t *)row)[x] = (uint16_t)bits;
    else if (dtype == GP_U32)
        ((uint32_t *)row)[x] = bits;
    else
        ((float *)row)[x] = gp_bits_float(bits);
}

GP_INLINE uint32_t gp_convert_top(gp_dtype dtype) {
    return dtype == GP_U8 ? 255 : dtype == GP_U16 ? 65535 : dtype == GP_I16 ? 32767 : UINT32_MAX;
}

/* Whether single precision would not do. It finds one of 256 levels to within 1e-4 of a tie. */
GP_INLINE bool gp_convert_is_wide(gp_dtype from, gp_dtype to, bool scaled) {
    return to == GP_U32 || (scaled && (to != GP_U8 || from == GP_U32));
}

/* Converts in[x] to out[x]; returns whether it was clipped. `scaled` repeats args->scaled, so that
 * it can be a constant. */
GP_INLINE int gp_convert_sample(const void *in, gp_dtype from, void *out, gp_dtype to, int64_t x,
                                bool scaled, const gp_convert_args *args) {
    bool wide = gp_convert_is_wide(from, to, scaled);
    float value = gp_sample_float(in, from, x);
    double exact = from == GP_U32 ? (double)((const uint32_t *)in)[x] : (double)value;
    if (scaled) {
        float low = (float)args->low, rest = (float)(args->low - low);
        exact = (exact - args->low) * args->scale;
        value = wide ? (float)exact : (value - low - rest) * (float)args->scale;
    }
    if (to == GP_F32) {
        gp_convert_store(out, to, x, value == value ? gp_float_bits(value) : 0x7FC00000U);
        return from == GP_U32 && !scaled && (double)value != exact;
    }
    if (from == GP_U32 && to == GP_U32 && !scaled) {
        gp_convert_store(out, to, x, ((const uint32_t *)in)[x]);
        return (double)value != exact;
    }
    /* Adding 1.5 * 2^52, or 2^23, rounds half to even and leaves the integer in the low bits. */
    if (wide) {
        double low = to == GP_I16 ? -32768 : 0, high = gp_convert_top(to);
        double held = GP_MAX(to == GP_I16 && exact != exact ? 0 : exact, low);
        double sum = GP_MIN(held, high) + 6755399441055744.0;
        uint64_t bits;
        memcpy(&bits, &sum, sizeof bits);
        gp_convert_store(out, to, x, (uint32_t)bits);
        return (exact < low - 0.5) | (exact >= high + 0.5);
    }
    float low = to == GP_I16 ? -32768.0F : 0.0F, high = (float)gp_convert_top(to);
    float held = GP_MAX(to == GP_I16 && value != value ? 0 : value, low);
    gp_convert_store(out, to, x, gp_float_bits(GP_MIN(held, high) + 12582912.0F));
    return (value < low - 0.5F) | (value >= high + 0.5F);
}

/* The pairs of types that have a fast path, as X(from, to). */
#define GP_CONVERT_PAIRS(X)                                                                        \
    X(GP_F32, GP_U8)                                                                               \
    X(GP_F32, GP_U16)                                                                              \
    X(GP_F32, GP_I16)                                                                              \
    X(GP_F32, GP_F32)                                                                              \
    X(GP_U8, GP_U16)                                                                               \
    X(GP_U8, GP_F32)                                                                               \
    X(GP_U8, GP_U8)                                                                                \
    X(GP_U16, GP_U16)                                                                              \
    X(GP_U16, GP_U8)                                                                               \
    X(GP_U16, GP_F32)                                                                              \
    X(GP_U32, GP_U16)                                                                              \
    X(GP_U32, GP_F32)

GP_ISA_DECLARE(gp_rows_fn, gp_convert_rows);
extern const gp_op gp_op_convert;

#endif
