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

bool gp_cuda_present(void) {
    return gp_driver_has_gpu();
}

/* Only starting on a GPU shows whether it is taken, or whether this build has code for it. */
static void describe_fault(int ordinal, gp_text *out) {
    gp_device device = {0};
    gp_error error;
    if (!gp_device_open(&device, ordinal, &error))
        gp_text_printf(out, "  It cannot be used: %s\n", error.text);
    gp_device_close(&device);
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
        describe_fault(i, out);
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
static bool prepare_kernel(gp_device *device, const gp_dispatch *dispatch, CUfunction *function,
                           gp_error *error) {
    const CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    int module = find_module(dispatch->module), allowed = 0;
    if (module == gp_module_count)
        return gp_fail(error, GP_FAILED, "this build has no module '%s'", dispatch->module);
    return load_module(device, module, error) &&
           GP_CU(device, "find a kernel",
                 cuModuleGetFunction(function, device->modules[module], dispatch->kernel)) &&
           GP_CU(device, "load a kernel", cuFuncGetAttribute(&allowed, shared, *function)) &&
           (dispatch->shared_bytes <= (size_t)allowed ||
            GP_CU(device, "give a kernel its shared memory",
                  cuFuncSetAttribute(*function, shared, (int)dispatch->shared_bytes)));
}

bool gp_device_kernel(gp_device *device, const gp_dispatch *dispatch, CUfunction *function,
                      gp_error *error) {
    pthread_mutex_lock(&device->lock);
    bool ok = prepare_kernel(device, dispatch, function, error);
    pthread_mutex_unlock(&device->lock);
    return ok;
}
