/* The chunks of an image, on their way into files. The array of level N is the folder `N`. */
#ifndef GP_FORMATS_ZARR_WRITE_CHUNKS_H
#define GP_FORMATS_ZARR_WRITE_CHUNKS_H

#include "engine/formats/pyramid/pending.h"
#include "engine/formats/zarr/write/layout.h"

/* Blosc's own blocks are 32 KiB at this level, where zstd takes twice as long and saves less.
 * Higher levels gain nothing on noisy images. */
enum { GP_BLOSC_LEVEL = 1, GP_BLOSC_BLOCK_BYTES = 512 << 10 };

typedef struct {
    /* The caller's. */
    const gp_zarr_layout *layout;
    gp_dtype dtype;
    const char *codec; /* Blosc's name for it; NULL for none */
    int folder;
    const char *path; /* for messages */

    _Atomic uint64_t bytes;
    gp_shape file_shapes[GP_MOST_PYRAMID_LEVELS];
    gp_pending
        *shards[GP_MOST_PYRAMID_LEVELS]; /* in version 3: the indexes of those that are begun */
} gp_zarr_chunks;

/* Release the chunks even if this fails. */
bool gp_zarr_chunks_start(gp_zarr_chunks *chunks, gp_error *error);
void gp_zarr_chunks_release(gp_zarr_chunks *chunks);

/* Several threads may call this at once. It uses the thread's scratch memory. */
bool gp_zarr_chunks_put(gp_zarr_chunks *chunks, int level, const gp_patch *chunk, gp_error *error);

#endif
