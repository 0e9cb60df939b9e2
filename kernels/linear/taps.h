/* Weighted sums over a list of rows, on the CPU. */
#ifndef GP_KERNELS_TAPS_H
#define GP_KERNELS_TAPS_H

#include "kernels/linear/floats.h"

typedef struct {
    const void *row;
    float weight;
} gp_tap;

/* Enough sums to cover the latency of a multiply-add. */
enum { GP_TAP_VECTORS = 8 };

/* Sums a block from column `x`, starting from -0 and taking the taps in order. */
GP_INLINE void gp_taps_sum(gp_dtype dtype, const gp_tap *taps, int count, int64_t x,
                           gp_vf32 sums[GP_TAP_VECTORS]) {
    GP_UNROLLED
    for (int i = 0; i < GP_TAP_VECTORS; i++)
        sums[i] = gp_floats_all(-0.0F);
    for (const gp_tap *tap = taps; tap < taps + count; tap++) {
        const char *at = (const char *)tap->row + x * (int64_t)gp_dtype_bytes(dtype);
        GP_UNROLLED
        for (int i = 0; i < GP_TAP_VECTORS; i++)
            sums[i] = gp_floats_fma(gp_floats_all(tap->weight),
                                    gp_floats_load(at, dtype, i * GP_FLOATS), sums[i]);
    }
}

#endif
