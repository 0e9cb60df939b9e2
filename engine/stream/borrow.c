#include "engine/stream/memory.h"
#include "engine/stream/slot.h"

#include <string.h>

enum { VECTOR_BYTES = 16 };

/* Where the array has the action's whole buffer, laid out as in the arena; NULL if nowhere. Kernels
 * write into a row's padding, so there must be none. */
static char *buffer_in(const gp_slot *slot, int a, const gp_planeset *wanted,
                       const gp_array *array) {
    const gp_action *action = &slot->work.pass->actions[a];
    gp_view view = gp_plan_view(slot->work.plan, &action->step->spec.out);
    int64_t bytes = (int64_t)gp_dtype_bytes(view.dtype), index = 0;
    if (!array || wanted->planes != action->size.planes || view.pitch != view.width ||
        array->stride_bytes[GP_X] != bytes ||
        (view.height > 1 && array->stride_bytes[GP_Y] != bytes * view.width))
        return NULL;
    char *first = NULL;
    GP_EACH_PLANE (plane, wanted, 1) {
        gp_item at = gp_plane_at(gp_action_shape(action), plane);
        char *data = gp_array_corner(array, &(gp_patch){at.t, at.z, at.c});
        first = first ? first : data;
        if (data - first != index++ * view.plane_bytes)
            return NULL;
    }
    return (uintptr_t)first % VECTOR_BYTES ? NULL : first;
}

bool gp_slot_is_in_array(const gp_slot *slot, int a, const gp_planeset *wanted,
                         const gp_array *array) {
    int block = slot->work.pass->actions[a].memory.block;
    return slot->borrows && slot->memory.lent[block] &&
           slot->memory.lent[block] == buffer_in(slot, a, wanted, array);
}

static bool is_overwritten(const gp_pass *pass, int a) {
    for (int later = a + 1; later < pass->action_count; later++)
        if (pass->actions[later].memory.block == pass->actions[a].memory.block)
            return true;
    return false;
}

static void lend(gp_slot *slot, int a, const gp_planeset *wanted, const gp_array *array) {
    const gp_pass *pass = slot->work.pass;
    int block = pass->actions[a].memory.block;
    if (block == GP_NONE || slot->memory.lent[block] || is_overwritten(pass, a))
        return;
    char *buffer = buffer_in(slot, a, wanted, array);
    /* A step that works in place may need fewer planes than the one before it has made. */
    size_t plane_bytes = gp_image_plane_bytes(&pass->actions[a].step->spec.out);
    if (buffer && pass->blocks[block].bytes == (size_t)wanted->planes * plane_bytes) {
        slot->memory.lent[block] = buffer;
        slot->borrows = true;
    }
}

void gp_slot_borrow(gp_slot *slot) {
    const gp_work *work = &slot->work;
    const gp_pass *pass = work->pass;
    slot->borrows = false;
    slot->memory.lent = NULL;
    if (pass->action_count > GP_MOST_BORROWING_ACTIONS)
        return;
    slot->memory.lent = memset(slot->lent, 0, sizeof slot->lent);
    for (int a = 0; a < pass->action_count; a++)
        if (pass->actions[a].kind == GP_ACTION_READ)
            lend(slot, a, &work->actions[a],
                 slot->stream->io->sources[pass->actions[a].step->source]->device_array);
    for (int p = 0; p < pass->product_count; p++) {
        const gp_sink *sink = gp_slot_sink(slot, pass->products[p]);
        if (sink)
            lend(slot, pass->products[p].action, &work->products[p], sink->device_array);
    }
}
