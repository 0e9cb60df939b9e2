/* What a step says of itself, so that it can work on an image too large for memory. All zero means
 * that it needs its planes or volumes whole. */
#ifndef GP_NODE_TILING_H
#define GP_NODE_TILING_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_ALONG_Z, GP_ALONG_Y, GP_ALONG_X, GP_SPACE_AXES };

typedef union {
    struct {
        int32_t z, y, x;
    };
    int32_t along[GP_SPACE_AXES];
} gp_zyx;

typedef struct {
    gp_zyx start, end; /* which is not in it */
} gp_box;

/* For an output whose samples are not pixels. A row stands for `width` pixels, and has `fields`
 * parts, each with `samples` for every `pixels`, rounded up. */
typedef struct {
    int32_t width, fields, pixels, samples;
} gp_packing;

typedef struct gp_stitching gp_stitching; /* engine/tiles/stitching.h */

typedef struct {
    /* A pixel of its output depends only on those within `halo` of it, so it can be given a tile
     * as if that were the image. The halo's Z is for steps per volume; others have a reach. */
    bool is_local;
    gp_zyx halo;
    int32_t row_period;    /* optional: a tile must start on a multiple of so many rows */
    unsigned whole_inputs; /* a bit for each that is no picture of the image, such as a threshold */
    gp_packing packing;
    /* Optional: changes a copy of the arguments for a first input of so many pixels. */
    void (*refit)(void *args, gp_zyx size);
    /* Optional: replaces the halo, which is then only a guess, by what the data need. */
    bool (*find_halo)(gp_stitching *stitching, gp_zyx *halo);

    /* For a step that a stitch adds. The first gives it one more input, a GP_U32 row with the top,
     * left, bottom and right of the tile's core. With the second, its output is no picture of the
     * tile but a few numbers about it, which a tour takes as one of its `whole_inputs`. */
    bool needs_core, condenses;

    /* Or: each block of this Y and X makes one pixel of its output. */
    gp_zyx block;

    /* Or it has a way of its own to go through the tiles. With `is_local` too, that way is to run
     * the step itself on them, and then mend the result. */
    bool (*stitch)(gp_stitching *stitching);
    unsigned unused_inputs; /* a bit for each that `stitch` does without */
    gp_box crop;            /* optional: all that it needs of its first input, along Y and X */

    bool is_too_large; /* the operation cannot index so many samples at once */
} gp_tiling;

#define GP_POINTWISE                                                                               \
    { .is_local = true }
#define GP_WITHIN(rows, columns)                                                                   \
    {                                                                                              \
        .is_local = true, .halo = {.y = (rows), .x = (columns) }                                   \
    }

static inline bool gp_tiling_has_a_rule(const gp_tiling *tiling) {
    return tiling->is_local || tiling->block.y || tiling->stitch;
}

static inline int32_t gp_box_side(gp_box box, int axis) {
    return box.end.along[axis] - box.start.along[axis];
}

static inline gp_box gp_box_common(gp_box a, gp_box b) {
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        if (a.start.along[axis] < b.start.along[axis])
            a.start.along[axis] = b.start.along[axis];
        if (a.end.along[axis] > b.end.along[axis])
            a.end.along[axis] = b.end.along[axis];
    }
    return a;
}

/* Within an image of that size. */
static inline gp_box gp_box_widened(gp_box box, gp_zyx margin, gp_zyx size) {
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        int32_t *start = &box.start.along[axis], *end = &box.end.along[axis];
        *start = *start > margin.along[axis] ? *start - margin.along[axis] : 0;
        *end = size.along[axis] - *end > margin.along[axis] ? *end + margin.along[axis]
                                                            : size.along[axis];
    }
    return box;
}

/* The samples in one field of a row of so many pixels. */
static inline int32_t gp_packed_samples(gp_packing packing, int32_t pixels) {
    return (int32_t)(((int64_t)pixels + packing.pixels - 1) / packing.pixels * packing.samples);
}

#endif
