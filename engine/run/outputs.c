#include "engine/run/outputs.h"

bool gp_outputs_init(gp_outputs *outputs, int count, gp_error *error) {
    outputs->sinks = GP_NEW(&outputs->region, gp_sink *, count);
    outputs->paths = GP_NEW(&outputs->region, char *, count);
    if (!outputs->sinks || !outputs->paths)
        return gp_fail_memory(error);
    outputs->count = count;
    return true;
}

void gp_outputs_note(gp_outputs *outputs, gp_tracker *tracker) {
    for (int i = 0; i < outputs->count; i++)
        if (outputs->paths[i])
            gp_tracker_add_output(tracker, outputs->paths[i], outputs->sinks[i]->bytes);
}

void gp_outputs_retract(gp_outputs *outputs) {
    if (outputs->committed)
        gp_sinks_retract(outputs->sinks, outputs->count);
    outputs->committed = false;
}

void gp_outputs_close(gp_outputs *outputs) {
    for (int i = 0; i < outputs->count; i++)
        gp_sink_close(outputs->sinks[i]);
    gp_region_free(&outputs->region);
    *outputs = (gp_outputs){0};
}
