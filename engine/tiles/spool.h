/* A *spool* holds an image in a spill, for the later tiles of a run. It is a source, which needs no
 * closing. Threads may write different samples at once. */
#ifndef GP_TILES_SPOOL_H
#define GP_TILES_SPOOL_H

#include "engine/stream/source.h"
#include "engine/tiles/bricks.h"

/* Every sample as it is, brick by brick. */
typedef struct {
    gp_source source;
    gp_bricks bricks;
    gp_spill *spill;
    uint64_t at;
} gp_flat_spool;

/* The bricks are of its samples, which need not be pixels. It starts as zeros. */
gp_flat_spool gp_flat_spool_open(const gp_image *image, gp_bricks bricks, gp_spill *spill);
bool gp_flat_spool_write(const gp_flat_spool *spool, const gp_patch *patch, gp_error *error);

/* Equal neighbours in a row of a brick, counted from its corner. */
typedef struct {
    uint32_t value;
    uint16_t z; /* free for use while several slices are worked on */
    uint16_t y, start, end;
} gp_run;

/* A mask or labels, as each brick's runs in raster order. What no run covers is `fill`. */
typedef struct {
    gp_source source;
    gp_brick_lists runs;
    uint32_t fill;
} gp_run_spool;

gp_run_spool gp_run_spool_open(const gp_image *image, gp_bricks bricks, gp_spill *spill);

/* NULL unless the source is one. */
const gp_run_spool *gp_as_run_spool(const gp_source *source);

/* The patch is whole bricks, of uint8 or uint32. */
bool gp_run_spool_write(const gp_run_spool *spool, const gp_patch *patch, gp_dtype dtype,
                        gp_error *error);

/* Reads it as uint8 or uint32, whatever its own type. */
bool gp_run_spool_read(const gp_run_spool *spool, const gp_patch *patch, gp_dtype dtype,
                       gp_error *error);

/* Adds the runs of what is not zero in the patch, counted from its corner. */
void gp_runs_find(const gp_patch *patch, gp_dtype dtype, gp_text *runs);

static inline gp_run *gp_runs_in(const gp_text *runs) {
    return (gp_run *)runs->data;
}

static inline size_t gp_run_count(const gp_text *runs) {
    return runs->length / sizeof(gp_run);
}

#endif
