/* Connected components of bits (see bits.h); the arguments are a gp_lattice.
 *
 * gp_op_label numbers them from 1, in raster order of their first pixels.
 * gp_op_fill_holes is given the background, and makes a mask of all but the components of that
 * which reach the border.
 * gp_op_label_rest numbers them on from the highest label of a flood, and puts them into that. It
 * is given the bits of the flood's seeds too, where it finds that label. */
#ifndef GP_KERNELS_LABEL_H
#define GP_KERNELS_LABEL_H

#include "kernels/segment/rows.h"

enum { GP_REST_FLOODED, GP_REST_BITS, GP_REST_SEEDS, GP_REST_INPUTS };

typedef struct {
    gp_view in, out;
    gp_view flooded, seeds; /* for the rest */
    gp_lattice lattice;
    /* Each has one stretch for every item. */
    uint32_t *parents; /* NULL where the forest is kept in the output */
    uint32_t *ranks;   /* labels: one for each thread */
    uint32_t *totals;  /* labels: one for each block */
    uint32_t *highest; /* the rest: one word */
    uint32_t nodes, blocks;
} gp_label_kernel_args;

enum { GP_LABEL_THREADS = 256 };

GP_ISA_DECLARE(gp_whole_fn, gp_label_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_fill_holes_whole);
GP_ISA_DECLARE(gp_whole_fn, gp_label_rest_whole);
extern const gp_op gp_op_label, gp_op_fill_holes, gp_op_label_rest;

#endif
