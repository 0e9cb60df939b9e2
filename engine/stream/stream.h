/* Takes one data set through a plan. Each slot has a thread that takes the next turn, reads its
 * planes, runs it and writes its outputs; with several slots those stages overlap. */
#ifndef GP_STREAM_STREAM_H
#define GP_STREAM_STREAM_H

#include "engine/stream/backend.h"
#include "engine/stream/sink.h"
#include "engine/stream/source.h"

/* Where the samples come from and go. Callbacks come from any thread; `rows` in the table's order
 * and never twice at once for one sink. */
typedef struct {
    gp_source *const *sources; /* by node */
    gp_sink *const *sinks;     /* by output; NULL to drop it */
    void *context;
    /* Once for each plane of a step whose tally is a threshold. */
    void (*level)(void *context, const gp_step *step, gp_item at, double level);
    /* After each turn, with what it read and its part of the whole; returning false stops the
     * stream. */
    bool (*progress)(void *context, int64_t planes, size_t bytes, double part, gp_error *error);
    const gp_log *log;
    gp_pool *pool;
    gp_trace *trace;
} gp_stream_io;

typedef struct gp_stream gp_stream;

/* The plan and the back end must outlive it. */
gp_stream *gp_stream_create(gp_backend *backend, const gp_plan *plan, gp_error *error);

/* May be called again for another data set of the same shapes, unless it has failed. */
bool gp_stream_run(gp_stream *stream, const gp_stream_io *io, gp_error *error);

/* After a run of one turn: the seconds that its steps take, as the mean of `times` repeats. */
bool gp_stream_time(gp_stream *stream, int times, double *seconds, gp_error *error);

void gp_stream_free(gp_stream *stream);

#endif
