/* What a step's `stitch` works with, where its planes or volumes do not fit in memory. The engine
 * computes the step's inputs tile by tile, on either back end; the stitch gathers on the host what
 * crosses the tiles, and leaves a source for its output, or the rows of its table.
 *
 * Whatever returns false or NULL has set the stitching's error. */
#ifndef GP_TILES_STITCHING_H
#define GP_TILES_STITCHING_H

#include "engine/node/builder.h"
#include "engine/tiles/spool.h"

struct gp_stitching {
    const gp_step_spec *step;
    const gp_value *value; /* that it makes */
    gp_source *result;     /* for the stitch to set, unless it makes a table */

    gp_pool *pool;
    gp_isa isa;
    gp_spill *spill;
    size_t room_bytes; /* what it may hold in memory, beside a few bricks for each thread */
    gp_error *error;
    struct gp_cutter *cutter;
};

/* A part of one plane, on a tour. */
typedef struct {
    const gp_call *call; /* has the tour's inputs, each as large as the tile with its margins */
    int item;
    gp_zyx origin; /* where those start in the image */
    gp_item at;    /* in the image */
    gp_box box;    /* what is to be looked at, in one slice */
    gp_box seen;   /* the tile with the tour's halo: where the inputs are right */
} gp_visit;

/* A *tour* shows each pixel of some images to a function once. */
typedef struct {
    gp_operand in[GP_MAX_INPUTS];
    int inputs;
    unsigned whole_inputs; /* as in gp_tiling */
    gp_shape shape;        /* the planes to visit, and their size in pixels */
    gp_zyx halo;

    /* Each visit has a brick, or its part in the `region`, and starts no loop of the pool. */
    bool by_bricks;
    gp_zyx unit;   /* optional: tiles are multiples of it; with `by_bricks` they are of bricks */
    gp_box region; /* optional: all that is to be visited */
    /* Optional: the region is one tile, and of this T and C alone. */
    const gp_item *only;

    /* Visits come from several threads at once. */
    bool (*visit)(void *context, const gp_visit *visit, gp_error *error);
    /* Optional: may change the patches of one value from gp_stitch_add_source, once they are read.
     */
    const gp_value *marked;
    void (*mark)(void *context, gp_box seen, const gp_patch *patch);
    void *context;
} gp_tour;

bool gp_stitch_tour(gp_stitching *stitching, const gp_tour *tour);

/* A tour of the step's inputs, with their reach, for each plane of this shape. */
gp_tour gp_tour_of_inputs(const gp_step_spec *step, gp_shape shape);

/* An entry of an input, for the whole tile. It must have a sample for each pixel. */
gp_patch gp_visit_patch(const gp_visit *visit, int input, int entry);

/* Further values, for tours. A step must be local, and its `args` must outlast the stitch. */
const gp_value *gp_stitch_add_step(gp_stitching *stitching, const gp_step_spec *step);
const gp_value *gp_stitch_add_source(gp_stitching *stitching, gp_source *source);

/* The value as a source of which any rectangle is cheap, or as runs. Each spools it if need be. */
gp_source *gp_stitch_source(gp_stitching *stitching, const gp_value *value);
const gp_run_spool *gp_stitch_runs(gp_stitching *stitching, const gp_value *value);

/* NULL unless it waits as runs already. */
const gp_run_spool *gp_stitch_spooled_runs(const gp_stitching *stitching, const gp_value *value);

/* The widest halo along X that was found from the data, on the way to the value; 0 if none. */
int32_t gp_stitch_found_halo(gp_stitching *stitching, const gp_value *value);

/* New spools, which last as long as the run. */
gp_bricks gp_stitch_bricks(const gp_stitching *stitching, gp_shape shape);
gp_flat_spool *gp_stitch_flat_spool(gp_stitching *stitching, const gp_image *image);
gp_run_spool *gp_stitch_run_spool(gp_stitching *stitching, const gp_image *image);

/* Runs an operation that has `whole` and no scratch, on the CPU. A visit may call it, unless it is
 * by bricks. */
bool gp_stitch_run_op(const gp_stitching *stitching, const gp_op *op, const gp_call *call,
                      gp_error *error);

/* The next raw rows of the step's table, which refer to these items. */
bool gp_stitch_rows(gp_stitching *stitching, const gp_item *items, const gp_portion *portion);

/* Whether that much fits in `room_bytes`. `what` is for the message: "its objects". */
bool gp_stitch_has_room(const gp_stitching *stitching, uint64_t bytes, const char *what,
                        gp_error *error);

/* Fails with the place of the step's node in front. */
bool gp_stitch_fail(const gp_stitching *stitching, gp_error *error, const char *text);

#endif
