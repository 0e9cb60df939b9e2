#include "engine/run/runtime.h"

#include "engine/base/system.h"
#include "engine/cuda/gpu.h"
#include "engine/formats/io/tree.h"
#include "engine/run/noting.h"
#include "engine/run/policy.h"

#include <fcntl.h>
#include <stdlib.h>

/* Returns whether it was said. */
static bool say_once(gp_runtime *runtime, gp_log_level level, const char *text) {
    if (level == GP_LOG_WARNING && !gp_text_set_add(&runtime->warnings, text))
        return false;
    if (level == GP_LOG_ERROR && gp_cancelled())
        return false; /* whatever failed did so because of the interrupt */
    if (level == GP_LOG_WARNING)
        gp_report_add(&runtime->report, GP_REPORT_WARNINGS, text);
    gp_log_say(runtime->observer->log, level, "%s", text);
    return true;
}

void gp_runtime_say(gp_runtime *runtime, gp_log_level level, const char *text) {
    say_once(runtime, level, text);
}

static void say_and_note(void *context, gp_log_level level, const char *text) {
    gp_runtime *runtime = context;
    if (say_once(runtime, level, text) && runtime->options->notes)
        gp_notes_add_message(runtime->options->notes, NULL, level, text);
}

static bool check_outputs(gp_batch *batch, const gp_run_options *options, gp_error *error) {
    if (batch->graph->without_saves)
        return true;
    const char *thumbnail =
        options->html ? gp_html_thumbnail_example(options->html, &batch->region) : NULL;
    const char *others[] = {options->report, options->trace, options->html, thumbnail};
    return options->html && !thumbnail
               ? gp_fail_memory(error)
               : gp_batch_check_outputs(batch, others, sizeof others / sizeof *others, error);
}

static bool find_context(gp_runtime *runtime, gp_error *error) {
    const gp_run_options *options = runtime->options;
    gp_context **kept = options->context ? options->context : &runtime->context;
    gp_context_options wanted = {options->threads, runtime->wants_gpu, options->device,
                                 options->no_graph};
    if (!*kept)
        *kept = options->caller ? options->caller->context(options->caller, &wanted, error)
                                : gp_context_create(&wanted, error);
    return (runtime->context = *kept) != NULL;
}

static bool make_record_folder(gp_runtime *runtime, gp_error *error) {
    gp_batch *batch = &runtime->batch;
    if (!batch->graph->without_saves || !batch->scopes.wildcards.count)
        return true;
    char *name = gp_region_printf(&batch->region, "%s/gpipe-XXXXXX", gp_temporary_folder());
    if (!name)
        return gp_fail_memory(error);
    return (batch->record_folder = mkdtemp(name)) ||
           gp_fail_errno(error, "%s (TMPDIR): no folder for the batch's rows can be made there",
                         gp_temporary_folder());
}

static bool borrows_pipeline(const gp_runtime *runtime) {
    return runtime->options->caller && !runtime->batch.scopes.wildcards.count;
}

gp_status gp_runtime_open(gp_runtime *runtime, gp_purpose purpose, const gp_graph *graph,
                          const gp_run_options *options, const gp_observer *observer) {
    *runtime = (gp_runtime){.purpose = purpose,
                            .graph = graph,
                            .options = options,
                            .observer = observer,
                            .scope = gp_scope_enter(observer->cancel),
                            .log = {say_and_note, runtime},
                            .warnings = GP_EMPTY_TEXT_SET};
    gp_trace_init(&runtime->trace, options->trace != NULL);
    gp_report_init(&runtime->report, options->report != NULL);
    gp_batch *batch = &runtime->batch;
    batch->folder = options->folder;
    batch->bindings = options->caller ? options->caller->bindings : NULL;
    gp_status status =
        gp_batch_match(batch, graph, options->graph.keep, options->graph.keep_count, &runtime->log);
    if (status)
        return status;
    gp_error error;
    batch->is_partial = options->only_count > 0;
    if (!check_outputs(batch, options, &error) ||
        (batch->is_partial &&
         !gp_batch_keep_only(batch, options->only, options->only_count, &error)))
        return gp_log_error(&runtime->log, &error);
    runtime->wants_gpu = purpose != GP_TO_CHECK && gp_policy_wants_gpu(batch, options);
    bool ok = gp_noting_start(runtime, &error) && find_context(runtime, &error) &&
              make_record_folder(runtime, &error);
    return ok ? GP_OK : gp_log_error(&runtime->log, &error);
}

typedef struct {
    gp_runtime *runtime;
    gp_status of_sources;
} startup;

/* Goes on after a failure, so that one run names every input that is missing. */
static gp_status open_shared_sources(gp_runtime *runtime) {
    const gp_batch *batch = &runtime->batch;
    gp_status status = GP_OK;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        if (batch->scopes.nodes[s->node].depends)
            continue;
        gp_error error;
        gp_fail_memory(&error);
        gp_common *common = gp_shares_find(&runtime->shares, 0, s->node);
        if (common)
            common->sources[s->node].file =
                gp_dataset_open(batch, batch->datasets, s, &runtime->log, &error);
        if (!common || !common->sources[s->node].file)
            status = gp_status_worse(status, gp_log_error(&runtime->log, &error));
    }
    return status;
}

/* Files are indexed while CUDA starts. The context remembers how that went. */
static bool start_part(void *context, int64_t part, gp_error *error) {
    startup *s = context;
    double start = gp_seconds();
    if (part == 0)
        s->of_sources = open_shared_sources(s->runtime);
    else
        gp_context_backend(s->runtime->context, &gp_cuda_traits, error);
    gp_trace_span(&s->runtime->trace, GP_STAGE_START, start, gp_seconds());
    return true;
}

/* A plan for a GPU that was asked for can be shown without it. */
static const gp_backend_traits *choose_backend(gp_runtime *runtime, bool tries_gpu,
                                               gp_error *error) {
    bool insists = runtime->options->backend == GP_CHOICE_CUDA;
    if (tries_gpu && (gp_context_backend(runtime->context, &gp_cuda_traits, error) ||
                      (insists && runtime->purpose == GP_TO_PLAN)))
        return &gp_cuda_traits;
    if (tries_gpu && insists) {
        gp_error_prefix(error, "--backend cuda: ");
        return NULL;
    }
    if (tries_gpu && gp_cuda_present())
        gp_log_say(&runtime->log, GP_LOG_WARNING, "going on without the GPU: %s", error->text);
    bool needs_cpu = runtime->purpose == GP_TO_RUN;
    return !needs_cpu || gp_context_backend(runtime->context, &gp_cpu_traits, error)
               ? &gp_cpu_traits
               : NULL;
}

static bool make_pipeline(gp_runtime *runtime, int pending, gp_error *error) {
    const gp_run_options *options = runtime->options;
    const gp_batch *batch = &runtime->batch;
    gp_pipeline_options pipeline = {.lower = {batch->dumps, batch->dump_count, batch->scopes},
                                    .data_sets = pending,
                                    .memory = options->memory,
                                    .slab_planes = options->slab_planes,
                                    .may_fall_back = options->backend == GP_CHOICE_AUTO,
                                    .no_reuse = options->no_reuse};
    pipeline.free_bytes = options->caller ? options->caller->free_bytes : 0;
    pipeline.lower.probe = options->notes ? gp_noting_probe : NULL;
    int most = gp_policy_runners(batch, gp_context_threads(runtime->context));
    runtime->placement.runners = GP_MAX(GP_MIN(most, pending), 1);
    runtime->pipeline =
        borrows_pipeline(runtime)
            ? options->caller->pipeline(options->caller, &pipeline, error)
            : gp_pipeline_create(runtime->context, runtime->graph, &pipeline, error);
    return runtime->pipeline != NULL;
}

gp_status gp_runtime_start(gp_runtime *runtime, const bool *is_pending) {
    gp_error error;
    int pending = 0;
    for (int d = 0; d < runtime->batch.dataset_count; d++)
        pending += !is_pending || is_pending[d];
    startup s = {runtime};
    bool tries_gpu = runtime->wants_gpu && (pending || runtime->options->backend == GP_CHOICE_CUDA);
    /* A caller's arrays need no indexing, and waking a thread would outlast a quick run. */
    gp_pool *pool = runtime->batch.bindings ? NULL : gp_context_pool(runtime->context);
    bool ok =
        gp_shares_start(&runtime->shares, &runtime->batch, is_pending, &runtime->log, &error) &&
        gp_pool_for(pool, 1 + tries_gpu, start_part, &s, &error);
    if (s.of_sources)
        return s.of_sources;
    ok = ok && (runtime->placement.backend = choose_backend(runtime, tries_gpu, &error)) &&
         make_pipeline(runtime, pending, &error);
    return ok ? GP_OK : gp_log_error(&runtime->log, &error);
}

void gp_runtime_end_work(gp_runtime *runtime) {
    gp_shares_end_work(&runtime->shares);
    if (!borrows_pipeline(runtime))
        gp_pipeline_free(runtime->pipeline);
    runtime->pipeline = NULL;
}

void gp_runtime_close(gp_runtime *runtime) {
    gp_runtime_end_work(runtime);
    gp_shares_free(&runtime->shares);
    if (!runtime->options->context && !runtime->options->caller)
        gp_context_free(runtime->context);
    if (runtime->batch.record_folder)
        gp_tree_remove(AT_FDCWD, runtime->batch.record_folder);
    gp_batch_free(&runtime->batch);
    gp_report_free(&runtime->report);
    gp_trace_free(&runtime->trace);
    gp_text_set_free(&runtime->warnings);
    gp_scope_leave(runtime->scope);
}
