#include "kernels/copy/copy.h"

static void copy_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_copy_kernel_args args = {.in = call->in[0], .out = call->out};
    bool repeats = args.in.width != args.out.width || args.in.height != args.out.height;
    int64_t threads =
        repeats ? (int64_t)args.out.pitch * args.out.height : args.out.plane_bytes / 16;
    gp_dispatch dispatch = {
        .module = "copy",
        .kernel = repeats ? "copy_repeating" : "copy_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_COPY_THREADS), (unsigned)call->items.capacity},
        .block = {GP_COPY_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_copy = {.name = "copy", .rows = GP_ISA_TABLE(gp_copy_rows), .cuda = copy_cuda};
