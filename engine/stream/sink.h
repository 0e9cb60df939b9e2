/* Where an image or a table goes: a file of any format, or memory. What a sink takes stays out of
 * sight until it is committed, so that a run's outputs appear together or not at all. */
#ifndef GP_STREAM_SINK_H
#define GP_STREAM_SINK_H

#include "engine/base/image.h"
#include "engine/base/pool.h"

typedef struct gp_sink gp_sink;
typedef struct gp_source gp_source;
struct gp_queue;

struct gp_sink {
    gp_shape chunk; /* patches come in whole chunks */
    uint64_t bytes; /* how much it holds, once finished */
    const char
        *witness; /* of a folder: the path of a file in it that changes only with the whole */

    /* For an image. Every sample comes once. Calls come in any order, and from several threads at
     * once; the patches of one chunk come in one call. */
    bool (*write)(gp_sink *sink, const gp_patch *patches, int count, gp_pool *pool,
                  gp_error *error);
    /* Optional, for a sink in the memory of the device that runs the plan: as `write`, but the
     * patches are there too, and it only enqueues. */
    bool (*write_on_device)(gp_sink *sink, struct gp_queue *queue, const gp_patch *patches,
                            int count, gp_error *error);
    /* With that: the array there, if it holds the image's own samples. Kernels may then work in it.
     */
    const struct gp_array *device_array;
    /* Where a chunk is a whole plane, in place of `write` for planes that do not fit in memory:
     * takes the image from the source, about `room_bytes` at a time. */
    bool (*copy)(gp_sink *sink, gp_source *source, size_t room_bytes, gp_pool *pool,
                 gp_error *error);
    /* For a table. Calls come one at a time, in the order of the rows. */
    bool (*append)(gp_sink *sink, const gp_rows *rows, gp_error *error);
    /* In place of `append`, where turning a row into bytes is the slow part. `encode` adds one
     * row's bytes, on any thread and in any order; whole rows then come as for `append`. */
    void (*encode)(gp_text *bytes, const gp_schema *schema, const gp_cell *row);
    bool (*append_encoded)(gp_sink *sink, const gp_text *bytes, gp_error *error);

    /* The last three may be NULL where there is nothing to do. */
    bool (*finish)(gp_sink *sink, gp_error *error); /* makes it whole */
    bool (*commit)(gp_sink *sink, gp_error *error); /* makes it visible */
    void (*retract)(gp_sink *sink); /* undoes `commit`; NULL where that cannot be, as in a pipe */

    void (*close)(gp_sink *sink); /* discards what is not committed */
};

/* Finishes all the sinks, and only then commits them: first those that cannot be retracted. After a
 * failure none that can be is left committed. Null sinks are skipped. */
bool gp_sinks_commit(gp_sink *const *sinks, int count, gp_error *error);

/* Undoes a gp_sinks_commit that succeeded, as far as that can be done. */
void gp_sinks_retract(gp_sink *const *sinks, int count);

static inline void gp_sink_close(gp_sink *sink) {
    if (sink)
        sink->close(sink);
}

#endif
