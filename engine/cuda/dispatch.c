#include "engine/cuda/dispatch.h"

static bool enqueue(const gp_dispatcher *to, const gp_dispatch *dispatch, CUfunction function,
                    const void *args) {
    gp_device *device = to->device;
    gp_error *error = to->error;
    unsigned grid[3], block[3], shared = (unsigned)dispatch->shared_bytes;
    for (int i = 0; i < 3; i++) {
        grid[i] = GP_MAX(dispatch->grid[i], 1);
        block[i] = GP_MAX(dispatch->block[i], 1);
    }
    void *parameters[] = {(void *)args};
    if (!dispatch->cooperative)
        return GP_CU(device, "launch a kernel",
                     cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], shared, to->stream, parameters, NULL));
    int resident = 0;
    if (!GP_CU(device, "size a kernel",
               cuOccupancyMaxActiveBlocksPerMultiprocessor(
                   &resident, function, (int)(block[0] * block[1] * block[2]), shared)))
        return false;
    unsigned blocks = (unsigned)(resident * device->limits.multiprocessors);
    return GP_CU(
        device, "launch a kernel",
        cuLaunchCooperativeKernel(function, dispatch->grid[0] ? GP_MIN(grid[0], blocks) : blocks, 1,
                                  1, block[0], block[1], block[2], shared, to->stream, parameters));
}

static void dispatch_kernel(gp_gpu *gpu, const gp_dispatch *dispatch, const void *args) {
    gp_dispatcher *to = (gp_dispatcher *)gpu;
    if (!to->ok)
        return;
    CUfunction function = NULL;
    to->ok = gp_device_kernel(to->device, dispatch, &function, to->error) &&
             (to->mode == GP_DISPATCH_LOAD_ONLY || enqueue(to, dispatch, function, args));
    if (!to->ok)
        gp_error_prefix(to->error, "%s: ", dispatch->kernel);
}

static void fill(gp_gpu *gpu, void *device, uint32_t word, size_t words) {
    gp_dispatcher *to = (gp_dispatcher *)gpu;
    gp_error *error = to->error;
    if (to->ok && to->mode == GP_DISPATCH_ENQUEUE && words)
        to->ok = GP_CU(to->device, "fill memory",
                       cuMemsetD32Async((CUdeviceptr)device, word, words, to->stream));
}

gp_dispatcher gp_dispatcher_of(gp_device *device, CUstream stream, gp_dispatch_mode mode,
                               gp_error *error) {
    return (gp_dispatcher){
        {dispatch_kernel, fill, device->limits}, device, stream, mode, true, error};
}
