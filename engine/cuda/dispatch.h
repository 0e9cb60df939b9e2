/* What operations dispatch their kernels through. */
#ifndef GP_CUDA_DISPATCH_H
#define GP_CUDA_DISPATCH_H

#include "engine/cuda/device.h"

typedef enum {
    GP_DISPATCH_ENQUEUE,
    GP_DISPATCH_LOAD_ONLY /* kernels must be loaded before a capture, which does not allow it */
} gp_dispatch_mode;

/* After the first failure, which goes into `error`, `ok` is false and nothing more is done. */
typedef struct {
    gp_gpu gpu;
    gp_device *device;
    CUstream stream;
    gp_dispatch_mode mode;
    bool ok;
    gp_error *error;
} gp_dispatcher;

gp_dispatcher gp_dispatcher_of(gp_device *device, CUstream stream, gp_dispatch_mode mode,
                               gp_error *error);

#endif
