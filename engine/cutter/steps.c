/* The cutter's steps, and what it tells its caller of them. */
#include "engine/cutter/cutter.h"

#include <stdlib.h>

gp_zyx gp_step_pixels(const gp_step *step) {
    gp_shape shape = step->spec.out.shape;
    int32_t width = step->spec.tiling.packing.width;
    return (gp_zyx){{shape.z, shape.y, width ? width : shape.x}};
}

gp_cut_step *gp_cutter_add(gp_cutter *cutter, const gp_step *step, gp_source *source) {
    gp_cut_step *added = GP_NEW(&cutter->region, gp_cut_step, 1);
    gp_cut_step **steps = (gp_cut_step **)gp_region_grow(
        &cutter->region, (void *)cutter->steps, (size_t)cutter->step_count, sizeof(gp_cut_step *));
    if (!added || !steps) {
        gp_fail_memory(cutter->error);
        return NULL;
    }
    *added = (gp_cut_step){*step, source};
    added->step.value = (gp_value){step->spec.out, cutter->step_count};
    cutter->steps = steps;
    return steps[cutter->step_count++] = added;
}

void gp_cutter_resolve(gp_cutter *cutter, int step, gp_source *spool) {
    gp_cut_step *own = cutter->steps[step];
    own->step.role = GP_STEP_READ;
    own->step.spec =
        (gp_step_spec){.out = own->step.spec.out, .tiling.packing = own->step.spec.tiling.packing};
    own->source = spool;
    own->is_spooled = true;
}

void gp_cutter_reach(const gp_cutter *cutter, bool *is_reached) {
    for (int s = cutter->step_count - 1; s >= 0; s--) {
        const gp_step *step = &cutter->steps[s]->step;
        for (int i = 0; is_reached[s] && i < step->spec.inputs; i++)
            is_reached[step->in[i]] = true;
    }
}

bool gp_step_is_small_crop(const gp_step *step) {
    enum { LEAST_PLANE_PIXELS = 16 << 20, LEAST_SAVING = 4 };
    gp_box crop = step->spec.tiling.crop;
    if (!crop.end.y)
        return false;
    gp_shape in = step->spec.in[0].value->image.shape;
    double plane = (double)in.y * in.x;
    return plane >= LEAST_PLANE_PIXELS &&
           (double)gp_box_side(crop, GP_ALONG_Y) * gp_box_side(crop, GP_ALONG_X) * LEAST_SAVING <=
               plane;
}

static void on_level(void *context, const gp_step *step, gp_item at, double level) {
    const gp_stream_io *io = ((gp_cut_listener *)context)->cutter->io;
    if (io->level)
        io->level(io->context, step, at, level);
}

static void on_progress(void *context, int64_t planes, size_t bytes, double part) {
    const gp_cut_listener *listener = context;
    const gp_stream_io *io = listener->cutter->io;
    if (io->progress)
        io->progress(io->context, listener->counts_planes ? planes : 0, bytes, part);
}

static void on_count(void *context, const gp_step *step, int64_t count) {
    gp_cut_listener *listener = context;
    pthread_mutex_lock(&listener->cutter->lock);
    listener->counts[step->original] += count;
    pthread_mutex_unlock(&listener->cutter->lock);
}

gp_stream_io gp_cutter_io(gp_cut_listener *listener, double weight) {
    const gp_stream_io *io = listener->cutter->io;
    return (gp_stream_io){.log = io->log,
                          .common_log = io->common_log,
                          .trace = io->trace,
                          .context = listener,
                          .level = on_level,
                          .progress = on_progress,
                          .counted = on_count,
                          .weight = weight};
}

void gp_cutter_take_counts(gp_cutter *cutter, const int64_t *counts, int step_count) {
    for (int s = 0; s < step_count; s++)
        cutter->steps[s]->counted = GP_MAX(cutter->steps[s]->counted, counts[s]);
}

bool gp_cutter_show(gp_cutter *cutter, gp_plan **plan) {
    gp_cut_preview *preview = cutter->preview;
    if (!preview) {
        if (cutter->io->planned)
            cutter->io->planned(cutter->io->context, *plan);
        return true;
    }
    gp_plan **plans = (gp_plan **)realloc((void *)preview->plans,
                                          (size_t)(preview->count + 1) * sizeof(gp_plan *));
    if (!plans)
        return gp_fail_memory(cutter->error);
    preview->plans = plans;
    plans[preview->count++] = *plan;
    *plan = NULL;
    return true;
}

bool gp_cutter_refuse(gp_cutter *cutter, gp_plan_need need, const char *advice) {
    const gp_plan_options *whole = &cutter->options->whole;
    need.host_bytes = (size_t)((double)need.host_bytes / (double)cutter->share.host_budget *
                               (double)whole->host_budget) +
                      GP_ARENA_ALIGNMENT;
    if (cutter->preview)
        cutter->preview->need = need;
    return gp_plan_refuse(cutter->program->graph, whole, need, advice, cutter->error);
}
