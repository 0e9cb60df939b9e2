/* What a pass keeps in its arena and for how long, and the layout of its staging and index maps.
 * Steps run one after another, so lifetimes along that order are all that reuse needs. */
#include "engine/plan/call.h"
#include "engine/plan/phases.h"

#include <stdlib.h>

static size_t claim(size_t *used, size_t bytes, size_t alignment) {
    size_t offset = *used;
    *used += GP_ROUND_UP(bytes, alignment);
    return offset;
}

static size_t buffer_bytes(const gp_plan *plan, const gp_action *action) {
    const gp_step_spec *spec = &action->step->spec;
    if (spec->table)
        return sizeof(gp_portion) +
               (size_t)action->memory.portion_rows * spec->table->raw_row_bytes;
    return (size_t)gp_plan_view(plan, &spec->out).plane_bytes * (size_t)action->size.planes;
}

/* A table's later portions are made after everything else, from the same inputs. */
static int end_of_use(const gp_pass *pass, int a) {
    const gp_action *action = &pass->actions[a];
    return action->step->role == GP_STEP_TABLE ? pass->action_count : action->chain.end;
}

static void find_last_uses(const gp_plan *plan, gp_pass *pass) {
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        bool stays =
            action->is_output || (action->kind == GP_ACTION_READ && plan->options.keep_inputs);
        action->memory.last_use = stays ? pass->action_count : a;
        for (int i = 0; i < gp_action_inputs(action); i++) {
            gp_action_memory *input = &pass->actions[action->in[i]].memory;
            input->last_use = GP_MAX(input->last_use, end_of_use(pass, a));
        }
    }
}

static bool may_overwrite_input(const gp_plan *plan, const gp_pass *pass, int a) {
    const gp_action *action = &pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    bool chained = a > 0 && pass->actions[a - 1].chain.end == a;
    if (!spec->in_place || plan->options.no_reuse || chained || !action->size.aligned[0])
        return false;
    for (int i = 1; i < spec->inputs; i++)
        if (action->in[i] == action->in[0])
            return false;
    const gp_action *input = &pass->actions[action->in[0]];
    gp_shape in = gp_action_shape(input), out = gp_action_shape(action);
    int block = input->memory.block;
    return block != GP_NONE && pass->blocks[block].last == a && in.y == out.y && in.x == out.x &&
           gp_dtype_bytes(input->step->spec.out.dtype) == gp_dtype_bytes(spec->out.dtype);
}

static int add_block(gp_pass *pass, size_t bytes, int first, int last) {
    pass->blocks[pass->block_count] = (gp_block){.bytes = bytes, .first = first, .last = last};
    return pass->block_count++;
}

static int add_buffer(const gp_plan *plan, gp_pass *pass, int a) {
    const gp_action *action = &pass->actions[a];
    int last = action->memory.last_use;
    size_t bytes = buffer_bytes(plan, action);
    claim(&pass->unshared_bytes, bytes, GP_ARENA_ALIGNMENT);
    if (action->kind == GP_ACTION_READ)
        return add_block(pass, bytes, 0, last);
    if (action->chain.end != a)
        return GP_NONE;
    if (!may_overwrite_input(plan, pass, a))
        return add_block(pass, bytes, a, last);
    int block = pass->actions[action->in[0]].memory.block;
    pass->blocks[block].last = last;
    return block;
}

static int add_scratch(const gp_plan *plan, gp_pass *pass, int a) {
    const gp_action *action = &pass->actions[a];
    const gp_op *op = action->step->spec.op;
    if (!gp_action_runs(action) || !action->size.items || !op || !op->scratch_bytes)
        return GP_NONE;
    gp_call call = gp_plan_call(plan, pass, a, NULL);
    size_t bytes = op->scratch_bytes(&call, plan->options.backend->kind);
    claim(&pass->unshared_bytes, bytes, GP_ARENA_ALIGNMENT);
    return bytes ? add_block(pass, bytes, action->chain.end, end_of_use(pass, a)) : GP_NONE;
}

static void add_blocks(const gp_plan *plan, gp_pass *pass, int a) {
    gp_action *action = &pass->actions[a];
    const gp_table_spec *table = action->step->spec.table;
    if (table)
        action->memory.portion_rows = GP_MAX(1, table->rows_per_item * action->size.items);
    action->memory.block = action->store == GP_NONE ? add_buffer(plan, pass, a) : GP_NONE;
    action->memory.scratch_block = add_scratch(plan, pass, a);
}

static bool find_live_bytes(gp_pass *pass) {
    int64_t *changes = calloc((size_t)pass->action_count + 2, sizeof *changes);
    if (!changes)
        return false;
    for (const gp_block *block = pass->blocks; block < pass->blocks + pass->block_count; block++) {
        int64_t bytes = (int64_t)GP_ROUND_UP(block->bytes, GP_ARENA_ALIGNMENT);
        changes[block->first] += bytes;
        changes[block->last + 1] -= bytes;
    }
    int64_t live = 0;
    for (int a = 0; a <= pass->action_count; a++) {
        live += changes[a];
        pass->live_bytes = GP_MAX(pass->live_bytes, (size_t)live);
    }
    free(changes);
    return true;
}

static void place_apart(const gp_plan *plan, gp_pass *pass) {
    size_t gap = plan->options.guard ? GP_ARENA_ALIGNMENT : 0;
    pass->arena_bytes = gap;
    for (int b = 0; b < pass->block_count; b++)
        pass->blocks[b].offset =
            claim(&pass->arena_bytes, pass->blocks[b].bytes + gap, GP_ARENA_ALIGNMENT);
}

/* Without a device, the host's planes are those in the arena. */
static void use_arena_on_host(gp_pass *pass) {
    for (int a = 0; a < pass->action_count; a++) {
        gp_action_memory *memory = &pass->actions[a].memory;
        if (memory->block != GP_NONE)
            memory->read_offset = memory->write_offset = memory->host_offset =
                pass->blocks[memory->block].offset;
    }
}

static size_t claim_staging(const gp_plan *plan, const gp_action *action, size_t *used) {
    const gp_step_spec *spec = &action->step->spec;
    size_t bytes = spec->table ? buffer_bytes(plan, action)
                               : gp_image_plane_bytes(&spec->out) * (size_t)action->size.planes;
    return claim(used, bytes, GP_ARENA_ALIGNMENT);
}

/* A queue's downloads follow its uploads, so the two take turns in the same memory. What host steps
 * read and write lies after both. */
static void place_staging(const gp_plan *plan, gp_pass *pass) {
    size_t read = 0, written = 0;
    for (gp_action *action = pass->actions; action < pass->actions + pass->action_count; action++) {
        if (action->kind == GP_ACTION_READ)
            action->memory.read_offset = claim_staging(plan, action, &read);
        if (action->is_output)
            action->memory.write_offset = claim_staging(plan, action, &written);
    }
    pass->staging_bytes = GP_MAX(GP_MAX(read, written), GP_ARENA_ALIGNMENT);
    for (gp_action *action = pass->actions; action < pass->actions + pass->action_count; action++) {
        if (action->step->role != GP_STEP_HOST)
            continue;
        action->memory.host_offset = claim_staging(plan, action, &pass->staging_bytes);
        for (int i = 0; i < gp_action_inputs(action); i++) {
            gp_action *input = &pass->actions[action->in[i]];
            if (!input->memory.host_offset)
                input->memory.host_offset = claim_staging(plan, input, &pass->staging_bytes);
        }
    }
}

static void place_maps(gp_pass *pass) {
    enum { ALIGNMENT = 16 };
    size_t used = 0;
    for (gp_action *action = pass->actions; action < pass->actions + pass->action_count; action++) {
        size_t items = (size_t)action->size.items;
        if (action->step->spec.finding && gp_action_runs(action))
            action->maps.findings = claim(&used, items * sizeof(uint64_t), ALIGNMENT);
        if (action->step->spec.table)
            action->maps.cursor = claim(&used, sizeof(uint64_t), ALIGNMENT);
    }
    pass->finding_bytes = used;
    for (gp_action *action = pass->actions; action < pass->actions + pass->action_count; action++) {
        size_t items = (size_t)action->size.items;
        if (!gp_action_runs(action))
            continue;
        action->maps.count = claim(&used, sizeof(int32_t), ALIGNMENT);
        action->maps.items = claim(&used, items * sizeof(gp_item), ALIGNMENT);
        action->maps.out = claim(&used, items * sizeof(int32_t), ALIGNMENT);
        for (int i = 0; i < gp_action_inputs(action); i++)
            action->maps.in[i] =
                claim(&used, items * (size_t)action->size.span[i] * sizeof(int32_t), ALIGNMENT);
    }
    pass->map_bytes = GP_ROUND_UP(used, GP_ARENA_ALIGNMENT);
}

static bool list_store_uses(gp_plan *plan, gp_pass *pass) {
    for (const gp_action *action = pass->actions; action < pass->actions + pass->action_count;
         action++) {
        if (action->store == GP_NONE)
            continue;
        pass->store_uses = gp_region_grow(&plan->region, pass->store_uses,
                                          (size_t)pass->store_use_count, sizeof(gp_store_use));
        if (!pass->store_uses)
            return false;
        pass->store_uses[pass->store_use_count++] =
            (gp_store_use){plan->stores[action->store].owner, action->memory.last_use,
                           action->kind == GP_ACTION_STORE};
    }
    return true;
}

bool gp_pass_place(gp_plan *plan, gp_pass *pass) {
    pass->blocks = GP_NEW(&plan->region, gp_block, 2 * pass->action_count);
    if (!pass->blocks)
        return false;
    find_last_uses(plan, pass);
    for (int a = 0; a < pass->action_count; a++)
        add_blocks(plan, pass, a);
    if (!find_live_bytes(pass))
        return false;
    if (plan->options.no_reuse)
        place_apart(plan, pass);
    else if (!gp_blocks_pack(pass->blocks, pass->block_count, pass->live_bytes, &pass->arena_bytes))
        return false;
    if (plan->options.backend->is_device)
        place_staging(plan, pass);
    else
        use_arena_on_host(pass);
    place_maps(pass);
    return list_store_uses(plan, pass);
}

void gp_pass_place_states(gp_plan *plan, gp_pass *pass) {
    pass->shares_memory = pass->store_use_count > 0;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        if (!action->step->spec.state_bytes)
            continue;
        action->memory.state_offset =
            claim(&plan->resident_bytes, action->step->spec.state_bytes, GP_ARENA_ALIGNMENT);
        pass->shares_memory = true;
    }
}
