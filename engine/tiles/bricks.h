/* Planes cut into *bricks*: small rectangles on a fixed grid, in which spools keep samples and the
 * host does its part of the work. */
#ifndef GP_TILES_BRICKS_H
#define GP_TILES_BRICKS_H

#include "engine/base/image.h"
#include "engine/base/spill.h"
#include "engine/node/tiling.h"

typedef struct {
    gp_shape shape;
    int32_t height, width; /* of a brick; at most 32,768 */
    int32_t down, across;
} gp_bricks;

/* Bricks of about `side` squared pixels. Unless there is only one across, their width is a multiple
 * of 64, so that none shares a word of bits with another. */
gp_bricks gp_bricks_of(gp_shape shape, int32_t side);

static inline int64_t gp_bricks_in_plane(const gp_bricks *bricks) {
    return (int64_t)bricks->down * bricks->across;
}

/* Bricks are numbered through the planes, in the order t, c, z, and row by row within each. */
int64_t gp_bricks_count(const gp_bricks *bricks);
int64_t gp_brick_at(const gp_bricks *bricks, gp_item plane, int32_t y, int32_t x);
gp_item gp_brick_plane(const gp_bricks *bricks, int64_t brick);
gp_box gp_brick_box(const gp_bricks *bricks, int64_t brick);

/* The bricks that meet a rectangle, and the part of it in the one that comes `nth` of those. */
int64_t gp_bricks_meeting(const gp_bricks *bricks, gp_box box);
gp_box gp_bricks_part(const gp_bricks *bricks, gp_box box, int64_t nth);

gp_box gp_box_of_patch(const gp_patch *patch);

/* The part of a patch that lies in the box. */
gp_patch gp_patch_within(const gp_patch *patch, gp_box box, gp_dtype dtype);

/* For each brick, a list of bytes in a spill. All are empty at first. Threads may work on different
 * bricks at once. */
typedef struct {
    gp_bricks bricks;
    gp_spill *spill;
    uint64_t index_at;
} gp_brick_lists;

typedef struct {
    uint64_t at, bytes;
} gp_brick_list;

gp_brick_lists gp_brick_lists_open(gp_bricks bricks, gp_spill *spill);

/* Where those of `count` bricks are. */
bool gp_brick_lists_find(const gp_brick_lists *lists, int64_t first, int64_t count,
                         gp_brick_list *found, gp_error *error);

/* Replaces a brick's list. Fails if `bytes` has. */
bool gp_brick_list_put(const gp_brick_lists *lists, int64_t brick, const gp_text *bytes,
                       gp_error *error);

/* Replaces what `bytes` holds. */
bool gp_brick_list_get(const gp_brick_lists *lists, int64_t brick, gp_text *bytes, gp_error *error);

#endif
