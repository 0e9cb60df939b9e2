#include "engine/run/inputs.h"

static void say_with_name(void *context, gp_log_level level, const char *text) {
    const gp_inputs *inputs = context;
    gp_log_say(inputs->outer_log, level, "%s%s%s", gp_text_string(&inputs->name),
               inputs->name.length ? ": " : "", text);
}

bool gp_inputs_open(gp_inputs *inputs, const gp_batch *batch, const gp_dataset *dataset,
                    gp_reader *const *shared, const gp_log *log, gp_error *error) {
    inputs->batch = batch;
    inputs->shared = shared;
    inputs->outer_log = log;
    inputs->log = (gp_log){say_with_name, inputs};
    gp_dataset_name(batch, dataset, &inputs->name);
    inputs->readers = GP_NEW(&inputs->region, gp_reader *, batch->graph->node_count);
    inputs->images = GP_NEW(&inputs->region, gp_image, batch->graph->node_count);
    if (!inputs->readers || !inputs->images || inputs->name.failed)
        return gp_fail_memory(error);
    for (int s = 0; s < batch->source_count; s++) {
        int node = batch->sources[s].node;
        inputs->readers[node] =
            shared && shared[node]
                ? shared[node]
                : gp_dataset_open(batch, dataset, &batch->sources[s], &inputs->log, error);
        if (!inputs->readers[node])
            return false;
        inputs->images[node] = gp_reader_describe(inputs->readers[node])->image;
    }
    return true;
}

void gp_inputs_close(gp_inputs *inputs) {
    for (int n = 0; inputs->readers && n < inputs->batch->graph->node_count; n++)
        if (!inputs->shared || !inputs->shared[n])
            gp_reader_close(inputs->readers[n]);
    gp_text_free(&inputs->name);
    gp_region_free(&inputs->region);
}

void gp_inputs_key(const gp_inputs *inputs, gp_text *key) {
    for (int s = 0; s < inputs->batch->source_count; s++) {
        const gp_image *image = &inputs->images[inputs->batch->sources[s].node];
        const gp_calibration *steps = &image->calibration;
        gp_text_printf(key, "%s %a %a %a %a", gp_image_label(image).text, steps->x_um, steps->y_um,
                       steps->z_um, steps->frame_s);
        for (int c = 0; image->channel_names && c < image->shape.c; c++)
            gp_text_json_string(key, image->channel_names[c]);
        gp_text_puts(key, "\n");
    }
}
