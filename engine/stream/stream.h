/* A plan loaded on a back end, which takes data sets through it one after another. Each slot has a
 * thread that takes the next launch, reads its planes, computes, and writes the outputs; with
 * several slots those stages overlap. */
#ifndef GP_STREAM_STREAM_H
#define GP_STREAM_STREAM_H

#include "engine/plan/plan.h"
#include "engine/stream/sink.h"
#include "engine/stream/source.h"
#include "engine/stream/trace.h"

/* One data set's sources and sinks. The callbacks are optional, and come from any thread. */
typedef struct {
    gp_source *const *sources; /* by gp_step.source */
    gp_sink *const *sinks;     /* by output; NULL to drop one */
    const gp_log *log;         /* for warnings about this data set */
    const gp_log *common_log;  /* for those that would be the same for any other */
    gp_trace *trace;           /* optional */

    void *context;
    /* Once for each plane of a step whose finding is a threshold. */
    void (*level)(void *context, const gp_step *step, gp_item at, double level);
    /* After each launch, with what it read and its part of the whole. */
    void (*progress)(void *context, int64_t planes, size_t bytes, double part);
    double weight; /* what the parts of one run add up to */
    /* In place of the warning about what a step has counted. */
    void (*counted)(void *context, const gp_step *step, int64_t count);
    /* Not called by a stream: for each plan that is made only while a data set is under way. */
    void (*planned)(void *context, const gp_plan *plan);

    void *host_state; /* for host steps that have none of their own */
} gp_stream_io;

typedef struct gp_stream gp_stream;

/* The arguments must outlive it. */
gp_stream *gp_stream_create(gp_backend *backend, const gp_plan *plan, gp_pool *pool,
                            gp_error *error);

/* Leaves the sinks to be committed. May be called again for another data set of the same shapes
 * and the same shared sources, unless it has failed. */
bool gp_stream_run(gp_stream *stream, const gp_stream_io *io, gp_error *error);

/* After a run of one launch: the seconds that its steps take, as the mean of `times` repeats. */
bool gp_stream_time(gp_stream *stream, int times, double *seconds, gp_error *error);

void gp_stream_free(gp_stream *stream);

#endif
