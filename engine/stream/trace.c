#include "engine/stream/trace.h"

#include "engine/base/system.h"

#include <unistd.h>

const char *const gp_stage_names[GP_STAGES] = {"starting",  "reading",     "decoding", "uploading",
                                               "computing", "downloading", "writing"};

void gp_trace_init(gp_trace *trace, bool keeps_spans) {
    *trace = (gp_trace){.origin = gp_seconds(), .keeps_spans = keeps_spans};
    pthread_mutex_init(&trace->lock, NULL);
}

void gp_trace_free(gp_trace *trace) {
    pthread_mutex_destroy(&trace->lock);
    gp_text_free(&trace->spans);
}

void gp_trace_span(gp_trace *trace, gp_stage stage, double from, double to) {
    pthread_mutex_lock(&trace->lock);
    trace->seconds[stage] += to - from;
    if (trace->keeps_spans)
        gp_text_printf(&trace->spans,
                       ",\n{\"name\": \"%s\", \"ph\": \"X\", \"pid\": 1, \"tid\": %d, "
                       "\"ts\": %.1f, \"dur\": %.1f}",
                       gp_stage_names[stage], gettid(), 1e6 * (from - trace->origin),
                       1e6 * (to - from));
    pthread_mutex_unlock(&trace->lock);
}

void gp_trace_json(const gp_trace *trace, gp_text *out) {
    gp_text_puts(out,
                 "{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n{\"name\": "
                 "\"process_name\", \"ph\": \"M\", \"pid\": 1, \"args\": {\"name\": \"gpipe\"}}");
    gp_text_puts(out, gp_text_string(&trace->spans));
    gp_text_puts(out, "\n]}\n");
    out->failed |= trace->spans.failed;
}
