/* Copies samples between any two layouts in a GPU's memory, and converts them as `load` does. It is
 * no step of a plan: all that it needs is in its arguments, and it has no CPU code. */
#ifndef GP_KERNELS_STRIDED_H
#define GP_KERNELS_STRIDED_H

#include "kernels/common/op.h"

/* All are multiples of the size of a sample. */
typedef struct {
    char *data;
    int64_t plane_bytes, row_bytes, sample_bytes;
} gp_strided;

typedef enum {
    GP_STRIDED_COPY,
    GP_STRIDED_FROM_UNSIGNED,
    GP_STRIDED_FROM_SIGNED,
    GP_STRIDED_FROM_FLOAT
} gp_strided_mode;

typedef struct {
    gp_strided from, to; /* with no `to.data`, a conversion only looks */
    int64_t planes, height, width;
    int32_t bytes; /* of a sample of `from` */
    gp_strided_mode mode;
    bool to_labels;    /* a conversion gives uint32; else float32 */
    uint32_t *changed; /* optional: set if a conversion changes a value */
} gp_strided_args;

enum { GP_STRIDED_SIDE = 32, GP_STRIDED_BLOCK_ROWS = 8 };

extern const gp_op gp_op_strided;

#endif
