/* Masks with one bit for each pixel, which is how the other operations here read them. A row is
 * whole uint64 words; pixel x is bit x % 64 of word x / 64, and bits past the width are clear. */
#ifndef GP_KERNELS_BITS_H
#define GP_KERNELS_BITS_H

#include "kernels/common/op.h"

/* What a flood may leave in place of 0, so that labels alone tell what is left to number. Tiles use
 * the values above it. */
#define GP_UNREACHED (UINT32_MAX - 6)

typedef enum {
    GP_BITS_NONZERO, /* NaN counts */
    GP_BITS_ZERO,
    GP_BITS_ALL,
    GP_BITS_UNREACHED, /* labels that are GP_UNREACHED */
    GP_BITS_PEAK       /* equal to in[1], and over `above` */
} gp_bits_test;

typedef struct {
    gp_bits_test test;
    bool masked;       /* the last input is bits, and the result is confined to them */
    float above;       /* for float32 */
    int64_t above_int; /* for the other types */
} gp_bits_args;

typedef struct {
    gp_view in, top, mask, out;
    gp_bits_args args;
} gp_bits_kernel_args;

enum { GP_BITS_THREADS = 256, GP_BITS_SAMPLES = 16 /* for each thread */ };

/* Whether a sample is zero, or for GP_BITS_UNREACHED, that. */
GP_INLINE bool gp_bits_is_sought(const void *in, gp_dtype dtype, int x, const gp_bits_args *args) {
    switch (dtype) {
    case GP_U8:
        return ((const uint8_t *)in)[x] == 0;
    case GP_U16:
        return ((const uint16_t *)in)[x] == 0;
    case GP_U32:
        return ((const uint32_t *)in)[x] == (args->test == GP_BITS_UNREACHED ? GP_UNREACHED : 0);
    default:
        return ((const float *)in)[x] == 0;
    }
}

GP_INLINE bool gp_bits_is_peak(const void *in, const void *top, gp_dtype dtype, int x,
                               const gp_bits_args *args) {
#define GP_PEAK_OF(type, above)                                                                    \
    (((const type *)in)[x] == ((const type *)top)[x]) & (((const type *)in)[x] > (above))
    int32_t small = (int32_t)GP_MIN(args->above_int, 65535);
    switch (dtype) {
    case GP_U8:
        return GP_PEAK_OF(uint8_t, small);
    case GP_U16:
        return GP_PEAK_OF(uint16_t, small);
    case GP_U32:
        return GP_PEAK_OF(uint32_t, args->above_int);
    default:
        return GP_PEAK_OF(float, args->above);
    }
#undef GP_PEAK_OF
}

GP_ISA_DECLARE(gp_rows_fn, gp_bits_rows);
extern const gp_op gp_op_bits;

#endif
