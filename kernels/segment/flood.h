/* The watershed. Its inputs are the mask as bits (see bits.h), the heights and the seeds.
 *
 * A pixel's cost has its flood level in the high half and, in the low half, its steps across the
 * plateau of that level. A seed has the cost of its own height, and every other pixel the larger of
 * that and one more than its lowest neighbour's cost. Just one assignment of costs satisfies this,
 * so any order of work finds the same. Each pixel then takes the label of that lowest neighbour,
 * the first in raster order if several tie. */
#ifndef GP_KERNELS_FLOOD_H
#define GP_KERNELS_FLOOD_H

#include "kernels/common/sample.h"
#include "kernels/segment/rows.h"

enum { GP_FLOOD_MASK, GP_FLOOD_HEIGHTS, GP_FLOOD_SEEDS, GP_FLOOD_INPUTS };

typedef struct {
    gp_lattice lattice;
    bool negate;        /* float32 heights only */
    uint32_t unreached; /* the label of what is in the mask and stays dry */
} gp_flood_args;

/* The level of a pixel that can never be flooded, and the cost of one that is not flooded yet. */
#define GP_FLOOD_WALL UINT32_MAX
#define GP_FLOOD_DRY ((uint64_t)GP_FLOOD_WALL << 32)

/* Pixels have 32-bit numbers, with rows rounded up to GP_GPU_PITCH, and one is kept for none. */
#define GP_FLOOD_NONE UINT32_MAX
#define GP_MAX_FLOOD_SAMPLES ((INT64_C(1) << 32) - 1024)

/* A height as an integer of the same order. NaN and +infinity are walls. */
GP_INLINE uint32_t gp_flood_level(const void *row, gp_dtype dtype, int x, bool negate) {
    if (dtype == GP_U8)
        return ((const uint8_t *)row)[x];
    if (dtype == GP_U16)
        return ((const uint16_t *)row)[x];
    if (dtype == GP_U32)
        return GP_MIN(((const uint32_t *)row)[x], GP_FLOOD_WALL - 1);
    /* Adding 0 does away with -0. No branch, so that compilers make vectors of it. */
    float height = ((const float *)row)[x] * (negate ? -1.0F : 1.0F) + 0;
    uint32_t bits = gp_float_bits(height), is_wall = 0 - (uint32_t) !(height < INFINITY);
    return (bits ^ ((0 - (bits >> 31)) | 0x80000000U)) | is_wall;
}

/* --- The GPU; see flood.cuh. */

enum {
    GP_FLOOD_THREADS = 256,
    GP_FLOOD_PLANE_X = 32,
    GP_FLOOD_PLANE_Y = 32,
    GP_FLOOD_VOLUME_X = 16,
    GP_FLOOD_VOLUME_Y = 8,
    GP_FLOOD_VOLUME_Z = 8,
    GP_FLOOD_TILE_CELLS = 1088, /* with each row one longer, to spread a column over the banks */
    GP_FLOOD_TILE_BYTES = GP_FLOOD_TILE_CELLS * 12
};

typedef struct {
    uint32_t waiting[3];  /* tiles listed for a round, by its number modulo 3 */
    uint32_t pending[13]; /* by round of pointer jumping: some pointer is short of its end */
} gp_flood_counters;

typedef struct {
    gp_view mask, heights, seeds, out;
    gp_flood_args args;
    const int32_t *items;
    uint32_t samples;                /* of an item, padding included */
    uint32_t tile_size[3], tiles[3]; /* along X, Y and Z */
    uint32_t item_tiles, all_tiles;
    uint64_t *costs;  /* of hollows; before that, DRY and each pixel's first pointer */
    uint8_t *hollows; /* a bit for each of four pixels */
    gp_flood_counters *counters;
    uint32_t *listed_for; /* the latest round for which each tile has been listed */
    uint32_t *lists;      /* for even rounds, then for odd ones */
} gp_flood_kernel_args;

GP_ISA_DECLARE(gp_whole_fn, gp_flood_whole);
extern const gp_op gp_op_flood;

#endif
