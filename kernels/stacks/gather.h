/* Picks rows and columns from the first input that has a plane for the item. All inputs have the
 * output's type. */
#ifndef GP_KERNELS_GATHER_H
#define GP_KERNELS_GATHER_H

#include "kernels/common/op.h"

/* Output index i reads start + i * step or, if the step is 0, entry start + i of the step's
 * constants, which are int32_t. */
typedef struct {
    int32_t start, step;
} gp_gather_axis;

typedef struct {
    gp_gather_axis y, x;
} gp_gather_args;

typedef struct {
    gp_view in[GP_MAX_INPUTS], out;
    gp_gather_args args;
    const int32_t *lists;
} gp_gather_kernel_args;

enum { GP_GATHER_THREADS = 256, GP_GATHER_BYTES = 16 /* for each thread */ };

GP_INLINE int32_t gp_gather_index(gp_gather_axis axis, const int32_t *lists, int32_t i) {
    return axis.step ? axis.start + i * axis.step : lists[axis.start + i];
}

GP_INLINE const gp_view *gp_gather_source(const gp_view *inputs, int item) {
    while (gp_view_entry(inputs, item, 0) < 0)
        inputs++;
    return inputs;
}

GP_ISA_DECLARE(gp_rows_fn, gp_gather_rows);
extern const gp_op gp_op_gather;

#endif
