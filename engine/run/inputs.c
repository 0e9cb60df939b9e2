#include "engine/run/inputs.h"

#include "engine/run/noting.h"

static void say(void *runtime, gp_log_level level, const char *text) {
    gp_runtime_say(runtime, level, text);
}

static void say_with_name(void *context, gp_log_level level, const char *text) {
    const gp_inputs *inputs = context;
    if (inputs->noted)
        gp_notes_add_message(inputs->runtime->options->notes, inputs->noted, level, text);
    gp_log_say(&(gp_log){say, inputs->runtime}, level, "%s%s%s", gp_text_string(&inputs->name),
               inputs->name.length ? ": " : "", text);
}

/* Finds what each node shares with other data sets. A scope is looked up only once, because a
 * second look-up could succeed where the first found no room. */
static bool find_commons(gp_inputs *inputs, int dataset, gp_error *error) {
    gp_runtime *runtime = inputs->runtime;
    int nodes = runtime->graph->node_count;
    int *asked_for = GP_NEW(&inputs->region, int, runtime->shares.scope_count); /* 1 + a node */
    gp_shared_values **shares = GP_NEW(&inputs->region, gp_shared_values *, nodes);
    bool ok = (asked_for && shares) || gp_fail_memory(error);
    inputs->ticket.shares = shares;
    for (int n = 0; ok && n < nodes; n++) {
        int scope = runtime->shares.scope_of[n];
        if (scope < 0)
            continue;
        gp_common *common = inputs->commons[n] = asked_for[scope]
                                                     ? inputs->commons[asked_for[scope] - 1]
                                                     : gp_shares_find(&runtime->shares, dataset, n);
        asked_for[scope] = n + 1;
        if (!common)
            continue;
        pthread_mutex_lock(&common->lock);
        if (!common->has_begun && !(ok = common->has_begun = gp_pipeline_open_share(
                                        runtime->pipeline, &common->made, &common->log, error)))
            gp_share_close(&common->made);
        pthread_mutex_unlock(&common->lock);
        shares[n] = &common->made;
    }
    return ok;
}

static gp_file_source *open_file(gp_inputs *inputs, const gp_dataset *dataset,
                                 const gp_batch_source *source, gp_error *error) {
    const gp_batch *batch = &inputs->runtime->batch;
    gp_common *common = inputs->commons[source->node];
    if (!common)
        return gp_dataset_open(batch, dataset, source, &inputs->log, error);
    pthread_mutex_lock(&common->lock);
    gp_file_source **shared = &common->sources[source->node].file;
    if (!*shared)
        *shared = gp_dataset_open(batch, dataset, source, &common->log, error);
    gp_file_source *file = *shared;
    pthread_mutex_unlock(&common->lock);
    return file;
}

/* Goes on after a failure, so that one run names every input that is missing. */
static gp_status open_files(gp_inputs *inputs, const gp_dataset *dataset) {
    const gp_batch *batch = &inputs->runtime->batch;
    gp_status status = GP_OK;
    for (const gp_batch_source *s = batch->sources; s < batch->sources + batch->source_count; s++) {
        gp_error error;
        gp_file_source *file = open_file(inputs, dataset, s, &error);
        if (!file) {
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
    const gp_batch *batch = &runtime->batch;
    int nodes = runtime->graph->node_count;
    *inputs = (gp_inputs){
        .runtime = runtime,
        .noted = gp_noted_set_of(runtime, dataset),
        .log = {say_with_name, inputs},
        .ticket = {.log = &inputs->log, .common_log = &runtime->log, .values = dataset->values}};
    gp_dataset_name(batch, dataset, GP_EVERY_WILDCARD, &inputs->name);
    inputs->commons = GP_NEW(&inputs->region, gp_common *, nodes);
    inputs->files = GP_NEW(&inputs->region, gp_file_source *, nodes);
    inputs->sources = GP_NEW(&inputs->region, gp_source *, nodes);
    bool *unwanted = GP_NEW(&inputs->region, bool, batch->target_count + nodes); /* and probes */
    bool ok =
        inputs->commons && inputs->files && inputs->sources && unwanted && !inputs->name.failed
            ? find_commons(inputs, (int)(dataset - batch->datasets), &inputs->failure)
            : gp_fail_memory(&inputs->failure);
    if (!ok)
        return gp_log_error(&inputs->log, &inputs->failure);
    for (int t = 0; t < batch->target_count; t++)
        unwanted[t] = batch->targets[t].timing != GP_AS_IT_IS &&
                      !gp_dataset_writes(batch, dataset, &batch->targets[t]);
    inputs->ticket.unwanted = unwanted;
    gp_status status = open_files(inputs, dataset);
    return status ? status : gp_pipeline_lower(runtime->pipeline, inputs->sources, &inputs->ticket);
}

void gp_inputs_close(gp_inputs *inputs) {
    gp_runtime *runtime = inputs->runtime;
    gp_pipeline_release(runtime->pipeline, &inputs->ticket);
    for (int n = 0; inputs->files && inputs->commons && n < runtime->graph->node_count; n++)
        if (!inputs->commons[n])
            gp_file_source_close(inputs->files[n]);
    gp_text_free(&inputs->name);
    gp_region_free(&inputs->region);
}
