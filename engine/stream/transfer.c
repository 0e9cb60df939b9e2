#include "engine/stream/slot.h"

static bool copy_bytes(gp_slot *slot, bool to_host, void *host, void *device, size_t bytes,
                       gp_error *error) {
    gp_copy copy = {to_host, host, device, .row_bytes = bytes, .rows = 1};
    return slot->stream->backend->copy(slot->queue, &copy, error);
}

static char *on_device(const gp_slot *slot, const gp_action *action) {
    return gp_block_data(slot->work.pass, action->memory.block, &slot->memory);
}

/* Planes `first` to `first + count` of a buffer that starts at `offset` on the host. Rows lie back
 * to back there, and are padded on the device. */
static bool copy_planes(gp_slot *slot, bool to_host, const gp_action *action, size_t offset,
                        int64_t first, int64_t count, gp_error *error) {
    const gp_image *image = &action->step->spec.out;
    gp_view view = gp_plan_view(slot->work.plan, image);
    size_t row_bytes = (size_t)view.width * gp_dtype_bytes(view.dtype);
    gp_copy copy = {.to_host = to_host,
                    .host = slot->host + offset + (size_t)first * gp_image_plane_bytes(image),
                    .device = on_device(slot, action) + first * view.plane_bytes,
                    .row_bytes = row_bytes,
                    .rows = (size_t)count * (size_t)view.height,
                    .host_pitch = row_bytes,
                    .device_pitch = (size_t)view.pitch * gp_dtype_bytes(view.dtype)};
    return slot->stream->backend->copy(slot->queue, &copy, error);
}

static int list_device_patches(gp_slot *slot, int a, const gp_planeset *wanted) {
    const gp_action *action = &slot->work.pass->actions[a];
    gp_view view = gp_plan_view(slot->work.plan, &action->step->spec.out);
    return gp_slot_list_patches(slot, a, wanted, on_device(slot, action),
                                (size_t)view.pitch * gp_dtype_bytes(view.dtype));
}

/* Findings and the cursors of tables lie among the maps, and change. */
bool gp_upload_maps(gp_slot *slot, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    const gp_launch *launch = &slot->stream->plan->launches[slot->launch];
    if (slot->mapped == launch)
        return true;
    bool ok = copy_bytes(slot, false, slot->host_maps, slot->memory.maps, pass->map_bytes, error);
    bool has_tables = pass->actions[pass->action_count - 1].step->role == GP_STEP_TABLE;
    slot->mapped = ok && !pass->finding_bytes && !has_tables ? launch : NULL;
    return ok;
}

static bool upload_source(gp_slot *slot, int a, gp_error *error) {
    const gp_action *action = &slot->work.pass->actions[a];
    const gp_planeset *planes = &slot->work.actions[a];
    gp_source *source = slot->stream->io->sources[action->step->source];
    if (gp_slot_is_in_array(slot, a, planes, source->device_array))
        return true;
    return source->read_on_device
               ? source->read_on_device(source, slot->queue, slot->patches,
                                        list_device_patches(slot, a, planes), error)
               : copy_planes(slot, false, action, action->memory.read_offset, 0, planes->planes,
                             error);
}

bool gp_upload_sources(gp_slot *slot, gp_error *error) {
    const gp_work *work = &slot->work;
    for (int a = 0; a < work->pass->action_count; a++)
        if (work->pass->actions[a].kind == GP_ACTION_READ && work->actions[a].planes &&
            !upload_source(slot, a, error))
            return false;
    return true;
}

bool gp_transfer_for_host_step(gp_slot *slot, int action, bool to_host, gp_error *error) {
    const gp_action *at = &slot->work.pass->actions[action];
    return copy_planes(slot, to_host, at, at->memory.host_offset, 0,
                       slot->work.actions[action].planes, error);
}

bool gp_download_portion(gp_slot *slot, int action, gp_error *error) {
    const gp_action *table = &slot->work.pass->actions[action];
    return copy_bytes(slot, true, slot->host + table->memory.write_offset, on_device(slot, table),
                      sizeof(gp_portion), error);
}

bool gp_download_raw_rows(gp_slot *slot, int action, gp_error *error) {
    const gp_action *table = &slot->work.pass->actions[action];
    gp_portion *portion = (gp_portion *)(slot->host + table->memory.write_offset);
    size_t rows = GP_MIN(portion->rows, (uint64_t)table->memory.portion_rows);
    return copy_bytes(slot, true, portion + 1, on_device(slot, table) + sizeof *portion,
                      rows * table->step->spec.table->raw_row_bytes, error);
}

static bool download_output(gp_slot *slot, gp_product product, const gp_planeset *wanted,
                            gp_error *error) {
    int a = product.action;
    gp_sink *sink = gp_slot_sink(slot, product);
    const gp_action *action = &slot->work.pass->actions[a];
    if (action->step->role == GP_STEP_TABLE)
        return gp_download_portion(slot, a, error);
    if (sink && sink->write_on_device)
        return gp_slot_is_in_array(slot, a, wanted, sink->device_array) ||
               sink->write_on_device(sink, slot->queue, slot->patches,
                                     list_device_patches(slot, a, wanted), error);
    for (const gp_plane_run *run = wanted->runs; run < wanted->runs + wanted->count; run++)
        if (!copy_planes(slot, true, action, action->memory.write_offset,
                         gp_planeset_index(&slot->work.actions[a], run->first),
                         run->end - run->first, error))
            return false;
    return true;
}

bool gp_download_outputs(gp_slot *slot, gp_error *error) {
    const gp_work *work = &slot->work;
    const gp_pass *pass = work->pass;
    for (int p = 0; p < pass->product_count; p++)
        if (pass->products[p].output != GP_NONE && work->products[p].planes &&
            !download_output(slot, pass->products[p], &work->products[p], error))
            return false;
    return copy_bytes(slot, true, slot->host_maps, slot->memory.maps, pass->finding_bytes, error);
}
