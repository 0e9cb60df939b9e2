#include "kernels/shapes/stains.h"

static void stains_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_stains_kernel_args args = {call->in[0], call->out, call->items.at,
                                  *(const gp_stains_args *)call->args};
    int64_t threads = (int64_t)call->out.pitch / GP_STAINS_SAMPLES * call->out.height;
    gp_dispatch dispatch = {
        .module = "stains",
        .kernel = "stains_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_STAINS_ROUNDS * GP_STAINS_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_STAINS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_stains = {
    .name = "stains",
    .rows = GP_ISA_TABLE(gp_stains_rows),
    .cuda = stains_cuda,
};
