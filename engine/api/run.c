/* A run has a thread of its own, so that its caller stays free to show progress and to stop it. One
 * that took next to no time when it last ran is done on the caller's, which saves the handover. */
#include "engine/api/handles.h"
#include "engine/base/system.h"

#include <fenv.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUICK_SECONDS 2e-3

/* --- As the engine's caller. */

static bool start_gpu(gpipe_run *run, gp_context *context, gp_error *error) {
    gp_backend *gpu = run->gpu.backend = gp_context_backend(context, &gp_cuda_traits, error);
    if (!gpu)
        return gp_error_prefix(error, "an array is on a GPU, but ");
    bool ok = gpu->await_others(gpu, error);
    for (const gp_given *given = run->given; ok && given; given = given->next)
        ok = !given->array || !given->array->gpu || gp_gpu_array_check(given->array, error);
    return ok;
}

static gp_context *lend_context(gp_caller *caller, const gp_context_options *options,
                                gp_error *error) {
    gpipe_run *run = (gpipe_run *)caller;
    gp_context *context = gp_kept_context(run->kept, options, error);
    /* Whether `auto` takes the GPU may change with the size, and must be known before a quick run.
     */
    if (run->options.backend != GP_CHOICE_CUDA && (options->wants_gpu || run->gpu.is_used))
        run->input_bytes = -1;
    return context && (!run->gpu.is_used || start_gpu(run, context, error)) ? context : NULL;
}

static gp_pipeline *lend_pipeline(gp_caller *caller, const gp_pipeline_options *options,
                                  gp_error *error) {
    const gpipe_run *run = (gpipe_run *)caller;
    gp_pipeline_options own = *options;
    own.loads_on_device = run->loads_on_gpu;
    own.device_outputs = run->gpu_outputs;
    return gp_kept_pipeline(run->kept, &own, error);
}

static bool admit(gp_caller *caller, gp_demand demand, gp_error *error) {
    return gp_kept_admit(((gpipe_run *)caller)->kept, demand, error);
}

static void note_progress(void *context, const gp_progress *progress) {
    gpipe_run *run = context;
    run->fraction = GP_MIN(GP_MAX(progress->fraction, run->fraction), 0.999);
}

/* --- From start to end. */

gpipe_run *gpipe_run_new(gpipe_graph *graph) {
    gpipe_run *run = graph ? calloc(1, sizeof *run) : NULL;
    if (!run)
        return NULL;
    run->caller = (gp_caller){.context = lend_context,
                              .pipeline = lend_pipeline,
                              .admit = admit,
                              .receive = gp_run_receive};
    run->graph = graph;
    graph->users++;
    run->options.caller = &run->caller;
    run->log = gp_messages_open(&run->messages);
    pthread_mutex_init(&run->gpu.lock, NULL);
    pthread_cond_init(&run->ended, NULL);
    if ((run->status = graph->status))
        gp_text_puts(&run->messages.errors, gpipe_graph_error(graph));
    return run;
}

static void keep_warnings(void *context, gp_log_level level, const char *text) {
    gpipe_run *run = context;
    if (level == GP_LOG_WARNING)
        gp_text_add(&run->kept->warnings, text, strlen(text) + 1);
    else
        gp_log_say(&run->log, level, "%s", text);
}

static bool list_outputs(gpipe_run *run, gp_text *key) {
    gp_graph_options *graph = &run->options.graph;
    for (const gp_wanted *wanted = run->wanted; wanted; wanted = wanted->next)
        graph->keep_count++;
    const char **ids = GP_NEW(&run->region, const char *, graph->keep_count);
    graph->keep = ids;
    for (const gp_wanted *wanted = run->wanted; ids && wanted; wanted = wanted->next) {
        *ids++ = wanted->id;
        gp_text_printf(key, " %zu:%s", strlen(wanted->id), wanted->id);
    }
    return ids && !key->failed;
}

static bool place_bindings(gpipe_run *run) {
    const gp_graph *graph = run->kept->graph;
    gp_binding *bindings = GP_NEW(&run->region, gp_binding, graph->node_count);
    if (!bindings)
        return false;
    for (const gp_given *given = run->given; given; given = given->next)
        bindings[gp_graph_find(graph, given->node->id)] = given->binding;
    run->caller.bindings = run->given ? bindings : NULL;
    for (const gp_given *given = run->given; given; given = given->next) {
        const gp_image *image = given->array ? &given->array->file.source.image : NULL;
        if (image)
            run->input_bytes +=
                (double)gp_shape_planes(image->shape) * (double)gp_image_plane_bytes(image);
        if (given->table)
            run->input_bytes += (double)given->table->columns->rows * given->table->schema.count;
    }
    bool is_in_memory = run->wanted;
    for (int n = 0; n < graph->node_count; n++)
        is_in_memory &= !graph->nodes[n].used || graph->nodes[n].type->role != GP_NODE_LOADS ||
                        bindings[n].source;
    run->input_bytes = is_in_memory ? run->input_bytes : -1;
    return true;
}

static void find_gpu_arrays(gpipe_run *run) {
    run->loads_on_gpu = run->gpu.is_used && run->given && run->wanted;
    for (const gp_given *given = run->given; given; given = given->next)
        run->loads_on_gpu &= given->table || (given->array && given->array->gpu);
    for (const gp_wanted *wanted = run->wanted; wanted; wanted = wanted->next)
        run->gpu_outputs += wanted->into.on_gpu != 0;
}

/* False if memory runs out; other failures are in the run's status. */
static bool prepare(gpipe_run *run) {
    gp_run_options *options = &run->options;
    if (run->gpu.is_used && options->backend == GP_CHOICE_AUTO)
        options->backend = GP_CHOICE_CUDA;
    gp_text key = {0};
    find_gpu_arrays(run);
    gp_text_printf(&key, "%d %d %d %d %d %d", options->backend, options->device, options->threads,
                   run->gpu.is_used, run->loads_on_gpu, run->gpu_outputs);
    gp_kept *kept = run->kept =
        list_outputs(run, &key) ? gp_kept_take(run->graph, key.data, options->memory) : NULL;
    gp_text_free(&key);
    if (!kept)
        return false;
    if (!kept->graph)
        kept->graph = gp_graph_variant(run->graph, options->graph.keep, options->graph.keep_count,
                                       &(gp_log){keep_warnings, run}, &run->status);
    for (size_t at = 0; at < kept->warnings.length; at += strlen(kept->warnings.data + at) + 1)
        gp_log_say(&run->log, GP_LOG_WARNING, "%s", kept->warnings.data + at);
    options->threads = options->threads ? options->threads : kept->threads;
    run->caller.free_bytes = kept->free_bytes;
    return !kept->graph || place_bindings(run);
}

static void end(gpipe_run *run) {
    gp_messages *messages = &run->messages;
    if (run->kept)
        gp_kept_give_back(run->kept);
    run->warnings = GP_NEW(&run->region, const char *, messages->warning_count);
    const char *text = messages->warnings.data;
    for (int i = 0; run->warnings && i < messages->warning_count; i++, text += strlen(text) + 1)
        run->warnings[i] = text;
    if (run->status == GP_OK && (!run->warnings || messages->warnings.failed))
        run->status = GP_FAILED;
    run->fraction = run->status == GP_OK ? 1 : run->fraction;
    pthread_mutex_lock(&messages->lock);
    run->has_ended = true;
    pthread_mutex_unlock(&messages->lock);
    pthread_cond_signal(&run->ended);
}

static void execute(gpipe_run *run) {
    gp_observer observer = {&run->log, run, note_progress, &run->cancel};
    gp_summary summary;
    double start = gp_seconds();
    run->status = gp_run_graph(run->kept->graph, &run->options, &observer, &summary);
    gp_summary_free(&summary);
    gp_gpu_link_close(&run->gpu);
    bool was_quick = run->status == GP_OK && gp_seconds() - start < QUICK_SECONDS;
    run->kept->quick_bytes = was_quick ? run->input_bytes : -1;
}

static void *execute_apart(void *run) {
    execute(run);
    end(run);
    return NULL;
}

static void execute_here(gpipe_run *run) {
    gp_backend *gpu = run->options.backend == GP_CHOICE_CUDA ? run->kept->gpu : NULL;
    void *noted = gpu ? gpu->note_thread(gpu) : NULL;
    execute(run);
    if (gpu)
        gpu->restore_thread(gpu, noted);
    end(run);
}

/* The thread takes no signal. Those that its own writes raise, as into a closed pipe, end with it.
 */
static bool start_thread(gpipe_run *run) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    run->process = getpid();
    run->has_thread = pthread_create(&run->thread, NULL, execute_apart, run) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return run->has_thread;
}

/* Finding the stack may take longer than a quick run, so each thread does it once. */
static bool has_stack_to_lend(void) {
    enum { LEAST_BYTES = 1 << 20 };
    static _Thread_local size_t bytes;
    pthread_attr_t attributes;
    if (!bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return bytes >= LEAST_BYTES;
}

/* A library that was built with -ffast-math may have had the process flush small numbers to zero.
 * The threads inherit the mode that is set here. */
static void start(gpipe_run *run) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    run->has_started = true;
    if (run->status == GP_OK && !prepare(run))
        run->status = GP_FAILED;
    if (run->status)
        end(run);
    else if ((run->input_bytes >= 0 && run->input_bytes <= run->kept->quick_bytes &&
              has_stack_to_lend() && gp_kept_admit_again(run->kept)) ||
             !start_thread(run))
        execute_here(run);
    fesetenv(&callers);
}

static bool was_left_in_parent(const gpipe_run *run) {
    return run->has_thread && run->process != getpid();
}

gpipe_status gpipe_wait(gpipe_run *run, double seconds) {
    if (!run)
        return GPIPE_FAILED;
    if (!run->has_started)
        start(run);
    if (!run->has_ended && was_left_in_parent(run))
        return GPIPE_FAILED;
    if (!run->has_ended) {
        struct timespec until = gp_time_after(seconds >= 0 ? seconds : 1e9);
        pthread_mutex_lock(&run->messages.lock);
        while (!run->has_ended &&
               pthread_cond_timedwait(&run->ended, &run->messages.lock, &until) == 0)
            continue;
        pthread_mutex_unlock(&run->messages.lock);
    }
    return run->has_ended ? (gpipe_status)run->status : GPIPE_RUNNING;
}

double gpipe_progress(const gpipe_run *run) {
    return run ? run->fraction : 0;
}

void gpipe_run_free(gpipe_run *run) {
    if (!run || was_left_in_parent(run))
        return;
    run->cancel = true;
    if (run->has_thread)
        pthread_join(run->thread, NULL);
    for (gp_wanted *wanted = run->wanted; wanted; wanted = wanted->next)
        gp_wanted_free(wanted);
    pthread_cond_destroy(&run->ended);
    gp_messages_close(&run->messages);
    gp_region_free(&run->region);
    gpipe_graph_free(run->graph);
    free(run);
}
