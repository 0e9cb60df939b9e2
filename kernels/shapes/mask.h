/* Keeps the samples of in[0] whose bits are set in in[1] (see kernels/segment/bits.h), and makes
 * the rest 0. */
#ifndef GP_KERNELS_MASK_H
#define GP_KERNELS_MASK_H

#include "kernels/common/op.h"

typedef struct {
    gp_view in, bits, out;
} gp_mask_kernel_args;

enum { GP_MASK_THREADS = 256, GP_MASK_BYTES = 16 /* for each thread */ };

GP_ISA_DECLARE(gp_rows_fn, gp_mask_rows);
extern const gp_op gp_op_mask;

#endif
