/* A correlation with any weights, to float32. Zero weights are skipped.
 *
 * Each column of the weights is summed from the top by fmaf, starting from -0, and those sums are
 * added to +0 from the left; that keeps the error of ten thousand taps near that of two hundred.
 * The constants are the columns in turn, each padded with zeros to gp_convolve_stride. */
#ifndef GP_KERNELS_CONVOLVE_H
#define GP_KERNELS_CONVOLVE_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    int32_t rows, columns; /* odd, and at most GP_CONVOLVE_MAX_SIDE */
    gp_border border;
} gp_convolve_args;

enum {
    GP_CONVOLVE_MAX_SIDE = 101,
    GP_CONVOLVE_CHUNK = 8, /* weights that the GPU takes together */
    GP_CONVOLVE_TILE = 64,
    GP_CONVOLVE_SEGMENT = 9, /* columns of weights for each staging; the most that fit 48 KiB */
    GP_CONVOLVE_PITCH = GP_CONVOLVE_TILE + GP_CONVOLVE_SEGMENT - 1,
    GP_CONVOLVE_THREADS = 256
};

typedef struct {
    gp_view in, out;
    gp_convolve_args args;
    const float *weights;
} gp_convolve_kernel_args;

GP_INLINE int gp_convolve_stride(const gp_convolve_args *args) {
    return GP_ROUND_UP(args->rows, GP_CONVOLVE_CHUNK);
}

/* The floats in each of the CPU's padded rows. */
GP_INLINE size_t gp_convolve_row_floats(const gp_convolve_args *args, int width) {
    return GP_ROUND_UP((size_t)width, 32) + GP_ROUND_UP((size_t)args->columns, 16);
}

GP_ISA_DECLARE(gp_rows_fn, gp_convolve_rows);
extern const gp_op gp_op_convolve;

#endif
