#include "engine/stream/slot.h"

#include <stdlib.h>

enum { GUARD_BYTE = 0xA5 };

bool gp_guards_lay(gp_slot *slot, void *memory, size_t bytes, gp_error *error) {
    return slot->stream->backend->fill(slot->queue, memory, GUARD_BYTE, bytes, error);
}

static bool untouched(const unsigned char *bytes) {
    for (int i = 0; i < GP_ARENA_ALIGNMENT; i++)
        if (bytes[i] != GUARD_BYTE)
            return false;
    return true;
}

static bool block_is_guarded(const gp_pass *pass, int index, const unsigned char *arena) {
    if (index == GP_NONE)
        return true;
    const unsigned char *start = arena + pass->blocks[index].offset;
    return untouched(start - GP_ARENA_ALIGNMENT) && untouched(start + pass->blocks[index].bytes);
}

static bool check_arena(const gp_pass *pass, const unsigned char *arena, gp_error *error) {
    for (const gp_action *action = pass->actions; action < pass->actions + pass->action_count;
         action++) {
        bool output_is = block_is_guarded(pass, action->memory.block, arena);
        if (!output_is || !block_is_guarded(pass, action->memory.scratch_block, arena))
            return gp_fail(error, GP_FAILED, "a write landed beside the %s of '%s'",
                           output_is ? "scratch" : "output", gp_step_name(action->step));
    }
    return true;
}

bool gp_guards_check(gp_slot *slot, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    const gp_pass *pass = slot->work.pass;
    if (!backend->traits->is_device)
        return check_arena(pass, (unsigned char *)slot->memory.arena, error);
    unsigned char *arena = malloc(pass->arena_bytes);
    gp_copy copy = {true, arena, slot->memory.arena, .row_bytes = pass->arena_bytes, .rows = 1};
    bool ok = arena ? backend->copy(slot->queue, &copy, error) &&
                          backend->wait(slot->queue, error) && check_arena(pass, arena, error)
                    : gp_fail_memory(error);
    free(arena);
    return ok;
}
