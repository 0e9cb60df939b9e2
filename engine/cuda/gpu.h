/* The CUDA back end. In a build without CUDA these say so. */
#ifndef GP_CUDA_GPU_H
#define GP_CUDA_GPU_H

#include "engine/backend/backend.h"
#include "engine/base/text.h"

/* With `replay` false, kernels are launched one by one instead of as a recorded graph. */
gp_backend *gp_cuda_open(int device, bool replay, gp_error *error);

/* Whether the machine has an NVIDIA GPU that this build could be expected to use. */
bool gp_cuda_present(void);

/* Lists the driver and the GPUs, each with why it cannot be used if that is so. Fails with why if
 * there is none. */
bool gp_cuda_describe(gp_text *out, gp_error *error);

#endif
