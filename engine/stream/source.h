/* Where an image's samples or a table's rows come from: a file of any format, or memory. */
#ifndef GP_STREAM_SOURCE_H
#define GP_STREAM_SOURCE_H

#include "engine/stream/sink.h"

struct gp_source {
    gp_image image;
    gp_shape chunk;  /* the smallest box that can be read without reading more */
    bool compressed; /* reading counts as decoding in a run's report */

    /* Fills the patches, which may be any rectangles of the image, on the pool's idle threads.
     * Several threads may call this at once. Messages name the file. */
    bool (*read)(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                 gp_error *error);
    /* Optional, as a sink's `write_on_device` and `device_array`. */
    bool (*read_on_device)(gp_source *source, struct gp_queue *queue, const gp_patch *patches,
                           int count, gp_error *error);
    const struct gp_array *device_array;
    /* In place of `read`, for a table: appends every row to the sink, which has no `encode`. */
    bool (*read_rows)(gp_source *source, gp_sink *sink, gp_pool *pool, gp_error *error);
    void (*close)(gp_source *source);
};

static inline void gp_source_close(gp_source *source) {
    if (source)
        source->close(source);
}

#endif
