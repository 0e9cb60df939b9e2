#include "engine/cuda/device.h"

#include "engine/cuda/gpu.h"
#include "engine/cuda/modules.h"

#include <stdlib.h>
#include <string.h>

static bool attribute(gp_device *device, CUdevice_attribute which, int *value, gp_error *error) {
    return GP_CU(device, "query the GPU", cuDeviceGetAttribute(value, which, device->handle));
}

static bool count_devices(gp_device *device, int *count, gp_error *error) {
    return gp_driver_load(&device->driver, error) &&
           GP_CU(device, "count the GPUs", cuDeviceGetCount(count)) &&
           (*count > 0 || gp_fail(error, GP_FAILED, "the NVIDIA driver sees no GPU"));
}

static bool select_device(gp_device *device, int ordinal, gp_error *error) {
    int shared = 0;
    bool ok =
        GP_CU(device, "find the GPU", cuDeviceGet(&device->handle, ordinal)) &&
        GP_CU(device, "query the GPU",
              cuDeviceGetName(device->name, sizeof device->name, device->handle)) &&
        attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &device->limits.multiprocessors,
                  error) &&
        attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &shared, error);
    device->limits.shared_bytes = (size_t)shared;
    return ok;
}

bool gp_cuda_describe(gp_text *out, gp_error *error) {
    gp_device device = {0};
    int count = 0, version = 0;
    if (!count_devices(&device, &count, error) ||
        !GP_CU(&device, "query the driver", cuDriverGetVersion(&version)))
        return false;
    gp_text_printf(out, "Driver: for CUDA %d.%d\n", version / 1000, version % 1000 / 10);
    for (int i = 0; i < count; i++) {
        int major = 0, minor = 0;
        size_t bytes = 0;
        if (!select_device(&device, i, error) ||
            !attribute(&device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, error) ||
            !attribute(&device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, error) ||
            !GP_CU(&device, "query the GPU", cuDeviceTotalMem(&bytes, device.handle)))
            return false;
        gp_text_printf(out, "GPU %d: %s, %s, compute capability %d.%d, %d multiprocessors\n", i,
                       device.name, gp_bytes_phrase(bytes).text, major, minor,
                       device.limits.multiprocessors);
    }
    return true;
}

bool gp_device_enter(gp_device *device, gp_error *error) {
    return GP_CU(device, "use the GPU", cuCtxSetCurrent(device->context));
}

static bool load_module(gp_device *device, int index, gp_error *error) {
    CUmodule module = device->modules[index];
    if (!module &&
        !GP_CU(device, "load its kernels", cuModuleLoadData(&module, gp_modules[index].fatbin)))
        return false;
    device->modules[index] = module;
    return true;
}

static int find_module(const char *name) {
    int index = 0;
    while (index < gp_module_count && strcmp(gp_modules[index].name, name) != 0)
        index++;
    return index;
}

bool gp_device_open(gp_device *device, int ordinal, gp_error *error) {
    pthread_mutex_init(&device->lock, NULL);
    int count = 0;
    if (!count_devices(device, &count, error))
        return false;
    if (ordinal >= count)
        return gp_fail(error, GP_FAILED, "there is no GPU %d; `gpipe devices` lists 0 to %d",
                       ordinal, count - 1);
    device->modules = calloc((size_t)gp_module_count, sizeof(CUmodule));
    if (!device->modules)
        return gp_fail_memory(error);
    CUcontext context = NULL;
    if (!select_device(device, ordinal, error) ||
        !GP_CU(device, "start on the GPU", cuDevicePrimaryCtxRetain(&context, device->handle)))
        return false;
    device->context = context;
    /* One small module now, so that a GPU that this build has no code for counts as unusable. */
    return gp_device_enter(device, error) && load_module(device, find_module("copy"), error);
}

void gp_device_close(gp_device *device) {
    gp_error ignored;
    if (device->context) {
        gp_device_enter(device, &ignored);
        for (int i = 0; i < gp_module_count; i++)
            if (device->modules[i])
                device->driver.cuModuleUnload(device->modules[i]);
        device->driver.cuDevicePrimaryCtxRelease(device->handle);
    }
    free(device->modules);
    pthread_mutex_destroy(&device->lock);
}

/* Asking for an attribute also makes a driver that loads lazily load the kernel. */
static bool prepare_kernel(gp_device *device, const gp_dispatch *launch, CUfunction *function,
                           gp_error *error) {
    const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int module = find_module(launch->module), allowed = 0;
    if (module == gp_module_count)
        return gp_fail(error, GP_FAILED, "this build has no module '%s'", launch->module);
    return load_module(device, module, error) &&
           GP_CU(device, "find a kernel",
                 cuModuleGetFunction(function, device->modules[module], launch->kernel)) &&
           GP_CU(device, "load a kernel", cuFuncGetAttribute(&allowed, shared, *function)) &&
           (launch->shared_bytes <= (size_t)allowed ||
            GP_CU(device, "give a kernel its shared memory",
                  cuFuncSetAttribute(*function, shared, (int)launch->shared_bytes)));
}

static bool enqueue(gp_enqueuer *gpu, const gp_dispatch *launch, CUfunction function,
                    const void *args) {
    gp_device *device = gpu->device;
    gp_error *error = gpu->error;
    unsigned grid[3], block[3], shared = (unsigned)launch->shared_bytes;
    for (int i = 0; i < 3; i++) {
        grid[i] = GP_MAX(launch->grid[i], 1);
        block[i] = GP_MAX(launch->block[i], 1);
    }
    void *parameters[] = {(void *)args};
    if (!launch->cooperative)
        return GP_CU(device, "launch a kernel",
                     cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1],
                                    block[2], shared, gpu->stream, parameters, NULL));
    int resident = 0;
    if (!GP_CU(device, "size a kernel",
               cuOccupancyMaxActiveBlocksPerMultiprocessor(
                   &resident, function, (int)(block[0] * block[1] * block[2]), shared)))
        return false;
    unsigned blocks = (unsigned)(resident * device->limits.multiprocessors);
    return GP_CU(device, "launch a kernel",
                 cuLaunchCooperativeKernel(
                     function, launch->grid[0] ? GP_MIN(grid[0], blocks) : blocks, 1, 1, block[0],
                     block[1], block[2], shared, gpu->stream, parameters));
}

static void dispatch(gp_gpu *base, const gp_dispatch *launch, const void *args) {
    gp_enqueuer *gpu = (gp_enqueuer *)base;
    if (!gpu->ok)
        return;
    CUfunction function = NULL;
    pthread_mutex_lock(&gpu->device->lock);
    gpu->ok = prepare_kernel(gpu->device, launch, &function, gpu->error);
    pthread_mutex_unlock(&gpu->device->lock);
    gpu->ok = gpu->ok && (gpu->rehearsal || enqueue(gpu, launch, function, args));
    if (!gpu->ok)
        gp_error_prefix(gpu->error, "%s: ", launch->kernel);
}

static void fill(gp_gpu *base, void *device, uint32_t word, size_t words) {
    gp_enqueuer *gpu = (gp_enqueuer *)base;
    gp_error *error = gpu->error;
    if (gpu->ok && !gpu->rehearsal && words)
        gpu->ok = GP_CU(gpu->device, "fill memory",
                        cuMemsetD32Async((CUdeviceptr)device, word, words, gpu->stream));
}

gp_enqueuer gp_enqueuer_of(gp_device *device, CUstream stream, bool rehearsal, gp_error *error) {
    return (gp_enqueuer){{dispatch, fill, device->limits}, device, stream, rehearsal, true, error};
}
