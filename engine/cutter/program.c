/* Makes an ordinary program of some of the cutter's steps, for whole planes or for a tile. */
#include "engine/cutter/cutter.h"

#include <stdlib.h>

/* An axis of size 1 is broadcast, and stays so. */
static gp_zyx pixels_in_tile(const gp_cut_view *view, const gp_step *step, bool is_whole) {
    gp_zyx size = gp_step_pixels(step), block = step->spec.tiling.block;
    for (int axis = 0; axis < (is_whole ? 1 : GP_SPACE_AXES); axis++)
        if (size.along[axis] > 1)
            size.along[axis] -=
                (view->frame.along[axis] - view->window.along[axis]) / GP_MAX(block.along[axis], 1);
    return size;
}

static void resize(gp_step *step, gp_zyx size) {
    gp_packing *packing = &step->spec.tiling.packing;
    gp_shape *shape = &step->spec.out.shape;
    shape->z = size.z;
    shape->y = size.y;
    shape->x = packing->width ? packing->fields * gp_packed_samples(*packing, size.x) : size.x;
    packing->width = packing->width ? size.x : 0;
}

bool gp_cut_operand(gp_program *program, const int *copies, gp_step *reader, int input) {
    gp_operand *operand = &reader->spec.in[input];
    gp_value value = {operand->value->image, copies[operand->value->index]};
    value.image.shape = program->steps[value.index]->spec.out.shape;
    reader->in[input] = value.index;
    return (operand->value = gp_region_copy(&program->region, &value, sizeof value));
}

static int next_source(const gp_program *program) {
    return program->graph->node_count + program->step_count;
}

static bool add_rectangle_to_count(gp_program *program, gp_step *step) {
    gp_step read = {GP_STEP_READ,
                    {.out = {{.size = {1, step->spec.out.shape.z, 1, 1, 4}}, GP_U32}},
                    .node = step->node,
                    .source = next_source(program),
                    .original = step->original};
    const gp_step *added = gp_program_add(program, &program->region, &read);
    if (!added)
        return false;
    step->in[step->spec.inputs] = added->value.index;
    step->spec.in[step->spec.inputs++] = (gp_operand){&added->value};
    return true;
}

static bool fit_to_tile(gp_program *program, gp_step *step) {
    gp_step_spec *spec = &step->spec;
    if (spec->tiling.refit) {
        void *args = gp_region_copy(&program->region, spec->args, spec->args_bytes);
        if (!(spec->args = args))
            return false;
        spec->tiling.refit(args, gp_step_pixels(program->steps[step->in[0]]));
    }
    return !(spec->finding || spec->tiling.needs_core) || add_rectangle_to_count(program, step);
}

static bool copy_step(gp_program *program, const gp_cutter *cutter, const gp_cut_view *view,
                      int *copies, int s) {
    const gp_cut_step *original = cutter->steps[s];
    gp_step step = original->step;
    step.original = s;
    step.shared = false;
    if (original->is_spooled || step.source != step.node)
        step.source = next_source(program);
    step.constant_offset = program->constant_bytes;
    program->constant_bytes += GP_ROUND_UP(step.spec.constant_bytes, GP_ARENA_ALIGNMENT);
    for (int i = 0; i < step.spec.inputs; i++)
        if (!gp_cut_operand(program, copies, &step, i))
            return false;
    if (view->frame.y) {
        resize(&step, pixels_in_tile(view, &step, view->is_whole[s]));
        if (!fit_to_tile(program, &step))
            return false;
    }
    copies[s] = program->step_count;
    return gp_program_add(program, &program->region, &step);
}

gp_program *gp_cut_program(const gp_cutter *cutter, const gp_cut_view *view, int *copies) {
    gp_program *program = malloc(sizeof *program);
    if (!program)
        return NULL;
    *program =
        (gp_program){.graph = cutter->program->graph, .node_values = cutter->program->node_values};
    for (int s = 0; s < cutter->step_count; s++)
        if (view->is_reached[s] && !copy_step(program, cutter, view, copies, s)) {
            gp_program_free(program);
            return NULL;
        }
    return program;
}

gp_plan *gp_cut_plan(gp_program *program, gp_plan_options options, gp_plan_need *need,
                     gp_error *error) {
    *need = (gp_plan_need){0};
    options.need = need;
    gp_plan *plan = program ? gp_plan_create(program, &options, error) : NULL;
    if (!program)
        gp_fail_memory(error);
    if (!plan)
        gp_program_free(program);
    return plan;
}

void gp_cut_plan_free(gp_plan *plan) {
    gp_program *program = plan ? (gp_program *)plan->lowered : NULL;
    gp_plan_free(plan);
    gp_program_free(program);
}
