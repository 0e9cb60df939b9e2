#include "kernels/measure/levels/level.h"

static size_t device_prefix_bytes(const gp_call *call, gp_backend_kind backend) {
    int64_t prefixes = gp_level_prefixes(call->in[0].width, GP_LEVEL_GPU_STRIDE);
    return backend == GP_BACKEND_CUDA ? call->items.capacity * prefixes * sizeof(gp_prefix) : 0;
}

static size_t thread_prefix_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_level_prefixes(call->in[0].width, 1) * sizeof(gp_prefix);
}

static void level_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_level_kernel_args args = gp_level_kernel_args_of(call);
    gp_dispatch dispatch = {
        .module = "level",
        .kernel = "level_find",
        .grid = {(unsigned)call->items.capacity},
        .block = {GP_LEVEL_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_level = {
    .name = "find level",
    .scratch_bytes = device_prefix_bytes,
    .thread_scratch_bytes = thread_prefix_bytes,
    .rows = GP_ISA_TABLE(gp_level_rows),
    .cuda = level_cuda,
};
