/* Connected components of bits (see bits.h); the arguments are a gp_lattice.
 *
 * gp_op_label numbers them from 1, in raster order of their first pixels.
 * gp_op_fill_holes is given the background, and makes a mask of all but the components of that
 * which reach the border. */
#ifndef GP_KERNELS_LABEL_H
#define GP_KERNELS_LABEL_H

#include "kernels/segment/rows.h"

typedef struct {
    gp_view in, out;
    gp_lattice lattice;
    /* Each has one stretch for every item. */
    uint32_t *parents; /* holes; labelling keeps its forest in the output */
    uint32_t *ranks;   /* labels: one for each thread */
    uint32_t *totals;  /* labels: one for each block */
    uint32_t nodes, blocks;
} gp_label_kernel_args;

enum { GP_LABEL_THREADS = 256 };

GP_ISA_DECLARE(gp_whole_fn, gp_label_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_fill_holes_whole);
extern const gp_op gp_op_label, gp_op_fill_holes;

#endif
