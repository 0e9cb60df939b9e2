/* The CUDA driver, loaded at run time so that one binary serves machines with and without it. */
#ifndef GP_CUDA_DRIVER_H
#define GP_CUDA_DRIVER_H

#include "engine/base/error.h"

#include <cuda.h>

#define GP_DRIVER_CALLS(X)                                                                         \
    X(cuInit)                                                                                      \
    X(cuGetErrorString)                                                                            \
    X(cuDriverGetVersion)                                                                          \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGet)                                                                                 \
    X(cuDeviceGetName)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceTotalMem)                                                                            \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxSetCurrent)                                                                             \
    X(cuMemGetInfo)                                                                                \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemHostRegister)                                                                           \
    X(cuMemHostUnregister)                                                                         \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpy2DAsync)                                                                             \
    X(cuMemsetD32Async)                                                                            \
    X(cuModuleLoadData)                                                                            \
    X(cuModuleUnload)                                                                              \
    X(cuModuleGetFunction)                                                                         \
    X(cuFuncGetAttribute)                                                                          \
    X(cuFuncSetAttribute)                                                                          \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor)                                                 \
    X(cuLaunchKernel)                                                                              \
    X(cuLaunchCooperativeKernel)                                                                   \
    X(cuStreamCreate)                                                                              \
    X(cuStreamDestroy)                                                                             \
    X(cuStreamSynchronize)                                                                         \
    X(cuStreamWaitEvent)                                                                           \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)                                                                          \
    X(cuEventCreate)                                                                               \
    X(cuEventDestroy)                                                                              \
    X(cuEventRecord)                                                                               \
    X(cuEventSynchronize)                                                                          \
    X(cuEventElapsedTime)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)

typedef struct {
#define GP_DRIVER_MEMBER(name) __typeof__(name) *(name);
    GP_DRIVER_CALLS(GP_DRIVER_MEMBER)
#undef GP_DRIVER_MEMBER
} gp_driver;

/* Loads and initialises the driver, or says why this machine has no usable one. */
bool gp_driver_load(gp_driver *driver, gp_error *error);

/* Whether there is a driver, and it does not report that it has no GPU. It may still be unusable.
 */
bool gp_driver_has_gpu(void);

/* True for CUDA_SUCCESS; otherwise fails with "CUDA could not <doing>: <reason>". */
bool gp_driver_check(const gp_driver *driver, CUresult result, const char *doing, gp_error *error);

#endif
