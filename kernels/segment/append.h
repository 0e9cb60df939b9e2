/* Joins two sets of labels that share no pixel: those of in[1] are numbered on from the highest of
 * in[0]. The arguments are a gp_lattice. */
#ifndef GP_KERNELS_APPEND_H
#define GP_KERNELS_APPEND_H

#include "kernels/segment/rows.h"

typedef struct {
    gp_view first, second, out;
    int32_t rows;
    uint32_t *highest; /* for each item */
} gp_append_kernel_args;

enum { GP_APPEND_THREADS = 256, GP_APPEND_SAMPLES = 8 /* for each thread */ };

GP_INLINE uint32_t gp_append_label(uint32_t first, uint32_t second, uint32_t highest) {
    return second ? second + highest : first;
}

GP_ISA_DECLARE(gp_whole_fn, gp_append_whole);
extern const gp_op gp_op_append_labels;

#endif
