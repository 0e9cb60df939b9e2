/* A ledger whose rows are the totals of objects, as kernels/measure/objects/totals.h lays them out.
 */
#ifndef GP_NODES_TILED_TOTALS_H
#define GP_NODES_TILED_TOTALS_H

#include "engine/tiles/ledger.h"
#include "kernels/measure/objects/measure.h"
#include "nodes/tiled/stitches.h"

gp_ledger gp_totals_ledger(const gp_stitching *stitching, gp_bricks bricks,
                           gp_totals_layout layout);

/* For totals with nothing but where an object lies. */
extern const gp_measure_args gp_geometry;
enum { GP_GEOMETRY_WORDS = GP_PLAIN_SUMS + GP_PLAIN_MAXIMA / 2 };

bool gp_ledger_of_geometry(const gp_stitching *stitching, const gp_run_spool *labels,
                           bool per_volume, gp_ledger *ledger);

/* One brick under way. Zero it, and free it whatever happens. */
typedef struct {
    gp_text runs, labels; /* as gp_runs_rank leaves them */
    gp_text rows;         /* one for each label */
} gp_brick_totals;

/* Ranks the runs, and makes a row of zeros for each label. False if memory runs out. */
bool gp_brick_totals_start(gp_brick_totals *brick, gp_totals_layout layout);
void gp_brick_totals_free(gp_brick_totals *brick);

/* Sweeps the brick's runs, whose corner lies at `corner` in the views of the job. Its runs and
 * totals are filled in. */
void gp_brick_totals_add(gp_brick_totals *brick, gp_isa isa, gp_runs_job job, gp_zyx corner);

/* For totals that were gathered with this point of the image as 0. */
void gp_brick_totals_move(const gp_brick_totals *brick, const gp_measure_args *args, gp_zyx origin);

/* Makes `total` of an object's rows. */
void gp_totals_sum(gp_totals total, void *const *rows, int64_t count);

static inline gp_zyx gp_rounded_centroid(const uint64_t *sums) {
    return (gp_zyx){{gp_rounded_mean(sums[GP_SUM_Z], sums[GP_AREA]),
                     gp_rounded_mean(sums[GP_SUM_Y], sums[GP_AREA]),
                     gp_rounded_mean(sums[GP_SUM_X], sums[GP_AREA])}};
}

/* Something at a pixel. They sort by brick, and then in raster order. */
typedef struct {
    int64_t brick;
    int32_t y, x;
    uint32_t value;
} gp_marked_pixel;

gp_marked_pixel gp_point_at(const gp_bricks *bricks, gp_item item, gp_zyx at, uint32_t value);
void gp_points_sort(gp_marked_pixel *points, size_t count);

#endif
