#include "engine/cuda/gpu.h"

bool gp_cuda_present(void) {
    return false;
}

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
