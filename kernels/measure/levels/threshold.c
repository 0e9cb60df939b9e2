#include "kernels/measure/levels/threshold.h"

static void threshold_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_threshold_kernel_args args = gp_threshold_kernel_args_of(call);
    int64_t threads = (int64_t)args.out.pitch * args.out.height / GP_THRESHOLD_SAMPLES;
    gp_dispatch dispatch = {
        .module = "threshold",
        .kernel = "threshold_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_THRESHOLD_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_THRESHOLD_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_threshold = {
    .name = "threshold",
    .rows = GP_ISA_TABLE(gp_threshold_rows),
    .cuda = threshold_cuda,
};
