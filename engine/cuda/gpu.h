/* The CUDA back end. In a build without CUDA these say so. */
#ifndef GP_CUDA_GPU_H
#define GP_CUDA_GPU_H

#include "engine/stream/backend.h"

/* With `replay` false, kernels are launched one by one instead of as a recorded graph. */
gp_backend *gp_cuda_open(int device, bool replay, gp_error *error);

/* Lists the driver and the GPUs, or fails with why there is no usable one. */
bool gp_cuda_describe(gp_text *out, gp_error *error);

#endif
