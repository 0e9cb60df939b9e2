/* Decides which values, beside the results of reductions, are computed once and then kept. */
#include "engine/plan/phases.h"

/* Keeping a broadcast value costs a pass, which fewer repeats than this would not repay. */
enum { LEAST_REPEATS = 4 };

/* A shared value larger than this is streamed again for each data set. */
enum { MOST_SHARED_BYTES = 256 << 20 };

/* Each pass computes again what it needs of earlier ones. Stopping that after so many keeps the
 * work of a long chain of reductions from growing with the square of its length. */
enum { MOST_PASSES_REPEATED = 8 };

typedef struct {
    const gp_step *step; /* in the new program */
    const gp_step *kept; /* its resident copy there, or NULL */
    int passes_repeated; /* how many earlier passes' work is done again to compute it */
} translation;

typedef struct {
    const gp_program *from;
    gp_program *to;
    gp_region *region;
    const gp_residency *options;
    translation *translations; /* by step of `from` */
} rewriter;

static bool is_broadcast(const gp_reach *reach, int32_t in_size, int32_t out_size) {
    return in_size == 1 && out_size >= LEAST_REPEATS && !reach->stride && !reach->list;
}

static bool is_shared(const rewriter *r, const gp_step *step) {
    if (step->role == GP_STEP_READ)
        return step->shared;
    for (int i = 0; i < step->spec.inputs; i++)
        if (!r->translations[step->in[i]].step->shared)
            return false;
    return true;
}

bool gp_program_revisits_volumes(const gp_program *program) {
    bool holds_volumes = false;
    unsigned reduced = 0;
    for (int s = 0; s < program->step_count; s++) {
        holds_volumes |= program->steps[s]->spec.per_volume;
        reduced |= program->steps[s]->spec.reduce;
    }
    return holds_volumes && reduced == 1U << GP_Z;
}

static bool runs_in_later_pass(const rewriter *r, const gp_step *reader, const gp_step *input) {
    for (int i = 0; i < reader->spec.inputs; i++) {
        const gp_step *other = r->translations[reader->in[i]].step;
        if (other->stage + gp_step_is_resident(other) > input->stage)
            return true;
    }
    return false;
}

static bool worth_keeping(const rewriter *r, const gp_step *reader, int input) {
    const gp_operand *operand = &reader->spec.in[input];
    const translation *made = &r->translations[reader->in[input]];
    const gp_image *image = &operand->value->image;
    gp_shape in = image->shape, out = reader->spec.out.shape;
    if (is_broadcast(&operand->t, in.t, out.t) ||
        (!reader->spec.per_volume && is_broadcast(&operand->z, in.z, out.z)) ||
        made->passes_repeated >= MOST_PASSES_REPEATED ||
        (r->options->keeps_volumes && runs_in_later_pass(r, reader, made->step)))
        return true;
    return r->options->keeps_shared && made->step->shared && !is_shared(r, reader) &&
           gp_image_plane_bytes(image) <= (size_t)(MOST_SHARED_BYTES / gp_shape_planes(in));
}

/* The resident copy of a step of `from`; NULL if memory runs out. */
static const gp_step *kept_copy(rewriter *r, int step) {
    translation *made = &r->translations[step];
    if (!made->kept) {
        gp_step copy = gp_step_copying(made->step, made->step->value.index, GP_STEP_KEEP);
        made->kept = gp_program_add(r->to, r->region, &copy);
    }
    return made->kept;
}

/* The step of the new program that a reader should take an input from; NULL if memory runs out. */
static const gp_step *route(rewriter *r, const gp_step *reader, int input) {
    const gp_step *source = r->from->steps[reader->in[input]];
    bool keeps = gp_step_has_state(source) || (r->options->keeps && !gp_step_is_resident(source) &&
                                               worth_keeping(r, reader, input));
    return keeps ? kept_copy(r, reader->in[input]) : r->translations[reader->in[input]].step;
}

static bool translate(rewriter *r, int index) {
    const gp_step *original = r->from->steps[index];
    const gp_step *inputs[GP_MAX_INPUTS];
    gp_step step = *original;
    step.shared = is_shared(r, original);
    for (int i = 0; i < step.spec.inputs; i++) {
        const gp_step *input = inputs[i] = route(r, original, i);
        if (!input)
            return false;
        step.in[i] = input->value.index;
        step.stage = GP_MAX(step.stage, input->stage + gp_step_is_resident(input));
    }
    int repeated = 0;
    for (int i = 0; i < step.spec.inputs; i++) {
        int before = r->translations[original->in[i]].passes_repeated;
        if (!gp_step_is_resident(inputs[i]))
            repeated = GP_MAX(repeated, before + (step.stage > inputs[i]->stage));
    }
    const gp_step *added = gp_program_add(r->to, r->region, &step);
    r->translations[index] = (translation){added, NULL, repeated};
    return added != NULL;
}

/* A step with state is always read through a kept copy, so that it makes each plane only once. */
static bool translate_outputs(rewriter *r) {
    gp_program *to = r->to;
    to->outputs =
        gp_region_copy(r->region, r->from->outputs, (size_t)to->output_count * sizeof(gp_output));
    for (int i = 0; to->outputs && i < to->output_count; i++) {
        int step = to->outputs[i].step;
        bool has_state = gp_step_has_state(r->from->steps[step]);
        const gp_step *made = has_state ? kept_copy(r, step) : r->translations[step].step;
        if (!made)
            return false;
        to->outputs[i].step = made->value.index;
    }
    return to->outputs != NULL;
}

gp_program *gp_program_with_residency(const gp_program *program, const gp_residency *options,
                                      gp_region *region) {
    rewriter r = {program, GP_NEW(region, gp_program, 1), region, options,
                  GP_NEW(region, translation, program->step_count)};
    if (!r.to || !r.translations)
        return NULL;
    *r.to = (gp_program){.graph = program->graph,
                         .output_count = program->output_count,
                         .node_values = program->node_values,
                         .constant_bytes = program->constant_bytes};
    for (int s = 0; s < program->step_count; s++)
        if (!translate(&r, s))
            return NULL;
    return translate_outputs(&r) ? r.to : NULL;
}
