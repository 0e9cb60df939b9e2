#include "engine/run/report.h"

#include "engine/base/json.h"

#include "engine/batch/files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void gp_report_init(gp_report *report, bool wanted) {
    *report = (gp_report){.wanted = wanted};
    pthread_mutex_init(&report->lock, NULL);
}

void gp_report_free(gp_report *report) {
    for (int i = 0; i < GP_REPORT_LISTS; i++)
        gp_text_free(&report->lists[i]);
    pthread_mutex_destroy(&report->lock);
}

void gp_report_add(gp_report *report, gp_report_list list, const char *text) {
    if (!report->wanted)
        return;
    pthread_mutex_lock(&report->lock);
    gp_json_quote(&report->lists[list], text);
    gp_text_add(&report->lists[list], "", 1);
    pthread_mutex_unlock(&report->lock);
}

void gp_report_add_plan(gp_report *report, const gp_plan *plan) {
    pthread_mutex_lock(&report->lock);
    report->arena_bytes = GP_MAX(report->arena_bytes, plan->arena_bytes);
    report->host_bytes = GP_MAX(report->host_bytes, gp_plan_host_bytes(plan, plan->slots));
    report->device_bytes = GP_MAX(report->device_bytes, gp_plan_device_bytes(plan, plan->slots));
    pthread_mutex_unlock(&report->lock);
}

/* Null along an axis that the threshold pools. */
static void add_position(gp_text *out, const char *name, int32_t index, bool pooled) {
    gp_text_printf(out, pooled ? ", \"%s\": null" : ", \"%s\": %d", name, index);
}

void gp_report_add_level(gp_report *report, const gp_program *program, const char *dataset,
                         const gp_step *step, gp_item at, double level) {
    if (!report->wanted)
        return;
    gp_shape own = step->spec.out.shape, whole = program->node_values[step->node]->image.shape;
    gp_text *out = &report->lists[GP_REPORT_THRESHOLDS];
    pthread_mutex_lock(&report->lock);
    gp_text_puts(out, "{\"data_set\": ");
    gp_json_quote(out, *dataset ? dataset : NULL);
    gp_text_printf(out, ", \"node\": \"%s\"", program->graph->nodes[step->node].id);
    add_position(out, "t", at.t, own.t < whole.t);
    add_position(out, "c", at.c, own.c < whole.c);
    add_position(out, "z", at.z, own.z < whole.z);
    gp_text_puts(out, ", \"value\": ");
    gp_json_digits(out, level);
    gp_text_add(out, "}", 2);
    pthread_mutex_unlock(&report->lock);
}

static int by_text(const void *left, const void *right) {
    return gp_natural_compare(*(const char *const *)left, *(const char *const *)right);
}

/* Sorted and without repeats, so that the order in which threads finished does not show. */
static void add_list(gp_text *out, const char *name, const gp_text *list) {
    gp_region region = {0};
    gp_paths items = {0};
    out->failed |= list->failed;
    for (size_t at = 0; !out->failed && at < list->length; at += strlen(list->data + at) + 1)
        out->failed = !gp_paths_add(&items, list->data + at, &region);
    if (items.count)
        qsort(items.at, (size_t)items.count, sizeof *items.at, by_text);
    gp_text_printf(out, ",\n  \"%s\": [", name);
    for (int i = 0; i < items.count; i++)
        if (!i || strcmp(items.at[i - 1], items.at[i]) != 0)
            gp_text_printf(out, "%s\n    %s", i ? "," : "", items.at[i]);
    gp_text_puts(out, items.count ? "\n  ]" : "]");
    gp_region_free(&region);
}

static void add_string(gp_text *out, const char *name, const char *value) {
    gp_text_printf(out, ",\n  \"%s\": ", name);
    gp_json_quote(out, value);
}

static void add_count(gp_text *out, const char *name, uint64_t value) {
    gp_text_printf(out, ",\n  \"%s\": %" PRIu64, name, value);
}

void gp_report_json(const gp_report *report, const gp_graph *graph, const gp_summary *summary,
                    const gp_trace *trace, gp_status status, gp_text *out) {
    static const char *const lists[] = {"inputs", "outputs", "thresholds", "warnings", "failures"};
    const gp_progress *progress = &summary->progress;
    gp_text_printf(out, "{\n  \"version\": \"%s\"", GP_VERSION);
    add_count(out, "status", status);
    add_string(out, "graph", graph->path);
    add_string(out, "backend", report->backend == GP_BACKEND_CUDA ? "cuda" : "cpu");
    add_string(out, "device", summary->backend);
    add_count(out, "graph_launches", (uint64_t)report->graph_launches);
    add_count(out, "arena_bytes", report->arena_bytes);
    add_count(out, "host_bytes", report->host_bytes);
    add_count(out, "device_bytes", report->device_bytes);
    add_count(out, "data_sets", (uint64_t)progress->datasets);
    add_count(out, "data_sets_skipped", (uint64_t)progress->skipped);
    add_count(out, "planes_read", (uint64_t)progress->planes);
    add_count(out, "bytes_read", progress->bytes_read);
    add_count(out, "bytes_written", progress->bytes_written);
    add_string(out, "bound_by", gp_stage_names[summary->bound]);
    gp_text_printf(out, ",\n  \"seconds\": %.6f,\n  \"stage_seconds\": {", progress->seconds);
    for (int stage = 0; stage < GP_STAGES; stage++)
        gp_text_printf(out, "%s\"%s\": %.6f", stage ? ", " : "", gp_stage_names[stage],
                       trace->seconds[stage]);
    gp_text_puts(out, "},\n  \"parameters\": {");
    for (int i = 0; i < graph->setting_count; i++) {
        gp_text_puts(out, i ? ", " : "");
        gp_json_quote(out, graph->settings[i].name);
        gp_text_puts(out, ": ");
        gp_json_quote(out, graph->settings[i].value);
    }
    gp_text_puts(out, "}");
    add_string(out, "resolved_graph", graph->resolved);
    for (int i = 0; i < GP_REPORT_LISTS; i++)
        add_list(out, lists[i], &report->lists[i]);
    gp_text_puts(out, "\n}\n");
}
