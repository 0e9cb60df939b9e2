/* Runs what still fits in one piece as an ordinary stream. */
#include "engine/cutter/cutter.h"

#include <stdio.h>

typedef struct {
    gp_cutter *cutter;
    gp_region region;
    gp_output *outputs; /* with the cutter's steps */
    gp_sink **sinks;
    int count;
    gp_plan *plan;
} piece;

static bool start(piece *p, gp_cutter *cutter, int most) {
    *p = (piece){cutter};
    p->outputs = GP_NEW(&p->region, gp_output, most);
    p->sinks = GP_NEW(&p->region, gp_sink *, most);
    return (p->outputs && p->sinks) || gp_fail_memory(cutter->error);
}

static bool must_be_cut(const gp_cutter *cutter, const gp_step *step, bool insists) {
    const gp_tiling *tiling = &step->spec.tiling;
    bool can_be_cut = gp_tiling_has_a_rule(tiling);
    return tiling->is_too_large || (!insists && (gp_step_is_small_crop(step) ||
                                                 (cutter->options->brick_side && can_be_cut)));
}

static gp_program *program_of(const piece *p, const bool *is_reached, int *copies) {
    gp_program *program = gp_cut_program(p->cutter, &(gp_cut_view){is_reached}, copies);
    if (program && (program->outputs = GP_NEW(&program->region, gp_output, p->count))) {
        for (; program->output_count < p->count; program->output_count++) {
            gp_output *output = &program->outputs[program->output_count];
            *output = p->outputs[program->output_count];
            output->step = copies[output->step];
        }
        return program;
    }
    gp_program_free(program);
    return NULL;
}

static gp_whole_result refuse(const piece *p, gp_plan_need need) {
    char advice[sizeof p->cutter->error->text];
    snprintf(advice, sizeof advice, ", or crop or bin what '%s' needs in one piece",
             p->cutter->program->graph->nodes[p->cutter->node].id);
    gp_cutter_refuse(p->cutter, need, advice);
    return GP_WHOLE_FAILED;
}

static gp_whole_result refuse_size(const gp_cutter *cutter) {
    gp_fail(cutter->error, GP_FAILED,
            "its planes or volumes are too large for one piece; crop or bin them");
    gp_graph_locate(cutter->program->graph, cutter->node, NULL, cutter->error);
    return GP_WHOLE_FAILED;
}

static gp_whole_result make_plan(piece *p, bool insists) {
    gp_cutter *cutter = p->cutter;
    bool *is_reached = GP_NEW(&p->region, bool, cutter->step_count);
    int *copies = GP_NEW(&p->region, int, cutter->step_count);
    if (!is_reached || !copies) {
        gp_fail_memory(cutter->error);
        return GP_WHOLE_FAILED;
    }
    for (int i = 0; i < p->count; i++)
        is_reached[p->outputs[i].step] = true;
    gp_cutter_reach(cutter, is_reached);
    for (int s = 0; s < cutter->step_count; s++)
        if (is_reached[s] && must_be_cut(cutter, &cutter->steps[s]->step, insists))
            return insists ? refuse_size(cutter) : GP_WHOLE_TOO_LARGE;
    gp_plan_need need;
    p->plan = gp_cut_plan(program_of(p, is_reached, copies), cutter->share, &need, cutter->error);
    if (p->plan)
        return p->plan->repeats_halos && !insists ? GP_WHOLE_TOO_LARGE : GP_WHOLE_DONE;
    if (!need.host_bytes)
        return GP_WHOLE_FAILED;
    return insists ? refuse(p, need) : GP_WHOLE_TOO_LARGE;
}

static bool stream(piece *p) {
    gp_cutter *cutter = p->cutter;
    const gp_program *program = p->plan->lowered;
    gp_source **sources =
        GP_NEW(&p->region, gp_source *, program->graph->node_count + program->step_count);
    gp_cut_listener listener = {cutter, GP_NEW(&p->region, int64_t, cutter->step_count), true};
    if (!sources || !listener.counts)
        return gp_fail_memory(cutter->error);
    for (int s = 0; s < program->step_count; s++)
        if (program->steps[s]->role == GP_STEP_READ)
            sources[program->steps[s]->source] = cutter->steps[program->steps[s]->original]->source;
    gp_stream_io io = gp_cutter_io(&listener, cutter->weight);
    io.sources = sources;
    io.sinks = p->sinks;
    cutter->weight = 0;
    gp_stream *loaded =
        gp_stream_create(cutter->options->backend, p->plan, cutter->options->pool, cutter->error);
    bool ok = loaded && gp_stream_run(loaded, &io, cutter->error);
    gp_stream_free(loaded);
    gp_cutter_take_counts(cutter, listener.counts, cutter->step_count);
    return ok;
}

static gp_whole_result finish(piece *p, gp_whole_result result) {
    if (result == GP_WHOLE_DONE &&
        !(gp_cutter_show(p->cutter, &p->plan) && (!p->plan || stream(p))))
        result = GP_WHOLE_FAILED;
    gp_cut_plan_free(p->plan);
    gp_region_free(&p->region);
    return result;
}

gp_whole_result gp_cutter_write_whole(gp_cutter *cutter, const bool *which, bool insists) {
    const gp_program *program = cutter->program;
    piece p;
    if (!start(&p, cutter, program->output_count))
        return finish(&p, GP_WHOLE_FAILED);
    for (int o = 0; o < program->output_count; o++)
        if (which[o]) {
            p.sinks[p.count] = cutter->io ? cutter->io->sinks[o] : NULL;
            p.outputs[p.count++] = program->outputs[o];
        }
    gp_whole_result result = finish(&p, make_plan(&p, insists));
    for (int o = 0; result == GP_WHOLE_DONE && o < program->output_count; o++)
        cutter->is_written[o] |= which[o];
    return result;
}

gp_whole_result gp_cutter_resolve_whole(gp_cutter *cutter, int step, bool insists) {
    const gp_step *own = &cutter->steps[step]->step;
    gp_spool_sink sink = {0};
    piece p;
    if (!start(&p, cutter, 1))
        return finish(&p, GP_WHOLE_FAILED);
    p.outputs[p.count] = (gp_output){own->node, step, &own->spec.out};
    p.sinks[p.count++] = &sink.sink;
    gp_whole_result result = make_plan(&p, insists);
    if (result == GP_WHOLE_DONE && !gp_spool_sink_open(&sink, cutter, own, gp_step_suits_runs(own)))
        result = GP_WHOLE_FAILED;
    if ((result = finish(&p, result)) == GP_WHOLE_DONE)
        gp_cutter_resolve(cutter, step, sink.spool);
    return result;
}
