/* Which tile shows where, in the planes of a scene. */
#ifndef GP_FORMATS_CZI_MOSAIC_H
#define GP_FORMATS_CZI_MOSAIC_H

#include "engine/formats/czi/subblock.h"

/* In the scene's coordinates. The last row and column are bottom - 1 and right - 1. */
typedef struct {
    int32_t top, left, bottom, right;
} gp_czi_box;

typedef struct {
    const gp_czi_subblock *subblock;
    int32_t plane, plane_count; /* it lies in these, by their numbers */
    gp_czi_box box;
    gp_czi_box subtree; /* set by gp_czi_mosaic_arrange */
} gp_czi_tile;

typedef struct {
    gp_czi_tile *tiles;
    int32_t count;
} gp_czi_mosaic;

/* Sorts the tiles by plane, and prepares them for gp_czi_mosaic_cut. That needs tiles with a plane
 * in common to have all their planes in common. */
void gp_czi_mosaic_arrange(gp_czi_mosaic *mosaic);

/* `tile` is NULL for a gap. */
typedef bool gp_czi_part_taker(void *context, const gp_czi_tile *tile, gp_czi_box part);

/* Cuts an area into parts that each show one tile, the one with the highest M, or none. False if
 * memory runs out, or `take` fails. */
bool gp_czi_mosaic_cut(const gp_czi_mosaic *mosaic, int32_t plane, gp_czi_box area,
                       gp_czi_part_taker *take, void *context);

#endif
