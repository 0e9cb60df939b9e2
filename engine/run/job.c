#include "engine/run/job.h"

#include "engine/base/system.h"
#include "engine/batch/gathered.h"
#include "engine/batch/stores.h"
#include "engine/batch/tables.h"
#include "engine/run/noting.h"
#include "engine/run/provenance.h"

#include <string.h>
#include <sys/stat.h>

/* What is shared is named by only the wildcards that it depends on. */
static void on_level(void *context, const gp_step *step, gp_item at, double level) {
    gp_job *job = context;
    gp_runtime *runtime = job->inputs.runtime;
    gp_text name = {0};
    if (job->inputs.noted)
        gp_notes_add_figure(runtime->options->notes, job->inputs.noted,
                            gp_figure_of(step->node, GP_FIGURE_THRESHOLD, level));
    if (runtime->report.wanted)
        gp_dataset_name(&runtime->batch, job->dataset,
                        runtime->batch.scopes.nodes[step->node].depends, &name);
    gp_report_add_level(&runtime->report, job->inputs.ticket.program, gp_text_string(&name), step,
                        at, level);
    gp_text_free(&name);
}

static void on_progress(void *context, int64_t planes, size_t bytes, double part) {
    gp_tracker_advance(((gp_job *)context)->tracker, planes, bytes, part);
}

static void on_plan(void *context, const gp_plan *plan) {
    gp_report_add_plan(&((gp_job *)context)->inputs.runtime->report, plan);
}

/* gp_batch_check_outputs has looked where a file's metadata usually leads. This sees the rest. */
static bool spares_inputs(const gp_job *job, const char *path, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    const gp_batch *batch = &runtime->batch;
    struct stat target;
    if (!path || stat(path, &target) != 0)
        return true;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        const gp_file_source *file = job->inputs.files[s->node];
        bool would_be_repeated = batch->dataset_count > 1 && !batch->scopes.nodes[s->node].depends;
        for (int i = 0; !would_be_repeated && i < file->file_count; i++)
            if (file->stamps[i].device == target.st_dev && file->stamps[i].inode == target.st_ino)
                return gp_fail(error, GP_INVALID,
                               "%s: this is also an input, and would be lost; write somewhere else",
                               path);
        if (!would_be_repeated && S_ISDIR(target.st_mode) && !gp_folder_spares(path, file, error))
            return false;
    }
    return true;
}

static gp_sink *open_file(gp_job *job, const gp_batch_target *target, const gp_image *image,
                          char **path, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    gp_region *region = &job->outputs.region;
    gp_write_options *options = gp_region_copy(region, &target->options, sizeof *options);
    *path = gp_pattern_fill(&target->pattern, job->dataset->values, region);
    const char *provenance = gp_provenance_of(runtime->graph, target->node, region);
    if (!options || !*path || !provenance) {
        gp_fail_memory(error);
        return NULL;
    }
    options->provenance = provenance;
    options->sync = runtime->options->sync;
    options->may_map = runtime->options->may_map;
    if (target->owner)
        options->owner = job->outputs.sinks[target->owner - runtime->batch.targets];
    if (target->dump && image->kind == GP_KIND_TABLE)
        memcpy(strrchr(*path, '.'), ".csv", sizeof ".csv");
    return spares_inputs(job, *path, error)
               ? gp_file_sink_open(*path, image, options, &job->inputs.log, error)
               : NULL;
}

/* A batch's tables are received at its end. */
static bool open_for_caller(gp_job *job, int i, const gp_image *image, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    const gp_batch_target *target = &runtime->batch.targets[i];
    gp_caller *caller = runtime->options->caller;
    if (target->timing == GP_WITH_DATA_SET)
        return (job->outputs.sinks[i] = caller->receive(caller, target->node, image, error));
    if (image->kind == GP_KIND_TABLE)
        return true;
    gp_fail(error, GP_INVALID,
            "this is an image, and a batch returns only tables; save it, or bind the loads to "
            "the files of one data set");
    return gp_graph_locate(runtime->graph, target->node, NULL, error);
}

static bool open_output(gp_job *job, int i, gp_error *error) {
    const gp_batch *batch = &job->inputs.runtime->batch;
    const gp_batch_target *target = &batch->targets[i];
    const gp_image *image = job->inputs.ticket.program->outputs[i].image;
    const char *id = batch->graph->nodes[target->node].id;
    gp_outputs *outputs = &job->outputs;
    if (batch->graph->without_saves)
        return open_for_caller(job, i, image, error);
    if (job->inputs.ticket.unwanted[i] || outputs->sinks[i])
        return true;
    if (target->owner && !open_output(job, (int)(target->owner - batch->targets), error))
        return false;
    outputs->sinks[i] = target->timing == GP_AS_IT_IS
                            ? gp_record_sink_open(job->record, id, image->schema, error)
                            : open_file(job, target, image, &outputs->paths[i], error);
    return outputs->sinks[i];
}

static bool open_outputs(gp_job *job, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    const gp_program *program = job->inputs.ticket.program;
    gp_outputs *outputs = &job->outputs;
    bool ok = gp_outputs_init(outputs, program->output_count, error);
    for (int i = 0; ok && i < runtime->batch.target_count; i++)
        ok = open_output(job, i, error);
    for (int i = runtime->batch.target_count; ok && i < outputs->count; i++)
        ok = (outputs->sinks[i] = gp_noting_sink(runtime, job->dataset, program->outputs[i].node,
                                                 &outputs->region)) ||
             gp_fail_memory(error);
    return ok;
}

static bool note_once(gp_runtime *runtime, gp_open_source *source, gp_error *error) {
    if (source->is_noted)
        return true;
    gp_report_add_inputs(&runtime->report, source->file);
    source->recorded = (gp_recorded_source){0};
    return source->is_noted =
               !runtime->batch.scopes.wildcards.count ||
               gp_record_prepare_source(&runtime->batch, source->file, runtime->options->sync,
                                        &source->recorded, error);
}

/* A shared file is recorded as it was when opened, as that is what each data set gets. One that is
 * read only at the end plays no part in a record. */
static bool note_source(gp_job *job, int node, gp_error *error) {
    gp_runtime *runtime = job->inputs.runtime;
    gp_common *common = job->inputs.commons[node];
    gp_open_source own = {job->inputs.files[node]},
                   *source = common ? &common->sources[node] : &own;
    if (!runtime->batch.scopes.nodes[node].is_per_data_set)
        return true;
    if (common)
        pthread_mutex_lock(&common->lock);
    bool ok = note_once(runtime, source, error);
    if (common)
        pthread_mutex_unlock(&common->lock);
    return ok && (!job->record ||
                  gp_record_add_source(job->record, source->file, &source->recorded, error));
}

static bool note_inputs(gp_job *job, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    const gp_batch *batch = &runtime->batch;
    if (batch->scopes.wildcards.count &&
        !(job->record = gp_record_start(batch, job->dataset, runtime->options->sync, error)))
        return false;
    for (int s = 0; s < batch->source_count; s++)
        if (!note_source(job, batch->sources[s].node, error))
            return false;
    return true;
}

static bool note_digest(gp_job *job, int node, gp_error *error) {
    const gp_runtime *runtime = job->inputs.runtime;
    gp_common *common = job->inputs.commons[node];
    gp_recorded_source own = {0}, *recorded = common ? &common->sources[node].recorded : &own;
    if (!runtime->batch.scopes.nodes[node].is_per_data_set)
        return true;
    if (common)
        pthread_mutex_lock(&common->lock);
    bool ok = gp_record_add_digest(job->record, runtime->graph->nodes[node].id,
                                   job->inputs.files[node], recorded, error);
    if (common)
        pthread_mutex_unlock(&common->lock);
    return ok;
}

/* The record comes last, since it says that the outputs are there. */
static bool publish_record(gp_job *job, gp_error *error) {
    const gp_batch *batch = &job->inputs.runtime->batch;
    const gp_outputs *outputs = &job->outputs;
    for (int s = 0; s < batch->source_count; s++)
        if (!note_digest(job, batch->sources[s].node, error))
            return false;
    for (int i = 0; i < outputs->count; i++) {
        const char *path = outputs->paths[i], *witness = path ? outputs->sinks[i]->witness : NULL;
        if (path && !gp_record_add_output(job->record, witness ? witness : path, error))
            return false;
    }
    return gp_record_add_tables(job->record, batch, job->inputs.ticket.tables, error) &&
           gp_noting_save(job->inputs.runtime, job->dataset, job->record, error) &&
           gp_record_publish(job->record, error);
}

static bool execute(gp_job *job, double start, gp_error *error) {
    gp_runtime *runtime = job->inputs.runtime;
    for (int i = 0; i < job->inputs.ticket.plan_count; i++)
        gp_report_add_plan(&runtime->report, job->inputs.ticket.plans[i]);
    gp_caller *caller = runtime->options->caller;
    if (!note_inputs(job, error) || !open_outputs(job, error) ||
        (caller &&
         !caller->admit(caller, gp_pipeline_demand(runtime->pipeline, &job->inputs.ticket), error)))
        return false;
    gp_trace_span(&runtime->trace, GP_STAGE_START, start, gp_seconds());
    gp_stream_io io = {.sources = job->inputs.sources,
                       .sinks = job->outputs.sinks,
                       .trace = &runtime->trace,
                       .context = job,
                       .level = on_level,
                       .progress = on_progress,
                       .planned = on_plan};
    if (!gp_pipeline_run(runtime->pipeline, &job->inputs.ticket, &io, NULL, error))
        return false;
    job->outputs.committed = true;
    start = gp_seconds();
    if (job->record && !publish_record(job, error)) {
        gp_outputs_retract(&job->outputs);
        return false;
    }
    gp_outputs_note(&job->outputs, job->tracker);
    gp_trace_span(&runtime->trace, GP_STAGE_WRITE, start, gp_seconds());
    return true;
}

gp_status gp_job_run(gp_job *job, gp_tracker *tracker, const gp_dataset *dataset,
                     gp_placement *placement) {
    gp_runtime *runtime = tracker->runtime;
    gp_ticket *ticket = &job->inputs.ticket;
    double start = gp_seconds();
    *job = (gp_job){.tracker = tracker, .dataset = dataset};
    gp_status status = gp_inputs_open(&job->inputs, runtime, dataset);
    if (!status)
        status = gp_pipeline_plan(runtime->pipeline, *placement, ticket);
    if (status)
        return status;
    if (!gp_placement_equal(ticket->placement, *placement)) {
        *placement = ticket->placement;
        return GP_OK;
    }
    gp_error error;
    if (!spares_inputs(job, runtime->options->report, &error) ||
        !spares_inputs(job, runtime->options->trace, &error) ||
        !spares_inputs(job, runtime->options->html, &error)) {
        runtime->must_not_report = true;
        return gp_log_error(&job->inputs.log, &error);
    }
    return execute(job, start, &error) ? GP_OK : gp_log_error(&job->inputs.log, &error);
}

void gp_job_close(gp_job *job) {
    gp_outputs_close(&job->outputs);
    gp_record_writer_close(job->record);
    gp_inputs_close(&job->inputs);
}
