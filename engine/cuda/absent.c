#include "engine/cuda/gpu.h"

#include <stdlib.h>

bool gp_cuda_describe(gp_text *out, gp_error *error) {
    (void)out;
    return gp_fail(
        error, GP_FAILED,
        "this gpipe was built without CUDA; install the CUDA toolkit and build it again");
}

gp_backend *gp_cuda_open(int device, bool replay, gp_error *error) {
    (void)device;
    (void)replay;
    gp_cuda_describe(NULL, error);
    return NULL;
}

/* Operations refer to these three, but no gp_gpu can exist to call them with. */

void gp_gpu_launch(gp_gpu *gpu, const gp_launch *launch, const void *args) {
    (void)gpu;
    (void)launch;
    (void)args;
    abort();
}

void gp_gpu_fill(gp_gpu *gpu, void *device, uint32_t word, size_t words) {
    (void)gpu;
    (void)device;
    (void)word;
    (void)words;
    abort();
}

gp_gpu_limits gp_gpu_limits_of(const gp_gpu *gpu) {
    (void)gpu;
    abort();
}
