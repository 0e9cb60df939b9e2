#include "kernels/measure/levels/confine.h"

static void confine_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_confine_kernel_args args = gp_confine_kernel_args_of(call);
    int64_t threads = (int64_t)args.out.pitch * args.out.height / GP_CONFINE_SAMPLES;
    gp_dispatch dispatch = {
        .module = "confine",
        .kernel = "confine_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_CONFINE_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_CONFINE_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_confine = {
    .name = "confine",
    .rows = GP_ISA_TABLE(gp_confine_rows),
    .cuda = confine_cuda,
};
