/* The mean over a box with the nearest border, to float32, at a cost nearly flat in its size.
 * Running sums of floats would depend on where a strip starts and carry a NaN past the window, so
 * they are used only where they are exact.
 *
 * Down the columns the windows' first rows fall into blocks of `size_y`, counted from row 0. A
 * window is a tail of its block, summed upwards in double precision, plus a head of the next,
 * summed downwards (van Herk's scheme for maxima). Along the rows it is made up of runs of 1,
 * 4, 16... samples, by the base-4 digits of `size_x`, the shortest first. */
#ifndef GP_KERNELS_BOXMEAN_H
#define GP_KERNELS_BOXMEAN_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    int32_t size_y, size_x;
    float scale;   /* a power of two for the columns' sums, to keep the total finite */
    float divisor; /* of the total */
} gp_boxmean_args;

enum { GP_BOXMEAN_THREADS = 128, GP_BOXMEAN_STRETCH = 1024 /* of a row, for each block */ };

typedef struct {
    gp_view in, out;
    gp_boxmean_args args;
    float *between; /* a plane for each item */
} gp_boxmean_kernel_args;

/* The row that lies `offset` below the top of output row 0's window. */
GP_INLINE int gp_boxmean_row(int offset, int size_y, int height) {
    return GP_MIN(GP_MAX(offset - size_y / 2, 0), height - 1);
}

/* A CPU thread's scratch is a row of runs for each digit that `size_x` may have, then a row of
 * doubles. */
enum { GP_BOXMEAN_DIGITS = 6 };

GP_INLINE size_t gp_boxmean_row_floats(const gp_boxmean_args *args, int width) {
    return GP_ROUND_UP((size_t)width, 64) + GP_ROUND_UP((size_t)args->size_x, 16) + 32;
}

/* Whether a float holds every sum down a column, so that a running sum gives the same bits. */
GP_INLINE bool gp_boxmean_is_exact(const gp_boxmean_args *args, gp_dtype dtype) {
    return dtype == GP_U8 || (dtype == GP_U16 && args->size_y <= 256);
}

GP_ISA_DECLARE(gp_rows_fn, gp_boxmean_rows);
extern const gp_op gp_op_boxmean;

#endif
