/* Copies planes of any type. An input of height or width 1 is repeated to fill the output. */
#ifndef GP_KERNELS_COPY_H
#define GP_KERNELS_COPY_H

#include "kernels/common/op.h"

typedef struct {
    gp_view in, out;
} gp_copy_kernel_args;

enum { GP_COPY_THREADS = 256 };

GP_ISA_DECLARE(gp_rows_fn, gp_copy_rows);
extern const gp_op gp_op_copy;

#endif
