#include "engine/cuda/transfer.h"

static bool copy_bytes(const gp_transfer *t, bool up, char *host, char *device, size_t bytes,
                       gp_error *error) {
    if (!bytes)
        return true;
    return up ? GP_CU(t->device, "copy to the GPU",
                      cuMemcpyHtoDAsync((CUdeviceptr)device, host, bytes, t->stream))
              : GP_CU(t->device, "copy from the GPU",
                      cuMemcpyDtoHAsync(host, (CUdeviceptr)device, bytes, t->stream));
}

static char *on_device(const gp_transfer *t, const gp_action *action) {
    return t->memory.arena + t->slot->work.pass->blocks[action->block].offset;
}

/* Rows lie back to back on the host and are padded on the device. */
static bool copy_planes(const gp_transfer *t, bool up, const gp_action *action, int64_t first,
                        int64_t count, gp_error *error) {
    const gp_image *image = &action->step->spec.out;
    gp_view view = gp_plan_view(t->slot->work.plan, image);
    size_t plane_bytes = gp_image_plane_bytes(image), sample_bytes = gp_dtype_bytes(view.dtype);
    char *host = t->slot->host + (up ? action->upload_offset : action->download_offset) +
                 (size_t)first * plane_bytes;
    char *device = on_device(t, action) + first * view.plane_bytes;
    if (view.pitch == view.width || !count)
        return copy_bytes(t, up, host, device, (size_t)count * plane_bytes, error);
    size_t row_bytes = (size_t)view.width * sample_bytes, pitch = (size_t)view.pitch * sample_bytes;
    CUDA_MEMCPY2D copy = {.srcMemoryType = up ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
                          .dstMemoryType = up ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .dstHost = host,
                          .srcDevice = (CUdeviceptr)device,
                          .dstDevice = (CUdeviceptr)device,
                          .srcPitch = up ? row_bytes : pitch,
                          .dstPitch = up ? pitch : row_bytes,
                          .WidthInBytes = row_bytes,
                          .Height = (size_t)count * (size_t)view.height};
    return GP_CU(t->device, "copy planes", cuMemcpy2DAsync(&copy, t->stream));
}

bool gp_upload_descriptor(const gp_transfer *t, gp_error *error) {
    return copy_bytes(t, true, t->slot->descriptor, t->memory.descriptor,
                      t->slot->work.pass->descriptor_bytes, error);
}

bool gp_upload_planes(const gp_transfer *t, gp_error *error) {
    const gp_work *work = &t->slot->work;
    for (int a = 0; a < work->pass->action_count; a++)
        if (work->pass->actions[a].kind == GP_ACTION_READ &&
            !copy_planes(t, true, &work->pass->actions[a], 0, work->actions[a].planes, error))
            return false;
    return true;
}

bool gp_download_page(const gp_transfer *t, int action, gp_error *error) {
    const gp_action *table = &t->slot->work.pass->actions[action];
    return copy_bytes(t, false, t->slot->host + table->download_offset, on_device(t, table),
                      sizeof(gp_portion), error);
}

bool gp_download_records(const gp_transfer *t, int action, gp_error *error) {
    const gp_action *table = &t->slot->work.pass->actions[action];
    gp_portion *page = (gp_portion *)(t->slot->host + table->download_offset);
    size_t records = GP_MIN(page->rows, (uint64_t)table->portion_rows);
    return copy_bytes(t, false, (char *)(page + 1), on_device(t, table) + sizeof *page,
                      records * table->step->spec.table->raw_row_bytes, error);
}

bool gp_download_outputs(const gp_transfer *t, gp_error *error) {
    const gp_work *work = &t->slot->work;
    const gp_pass *pass = work->pass;
    for (int g = 0; g < pass->goal_count; g++) {
        int a = pass->goals[g].action;
        const gp_planeset *wanted = &work->goals[g];
        if (pass->goals[g].sink < 0 || !wanted->planes)
            continue;
        if (pass->actions[a].step->spec.table) {
            if (!gp_download_page(t, a, error))
                return false;
            continue;
        }
        for (const gp_plane_run *run = wanted->runs; run < wanted->runs + wanted->count; run++)
            if (!copy_planes(t, false, &pass->actions[a],
                             gp_planeset_index(&work->actions[a], run->first),
                             run->end - run->first, error))
                return false;
    }
    return copy_bytes(t, false, t->slot->descriptor, t->memory.descriptor, pass->tally_bytes,
                      error);
}
