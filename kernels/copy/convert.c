#include "kernels/copy/convert.h"

static void convert_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_convert_kernel_args args = {call->in[0], call->out, *(const gp_convert_args *)call->args,
                                   call->findings};
    if (call->inputs > 1)
        args.counted = call->in[1];
    int64_t threads = (int64_t)args.out.pitch * args.out.height / GP_CONVERT_SAMPLES;
    gp_dispatch dispatch = {
        .module = "convert",
        .kernel = "convert_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_CONVERT_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_CONVERT_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_convert = {
    .name = "convert",
    .rows = GP_ISA_TABLE(gp_convert_rows),
    .cuda = convert_cuda,
};
