#include "engine/plan/call.h"

#include <string.h>

gp_view gp_plan_view(const gp_plan *plan, const gp_image *image) {
    gp_shape shape = image->shape;
    int32_t pitch =
        plan->options.backend == GP_BACKEND_CUDA ? GP_ROUND_UP(shape.x, GP_GPU_PITCH) : shape.x;
    int64_t plane_bytes = (int64_t)pitch * shape.y * (int64_t)gp_dtype_bytes(image->dtype);
    return (gp_view){.plane_bytes = image->kind == GP_KIND_TABLE ? 0 : plane_bytes,
                     .span = 1,
                     .width = shape.x,
                     .height = shape.y,
                     .pitch = pitch,
                     .depth = shape.z,
                     .dtype = image->dtype};
}

static char *block_data(const gp_pass *pass, int block, const gp_memory *memory) {
    return block < 0 ? NULL : memory->arena + pass->blocks[block].offset;
}

static char *action_data(const gp_plan *plan, const gp_pass *pass, int a, const gp_memory *memory) {
    const gp_action *action = &pass->actions[a];
    return action->store >= 0 ? memory->resident + plan->stores[action->store].offset
                              : block_data(pass, action->block, memory);
}

gp_call gp_plan_call(const gp_plan *plan, const gp_pass *pass, int action,
                     const gp_memory *memory) {
    const gp_action *at = &pass->actions[action];
    const gp_step_spec *spec = &at->step->spec;
    gp_call call = {.items.capacity = at->items,
                    .out = gp_plan_view(plan, &spec->out),
                    .inputs = spec->inputs,
                    .args = spec->args,
                    .host_constants = spec->constants,
                    .portion_rows = at->portion_rows};
    for (int i = 0; i < spec->inputs; i++) {
        call.in[i] = gp_plan_view(plan, &spec->in[i].value->image);
        call.in[i].span = at->span[i];
    }
    if (!memory)
        return call;
    char *descriptor = memory->descriptor;
    call.items.count = (const int32_t *)(descriptor + at->count_at);
    call.items.at = (const gp_item *)(descriptor + at->items_at);
    call.out.data = action_data(plan, pass, action, memory);
    call.out.map = (const int32_t *)(descriptor + at->out_map_at);
    for (int i = 0; i < spec->inputs; i++) {
        call.in[i].data = action_data(plan, pass, at->in[i], memory);
        call.in[i].map = (const int32_t *)(descriptor + at->in_map_at[i]);
    }
    call.scratch = block_data(pass, at->scratch_block, memory);
    if (spec->constants)
        call.constants = memory->resident + at->step->constant_offset;
    if (spec->finding)
        call.findings = (uint64_t *)(descriptor + at->tally_at);
    if (spec->table)
        call.cursor = (const uint64_t *)(descriptor + at->cursor_at);
    return call;
}

void gp_plan_write_constants(const gp_plan *plan, char *to) {
    for (int s = 0; s < plan->program->step_count; s++) {
        const gp_step *step = plan->program->steps[s];
        if (step->spec.constants)
            memcpy(to + step->constant_offset, step->spec.constants, step->spec.constant_bytes);
    }
}
