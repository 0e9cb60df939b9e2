/* Colour deconvolution. The input's first three channels are red, green and blue, and each channel
 * of the output is a weighted sum of their optical densities. */
#ifndef GP_KERNELS_STAINS_H
#define GP_KERNELS_STAINS_H

#include "kernels/common/elementary.h"
#include "kernels/common/op.h"

/* No colour counts as darker than this share of white. */
#define GP_STAINS_DARKEST 1e-6F

typedef struct {
    float white;
    float weights[3][3]; /* for each stain, those of the logarithms of the colours */
} gp_stains_args;

typedef struct {
    gp_view in, out;
    const gp_item *items;
    gp_stains_args args;
} gp_stains_kernel_args;

enum { GP_STAINS_THREADS = 256, GP_STAINS_SAMPLES = 4, GP_STAINS_ROUNDS = 8 /* of a thread */ };

GP_INLINE float gp_stains_log(float sample, float white) {
    float share = sample / white;
    return gp_logf(share < GP_STAINS_DARKEST ? GP_STAINS_DARKEST : share);
}

GP_INLINE float gp_stains_amount(const float *weights, float red, float green, float blue) {
    float amount = fmaf(weights[0], red, fmaf(weights[1], green, weights[2] * blue));
    return amount <= 0 ? 0 : amount;
}

GP_INLINE const void *gp_stains_row(const gp_view *in, int item, int colour, int y) {
    return (const char *)gp_view_reached(in, item, colour) +
           (int64_t)y * in->pitch * (int64_t)gp_dtype_bytes(in->dtype);
}

GP_ISA_DECLARE(gp_rows_fn, gp_stains_rows);
extern const gp_op gp_op_stains;

#endif
