#include "engine/stream/trace.h"

#include "engine/base/json.h"
#include "engine/base/system.h"

#include <math.h>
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

static double microseconds(double seconds) {
    return round(1e7 * seconds) / 10;
}

static void add_span(gp_trace *trace, gp_stage stage, double from, double to) {
    gp_json json = {&trace->spans};
    gp_text_puts(json.out, json.out->length ? ",\n    " : "");
    gp_json_object(&json, NULL, GP_JSON_ONE_LINE);
    gp_json_string(&json, "name", gp_stage_names[stage]);
    gp_json_string(&json, "ph", "X");
    gp_json_integer(&json, "pid", 1);
    gp_json_integer(&json, "tid", gettid());
    gp_json_number(&json, "ts", microseconds(from - trace->origin));
    gp_json_number(&json, "dur", microseconds(to - from));
    gp_json_end(&json);
}

void gp_trace_span(gp_trace *trace, gp_stage stage, double from, double to) {
    if (!trace)
        return;
    pthread_mutex_lock(&trace->lock);
    trace->seconds[stage] += to - from;
    if (trace->keeps_spans)
        add_span(trace, stage, from, to);
    pthread_mutex_unlock(&trace->lock);
}

void gp_trace_json(const gp_trace *trace, gp_text *out) {
    gp_json json = {out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_string(&json, "displayTimeUnit", "ms");
    gp_json_array(&json, "traceEvents", GP_JSON_LINES);
    gp_json_verbatim(&json, NULL,
                     "{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 1, "
                     "\"args\": {\"name\": \"gpipe\"}}");
    if (trace->spans.length)
        gp_json_verbatim(&json, NULL, trace->spans.data);
    gp_json_end(&json);
    gp_json_end(&json);
    gp_text_puts(out, "\n");
    out->failed |= trace->spans.failed;
}
