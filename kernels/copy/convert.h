/* Changes the type of samples: from those of images and labels, to those and int16. Floats round
 * half to even and saturate, NaN giving 0. Float to float leaves one pattern of NaN. The tally
 * counts the samples that were clipped, and the labels that a float does not hold exactly. */
#ifndef GP_KERNELS_CONVERT_H
#define GP_KERNELS_CONVERT_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    bool scaled; /* first map v to (v - low) * scale, in double precision */
    double low, scale;
} gp_convert_args;

typedef struct {
    gp_view in, out;
    gp_convert_args args;
    uint64_t *tally;
} gp_convert_launch;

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

/* Converts in[x] to out[x]; returns whether it was clipped. Single precision is exact for all but
 * uint32 and the scaled form, which take `wide`. */
GP_INLINE int gp_convert_sample(const void *in, gp_dtype from, void *out, gp_dtype to, int64_t x,
                                bool wide, const gp_convert_args *args) {
    float value = gp_sample_float(in, from, x);
    double exact = from == GP_U32 ? (double)((const uint32_t *)in)[x] : (double)value;
    if (wide && args->scaled) {
        exact = (exact - args->low) * args->scale;
        value = (float)exact;
    }
    if (to == GP_F32) {
        gp_convert_store(out, to, x, value == value ? gp_float_bits(value) : 0x7FC00000U);
        return from == GP_U32 && !(wide && args->scaled) && (double)value != exact;
    }
    if (wide) {
        double whole = exact == exact ? rint(exact) : 0, low = to == GP_I16 ? -32768 : 0;
        double held = GP_MIN(GP_MAX(whole, low), (double)gp_convert_top(to));
        gp_convert_store(out, to, x, to == GP_U32 ? (uint32_t)held : (uint32_t)(int32_t)held);
        return held != whole;
    }
    float whole = value == value ? rintf(value) : 0, low = to == GP_I16 ? -32768.0F : 0.0F;
    float held = GP_MIN(GP_MAX(whole, low), (float)gp_convert_top(to));
    gp_convert_store(out, to, x, (uint32_t)(int32_t)held);
    return held != whole;
}

/* The pairs of types that have a fast path, as X(from, to). */
#define GP_CONVERT_PAIRS(X)                                                                        \
    X(GP_F32, GP_U8)                                                                               \
    X(GP_F32, GP_U16)                                                                              \
    X(GP_F32, GP_I16)                                                                              \
    X(GP_F32, GP_F32)                                                                              \
    X(GP_U8, GP_U16)                                                                               \
    X(GP_U8, GP_F32)                                                                               \
    X(GP_U16, GP_U8)                                                                               \
    X(GP_U16, GP_F32)                                                                              \
    X(GP_U32, GP_U16)                                                                              \
    X(GP_U32, GP_F32)

GP_ISA_DECLARE(gp_rows_fn, gp_convert_rows);
extern const gp_op gp_op_convert;

#endif
