/* Cuts what a sink takes into chunks, and makes the chunks of the smaller levels on the way.
 *
 * The thread that brings the last piece of a smaller level's chunk goes on with that chunk, so
 * nothing waits and nothing is read twice. Only chunks that are partly made take memory: one a
 * level for each plane in flight, if its patches are whole or come in Z order. Patches that come
 * row by row keep a row of chunks at each level. */
#ifndef GP_FORMATS_PYRAMID_PYRAMID_H
#define GP_FORMATS_PYRAMID_PYRAMID_H

#include "engine/formats/format.h"

enum { GP_MOST_PYRAMID_LEVELS = 64, GP_MOST_CHANNELS_TOGETHER = 3 };

typedef struct {
    gp_shape shapes[GP_MOST_PYRAMID_LEVELS]; /* none larger than the one before; T and C stay */
    int count;
    gp_plane_size chunk;
    bool takes_means; /* which needs X and Y halved and rounded up; or else the top left sample */
} gp_levels;

/* With `options->pyramid`, X and Y are halved until they fit a chunk. */
gp_levels gp_levels_of(const gp_image *image, const gp_write_options *options);

/* A chunk is no larger than its level. */
gp_plane_size gp_level_chunk(const gp_levels *levels, int level);

typedef struct {
    const gp_levels *levels;
    gp_dtype dtype;
    int channels_together; /* how many a chunk holds */
    /* Takes one chunk, as a patch for each of its channels; at an edge they are smaller. Several
     * threads call this at once, in the tasks of a pool. */
    bool (*put)(void *context, int level, const gp_patch *planes, gp_error *error);
    void *context;
} gp_pyramid_job;

typedef struct gp_pyramid gp_pyramid;

/* NULL if memory runs out. */
gp_pyramid *gp_pyramid_create(const gp_pyramid_job *job);
void gp_pyramid_destroy(gp_pyramid *pyramid);

/* For a sink's `chunk`, `write` and `finish`. */
gp_shape gp_pyramid_unit(const gp_pyramid *pyramid);
bool gp_pyramid_write(gp_pyramid *pyramid, const gp_patch *patches, int count, gp_pool *pool,
                      gp_error *error);
bool gp_pyramid_finish(const gp_pyramid *pyramid, gp_error *error);

#endif
