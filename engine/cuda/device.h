/* One GPU: its context and its kernels. */
#ifndef GP_CUDA_DEVICE_H
#define GP_CUDA_DEVICE_H

#include "engine/cuda/driver.h"
#include "kernels/common/op.h"

#include <pthread.h>

typedef struct {
    gp_driver driver;
    CUdevice handle;
    CUcontext context;
    gp_gpu_limits limits;
    char name[96];
    pthread_mutex_t lock; /* over `modules` and the kernels' attributes */
    CUmodule *modules;    /* as gp_modules; each is loaded when first needed */
} gp_device;

/* Close it whether or not this succeeds. Leaves the context current. */
bool gp_device_open(gp_device *device, int ordinal, gp_error *error);
void gp_device_close(gp_device *device);

/* Makes the context current on the calling thread. */
bool gp_device_enter(gp_device *device, gp_error *error);

/* Loads the kernel, if that is still to do, and allows it the shared memory that it asks for. */
bool gp_device_kernel(gp_device *device, const gp_dispatch *dispatch, CUfunction *function,
                      gp_error *error);

/* Calls the driver, in a function that has `error`. */
#define GP_CU(device, doing, call)                                                                 \
    gp_driver_check(&(device)->driver, (device)->driver.call, doing, error)

#endif
