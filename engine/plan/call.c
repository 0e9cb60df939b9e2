#include "engine/plan/call.h"

#include <string.h>

static gp_view view_of(const gp_image *image, int32_t pitch_samples) {
    gp_shape shape = image->shape;
    int32_t pitch = GP_ROUND_UP(shape.x, pitch_samples);
    int64_t plane_bytes = (int64_t)pitch * shape.y * (int64_t)gp_dtype_bytes(image->dtype);
    return (gp_view){.plane_bytes = image->kind == GP_KIND_TABLE ? 0 : plane_bytes,
                     .span = 1,
                     .width = shape.x,
                     .height = shape.y,
                     .pitch = pitch,
                     .depth = shape.z,
                     .dtype = image->dtype};
}

gp_view gp_plan_view(const gp_plan *plan, const gp_image *image) {
    return view_of(image, plan->options.backend->pitch_samples);
}

size_t gp_store_bytes(const gp_plan *plan, int store) {
    const gp_resident_store *at = &plan->stores[store];
    return (size_t)gp_plan_view(plan, &at->step->spec.out).plane_bytes * (size_t)at->entry_count;
}

static gp_call sizes_of(const gp_action *action, int32_t pitch_samples) {
    const gp_step_spec *spec = &action->step->spec;
    gp_call call = {.items.capacity = action->size.items,
                    .out = view_of(&spec->out, pitch_samples),
                    .inputs = spec->inputs,
                    .args = spec->args,
                    .host_constants = spec->constants,
                    .portion_rows = action->memory.portion_rows};
    for (int i = 0; i < spec->inputs; i++) {
        call.in[i] = view_of(&spec->in[i].value->image, pitch_samples);
        call.in[i].span = action->size.span[i];
    }
    return call;
}

static void point_at_maps(gp_call *call, const gp_action *action, char *maps) {
    call->items.count = (const int32_t *)(maps + action->maps.count);
    call->items.at = (const gp_item *)(maps + action->maps.items);
    call->out.map = (const int32_t *)(maps + action->maps.out);
    for (int i = 0; i < call->inputs; i++)
        call->in[i].map = (const int32_t *)(maps + action->maps.in[i]);
    if (action->step->spec.finding)
        call->findings = (uint64_t *)(maps + action->maps.findings);
    if (action->step->spec.table)
        call->cursor = (const uint64_t *)(maps + action->maps.cursor);
}

char *gp_block_data(const gp_pass *pass, int block, const gp_memory *memory) {
    if (block == GP_NONE)
        return NULL;
    return memory->lent && memory->lent[block] ? memory->lent[block]
                                               : memory->arena + pass->blocks[block].offset;
}

static char *action_data(const gp_plan *plan, const gp_pass *pass, int a, const gp_memory *memory) {
    const gp_action *action = &pass->actions[a];
    return action->store != GP_NONE ? memory->resident + plan->stores[action->store].offset
                                    : gp_block_data(pass, action->memory.block, memory);
}

gp_call gp_plan_call(const gp_plan *plan, const gp_pass *pass, int action,
                     const gp_memory *memory) {
    const gp_action *at = &pass->actions[action];
    gp_call call = sizes_of(at, plan->options.backend->pitch_samples);
    if (!memory)
        return call;
    point_at_maps(&call, at, memory->maps);
    call.out.data = action_data(plan, pass, action, memory);
    for (int i = 0; i < call.inputs; i++)
        call.in[i].data = action_data(plan, pass, at->in[i], memory);
    call.scratch = gp_block_data(pass, at->memory.scratch_block, memory);
    if (at->step->spec.state_bytes)
        call.scratch = memory->resident + at->memory.state_offset;
    if (call.host_constants)
        call.constants = memory->resident + at->step->constant_offset;
    return call;
}

gp_call gp_plan_host_call(const gp_pass *pass, int action, char *host, char *maps) {
    const gp_action *at = &pass->actions[action];
    gp_call call = sizes_of(at, 1);
    point_at_maps(&call, at, maps);
    call.out.data = host + at->memory.host_offset;
    for (int i = 0; i < call.inputs; i++)
        call.in[i].data = host + pass->actions[at->in[i]].memory.host_offset;
    call.constants = call.host_constants;
    return call;
}

gp_command gp_plan_command(const gp_plan *plan, const gp_pass *pass, int action, int first,
                           const gp_memory *memory) {
    const gp_action *at = &pass->actions[action];
    bool has_helpers =
        plan->arena_bytes >= GP_LARGE_ARENA_BYTES && plan->slots < plan->options.slots;
    gp_command command = {.op = at->step->spec.op,
                          .call = gp_plan_call(plan, pass, action, memory),
                          .halo_rows = at->step->spec.halo_y,
                          .lead_rows = at->chain.lead_rows,
                          .holds_up_others = at->step->role == GP_STEP_REDUCE,
                          .has_helpers = has_helpers};
    for (int i = 0; i < gp_action_inputs(at); i++)
        command.chained_input[i] =
            pass->actions[at->in[i]].chain.end == at->chain.end ? at->in[i] - first : GP_NONE;
    return command;
}

void gp_plan_write_constants(const gp_plan *plan, char *to) {
    for (int s = 0; s < plan->program->step_count; s++) {
        const gp_step *step = plan->program->steps[s];
        if (step->spec.constants)
            memcpy(to + step->constant_offset, step->spec.constants, step->spec.constant_bytes);
    }
}
