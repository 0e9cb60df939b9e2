#include "engine/backend/backend.h"

const gp_backend_traits gp_cpu_traits = {
    .name = "cpu",
    .kind = GP_BACKEND_CPU,
    .chains_rows = true,
    .pitch_samples = 1,
    .most_items = INT32_MAX,
    .launch_samples = 1 << 20, /* a thread should find what it has read still in its cache */
    .most_slots = INT32_MAX,
};

const gp_backend_traits gp_cuda_traits = {
    .name = "cuda",
    .kind = GP_BACKEND_CUDA,
    .is_device = true,
    .pitch_samples = GP_GPU_PITCH,
    .most_items = GP_MAX_GPU_ITEMS,
    .launch_samples = 8 << 20, /* enough to fill a GPU; pinning more only delays the start */
    .most_slots = 8, /* one each in reading, copying and computing, and several in writing */
    .sleeping_threads = 3,
};
