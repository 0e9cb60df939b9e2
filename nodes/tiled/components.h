/* Connected components of an image of bits, in *blocks*: a brick, through some slices of a volume.
 * A *part* is a component of a block by itself. One that reaches the block's rim is a *node*, and
 * only nodes are held in memory and joined. */
#ifndef GP_NODES_TILED_COMPONENTS_H
#define GP_NODES_TILED_COMPONENTS_H

#include "nodes/tiled/stitches.h"

/* A run's value is this and its node's number within the block, or else the number of its part
 * among the others, from 1. Both rise in raster order of the parts' first pixels. */
#define GP_ON_RIM 0x80000000U

/* What makes a part *marked*. Unless that is nothing, the runs of the other parts that are no nodes
 * are left out. */
typedef enum {
    GP_MARK_NOTHING,
    GP_MARK_BORDER, /* it reaches the edge of the plane or volume */
    GP_MARK_STRONG  /* the bits are ridges, and it has a strong one */
} gp_marking;

typedef struct {
    uint64_t first; /* pixel, counted in raster order */
    uint32_t parent;
    uint32_t value; /* whether it is marked, or in the end its label */
} gp_part_node;

typedef struct {
    gp_source *ridges;         /* for GP_MARK_STRONG */
    const gp_run_spool *given; /* otherwise: its runs with the value `sought` are the pixels */
    uint32_t sought;
    gp_run_spool *spool;
    gp_marking marking;
    bool per_volume, diagonal;
    gp_zyx size;   /* of an item */
    int32_t depth; /* of a block */
    gp_item at;    /* the item in hand */
} gp_parting;

/* Slices count from the item's first. */
static inline gp_item gp_slice_of(const gp_parting *parting, int32_t z) {
    return (gp_item){parting->at.t, parting->at.z + z, parting->at.c};
}

static inline int64_t gp_brick_of_slice(const gp_parting *parting, gp_box block, int32_t z) {
    return gp_brick_at(&parting->spool->runs.bricks, gp_slice_of(parting, z), block.start.y,
                       block.start.x);
}

/* Spools the runs of the stitching's first input, which is bits, with the value 1. */
bool gp_spool_runs_of_bits(gp_stitching *stitching, const gp_run_spool *spool);

/* Puts the runs of a block into the spool, and adds its nodes, without their parents. */
bool gp_find_parts(const gp_parting *parting, gp_box block, gp_text *nodes, gp_error *error);

/* Fills the parting's spool with labels, or with a mask of what is marked. It works out the
 * parting's size and depth itself. */
bool gp_join_parts(gp_stitching *stitching, gp_parting parting);

#endif
