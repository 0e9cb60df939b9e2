#include "engine/run/run.h"

#include "engine/base/system.h"
#include "engine/batch/collect.h"
#include "engine/batch/record.h"
#include "engine/cpu/cpu.h"
#include "engine/cuda/gpu.h"
#include "engine/run/job.h"
#include "engine/run/policy.h"

#include <stdio.h>
#include <string.h>

typedef enum { OTHER_SHARD, PENDING, DONE, FAILED } dataset_state;

typedef struct {
    gp_runtime runtime;
    gp_backend *backend;
    dataset_state *states;
    gp_outfile *report_file, *trace_file;
    gp_plan_options plan_options; /* of this round */
    _Atomic int next;             /* data set, in this round */
    _Atomic gp_status status;     /* of the first that failed */
} run;

static void log_and_report(void *context, gp_log_level level, const char *text) {
    gp_runtime *runtime = context;
    if (level == GP_LOG_WARNING)
        gp_report_add(&runtime->report, GP_REPORT_WARNINGS, text);
    gp_log_say(runtime->observer->log, level, "%s", text);
}

static bool stopped(const run *r) {
    return r->runtime.interrupted || (r->status && !r->runtime.options->keep_going);
}

static void note_outcome(run *r, int dataset, gp_status status) {
    gp_runtime *runtime = &r->runtime;
    gp_status none = GP_OK;
    r->states[dataset] = status ? FAILED : DONE;
    atomic_compare_exchange_strong(&r->status, &none, status);
    pthread_mutex_lock(&runtime->lock);
    runtime->summary->progress.finished++;
    runtime->summary->progress.failed += status != GP_OK;
    pthread_mutex_unlock(&runtime->lock);
}

static bool drive_runner(void *context, int64_t index, gp_error *error) {
    (void)index;
    (void)error;
    run *r = context;
    const gp_batch *batch = &r->runtime.batch;
    gp_runner runner = {&r->runtime, r->backend, r->plan_options};
    for (int d; !stopped(r) && (d = r->next++) < batch->dataset_count;) {
        if (r->states[d] != PENDING)
            continue;
        bool too_large;
        gp_status status = gp_runner_run(&runner, &batch->datasets[d], &too_large);
        if (!too_large)
            note_outcome(r, d, status);
    }
    gp_runner_release(&runner);
    return true;
}

static int count_pending(const run *r) {
    int count = 0;
    for (int d = 0; d < r->runtime.batch.dataset_count; d++)
        count += r->states[d] == PENDING;
    return count;
}

static void close_backend(run *r) {
    if (!r->backend)
        return;
    gp_summary *summary = r->runtime.summary;
    snprintf(summary->backend, sizeof summary->backend, "%s", r->backend->name);
    r->runtime.report.backend = r->backend->kind;
    r->runtime.report.graph_launches += r->backend->graph_launches;
    r->backend->close(r->backend);
    r->backend = NULL;
}

static bool use_cpu(run *r, gp_error *error) {
    gp_isa isa;
    close_backend(r);
    return gp_isa_choose(&isa, error) && (r->backend = gp_cpu_open(isa, error));
}

/* Runners share the budget. What is too large for a share waits for a round with fewer runners and
 * last, if the back end is gpipe's choice, for the CPU. */
static bool run_rounds(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    int runners = gp_policy_runners(&runtime->batch, runtime->options);
    for (int pending; !stopped(r) && (pending = count_pending(r));
         runners = GP_MAX(runners / 2, 1)) {
        runners = GP_MIN(runners, pending);
        bool may_fall_back =
            r->backend->kind == GP_BACKEND_CUDA && runtime->options->backend == GP_CHOICE_AUTO;
        r->plan_options = gp_policy_plan(&runtime->batch, runtime->options, r->backend->kind,
                                         r->backend->free_bytes, runners);
        r->plan_options.tentative = runners > 1 || may_fall_back;
        r->next = 0;
        gp_pool_spawn(runtime->pool, runners, drive_runner, r, error);
        if (runners == 1 && may_fall_back && !stopped(r) && count_pending(r) && !use_cpu(r, error))
            return false;
    }
    return true;
}

static bool open_shared_reader(gp_runtime *runtime, const gp_batch_source *source,
                               gp_error *error) {
    gp_batch *batch = &runtime->batch;
    gp_file_source *reader =
        gp_dataset_open(batch, &batch->datasets[0], source, &runtime->log, error);
    runtime->shared_readers[source->node] = reader;
    if (!reader)
        return false;
    const gp_file_source *info = reader;
    gp_phrase *stamps = GP_NEW(&batch->region, gp_phrase, info->file_count);
    runtime->shared_stamps[source->node] = stamps;
    if (!stamps)
        return gp_fail_memory(error);
    for (int i = 0; i < info->file_count; i++)
        if (!gp_record_stamp(info->files[i], &stamps[i]))
            return gp_fail_errno(error, "%s", info->files[i]);
    return true;
}

static bool open_shared_readers(gp_runtime *runtime, gp_error *error) {
    const gp_batch *batch = &runtime->batch;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++)
        if (batch->shared[s->node] && !open_shared_reader(runtime, s, error))
            return false;
    return true;
}

static bool open_gpu(run *r, gp_error *error) {
    const gp_run_options *options = r->runtime.options;
    r->backend = gp_cuda_open(options->device, !options->no_graph, error);
    if (r->backend || options->backend == GP_CHOICE_AUTO)
        return true;
    return gp_error_prefix(error, "--backend cuda: ");
}

/* Files are indexed while CUDA starts. */
static bool start_part(void *context, int64_t part, gp_error *error) {
    run *r = context;
    double start = gp_seconds();
    bool ok = part == 0 ? open_shared_readers(&r->runtime, error) : open_gpu(r, error);
    gp_trace_span(&r->runtime.trace, GP_STAGE_START, start, gp_seconds());
    return ok;
}

static bool check_record(void *context, int64_t d, gp_error *error) {
    (void)error;
    run *r = context;
    const gp_batch *batch = &r->runtime.batch;
    if (r->states[d] == PENDING && gp_record_is_current(batch, &batch->datasets[d]))
        r->states[d] = DONE;
    return true;
}

static void choose_datasets(run *r) {
    gp_runtime *runtime = &r->runtime;
    const gp_run_options *options = runtime->options;
    gp_progress *progress = &runtime->summary->progress;
    for (int d = 0; d < runtime->batch.dataset_count; d++)
        r->states[d] =
            !options->shards || d % options->shards == options->shard ? PENDING : OTHER_SHARD;
    progress->is_batch = runtime->batch.wildcards.count > 0;
    progress->datasets = count_pending(r);
    if (!progress->is_batch && (options->resume || options->shards > 1))
        gp_log_say(&runtime->log, GP_LOG_WARNING,
                   "%s has no {wildcard} in an input's path, so it is one data set, which --resume "
                   "always runs again and only shard 0 takes",
                   runtime->graph->path);
    gp_error unused;
    if (options->resume && progress->is_batch)
        gp_pool_for(runtime->pool, runtime->batch.dataset_count, check_record, r, &unused);
    progress->finished = progress->skipped = progress->datasets - count_pending(r);
}

/* At the start, so that a path that cannot be written costs no run and no earlier results. */
static bool open_json(const run *r, const char *path, gp_outfile **file, gp_error *error) {
    return !path || (*file = gp_outfile_open(path, r->runtime.options->sync, error));
}

static bool prepare(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    const gp_run_options *options = runtime->options;
    gp_batch *batch = &runtime->batch;
    const char *others[] = {options->report, options->trace};
    if (!gp_batch_match(batch, runtime->graph, options->graph.keep, options->graph.keep_count,
                        error) ||
        !gp_batch_check_outputs(batch, others, 2, error))
        return false;
    bool gpu = gp_policy_wants_gpu(batch, options);
    r->states = GP_NEW(&batch->region, dataset_state, batch->dataset_count);
    runtime->shared_readers = GP_NEW(&batch->region, gp_file_source *, runtime->graph->node_count);
    runtime->shared_stamps = GP_NEW(&batch->region, gp_phrase *, runtime->graph->node_count);
    runtime->provenance =
        gp_region_printf(&batch->region, "gpipe %s\n%s", GP_VERSION, runtime->graph->resolved);
    if (!r->states || !runtime->shared_readers || !runtime->shared_stamps || !runtime->provenance)
        return gp_fail_memory(error);
    runtime->pool = gp_pool_create(
        gp_policy_pool_threads(options, gpu ? GP_BACKEND_CUDA : GP_BACKEND_CPU), error);
    if (!runtime->pool)
        return false;
    choose_datasets(r);
    gpu &= options->backend == GP_CHOICE_CUDA || count_pending(r);
    return gp_pool_for(runtime->pool, 1 + gpu, start_part, r, error) &&
           (r->backend || use_cpu(r, error)) &&
           open_json(r, options->report, &r->report_file, error) &&
           open_json(r, options->trace, &r->trace_file, error);
}

static bool collect_tables(run *r, gp_error *error) {
    gp_runtime *runtime = &r->runtime;
    gp_batch *batch = &runtime->batch;
    bool *included = GP_NEW(&batch->region, bool, batch->dataset_count), any = false;
    if (!included)
        return gp_fail_memory(error);
    for (int d = 0; d < batch->dataset_count; d++)
        any |= included[d] = r->states[d] == DONE;
    bool ok = true;
    for (const gp_batch_target *t = batch->targets; ok && t < batch->targets + batch->target_count;
         t++) {
        runtime->summary->tables_pending |= t->collects && runtime->options->shards > 1;
        if (!t->collects || runtime->options->shards > 1 || !any)
            continue;
        double start = gp_seconds();
        const char *path = gp_pattern_fill(&t->pattern, NULL, &batch->region);
        gp_outfile *file = NULL;
        ok = (path || gp_fail_memory(error)) &&
             (file = gp_outfile_open(path, runtime->options->sync, error)) &&
             gp_collect_table(batch, t, included, file, error) && gp_outfile_publish(file, error);
        if (ok)
            gp_runtime_note_output(runtime, path, gp_outfile_bytes(file));
        gp_outfile_close(file);
        gp_trace_span(&runtime->trace, GP_STAGE_WRITE, start, gp_seconds());
    }
    return ok;
}

/* Slots queue up at the slowest stage, so that is where most of their time is spent. */
static void summarise(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_summary *summary = runtime->summary;
    const double *seconds = runtime->trace.seconds;
    summary->progress.seconds = gp_seconds() - runtime->trace.origin;
    for (int stage = 0; stage < GP_STAGES; stage++)
        if (seconds[stage] > seconds[summary->bound])
            summary->bound = (gp_stage)stage;
    for (int d = 0; summary->progress.is_batch && d < runtime->batch.dataset_count; d++) {
        if (r->states[d] != FAILED)
            continue;
        size_t start = summary->failures.length;
        gp_dataset_name(&runtime->batch, &runtime->batch.datasets[d], &summary->failures);
        gp_report_add(&runtime->report, GP_REPORT_FAILURES,
                      gp_text_string(&summary->failures) + start);
        gp_text_puts(&summary->failures, "\n");
    }
}

static bool save_json(gp_outfile *file, gp_text *json, gp_error *error) {
    bool ok = json->failed ? gp_fail_memory(error)
                           : gp_outfile_append(file, json->data, json->length, NULL, error) &&
                                 gp_outfile_publish(file, error);
    gp_text_free(json);
    return ok;
}

static bool write_reports(const run *r, gp_status status, gp_error *error) {
    const gp_runtime *runtime = &r->runtime;
    gp_text json = {0};
    if (r->report_file) {
        gp_report_json(&runtime->report, runtime->graph, runtime->summary, &runtime->trace, status,
                       &json);
        if (!save_json(r->report_file, &json, error))
            return false;
    }
    if (!r->trace_file)
        return true;
    gp_trace_json(&runtime->trace, &json);
    return save_json(r->trace_file, &json, error);
}

static gp_status complain(const gp_runtime *runtime, const gp_error *error) {
    gp_log_say(&runtime->log, GP_LOG_ERROR, "%s", error->text);
    return error->status;
}

static gp_status run_prepared(run *r) {
    gp_runtime *runtime = &r->runtime;
    gp_error error;
    bool ok = run_rounds(r, &error) && (stopped(r) || collect_tables(r, &error));
    gp_status status = r->status;
    if (!ok)
        status = complain(runtime, &error);
    else if (runtime->interrupted ||
             (status && runtime->options->keep_going && runtime->batch.wildcards.count))
        status = GP_FAILED;
    close_backend(r);
    summarise(r);
    if (!runtime->interrupted && !write_reports(r, status, &error))
        return complain(runtime, &error);
    return status;
}

gp_status gp_run_graph(const gp_graph *graph, const gp_run_options *options,
                       const gp_observer *observer, gp_summary *summary) {
    run r = {
        .runtime = {.graph = graph, .options = options, .observer = observer, .summary = summary}};
    gp_runtime *runtime = &r.runtime;
    *summary = (gp_summary){0};
    runtime->log = (gp_log){log_and_report, runtime};
    pthread_mutex_init(&runtime->lock, NULL);
    gp_trace_init(&runtime->trace, options->trace != NULL);
    gp_report_init(&runtime->report, options->report != NULL);
    gp_error error;
    gp_status status = prepare(&r, &error) ? run_prepared(&r) : complain(runtime, &error);
    close_backend(&r);
    gp_outfile_close(r.report_file);
    gp_outfile_close(r.trace_file);
    for (int n = 0; runtime->shared_readers && n < graph->node_count; n++)
        gp_file_source_close(runtime->shared_readers[n]);
    gp_pool_destroy(runtime->pool);
    gp_batch_free(&runtime->batch);
    gp_report_free(&runtime->report);
    gp_trace_free(&runtime->trace);
    pthread_mutex_destroy(&runtime->lock);
    return status;
}

void gp_summary_free(gp_summary *summary) {
    gp_text_free(&summary->outputs);
    gp_text_free(&summary->failures);
}
