#include "engine/run/run.h"

#include "engine/base/system.h"
#include "engine/formats/io/outfile.h"
#include "engine/run/collected.h"
#include "engine/run/noting.h"
#include "engine/run/rounds.h"

#include <stdio.h>

typedef struct {
    gp_runtime runtime;
    gp_tracker tracker;
    gp_rounds rounds;
    gp_job only_job;
    gp_outputs tables;
    gp_outfile *report_file, *trace_file;
    gp_text_set current_lists;
    bool *is_skipped; /* by data set */
} run;

static int count_in_state(const run *r, gp_dataset_state state) {
    int count = 0;
    for (int d = 0; d < r->runtime.batch.dataset_count; d++)
        count += r->rounds.states[d] == state;
    return count;
}

static bool check_record(void *context, int64_t d, gp_error *error) {
    (void)error;
    run *r = context;
    const gp_batch *batch = &r->runtime.batch;
    if (r->rounds.states[d] != GP_PENDING ||
        !gp_record_is_current(batch, &batch->datasets[d], &r->current_lists))
        return true;
    r->rounds.states[d] = GP_DONE;
    r->is_skipped[d] = true;
    gp_noting_restore(&r->runtime, &batch->datasets[d]);
    gp_record_tidy_outputs(batch, &batch->datasets[d]);
    return true;
}

static bool choose_datasets(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    const gp_run_options *options = runtime->options;
    gp_progress *progress = &r->tracker.summary->progress;
    int count = runtime->batch.dataset_count;
    if (!(r->rounds.states = GP_NEW(&runtime->batch.region, gp_dataset_state, count)) ||
        !(r->is_skipped = GP_NEW(&runtime->batch.region, bool, count)))
        return gp_fail_memory(error);
    for (int d = 0; d < count; d++)
        r->rounds.states[d] =
            !options->shards || d % options->shards == options->shard ? GP_PENDING : GP_OTHER_SHARD;
    progress->is_batch = runtime->batch.scopes.wildcards.count > 0;
    progress->datasets = count_in_state(r, GP_PENDING);
    if (!progress->is_batch && (options->resume || options->shards > 1))
        gp_log_say(&runtime->log, GP_LOG_WARNING,
                   "%s has no {wildcard} in an input's path, so it is one data set, which --resume "
                   "always runs again and only shard 0 takes",
                   runtime->graph->path);
    if (options->resume && progress->is_batch &&
        !gp_pool_for(gp_context_pool(runtime->context), count, check_record, r, error))
        return false;
    progress->finished = progress->skipped = count_in_state(r, GP_DONE);
    return true;
}

static bool open_json(const run *r, const char *path, gp_outfile **file, gp_error *error) {
    return !path || (*file = gp_outfile_open(path, r->runtime.options->sync, error));
}

/* What is written at the end is opened at the start, so that a bad path costs no work. */
static bool open_final_outputs(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    const gp_run_options *options = runtime->options;
    for (int t = 0; t < runtime->batch.target_count; t++)
        r->tracker.summary->tables_pending |=
            runtime->batch.targets[t].timing != GP_WITH_DATA_SET && options->shards > 1;
    if (options->shards <= 1 && !gp_collected_open(&r->tables, runtime, error))
        return false;
    return open_json(r, options->report, &r->report_file, error) &&
           open_json(r, options->trace, &r->trace_file, error) &&
           (!options->page || gp_html_open(options->page, error));
}

static gp_status prepare(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_error error;
    if (!choose_datasets(r, &error))
        return gp_log_error(&runtime->log, &error);
    bool *pending = GP_NEW(&runtime->batch.region, bool, runtime->batch.dataset_count);
    if (!pending) {
        gp_fail_memory(&error);
        return gp_log_error(&runtime->log, &error);
    }
    for (int d = 0; d < runtime->batch.dataset_count; d++)
        pending[d] = r->rounds.states[d] == GP_PENDING;
    gp_status status = gp_runtime_start(runtime, pending);
    if (status)
        return status;
    runtime->report.backend = runtime->placement.backend;
    return open_final_outputs(r, &error) ? GP_OK : gp_log_error(&runtime->log, &error);
}

static bool collect_tables(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    if (!runtime->batch.scopes.wildcards.count || gp_rounds_stopped(&r->rounds) ||
        !count_in_state(r, GP_DONE))
        return true;
    bool is_shard = runtime->options->shards > 1;
    gp_pooled pooled;
    double start = gp_seconds();
    bool ok = gp_pooled_make(&pooled, runtime, r->rounds.states, is_shard, error);
    gp_trace_span(&runtime->trace, GP_STAGE_COMPUTE, start, gp_seconds());
    ok = ok && (is_shard ||
                gp_collected_write(&r->tables, &r->tracker, r->rounds.states, &pooled.work, error));
    gp_pooled_close(&pooled);
    return ok;
}

static void note_backends(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_summary *summary = r->tracker.summary;
    gp_error ignored;
    gp_backend *first = gp_context_backend(runtime->context, runtime->placement.backend, &ignored);
    const gp_backend *last =
        gp_context_backend(runtime->context, runtime->report.backend, &ignored);
    runtime->report.graph_launches = first->graph_launches;
    first->graph_launches = 0; /* the context may serve another run */
    snprintf(summary->backend, sizeof summary->backend, "%s", (last ? last : first)->name);
}

/* Slots queue up at the slowest stage, so that is where most of their time is spent. */
static void summarise(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_summary *summary = r->tracker.summary;
    const double *seconds = runtime->trace.seconds;
    note_backends(r);
    summary->progress.seconds = gp_seconds() - runtime->trace.origin;
    for (int stage = 0; stage < GP_STAGES; stage++)
        if (seconds[stage] > seconds[summary->bound])
            summary->bound = (gp_stage)stage;
    for (int d = 0; summary->progress.is_batch && d < runtime->batch.dataset_count; d++) {
        if (r->rounds.states[d] != GP_HAS_FAILED)
            continue;
        gp_text name = {0};
        gp_dataset_name(&runtime->batch, &runtime->batch.datasets[d], GP_EVERY_WILDCARD, &name);
        gp_report_add(&runtime->report, GP_REPORT_FAILURES, gp_text_string(&name));
        gp_text_add_printable(&summary->failures, gp_text_string(&name));
        gp_text_puts(&summary->failures, "\n");
        gp_text_free(&name);
    }
}

static bool save_json(gp_outfile *file, gp_text *json, gp_error *error) {
    bool ok = json->failed ? gp_fail_memory(error)
                           : gp_outfile_append(file, json->data, json->length, NULL, error) &&
                                 gp_outfile_publish(file, error);
    gp_text_free(json);
    return ok;
}

/* The report comes last, since it says how the run ended. */
static bool write_reports(const run *r, gp_status status, gp_error *error) {
    const gp_runtime *runtime = &r->runtime;
    gp_text json = {0};
    if (r->trace_file) {
        gp_trace_json(&runtime->trace, &json);
        if (!save_json(r->trace_file, &json, error))
            return false;
    }
    if (!r->report_file)
        return true;
    gp_report_json(&runtime->report, runtime->graph, r->tracker.summary, &runtime->trace, status,
                   &json);
    return save_json(r->report_file, &json, error);
}

/* The data sets of a batch have their records, and keep their outputs. */
static void retract_final_outputs(run *r) {
    gp_summary *summary = r->tracker.summary;
    gp_outputs_retract(&r->only_job.outputs);
    gp_outputs_retract(&r->tables);
    gp_collected_warn_if_stale(&r->tables, &r->runtime.log);
    summary->output_count = 0;
}

static gp_status run_prepared(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_error error;
    bool ok = gp_rounds_run(&r->rounds, &error) && collect_tables(r, &error);
    gp_status status = ok ? r->rounds.status : gp_log_error(&runtime->log, &error);
    if (gp_cancelled())
        return GP_FAILED;
    if (ok && status && runtime->options->keep_going && runtime->batch.scopes.wildcards.count)
        status = GP_FAILED;
    gp_collected_warn_if_stale(&r->tables, &runtime->log);
    summarise(r);
    if (runtime->must_not_report || write_reports(r, status, &error))
        return status;
    status = gp_log_error(&runtime->log, &error);
    retract_final_outputs(r);
    return status;
}

static gp_noted_state noted_state(const run *r, int d) {
    static const gp_noted_state states[] = {[GP_OTHER_SHARD] = GP_NOTED_ELSEWHERE,
                                            [GP_PENDING] = GP_NOTED_NOT_STARTED,
                                            [GP_DONE] = GP_NOTED_DONE,
                                            [GP_HAS_FAILED] = GP_NOTED_FAILED};
    return r->is_skipped[d] ? GP_NOTED_SKIPPED : states[r->rounds.states[d]];
}

static void finish_notes(run *r, gp_status status) {
    const gp_summary *summary = r->tracker.summary;
    gp_noted_run *notes = r->runtime.options->notes;
    for (int d = 0; r->is_skipped && d < notes->set_count; d++)
        notes->sets[d].state = noted_state(r, d);
    if (notes->set_count && !notes->wildcard_count && !r->only_job.outputs.committed &&
        notes->sets->state == GP_NOTED_DONE)
        notes->sets->state = GP_NOTED_FAILED; /* its outputs were retracted */
    notes->has_run = true;
    notes->status = status;
    notes->seconds = summary->progress.seconds;
    if (summary->backend[0])
        notes->backend = gp_region_printf(&notes->region, "%s", summary->backend);
    r->runtime.options->page->is_refused |= r->runtime.must_not_report;
    gp_noting_finish(&r->runtime, r->tables.committed);
}

gp_status gp_run_graph(const gp_graph *graph, const gp_run_options *options,
                       const gp_observer *observer, gp_summary *summary) {
    run r = {.tracker = {&r.runtime, summary, PTHREAD_MUTEX_INITIALIZER},
             .rounds = {.tracker = &r.tracker, .only_job = &r.only_job},
             .current_lists = GP_EMPTY_TEXT_SET};
    *summary = (gp_summary){0};
    gp_status status = gp_runtime_open(&r.runtime, GP_TO_RUN, graph, options, observer);
    if (!status)
        status = prepare(&r);
    if (!status)
        status = run_prepared(&r);
    if (options->notes)
        finish_notes(&r, status);
    if (r.only_job.tracker)
        gp_job_close(&r.only_job);
    gp_outputs_close(&r.tables);
    gp_outfile_close(r.report_file);
    gp_outfile_close(r.trace_file);
    gp_text_set_free(&r.current_lists);
    gp_runtime_close(&r.runtime);
    return status;
}

void gp_summary_free(gp_summary *summary) {
    gp_text_free(&summary->outputs);
    gp_text_free(&summary->failures);
}
