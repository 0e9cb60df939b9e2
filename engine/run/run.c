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
    gp_session session;
    gp_backend *backend;
    dataset_state *states;
    gp_outfile *report_file, *trace_file;
    gp_plan_options plan_options; /* of this round */
    _Atomic int next;             /* data set, in this round */
    _Atomic gp_status status;     /* of the first that failed */
} run;

static void log_and_report(void *context, gp_log_level level, const char *text) {
    gp_session *session = context;
    if (level == GP_LOG_WARNING)
        gp_report_add(&session->report, GP_REPORT_WARNINGS, text);
    gp_log_say(session->observer->log, level, "%s", text);
}

static bool stopped(const run *r) {
    return r->session.interrupted || (r->status && !r->session.options->keep_going);
}

static void note_outcome(run *r, int dataset, gp_status status) {
    gp_session *session = &r->session;
    gp_status none = GP_OK;
    r->states[dataset] = status ? FAILED : DONE;
    atomic_compare_exchange_strong(&r->status, &none, status);
    pthread_mutex_lock(&session->lock);
    session->summary->progress.finished++;
    session->summary->progress.failed += status != GP_OK;
    pthread_mutex_unlock(&session->lock);
}

static bool drive_runner(void *context, int64_t index, gp_error *error) {
    (void)index;
    (void)error;
    run *r = context;
    const gp_batch *batch = &r->session.batch;
    gp_runner runner = {&r->session, r->backend, r->plan_options};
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
    for (int d = 0; d < r->session.batch.dataset_count; d++)
        count += r->states[d] == PENDING;
    return count;
}

static void close_backend(run *r) {
    if (!r->backend)
        return;
    gp_summary *summary = r->session.summary;
    snprintf(summary->backend, sizeof summary->backend, "%s", r->backend->name);
    r->session.report.backend = r->backend->kind;
    r->session.report.graph_launches += r->backend->graph_launches;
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
    gp_session *session = &r->session;
    int runners = gp_policy_runners(&session->batch, session->options);
    for (int pending; !stopped(r) && (pending = count_pending(r));
         runners = GP_MAX(runners / 2, 1)) {
        runners = GP_MIN(runners, pending);
        bool may_fall_back =
            r->backend->kind == GP_BACKEND_CUDA && session->options->backend == GP_CHOICE_AUTO;
        r->plan_options = gp_policy_plan(&session->batch, session->options, r->backend->kind,
                                         r->backend->free_bytes, runners);
        r->plan_options.tentative = runners > 1 || may_fall_back;
        r->next = 0;
        gp_pool_spawn(session->pool, runners, drive_runner, r, error);
        if (runners == 1 && may_fall_back && !stopped(r) && count_pending(r) && !use_cpu(r, error))
            return false;
    }
    return true;
}

static bool open_shared_reader(gp_session *session, const gp_batch_source *source,
                               gp_error *error) {
    gp_batch *batch = &session->batch;
    gp_reader *reader = gp_dataset_open(batch, &batch->datasets[0], source, &session->log, error);
    session->shared_readers[source->node] = reader;
    if (!reader)
        return false;
    const gp_reader_info *info = gp_reader_describe(reader);
    gp_label *stamps = GP_NEW(&batch->region, gp_label, info->file_count);
    session->shared_stamps[source->node] = stamps;
    if (!stamps)
        return gp_fail_memory(error);
    for (int i = 0; i < info->file_count; i++)
        if (!gp_record_stamp(info->files[i], &stamps[i]))
            return gp_fail_errno(error, "%s", info->files[i]);
    return true;
}

static bool open_shared_readers(gp_session *session, gp_error *error) {
    const gp_batch *batch = &session->batch;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++)
        if (batch->shared[s->node] && !open_shared_reader(session, s, error))
            return false;
    return true;
}

static bool open_gpu(run *r, gp_error *error) {
    const gp_run_options *options = r->session.options;
    r->backend = gp_cuda_open(options->device, !options->no_graph, error);
    if (r->backend || options->backend == GP_CHOICE_AUTO)
        return true;
    return gp_error_prefix(error, "--backend cuda: ");
}

/* Files are indexed while CUDA starts. */
static bool start_part(void *context, int64_t part, gp_error *error) {
    run *r = context;
    double start = gp_seconds();
    bool ok = part == 0 ? open_shared_readers(&r->session, error) : open_gpu(r, error);
    gp_trace_span(&r->session.trace, GP_STAGE_START, start, gp_seconds());
    return ok;
}

static bool check_record(void *context, int64_t d, gp_error *error) {
    (void)error;
    run *r = context;
    const gp_batch *batch = &r->session.batch;
    if (r->states[d] == PENDING && gp_record_is_current(batch, &batch->datasets[d]))
        r->states[d] = DONE;
    return true;
}

static void choose_datasets(run *r) {
    gp_session *session = &r->session;
    const gp_run_options *options = session->options;
    gp_progress *progress = &session->summary->progress;
    for (int d = 0; d < session->batch.dataset_count; d++)
        r->states[d] =
            !options->shards || d % options->shards == options->shard ? PENDING : OTHER_SHARD;
    progress->is_batch = session->batch.wildcards.count > 0;
    progress->datasets = count_pending(r);
    if (!progress->is_batch && (options->resume || options->shards > 1))
        gp_log_say(&session->log, GP_LOG_WARNING,
                   "%s has no {wildcard} in an input's path, so it is one data set, which --resume "
                   "always runs again and only shard 0 takes",
                   session->graph->path);
    gp_error unused;
    if (options->resume && progress->is_batch)
        gp_pool_for(session->pool, session->batch.dataset_count, check_record, r, &unused);
    progress->finished = progress->skipped = progress->datasets - count_pending(r);
}

/* At the start, so that a path that cannot be written costs no run and no earlier results. */
static bool open_json(const run *r, const char *path, gp_outfile **file, gp_error *error) {
    return !path || (*file = gp_outfile_open(path, r->session.options->sync, error));
}

static bool prepare(run *r, gp_error *error) {
    gp_session *session = &r->session;
    const gp_run_options *options = session->options;
    gp_batch *batch = &session->batch;
    const char *others[] = {options->report, options->trace};
    if (!gp_batch_match(batch, session->graph, options->graph.keep, options->graph.keep_count,
                        error) ||
        !gp_batch_check_outputs(batch, others, 2, error))
        return false;
    bool gpu = gp_policy_wants_gpu(batch, options);
    r->states = GP_NEW(&batch->region, dataset_state, batch->dataset_count);
    session->shared_readers = GP_NEW(&batch->region, gp_reader *, session->graph->node_count);
    session->shared_stamps = GP_NEW(&batch->region, gp_label *, session->graph->node_count);
    session->provenance =
        gp_region_printf(&batch->region, "gpipe %s\n%s", GP_VERSION, session->graph->resolved);
    if (!r->states || !session->shared_readers || !session->shared_stamps || !session->provenance)
        return gp_fail_memory(error);
    session->pool = gp_pool_create(
        gp_policy_pool_threads(options, gpu ? GP_BACKEND_CUDA : GP_BACKEND_CPU), error);
    if (!session->pool)
        return false;
    choose_datasets(r);
    gpu &= options->backend == GP_CHOICE_CUDA || count_pending(r);
    return gp_pool_for(session->pool, 1 + gpu, start_part, r, error) &&
           (r->backend || use_cpu(r, error)) &&
           open_json(r, options->report, &r->report_file, error) &&
           open_json(r, options->trace, &r->trace_file, error);
}

static bool collect_tables(run *r, gp_error *error) {
    gp_session *session = &r->session;
    gp_batch *batch = &session->batch;
    bool *included = GP_NEW(&batch->region, bool, batch->dataset_count), any = false;
    if (!included)
        return gp_fail_memory(error);
    for (int d = 0; d < batch->dataset_count; d++)
        any |= included[d] = r->states[d] == DONE;
    bool ok = true;
    for (const gp_batch_target *t = batch->targets; ok && t < batch->targets + batch->target_count;
         t++) {
        session->summary->tables_pending |= t->collects && session->options->shards > 1;
        if (!t->collects || session->options->shards > 1 || !any)
            continue;
        double start = gp_seconds();
        const char *path = gp_pattern_fill(&t->pattern, NULL, &batch->region);
        gp_outfile *file = NULL;
        ok = (path || gp_fail_memory(error)) &&
             (file = gp_outfile_open(path, session->options->sync, error)) &&
             gp_collect_table(batch, t, included, file, error) &&
             gp_session_publish(session, file, path, error);
        gp_outfile_close(file);
        gp_trace_span(&session->trace, GP_STAGE_WRITE, start, gp_seconds());
    }
    return ok;
}

/* Slots queue up at the slowest stage, so that is where most of their time is spent. */
static void summarise(run *r) {
    gp_session *session = &r->session;
    gp_summary *summary = session->summary;
    const double *seconds = session->trace.seconds;
    summary->progress.seconds = gp_seconds() - session->trace.origin;
    for (int stage = 0; stage < GP_STAGES; stage++)
        if (seconds[stage] > seconds[summary->bound])
            summary->bound = (gp_stage)stage;
    for (int d = 0; summary->progress.is_batch && d < session->batch.dataset_count; d++) {
        if (r->states[d] != FAILED)
            continue;
        size_t start = summary->failures.length;
        gp_dataset_name(&session->batch, &session->batch.datasets[d], &summary->failures);
        gp_report_add(&session->report, GP_REPORT_FAILURES,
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
    const gp_session *session = &r->session;
    gp_text json = {0};
    if (r->report_file) {
        gp_report_json(&session->report, session->graph, session->summary, &session->trace, status,
                       &json);
        if (!save_json(r->report_file, &json, error))
            return false;
    }
    if (!r->trace_file)
        return true;
    gp_trace_json(&session->trace, &json);
    return save_json(r->trace_file, &json, error);
}

static gp_status complain(const gp_session *session, const gp_error *error) {
    gp_log_say(&session->log, GP_LOG_ERROR, "%s", error->text);
    return error->status;
}

static gp_status run_prepared(run *r) {
    gp_session *session = &r->session;
    gp_error error;
    bool ok = run_rounds(r, &error) && (stopped(r) || collect_tables(r, &error));
    gp_status status = r->status;
    if (!ok)
        status = complain(session, &error);
    else if (session->interrupted ||
             (status && session->options->keep_going && session->batch.wildcards.count))
        status = GP_FAILED;
    close_backend(r);
    summarise(r);
    if (!session->interrupted && !write_reports(r, status, &error))
        return complain(session, &error);
    return status;
}

gp_status gp_run_graph(const gp_graph *graph, const gp_run_options *options,
                       const gp_observer *observer, gp_summary *summary) {
    run r = {
        .session = {.graph = graph, .options = options, .observer = observer, .summary = summary}};
    gp_session *session = &r.session;
    *summary = (gp_summary){0};
    session->log = (gp_log){log_and_report, session};
    pthread_mutex_init(&session->lock, NULL);
    gp_trace_init(&session->trace, options->trace != NULL);
    gp_report_init(&session->report, options->report != NULL);
    gp_error error;
    gp_status status = prepare(&r, &error) ? run_prepared(&r) : complain(session, &error);
    close_backend(&r);
    gp_outfile_close(r.report_file);
    gp_outfile_close(r.trace_file);
    for (int n = 0; session->shared_readers && n < graph->node_count; n++)
        gp_reader_close(session->shared_readers[n]);
    gp_pool_destroy(session->pool);
    gp_batch_free(&session->batch);
    gp_report_free(&session->report);
    gp_trace_free(&session->trace);
    pthread_mutex_destroy(&session->lock);
    return status;
}

void gp_summary_free(gp_summary *summary) {
    gp_text_free(&summary->outputs);
    gp_text_free(&summary->failures);
}
