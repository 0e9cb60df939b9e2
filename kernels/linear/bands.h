/* Weighted sums down columns on the CPU, for a band of output rows at once, so that each load
 * serves several multiply-adds. */
#ifndef GP_KERNELS_BANDS_H
#define GP_KERNELS_BANDS_H

#include "kernels/linear/floats.h"

/* As many rows as the registers allow. Scratch is sized by the most, for every instruction set. */
enum { GP_MOST_BAND = 8, GP_BAND = GP_VECTOR_BYTES == 64 ? GP_MOST_BAND : 6 };
enum { GP_MOST_PAIR = 32, GP_PAIR = 2 * GP_FLOATS };

typedef struct {
    gp_vf32 first, second;
} gp_pair;

GP_INLINE void gp_pairs_start(gp_pair *sums, int count) {
    GP_UNROLLED
    for (int i = 0; i < count; i++)
        sums[i] = (gp_pair){gp_floats_all(-0.0F), gp_floats_all(-0.0F)};
}

/* Integers part into even and odd columns as cheaply as they widen. Floats come in their order. */
GP_INLINE gp_pair gp_pair_load(gp_dtype dtype, const void *row, int64_t x) {
    if (dtype == GP_F32)
        return (gp_pair){gp_floats_load(row, dtype, x), gp_floats_load(row, dtype, x + GP_FLOATS)};
    int bits = dtype == GP_U8 ? 8 : 16;
    gp_vu32 both = dtype == GP_U8 ? (gp_vu32)gp_widen((const uint8_t *)row + x, GP_U16)
                                  : *(const gp_vu32 *)((const uint16_t *)row + x);
    gp_vf32 low = __builtin_convertvector((gp_vi32)(both & ((1U << bits) - 1)), gp_vf32);
    gp_vf32 high = __builtin_convertvector((gp_vi32)(both >> bits), gp_vf32);
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? (gp_pair){low, high} : (gp_pair){high, low};
}

GP_INLINE void gp_pair_add(gp_pair *sum, float weight, gp_pair samples) {
    sum->first = gp_floats_fma(gp_floats_all(weight), samples.first, sum->first);
    sum->second = gp_floats_fma(gp_floats_all(weight), samples.second, sum->second);
}

/* Adds to a band of sums. Input row j is tap j - i of output row i. The first and the last GP_BAND
 * - 1 input rows reach only some of the outputs. */
GP_INLINE void gp_band_add(gp_dtype dtype, const void *const *rows, int64_t x, const float *weights,
                           int64_t taps, gp_pair sums[GP_BAND]) {
    GP_UNROLLED
    for (int j = 0; j < GP_BAND - 1; j++) {
        gp_pair samples = gp_pair_load(dtype, rows[j], x);
        GP_UNROLLED
        for (int i = 0; i <= j; i++)
            if (j - i < taps)
                gp_pair_add(&sums[i], weights[j - i], samples);
    }
    for (int64_t j = GP_BAND - 1; j < taps; j++) {
        gp_pair samples = gp_pair_load(dtype, rows[j], x);
        const float *weight = weights + j;
        __asm__("" : "+r"(weight)); /* or GCC passes the weights from register to register */
        GP_UNROLLED
        for (int i = 0; i < GP_BAND; i++)
            gp_pair_add(&sums[i], weight[-i], samples);
    }
    GP_UNROLLED
    for (int past = 0; past < GP_BAND - 1; past++) {
        if (taps + past < GP_BAND - 1)
            continue;
        gp_pair samples = gp_pair_load(dtype, rows[taps + past], x);
        GP_UNROLLED
        for (int i = past + 1; i < GP_BAND; i++)
            gp_pair_add(&sums[i], weights[taps + past - i], samples);
    }
}

#endif
