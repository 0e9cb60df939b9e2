/* Resolves a program's steps in order, until what is left fits in one piece or is all local. */
#include "engine/cutter/trip.h"

#include "engine/stream/findings.h"

#include <stdlib.h>

/* The plans get this many of GP_PARTS_OF_BUDGET. The spill, a stitch and the bricks in hand get one
 * each. */
enum { PARTS_FOR_PLANS = 5 };

/* Of the spill's memory, one in so many parts is kept for the indices of bricks. */
enum { PARTS_FOR_AN_INDEX = 8 };

/* What a stitch may hold beyond its part. */
enum { SPARE_ROOM_BYTES = 24 << 20 };

static bool *reached_steps(const gp_program *program, bool stops_at_crops) {
    bool *is_reached = calloc((size_t)program->step_count, sizeof *is_reached);
    for (int o = 0; is_reached && o < program->output_count; o++)
        is_reached[program->outputs[o].step] = true;
    for (int s = program->step_count - 1; is_reached && s >= 0; s--) {
        const gp_step *step = program->steps[s];
        if (is_reached[s] && !(stops_at_crops && gp_step_is_small_crop(step)))
            for (int i = 0; i < step->spec.inputs; i++)
                is_reached[step->in[i]] = true;
    }
    return is_reached;
}

bool gp_cut_is_needed(const gp_program *program) {
    bool has_any = false;
    for (int s = 0; s < program->step_count; s++)
        has_any |= program->steps[s]->spec.tiling.is_too_large;
    bool *is_reached = has_any ? reached_steps(program, false) : NULL,
         is_needed = has_any && !is_reached;
    for (int s = 0; is_reached && s < program->step_count; s++)
        is_needed |= is_reached[s] && program->steps[s]->spec.tiling.is_too_large;
    free(is_reached);
    return is_needed;
}

bool gp_cut_saves_work(const gp_program *program) {
    enum { MOST_CROPS = 16 }; /* each has a trip of its own */
    int crops = 0;
    for (int s = 0; s < program->step_count; s++)
        crops += gp_step_is_small_crop(program->steps[s]);
    if (!crops || crops > MOST_CROPS)
        return false;
    bool *all = reached_steps(program, false), *after = reached_steps(program, true);
    bool saves = false, is_local = true;
    for (int s = 0; all && after && s < program->step_count; s++) {
        const gp_step *step = program->steps[s];
        bool is_before = all[s] && !after[s];
        saves |= is_before && step->role == GP_STEP_READ;
        is_local &= !is_before || step->role == GP_STEP_READ ||
                    (step->spec.tiling.is_local && !step->spec.tiling.stitch &&
                     !step->spec.tiling.find_halo);
    }
    free(all);
    free(after);
    return saves && is_local;
}

static int32_t brick_side_for(const gp_cutter *cutter) {
    enum { LEAST = 64, MOST = 512, MOST_IN_VOLUMES = 128, DEEP = 16, BUDGET_FOR_A_PIXEL = 2048 };
    int32_t side = MOST;
    for (int s = 0; s < cutter->step_count; s++)
        if (cutter->steps[s]->step.spec.per_volume &&
            cutter->steps[s]->step.spec.in->value->image.shape.z >= DEEP)
            side = MOST_IN_VOLUMES;
    while (side > LEAST && (size_t)side * (size_t)side * BUDGET_FOR_A_PIXEL >
                               2 * cutter->options->whole.host_budget)
        side /= 2;
    return cutter->options->brick_side ? cutter->options->brick_side : side;
}

static bool open_cutter(gp_cutter *cutter) {
    const gp_program *program = cutter->program;
    size_t part = cutter->options->whole.host_budget / GP_PARTS_OF_BUDGET;
    pthread_mutex_init(&cutter->lock, NULL);
    size_t in_memory = cutter->io ? part : 0;
    gp_spill_open(&cutter->spill, "images", in_memory, in_memory / PARTS_FOR_AN_INDEX);
    cutter->room_bytes = part;
    cutter->share = cutter->options->whole;
    cutter->share.host_budget = part * PARTS_FOR_PLANS;
    cutter->share.slots = GP_MIN(cutter->share.slots, cutter->share.backend->most_slots);
    cutter->share.keeps_shared = false;
    if (!(cutter->is_written = GP_NEW(&cutter->region, bool, program->output_count)))
        return gp_fail_memory(cutter->error);
    bool *is_reached = reached_steps(program, false);
    bool ok = is_reached || gp_fail_memory(cutter->error);
    for (int s = 0; ok && s < program->step_count; s++) {
        const gp_step *step = program->steps[s];
        bool has_source = cutter->io && is_reached[s] && step->role == GP_STEP_READ;
        ok = gp_cutter_add(cutter, step, has_source ? cutter->io->sources[step->source] : NULL);
    }
    free(is_reached);
    cutter->brick_side = brick_side_for(cutter);
    return ok;
}

void gp_cutter_end_stage(gp_cutter *cutter) {
    if (cutter->io && cutter->io->progress && cutter->weight > 0)
        cutter->io->progress(cutter->io->context, 0, 0, cutter->weight);
    cutter->weight = 0;
}

/* By step: whether it is a *stage*, which is resolved before the steps that read it. Steps that
 * need whole planes and follow one another make one stage, since they may share state. */
static bool *find_stages(gp_cutter *cutter, int *count) {
    const gp_program *program = cutter->program;
    bool *is_reached = reached_steps(program, false);
    bool *is_stage = is_reached ? GP_NEW(&cutter->region, bool, program->step_count) : NULL;
    for (int o = 0; is_stage && o < program->output_count; o++)
        is_stage[program->outputs[o].step] = true;
    for (int s = program->step_count - 1; is_stage && s >= 0; s--) {
        const gp_step *step = program->steps[s];
        const gp_tiling *tiling = &step->spec.tiling;
        for (int i = 0; is_reached[s] && gp_tiling_has_a_rule(tiling) && i < step->spec.inputs; i++)
            is_stage[step->in[i]] |= !(tiling->unused_inputs >> i & 1U);
        if (gp_tiling_has_a_rule(tiling) || step->role == GP_STEP_READ)
            is_stage[s] = is_reached[s] && (tiling->block.y || tiling->stitch || tiling->find_halo);
        *count += is_stage[s];
    }
    free(is_reached);
    return is_stage;
}

static bool look_at_nothing(void *context, const gp_visit *visit, gp_error *error) {
    (void)context, (void)visit, (void)error;
    return true;
}

/* The tour that stands for a stitch in a preview. */
static bool preview_stitch(gp_stitching *stitching) {
    const gp_step_spec *spec = stitching->step;
    const gp_step *first = &stitching->cutter->steps[spec->in[0].value->index]->step;
    gp_shape shape = spec->out.shape;
    if (spec->per_volume || spec->reduce)
        shape = (gp_shape){
            {spec->reduce ? first->spec.out.shape.t : shape.t, first->spec.out.shape.z, shape.c}};
    shape.y = gp_step_pixels(first).y;
    shape.x = gp_step_pixels(first).x;
    gp_tour tour = gp_tour_of_inputs(spec, shape);
    if (spec->tiling.is_local)
        tour = (gp_tour){{{stitching->value}}, 1, .shape = spec->out.shape};
    if (spec->tiling.crop.end.y)
        tour.region = (gp_box){spec->tiling.crop.start,
                               {{shape.z, spec->tiling.crop.end.y, spec->tiling.crop.end.x}}};
    tour.visit = look_at_nothing;
    return gp_stitch_tour(stitching, &tour);
}

static bool stitch(gp_cutter *cutter, int s) {
    gp_step *step = &cutter->steps[s]->step;
    gp_tiling *tiling = &step->spec.tiling;
    gp_stitching stitching = {
        &step->spec,          &step->value,   .pool = cutter->options->pool,
        cutter->options->isa, &cutter->spill, cutter->room_bytes + SPARE_ROOM_BYTES,
        cutter->error,        cutter};
    if (tiling->find_halo)
        return !cutter->io || tiling->find_halo(&stitching, &tiling->halo);
    if (!gp_cutter_spool_if_costly(cutter, s) ||
        !(cutter->io ? tiling->stitch(&stitching) : preview_stitch(&stitching)))
        return false;
    if (step->role != GP_STEP_TABLE)
        gp_cutter_resolve(cutter, s, stitching.result);
    return true;
}

/* `which` has room for a flag for each output. */
static bool run_stage(gp_cutter *cutter, int s, bool *which) {
    const gp_program *program = cutter->program;
    const gp_step *step = &cutter->steps[s]->step;
    bool insists = !gp_tiling_has_a_rule(&step->spec.tiling),
         is_table = step->role == GP_STEP_TABLE;
    for (int o = 0; o < program->output_count; o++)
        which[o] = is_table && program->outputs[o].step == s;
    cutter->node = step->node;
    gp_whole_result result = is_table ? gp_cutter_write_whole(cutter, which, insists)
                                      : gp_cutter_resolve_whole(cutter, s, insists);
    if (result != GP_WHOLE_TOO_LARGE)
        return result == GP_WHOLE_DONE;
    for (int o = 0; o < program->output_count; o++)
        cutter->is_written[o] |= which[o];
    return step->spec.tiling.block.y ? gp_cutter_spool(cutter, s, false) : stitch(cutter, s);
}

static gp_whole_result write_the_rest_whole(gp_cutter *cutter, bool *which, double weight) {
    bool has_any = false;
    for (int o = 0; o < cutter->program->output_count; o++)
        has_any |= which[o] = !cutter->is_written[o];
    cutter->weight = weight;
    return has_any ? gp_cutter_write_whole(cutter, which, false) : GP_WHOLE_DONE;
}

static bool run_stages(gp_cutter *cutter) {
    int stages = 0;
    const bool *is_stage = find_stages(cutter, &stages);
    bool *which = GP_NEW(&cutter->region, bool, cutter->program->output_count);
    if (!is_stage || !which)
        return gp_fail_memory(cutter->error);
    double weight = cutter->io ? cutter->io->weight : 0;
    for (int s = 0; s < cutter->program->step_count; s++) {
        if (!is_stage[s] || gp_cut_step_is_read(cutter->steps[s]))
            continue;
        weight -= cutter->weight = weight / (stages-- + 1);
        if (!run_stage(cutter, s, which))
            return false;
        gp_cutter_end_stage(cutter);
        gp_whole_result result = write_the_rest_whole(cutter, which, weight);
        if (result != GP_WHOLE_TOO_LARGE)
            return result == GP_WHOLE_DONE;
    }
    cutter->weight = weight;
    return gp_cutter_deliver(cutter);
}

static bool cut(gp_cutter *cutter) {
    bool ok = open_cutter(cutter) && run_stages(cutter);
    if (ok)
        gp_cutter_end_stage(cutter);
    for (int s = 0; ok && cutter->io && s < cutter->program->step_count; s++)
        gp_finding_warn(cutter->program->graph, cutter->program->steps[s],
                        cutter->steps[s]->counted, cutter->io);
    gp_spill_close(&cutter->spill);
    pthread_mutex_destroy(&cutter->lock);
    gp_region_free(&cutter->region);
    return ok;
}

bool gp_cut_preview_make(gp_cut_preview *preview, const gp_program *program,
                         const gp_cut_options *options, gp_error *error) {
    *preview = (gp_cut_preview){0};
    return cut(&(gp_cutter){program, options, .preview = preview, .error = error});
}

void gp_cut_preview_free(gp_cut_preview *preview) {
    for (int i = 0; i < preview->count; i++)
        gp_cut_plan_free(preview->plans[i]);
    free((void *)preview->plans);
    *preview = (gp_cut_preview){0};
}

bool gp_cut_run(const gp_program *program, const gp_cut_options *options, const gp_stream_io *io,
                gp_error *error) {
    return cut(&(gp_cutter){program, options, io, .error = error});
}
