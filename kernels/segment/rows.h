/* An item seen as one long list of rows: those of a plane, or of a volume's planes in turn. */
#ifndef GP_KERNELS_ROWS_H
#define GP_KERNELS_ROWS_H

#include "kernels/common/op.h"

/* Starts the arguments of every operation here that takes a plane or a volume for its item. */
typedef struct {
    int32_t depth; /* 1 for a plane */
    bool diagonal; /* pixels that share only a corner or an edge touch as well */
} gp_lattice;

/* The most samples in an item, its rows rounded up to GP_GPU_PITCH, for which each pair of
 * neighbouring samples has a 32-bit number. */
#define GP_MAX_RUN_SAMPLES ((INT64_C(1) << 33) - 1024)

GP_INLINE const gp_lattice *gp_lattice_of(const gp_call *call) {
    return (const gp_lattice *)call->args;
}

GP_INLINE int gp_item_rows(const gp_call *call) {
    return gp_lattice_of(call)->depth * call->out.height;
}

/* Of the four earlier rows that can touch row `y` of slice `z`: how far back number `which` is, or
 * 0 if there is none. */
GP_INLINE int gp_earlier_row(int which, int y, int z, int height, bool diagonal) {
    switch (which) {
    case 0:
        return y > 0 ? 1 : 0;
    case 1:
        return z > 0 ? height : 0;
    case 2:
        return diagonal && z > 0 && y > 0 ? height + 1 : 0;
    default:
        return diagonal && z > 0 && y < height - 1 ? height - 1 : 0;
    }
}

/* Whether the whole row lies on the item's border. */
GP_INLINE bool gp_is_border_row(int y, int z, int height, int depth) {
    return y == 0 || y == height - 1 || (depth > 1 && (z == 0 || z == depth - 1));
}

#endif
