#include "engine/run/inputs.h"

static void say_with_name(void *context, gp_log_level level, const char *text) {
    const gp_inputs *inputs = context;
    gp_log_say(inputs->outer_log, level, "%s%s%s", gp_text_string(&inputs->name),
               inputs->name.length ? ": " : "", text);
}

bool gp_inputs_open(gp_inputs *inputs, const gp_batch *batch, const gp_dataset *dataset,
                    gp_file_source *const *shared, const gp_log *log, gp_error *error) {
    inputs->batch = batch;
    inputs->shared = shared;
    inputs->outer_log = log;
    inputs->log = (gp_log){say_with_name, inputs};
    gp_dataset_name(batch, dataset, &inputs->name);
    inputs->readers = GP_NEW(&inputs->region, gp_file_source *, batch->graph->node_count);
    inputs->images = GP_NEW(&inputs->region, gp_image, batch->graph->node_count);
    inputs->sources = GP_NEW(&inputs->region, gp_source *, batch->graph->node_count);
    if (!inputs->readers || !inputs->sources || !inputs->images || inputs->name.failed)
        return gp_fail_memory(error);
    for (int s = 0; s < batch->source_count; s++) {
        int node = batch->sources[s].node;
        inputs->readers[node] =
            shared && shared[node]
                ? shared[node]
                : gp_dataset_open(batch, dataset, &batch->sources[s], &inputs->log, error);
        if (!inputs->readers[node])
            return false;
        inputs->sources[node] = &inputs->readers[node]->source;
        inputs->images[node] = inputs->readers[node]->source.image;
    }
    return true;
}

void gp_inputs_close(gp_inputs *inputs) {
    for (int n = 0; inputs->readers && n < inputs->batch->graph->node_count; n++)
        if (!inputs->shared || !inputs->shared[n])
            gp_file_source_close(inputs->readers[n]);
    gp_text_free(&inputs->name);
    gp_region_free(&inputs->region);
}

void gp_inputs_key(const gp_inputs *inputs, gp_text *key) {
    for (int s = 0; s < inputs->batch->source_count; s++)
        gp_image_signature(&inputs->images[inputs->batch->sources[s].node], key);
}
