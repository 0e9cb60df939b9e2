/* The cutter's side of engine/tiles/stitching.h. */
#include "engine/cutter/trip.h"

#include "engine/stream/rows.h"

#include <stdio.h>
#include <string.h>

bool gp_stitch_tour(gp_stitching *stitching, const gp_tour *tour) {
    return gp_cutter_travel(stitching->cutter, tour, 1, false) == GP_WHOLE_DONE;
}

gp_tour gp_tour_of_inputs(const gp_step_spec *step, gp_shape shape) {
    gp_tour tour = {
        .inputs = step->inputs, .whole_inputs = step->tiling.whole_inputs, .shape = shape};
    for (int i = 0; i < step->inputs; i++)
        tour.in[i] = step->in[step->tiling.unused_inputs >> i & 1U ? 0 : i];
    return tour;
}

gp_patch gp_visit_patch(const gp_visit *visit, int input, int entry) {
    const gp_view *view = &visit->call->in[input];
    return (gp_patch){visit->at.t,
                      visit->at.z,
                      visit->at.c,
                      visit->origin.y,
                      visit->origin.x,
                      view->height,
                      view->width,
                      gp_view_reached(view, visit->item, entry),
                      (size_t)view->pitch * gp_dtype_bytes(view->dtype)};
}

const gp_value *gp_stitch_add_step(gp_stitching *stitching, const gp_step_spec *step) {
    gp_step own = {GP_STEP_COMPUTE, *step, .node = stitching->cutter->node};
    for (int i = 0; i < step->inputs; i++) {
        if (!step->in[i].value)
            return NULL;
        own.in[i] = step->in[i].value->index;
    }
    const gp_cut_step *added = gp_cutter_add(stitching->cutter, &own, NULL);
    return added ? &added->step.value : NULL;
}

const gp_value *gp_stitch_add_source(gp_stitching *stitching, gp_source *source) {
    if (!source)
        return NULL;
    gp_step own = {GP_STEP_READ, {.out = source->image}, .node = stitching->cutter->node};
    gp_cut_step *added = gp_cutter_add(stitching->cutter, &own, source);
    if (added)
        added->is_spooled = true;
    return added ? &added->step.value : NULL;
}

gp_source *gp_stitch_source(gp_stitching *stitching, const gp_value *value) {
    const gp_cut_step *own = stitching->cutter->steps[value->index];
    bool is_ready = gp_cut_step_is_read(own) && !own->source->compressed;
    return is_ready ||
                   gp_cutter_spool(stitching->cutter, value->index, gp_step_suits_runs(&own->step))
               ? own->source
               : NULL;
}

const gp_run_spool *gp_stitch_spooled_runs(const gp_stitching *stitching, const gp_value *value) {
    const gp_run_spool *runs = gp_as_run_spool(stitching->cutter->steps[value->index]->source);
    return runs && !runs->fill ? runs : NULL;
}

const gp_run_spool *gp_stitch_runs(gp_stitching *stitching, const gp_value *value) {
    bool ok = gp_stitch_spooled_runs(stitching, value) ||
              gp_cutter_spool(stitching->cutter, value->index, true);
    return ok ? gp_stitch_spooled_runs(stitching, value) : NULL;
}

int32_t gp_stitch_found_halo(gp_stitching *stitching, const gp_value *value) {
    gp_cutter *cutter = stitching->cutter;
    bool *is_reached = GP_NEW(&cutter->region, bool, cutter->step_count);
    if (!is_reached)
        return 0;
    is_reached[value->index] = true;
    gp_cutter_reach(cutter, is_reached);
    int32_t widest = 0;
    for (int s = 0; s <= value->index; s++) {
        const gp_tiling *tiling = &cutter->steps[s]->step.spec.tiling;
        widest = GP_MAX(widest, is_reached[s] && tiling->find_halo ? tiling->halo.x : 0);
    }
    return widest;
}

gp_bricks gp_stitch_bricks(const gp_stitching *stitching, gp_shape shape) {
    return gp_bricks_of(shape, stitching->cutter->brick_side);
}

static gp_source *open_spool(gp_stitching *stitching, const gp_image *image, bool as_runs) {
    gp_spool_sink sink;
    return gp_spool_sink_open(&sink, stitching->cutter, &(gp_step){.spec.out = *image}, as_runs)
               ? sink.spool
               : NULL;
}

gp_flat_spool *gp_stitch_flat_spool(gp_stitching *stitching, const gp_image *image) {
    return (gp_flat_spool *)open_spool(stitching, image, false);
}

gp_run_spool *gp_stitch_run_spool(gp_stitching *stitching, const gp_image *image) {
    return (gp_run_spool *)open_spool(stitching, image, true);
}

bool gp_stitch_run_op(const gp_stitching *stitching, const gp_op *op, const gp_call *call,
                      gp_error *error) {
    gp_backend *cpu = stitching->cutter->options->cpu;
    gp_queue *queue = cpu->open_queue(cpu, stitching->pool, error);
    bool ok = queue && cpu->run(queue, &(gp_command_list){&(gp_command){op, *call}, 1}, error);
    if (queue)
        cpu->close_queue(queue);
    return ok;
}

bool gp_stitch_rows(gp_stitching *stitching, const gp_item *items, const gp_portion *portion) {
    const gp_cutter *cutter = stitching->cutter;
    gp_raw_rows raw = {stitching->step, items, portion};
    gp_ready_rows ready = {0};
    bool ok = true;
    for (int o = 0; ok && o < cutter->program->output_count; o++) {
        gp_sink *sink = cutter->io->sinks[o];
        if (sink && cutter->program->outputs[o].step == stitching->value->index)
            ok = gp_rows_prepare(&ready, &raw, sink, stitching->pool, stitching->error) &&
                 gp_rows_append(&ready, &stitching->step->table->schema, sink, stitching->error);
    }
    gp_ready_rows_free(&ready);
    return ok;
}

bool gp_stitch_has_room(const gp_stitching *stitching, uint64_t bytes, const char *what,
                        gp_error *error) {
    if (bytes <= stitching->room_bytes)
        return true;
    const gp_cutter *cutter = stitching->cutter;
    const gp_plan_options *whole = &cutter->options->whole;
    char advice[sizeof error->text];
    snprintf(advice, sizeof advice, ", or take out specks first: '%s' keeps track of %s in memory",
             cutter->program->graph->nodes[cutter->node].id, what);
    size_t more = (size_t)(bytes - stitching->room_bytes) * GP_PARTS_OF_BUDGET;
    return gp_plan_refuse(cutter->program->graph, whole, (gp_plan_need){whole->host_budget + more},
                          advice, error);
}

bool gp_stitch_fail(const gp_stitching *stitching, gp_error *error, const char *text) {
    gp_fail(error, GP_FAILED, "%s", text);
    return gp_graph_locate(stitching->cutter->program->graph, stitching->cutter->node, NULL, error);
}
