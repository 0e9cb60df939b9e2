#include "engine/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

/* cuda.h renames calls by macro (cuMemAlloc is cuMemAlloc_v2), so names are quoted after that. */
#define QUOTE(name) #name

static bool find(void *library, const char *name, void *member, gp_error *error) {
    void *address = dlsym(library, name);
    memcpy(member, &address, sizeof address);
    return address ||
           gp_fail(error, GP_FAILED, "the NVIDIA driver is too old (it lacks %s); update it", name);
}

/* Never closed: the driver keeps threads of its own. */
static void *open_library(void) {
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
}

bool gp_driver_has_gpu(void) {
    void *library = open_library();
    gp_driver driver;
    gp_error ignored;
    if (!library || !find(library, QUOTE(cuInit), &driver.cuInit, &ignored))
        return false;
    CUresult started = driver.cuInit(0);
    return started != CUDA_ERROR_NO_DEVICE && started != CUDA_ERROR_STUB_LIBRARY;
}

bool gp_driver_load(gp_driver *driver, gp_error *error) {
    void *library = open_library();
    if (!library)
        return gp_fail(error, GP_FAILED, "no NVIDIA driver is installed (%s)", dlerror());
    bool found = true;
#define FIND(name) found = found && find(library, QUOTE(name), &driver->name, error);
    GP_DRIVER_CALLS(FIND)
#undef FIND
    int version = 0;
    if (!found || !gp_driver_check(driver, driver->cuInit(0), "start", error) ||
        !gp_driver_check(driver, driver->cuDriverGetVersion(&version), "start", error))
        return false;
    return version / 1000 >= CUDA_VERSION / 1000 ||
           gp_fail(error, GP_FAILED,
                   "the NVIDIA driver is for CUDA %d and this gpipe was built with CUDA %d; update "
                   "the driver, or build with that toolkit",
                   version / 1000, CUDA_VERSION / 1000);
}

bool gp_driver_check(const gp_driver *driver, CUresult result, const char *doing, gp_error *error) {
    if (result == CUDA_SUCCESS)
        return true;
    const char *reason = NULL, *cure = "";
    if (driver->cuGetErrorString(result, &reason) != CUDA_SUCCESS || !reason)
        reason = "unknown error";
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        cure = "; lower --memory, or free the GPU";
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        cure = "; build gpipe with this GPU in --with-cuda-arch";
    return gp_fail(error, GP_FAILED, "CUDA could not %s: %s%s", doing, reason, cure);
}
