#include "engine/run/report.h"

#include "engine/base/json.h"
#include "engine/base/words.h"

#include "engine/batch/files.h"

#include <math.h>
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

void gp_report_add_inputs(gp_report *report, const gp_file_source *file) {
    for (int i = 0; i < file->file_count; i++)
        gp_report_add(report, GP_REPORT_INPUTS, file->files[i]);
}

void gp_report_add_plan(gp_report *report, const gp_plan *plan) {
    pthread_mutex_lock(&report->lock);
    report->arena_bytes = GP_MAX(report->arena_bytes, plan->arena_bytes);
    report->host_bytes = GP_MAX(report->host_bytes, gp_plan_peak(plan).host_bytes);
    report->device_bytes = GP_MAX(report->device_bytes, gp_plan_peak(plan).device_bytes);
    pthread_mutex_unlock(&report->lock);
}

/* Null along an axis that the threshold pools. */
static void add_position(gp_json *json, const char *name, int32_t index, bool pooled) {
    gp_json_number(json, name, pooled ? NAN : (double)index);
}

void gp_report_add_level(gp_report *report, const gp_program *program, const char *dataset,
                         const gp_step *step, gp_item at, double level) {
    if (!report->wanted)
        return;
    gp_shape own = step->spec.out.shape, whole = program->node_values[step->node]->image.shape;
    gp_json json = {&report->lists[GP_REPORT_THRESHOLDS]};
    pthread_mutex_lock(&report->lock);
    gp_json_object(&json, NULL, GP_JSON_ONE_LINE);
    gp_json_string(&json, "data_set", *dataset ? dataset : NULL);
    gp_json_string(&json, "node", program->graph->nodes[step->node].id);
    add_position(&json, "t", at.t, own.t < whole.t);
    add_position(&json, "c", at.c, own.c < whole.c);
    add_position(&json, "z", at.z, own.z < whole.z);
    gp_json_number(&json, "value", level);
    gp_json_end(&json);
    gp_text_add(json.out, "", 1);
    pthread_mutex_unlock(&report->lock);
}

static int by_text(const void *left, const void *right) {
    return gp_natural_compare(*(const char *const *)left, *(const char *const *)right);
}

/* Sorted and without repeats, so that the order in which threads finished does not show. */
static void add_list(gp_json *json, const char *name, const gp_text *list) {
    gp_text *out = json->out;
    gp_region region = {0};
    gp_paths items = {0};
    out->failed |= list->failed;
    for (size_t at = 0; !out->failed && at < list->length; at += strlen(list->data + at) + 1)
        out->failed = !gp_paths_add(&items, list->data + at, &region);
    if (items.count)
        qsort(items.at, (size_t)items.count, sizeof *items.at, by_text);
    gp_json_array(json, name, GP_JSON_LINES);
    for (int i = 0; i < items.count; i++)
        if (!i || strcmp(items.at[i - 1], items.at[i]) != 0)
            gp_json_verbatim(json, NULL, items.at[i]);
    gp_json_end(json);
    gp_region_free(&region);
}

static void add_seconds(gp_json *json, const char *name, double seconds) {
    gp_json_number(json, name, round(1e6 * seconds) / 1e6);
}

static void add_work(gp_json *json, const gp_report *report, const gp_summary *summary) {
    const gp_progress *progress = &summary->progress;
    gp_json_string(json, "backend", report->backend->name);
    gp_json_string(json, "device", summary->backend);
    gp_json_integer(json, "graph_launches", report->graph_launches);
    gp_json_integer(json, "arena_bytes", (int64_t)report->arena_bytes);
    gp_json_integer(json, "host_bytes", (int64_t)report->host_bytes);
    gp_json_integer(json, "device_bytes", (int64_t)report->device_bytes);
    gp_json_integer(json, "data_sets", progress->datasets);
    gp_json_integer(json, "data_sets_skipped", progress->skipped);
    gp_json_integer(json, "planes_read", progress->planes);
    gp_json_integer(json, "bytes_read", (int64_t)progress->bytes_read);
    gp_json_integer(json, "bytes_written", (int64_t)progress->bytes_written);
    gp_json_string(json, "bound_by", gp_stage_names[summary->bound]);
    add_seconds(json, "seconds", progress->seconds);
}

void gp_report_json(const gp_report *report, const gp_graph *graph, const gp_summary *summary,
                    const gp_trace *trace, gp_status status, gp_text *out) {
    static const char *const lists[] = {"inputs", "outputs", "thresholds", "warnings", "failures"};
    gp_json json = {out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_string(&json, "version", GP_VERSION);
    gp_json_integer(&json, "status", status);
    gp_json_string(&json, "graph", graph->path);
    add_work(&json, report, summary);
    gp_json_object(&json, "stage_seconds", GP_JSON_ONE_LINE);
    for (int stage = 0; stage < GP_STAGES; stage++)
        add_seconds(&json, gp_stage_names[stage], trace->seconds[stage]);
    gp_json_end(&json);
    gp_json_object(&json, "parameters", GP_JSON_ONE_LINE);
    for (int i = 0; i < graph->setting_count; i++)
        gp_json_string(&json, graph->settings[i].name, graph->settings[i].value);
    gp_json_end(&json);
    gp_json_string(&json, "resolved_graph", graph->resolved);
    for (int i = 0; i < GP_REPORT_LISTS; i++)
        add_list(&json, lists[i], &report->lists[i]);
    gp_json_end(&json);
    gp_text_puts(out, "\n");
}
