/* A symmetric filter down the columns, then one along the rows, to float32.
 *
 * Each sum starts from -0, which changes nothing that is added to it, and takes its taps by fmaf
 * in rising order of position. The constants are all the weights for y, then all those for x. */
#ifndef GP_KERNELS_SEPARABLE_H
#define GP_KERNELS_SEPARABLE_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

typedef struct {
    int32_t radius_y, radius_x;
    gp_border border;
    float divisor; /* of the result */
} gp_separable_args;

/* Short filters make both passes in one kernel, which has a thread for each column of a tile and
 * its margins. */
enum {
    GP_SHORT_RADIUS = 16,
    GP_SHORT_WIDTH = 256,
    GP_SHORT_HEIGHT = 32,
    GP_SHORT_THREADS = GP_SHORT_WIDTH + 2 * GP_SHORT_RADIUS
};

typedef struct {
    gp_view in, out;
    gp_separable_args args;
    float weights_y[GP_SHORT_RADIUS + 1], weights_x[GP_SHORT_RADIUS + 1]; /* from the centre out */
} gp_separable_short_kernel_args;

/* Longer ones are bound by arithmetic, and lose nothing by a kernel for each pass. A tile is a
 * stretch of several lines, which are columns or rows. */
enum { GP_LONG_LINES = 32, GP_LONG_STRETCH = 256, GP_LONG_THREADS = 256 };

typedef struct {
    gp_view in, out;
    gp_separable_args args;
    const float *weights;
    float *between; /* a plane for each item */
} gp_separable_long_kernel_args;

GP_ISA_DECLARE(gp_rows_fn, gp_separable_rows);
extern const gp_op gp_op_separable;

#endif
