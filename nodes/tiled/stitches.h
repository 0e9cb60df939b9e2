/* How the operations that look across a whole plane or volume go through its tiles. Each is a
 * gp_tiling's `stitch` or `find_halo`, for the operation of that name. */
#ifndef GP_NODES_TILED_STITCHES_H
#define GP_NODES_TILED_STITCHES_H

#include "engine/tiles/stitching.h"

/* levels.c. The second is for a row of counts that add up: a histogram, or one of digits. */
bool gp_stitch_summary(gp_stitching *stitching);
bool gp_stitch_counts(gp_stitching *stitching);

/* A tour whose one input is the gp_stats, with no sums, of each tile's part of float32 planes. */
bool gp_tour_of_extremes(gp_stitching *stitching, const gp_value *floats, bool finite,
                         gp_tour *tour);

/* gather.c */
bool gp_stitch_gather(gp_stitching *stitching);

/* labels.c */
bool gp_stitch_label(gp_stitching *stitching);
bool gp_stitch_label_rest(gp_stitching *stitching);
bool gp_stitch_fill_holes(gp_stitching *stitching);
bool gp_stitch_hysteresis(gp_stitching *stitching);

/* objects.c */
bool gp_stitch_each_object(gp_stitching *stitching);

/* measure.c */
bool gp_stitch_measure(gp_stitching *stitching);

/* track.c */
bool gp_stitch_track(gp_stitching *stitching);

/* doubts.c */
bool gp_stitch_flood(gp_stitching *stitching);
bool gp_stitch_thin(gp_stitching *stitching);

/* halos.c */
bool gp_halo_of_distance(gp_stitching *stitching, gp_zyx *halo);
bool gp_halo_of_shift(gp_stitching *stitching, gp_zyx *halo);

/* What the halo of a distance, a flood or a thinning is first taken to be, in x pixels. */
enum { GP_USUAL_HALO = 32 };

/* An item of a step: a plane, or with `per_volume` a volume, whose bricks follow one another. */
typedef struct {
    gp_item at;
    int64_t first_brick, brick_count;
} gp_brick_item;

static inline int64_t gp_brick_items(const gp_bricks *bricks, bool per_volume) {
    return gp_shape_planes(bricks->shape) / (per_volume ? bricks->shape.z : 1);
}

static inline gp_brick_item gp_brick_item_of(const gp_bricks *bricks, bool per_volume,
                                             int64_t item) {
    int64_t count = gp_bricks_in_plane(bricks) * (per_volume ? bricks->shape.z : 1);
    return (gp_brick_item){gp_brick_plane(bricks, item * count), item * count, count};
}

/* The plane of an image that is broadcast to this one. */
static inline gp_item gp_broadcast_plane(gp_shape shape, gp_item at) {
    return (gp_item){shape.t > 1 ? at.t : 0, shape.z > 1 ? at.z : 0, shape.c > 1 ? at.c : 0};
}

static inline gp_patch gp_patch_at(gp_item at, gp_box box, void *data, size_t sample_bytes) {
    int32_t width = gp_box_side(box, GP_ALONG_X);
    return (gp_patch){at.t,        at.z,        at.c,
                      box.start.y, box.start.x, gp_box_side(box, GP_ALONG_Y),
                      width,       data,        (size_t)width * sample_bytes};
}

#endif
