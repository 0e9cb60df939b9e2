#include "engine/run/inputs.h"

static void say_with_name(void *context, gp_log_level level, const char *text) {
    const gp_inputs *inputs = context;
    gp_log_say(&inputs->runtime->log, level, "%s%s%s", gp_text_string(&inputs->name),
               inputs->name.length ? ": " : "", text);
}

/* Goes on after a failure, so that one run names every input that is missing. */
static gp_status open_files(gp_inputs *inputs, const gp_dataset *dataset) {
    const gp_batch *batch = &inputs->runtime->batch;
    gp_status status = GP_OK;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        gp_error error;
        gp_file_source *file = inputs->runtime->shared[s->node].file;
        if (!file && !(file = gp_dataset_open(batch, dataset, s, &inputs->log, &error))) {
            inputs->failure = error;
            status = gp_status_worse(status, gp_log_error(&inputs->log, &error));
            continue;
        }
        inputs->files[s->node] = file;
        inputs->sources[s->node] = &file->source;
    }
    return status;
}

gp_status gp_inputs_open(gp_inputs *inputs, gp_runtime *runtime, const gp_dataset *dataset) {
    *inputs = (gp_inputs){.runtime = runtime,
                          .log = {say_with_name, inputs},
                          .ticket = {.log = &inputs->log, .common_log = &runtime->log}};
    gp_dataset_name(&runtime->batch, dataset, &inputs->name);
    inputs->files = GP_NEW(&inputs->region, gp_file_source *, runtime->graph->node_count);
    inputs->sources = GP_NEW(&inputs->region, gp_source *, runtime->graph->node_count);
    if (!inputs->files || !inputs->sources || inputs->name.failed) {
        gp_fail_memory(&inputs->failure);
        return gp_log_error(&inputs->log, &inputs->failure);
    }
    gp_status status = open_files(inputs, dataset);
    return status ? status : gp_pipeline_lower(runtime->pipeline, inputs->sources, &inputs->ticket);
}

void gp_inputs_close(gp_inputs *inputs) {
    gp_runtime *runtime = inputs->runtime;
    gp_pipeline_release(runtime->pipeline, &inputs->ticket);
    for (int n = 0; inputs->files && n < runtime->graph->node_count; n++)
        if (!runtime->shared[n].file)
            gp_file_source_close(inputs->files[n]);
    gp_text_free(&inputs->name);
    gp_region_free(&inputs->region);
}
