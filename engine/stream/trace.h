/* Where a run's time goes: totals for each stage and, on request, every span. */
#ifndef GP_STREAM_TRACE_H
#define GP_STREAM_TRACE_H

#include "engine/base/text.h"

#include <pthread.h>

typedef enum {
    GP_STAGE_START, /* opening files, starting CUDA, planning, recording */
    GP_STAGE_READ,
    GP_STAGE_DECODE,
    GP_STAGE_UPLOAD,
    GP_STAGE_COMPUTE,
    GP_STAGE_DOWNLOAD,
    GP_STAGE_WRITE,
    GP_STAGES
} gp_stage;

extern const char *const gp_stage_names[GP_STAGES];

typedef struct {
    pthread_mutex_t lock;
    double origin;
    double seconds[GP_STAGES]; /* added over the threads */
    bool keeps_spans;
    gp_text spans; /* JSON objects, with commas between */
} gp_trace;

void gp_trace_init(gp_trace *trace, bool keeps_spans);
void gp_trace_free(gp_trace *trace);

/* Times are gp_seconds(). The span goes on the calling thread's row. `trace` may be NULL. */
void gp_trace_span(gp_trace *trace, gp_stage stage, double from, double to);

/* The timeline in the JSON that Perfetto and chrome://tracing open. */
void gp_trace_json(const gp_trace *trace, gp_text *out);

#endif
