/* What a pass keeps in its arena and for how long, and the layout of its staging and descriptor.
 * Steps are recorded as one chain, so lifetimes along that order are all that reuse needs. */
#include "engine/plan/call.h"
#include "engine/plan/phases.h"

static size_t claim(size_t *used, size_t bytes, size_t alignment) {
    size_t offset = *used;
    *used += GP_ROUND_UP(bytes, alignment);
    return offset;
}

static size_t buffer_bytes(const gp_plan *plan, const gp_action *action) {
    const gp_step_spec *spec = &action->step->spec;
    if (spec->table)
        return sizeof(gp_portion) + (size_t)action->portion_rows * spec->table->raw_row_bytes;
    return (size_t)gp_plan_view(plan, &spec->out).plane_bytes * (size_t)action->planes;
}

/* A table's later pages are made after everything else, from the same inputs. */
static int end_of_use(const gp_pass *pass, int a) {
    return pass->actions[a].step->spec.table ? pass->action_count : pass->actions[a].chain_end;
}

static void find_last_uses(const gp_plan *plan, gp_pass *pass) {
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        bool stays =
            action->is_output || (action->kind == GP_ACTION_READ && plan->options.keep_inputs);
        action->last_use = stays ? pass->action_count : a;
        for (int i = 0; gp_action_runs(action) && i < action->step->spec.inputs; i++) {
            gp_action *input = &pass->actions[action->in[i]];
            input->last_use = GP_MAX(input->last_use, end_of_use(pass, a));
        }
    }
}

static bool may_overwrite_input(const gp_plan *plan, const gp_pass *pass, int a) {
    const gp_action *action = &pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    bool chained = a > 0 && pass->actions[a - 1].chain_end == a;
    if (!spec->in_place || plan->options.no_reuse || chained || !action->aligned[0])
        return false;
    for (int i = 1; i < spec->inputs; i++)
        if (action->in[i] == action->in[0])
            return false;
    const gp_action *input = &pass->actions[action->in[0]];
    gp_shape in = gp_action_shape(input), out = gp_action_shape(action);
    return input->block >= 0 && pass->blocks[input->block].last == a && in.y == out.y &&
           in.x == out.x &&
           gp_dtype_bytes(input->step->spec.out.dtype) == gp_dtype_bytes(spec->out.dtype);
}

static int add_block(gp_pass *pass, size_t bytes, int first, int last) {
    pass->blocks[pass->block_count] = (gp_block){.bytes = bytes, .first = first, .last = last};
    return pass->block_count++;
}

static void add_blocks(const gp_plan *plan, gp_pass *pass, int a) {
    gp_action *action = &pass->actions[a];
    int last = action->last_use;
    const gp_step_spec *spec = &action->step->spec;
    action->block = action->scratch_block = -1;
    if (spec->table)
        action->portion_rows = GP_MAX(1, spec->table->rows_per_item * action->items);
    if (action->store < 0) {
        size_t bytes = buffer_bytes(plan, action);
        claim(&pass->unshared_bytes, bytes, GP_ARENA_ALIGNMENT);
        if (action->kind == GP_ACTION_READ) {
            action->block = add_block(pass, bytes, 0, last);
        } else if (action->chain_end == a && may_overwrite_input(plan, pass, a)) {
            action->block = pass->actions[action->in[0]].block;
            pass->blocks[action->block].last = last;
        } else if (action->chain_end == a) {
            action->block = add_block(pass, bytes, a, last);
        }
    }
    if (gp_action_runs(action) && action->items && spec->op->scratch_bytes) {
        gp_call call = gp_plan_call(plan, pass, a, NULL);
        size_t bytes = spec->op->scratch_bytes(&call, plan->options.backend);
        claim(&pass->unshared_bytes, bytes, GP_ARENA_ALIGNMENT);
        if (bytes)
            action->scratch_block = add_block(pass, bytes, action->chain_end, end_of_use(pass, a));
    }
}

static void place_apart(const gp_plan *plan, gp_pass *pass) {
    size_t gap = plan->options.guard ? GP_ARENA_ALIGNMENT : 0;
    pass->arena_bytes = gap;
    for (int b = 0; b < pass->block_count; b++)
        pass->blocks[b].offset =
            claim(&pass->arena_bytes, pass->blocks[b].bytes + gap, GP_ARENA_ALIGNMENT);
}

/* The CPU reads into its arena and writes from it. For the GPU, downloads follow uploads in one
 * stream, so the two take turns in the same pinned memory. */
static void place_staging(const gp_plan *plan, gp_pass *pass) {
    size_t up = 0, down = 0;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        const gp_step_spec *spec = &action->step->spec;
        if (action->block < 0)
            continue;
        if (plan->options.backend == GP_BACKEND_CPU) {
            action->upload_offset = action->download_offset = pass->blocks[action->block].offset;
            continue;
        }
        size_t bytes = spec->table ? buffer_bytes(plan, action)
                                   : gp_image_plane_bytes(&spec->out) * (size_t)action->planes;
        if (action->kind == GP_ACTION_READ)
            action->upload_offset = claim(&up, bytes, GP_ARENA_ALIGNMENT);
        if (action->is_output)
            action->download_offset = claim(&down, bytes, GP_ARENA_ALIGNMENT);
    }
    pass->staging_bytes = GP_MAX(up, down);
}

static void place_descriptor(gp_pass *pass) {
    enum { ALIGNMENT = 16 };
    size_t used = 0;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        if (action->step->spec.finding)
            action->tally_at = claim(&used, (size_t)action->items * sizeof(uint64_t), ALIGNMENT);
        if (action->step->spec.table)
            action->cursor_at = claim(&used, sizeof(uint64_t), ALIGNMENT);
    }
    pass->tally_bytes = used;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        size_t items = (size_t)action->items;
        if (!gp_action_runs(action))
            continue;
        action->count_at = claim(&used, sizeof(int32_t), ALIGNMENT);
        action->items_at = claim(&used, items * sizeof(gp_item), ALIGNMENT);
        action->out_map_at = claim(&used, items * sizeof(int32_t), ALIGNMENT);
        for (int i = 0; i < action->step->spec.inputs; i++)
            action->in_map_at[i] =
                claim(&used, items * (size_t)action->span[i] * sizeof(int32_t), ALIGNMENT);
    }
    pass->descriptor_bytes = GP_ROUND_UP(used, GP_ARENA_ALIGNMENT);
}

bool gp_pass_place(gp_plan *plan, gp_pass *pass) {
    pass->blocks = GP_NEW(&plan->region, gp_block, 2 * pass->action_count);
    if (!pass->blocks)
        return false;
    find_last_uses(plan, pass);
    for (int a = 0; a < pass->action_count; a++)
        add_blocks(plan, pass, a);
    pass->live_bytes = gp_blocks_live_bytes(pass->blocks, pass->block_count);
    if (plan->options.no_reuse)
        place_apart(plan, pass);
    else if (!gp_blocks_pack(pass->blocks, pass->block_count, &pass->arena_bytes))
        return false;
    place_staging(plan, pass);
    place_descriptor(pass);
    return true;
}
