#include "engine/plan/program.h"

#include "kernels/copy/copy.h"

#include <stdlib.h>

gp_step *gp_program_add(gp_program *program, gp_region *region, const gp_step *step) {
    gp_step *added = gp_region_copy(region, step, sizeof *step);
    gp_step **steps =
        gp_region_grow(region, program->steps, (size_t)program->step_count, sizeof(gp_step *));
    if (!added || !steps)
        return NULL;
    added->value = (gp_value){.image = step->spec.out, .index = program->step_count};
    program->steps = steps;
    steps[program->step_count++] = added;
    return added;
}

gp_step gp_step_copying(const gp_step *source, int index, gp_step_role role) {
    return (gp_step){.role = role,
                     .spec = {.op = &gp_op_copy,
                              .out = source->spec.out,
                              .in = {{.value = &source->value}},
                              .inputs = 1,
                              .local = true},
                     .value = {.image = source->spec.out, .index = -1},
                     .in = {index},
                     .node = source->node,
                     .stage = source->stage,
                     .shared = source->shared};
}

const char *gp_step_name(const gp_step *step) {
    if (step->role == GP_STEP_READ)
        return "read";
    return step->role == GP_STEP_HOST ? step->spec.host->name : step->spec.op->name;
}

void gp_program_free(gp_program *program) {
    if (!program)
        return;
    gp_region_free(&program->region);
    free(program);
}
