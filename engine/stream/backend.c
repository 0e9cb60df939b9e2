#include "engine/stream/backend.h"

static bool untouched(const unsigned char *bytes) {
    for (int i = 0; i < GP_ARENA_ALIGNMENT; i++)
        if (bytes[i] != GP_GUARD_BYTE)
            return false;
    return true;
}

bool gp_guards_intact(const gp_pass *pass, const unsigned char *arena, gp_error *error) {
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const int blocks[] = {action->block, action->scratch_block};
        for (int i = 0; i < 2; i++) {
            const gp_block *block = blocks[i] < 0 ? NULL : &pass->blocks[blocks[i]];
            if (block && !(untouched(arena + block->offset - GP_ARENA_ALIGNMENT) &&
                           untouched(arena + block->offset + block->bytes)))
                return gp_fail(error, GP_FAILED, "a write landed beside the %s of '%s'",
                               i ? "scratch" : "output",
                               action->step->spec.op ? action->step->spec.op->name : "read");
        }
    }
    return true;
}
