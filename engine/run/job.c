#include "engine/run/job.h"

#include "engine/base/system.h"
#include "engine/batch/tables.h"
#include "engine/run/inputs.h"

#include <sys/stat.h>

typedef struct {
    char *path;
    gp_write_options options;
} output;

typedef struct {
    gp_runtime *runtime;
    const gp_dataset *dataset;
    const gp_plan *plan;
    gp_inputs inputs;
    output *outputs; /* by sink, as are the sinks */
    gp_sink **sinks;
    gp_record_writer *record;
} job;

static const char *sink_id(const job *j, int sink) {
    return j->runtime->graph->nodes[j->plan->program->sinks[sink].node].id;
}

static void on_level(void *context, const gp_step *step, gp_item at, double level) {
    job *j = context;
    /* What is shared may be computed for only one of the data sets that it serves. */
    const char *dataset = step->shared ? "" : gp_text_string(&j->inputs.name);
    gp_report_add_level(&j->runtime->report, j->plan->program, dataset, step, at, level);
}

static bool on_progress(void *context, int64_t planes, size_t bytes, double part, gp_error *error) {
    job *j = context;
    return gp_runtime_advance(j->runtime, planes, bytes, part, error);
}

/* The batch has checked the paths that it matched; a file's metadata can name more. */
static bool spares_inputs(const job *j, const char *path, gp_error *error) {
    struct stat target, source;
    if (stat(path, &target) != 0)
        return true;
    for (int s = 0; s < j->runtime->batch.source_count; s++) {
        const gp_file_source *info = j->inputs.readers[j->runtime->batch.sources[s].node];
        for (int i = 0; i < info->file_count; i++)
            if (stat(info->files[i], &source) == 0 && source.st_dev == target.st_dev &&
                source.st_ino == target.st_ino)
                return gp_fail(error, GP_INVALID,
                               "%s: this is also an input, and would be lost; write somewhere else",
                               path);
    }
    return true;
}

static bool open_output(job *j, int index, gp_error *error) {
    const gp_program *program = j->plan->program;
    const gp_batch_target *target = &j->runtime->batch.targets[index];
    const gp_value *value = program->sinks[index].value;
    output *out = &j->outputs[index];
    out->path = gp_pattern_fill(&target->pattern, j->dataset->values, &j->inputs.region);
    if (!out->path)
        return gp_fail_memory(error);
    if (value->image.schema && target->dump)
        memcpy(strrchr(out->path, '.'), ".csv", sizeof ".csv");
    out->options = target->options;
    out->options.provenance = j->runtime->provenance;
    out->options.sync = j->runtime->options->sync;
    out->options.may_map = j->runtime->options->may_map;
    if (target->collects)
        j->sinks[index] =
            gp_record_sink_open(j->record, sink_id(j, index), value->image.schema, error);
    else if (spares_inputs(j, out->path, error))
        j->sinks[index] =
            gp_file_sink_open(out->path, &value->image, &out->options, &j->inputs.log, error);
    return j->sinks[index] != NULL;
}

/* A shared file is recorded as it was when opened, since that is what every data set gets. */
static bool record_input(job *j, int node, int file, const char *path, gp_error *error) {
    const gp_phrase *stamps = j->runtime->shared_stamps[node];
    return stamps ? gp_record_add(j->record, GP_ENTRY_FILE, path, stamps[file].text,
                                  strlen(stamps[file].text), error)
                  : gp_record_add_file(j->record, path, error);
}

/* Before they are read, so that a change during the run shows at the next. */
static bool note_inputs(job *j, gp_error *error) {
    const gp_batch *batch = &j->runtime->batch;
    if (batch->wildcards.count &&
        !(j->record = gp_record_start(batch, j->dataset, j->runtime->options->sync, error)))
        return false;
    for (int s = 0; s < batch->source_count; s++) {
        const gp_file_source *info = j->inputs.readers[batch->sources[s].node];
        for (int i = 0; i < info->file_count; i++) {
            gp_report_add(&j->runtime->report, GP_REPORT_INPUTS, info->files[i]);
            if (j->record && !record_input(j, batch->sources[s].node, i, info->files[i], error))
                return false;
        }
    }
    return true;
}

static bool open_outputs(job *j, gp_error *error) {
    int count = j->plan->program->sink_count;
    j->outputs = GP_NEW(&j->inputs.region, output, count);
    j->sinks = GP_NEW(&j->inputs.region, gp_sink *, count);
    if (!j->outputs || !j->sinks)
        return gp_fail_memory(error);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = open_output(j, i, error);
    return ok;
}

/* The record comes last, since it says that the outputs are there. */
static bool publish(job *j, gp_error *error) {
    const gp_batch_target *targets = j->runtime->batch.targets;
    int count = j->plan->program->sink_count;
    if (!gp_sinks_commit(j->sinks, count, error))
        return false;
    bool ok = true;
    for (int i = 0; ok && j->record && i < count; i++)
        ok = targets[i].collects || gp_record_add_file(j->record, j->outputs[i].path, error);
    if (!ok || (j->record && !gp_record_publish(j->record, error))) {
        gp_sinks_retract(j->sinks, count);
        return false;
    }
    for (int i = 0; i < count; i++)
        if (!targets[i].collects)
            gp_runtime_note_output(j->runtime, j->outputs[i].path, j->sinks[i]->bytes);
    return true;
}

static void close_outputs(job *j) {
    for (int i = 0; j->outputs && j->sinks && i < j->plan->program->sink_count; i++) {
        gp_sink_close(j->sinks[i]);
    }
    gp_record_close(j->record);
}

static bool execute(job *j, gp_runner *runner, double start, gp_error *error) {
    gp_runtime *runtime = j->runtime;
    j->plan = runner->plan;
    bool ok = (runner->stream ||
               (runner->stream = gp_stream_create(runner->backend, runner->plan, error))) &&
              note_inputs(j, error) && open_outputs(j, error);
    gp_trace_span(&runtime->trace, GP_STAGE_START, start, gp_seconds());
    gp_stream_io io = {.sources = j->inputs.sources,
                       .sinks = j->sinks,
                       .context = j,
                       .level = on_level,
                       .progress = on_progress,
                       .log = &j->inputs.log,
                       .pool = runtime->pool,
                       .trace = &runtime->trace};
    ok = ok && gp_stream_run(runner->stream, &io, error);
    start = gp_seconds();
    ok = ok && publish(j, error);
    close_outputs(j);
    gp_trace_span(&runtime->trace, GP_STAGE_WRITE, start, gp_seconds());
    return ok;
}

/* Leaves the runner with a plan for these inputs, or with none. */
static gp_status choose_plan(gp_runner *runner, const gp_inputs *inputs) {
    gp_text key = {0};
    gp_status status = GP_OK;
    gp_inputs_key(inputs, &key);
    if (runner->plan && !key.failed && !runner->key.failed &&
        strcmp(key.data, runner->key.data) == 0) {
        gp_text_free(&key);
        return GP_OK;
    }
    gp_runner_release(runner);
    runner->key = key;
    runner->plan = gp_plan_create(runner->runtime->graph, inputs->images, &runner->options,
                                  &inputs->log, &status);
    if (runner->plan)
        gp_report_add_plan(&runner->runtime->report, runner->plan);
    return status;
}

gp_status gp_runner_run(gp_runner *runner, const gp_dataset *dataset, bool *too_large) {
    gp_runtime *runtime = runner->runtime;
    double start = gp_seconds();
    job j = {.runtime = runtime, .dataset = dataset};
    gp_error error;
    gp_status status = GP_OK;
    bool ok = gp_inputs_open(&j.inputs, &runtime->batch, dataset, runtime->shared_readers,
                             &runtime->log, &error);
    if (ok)
        status = choose_plan(runner, &j.inputs);
    *too_large = ok && !status && !runner->plan;
    if (ok && runner->plan && !(ok = execute(&j, runner, start, &error)))
        gp_runner_release(runner);
    if (!ok && !runtime->interrupted)
        gp_log_say(&j.inputs.log, GP_LOG_ERROR, "%s", error.text);
    gp_inputs_close(&j.inputs);
    return ok ? status : error.status;
}

void gp_runner_release(gp_runner *runner) {
    gp_stream_free(runner->stream);
    gp_plan_free(runner->plan);
    gp_text_free(&runner->key);
    runner->stream = NULL;
    runner->plan = NULL;
}
