#include "kernels/stacks/gather.h"

#include <string.h>

static void gather_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_gather_kernel_args args = {
        .out = call->out, .args = *(const gp_gather_args *)call->args, .lists = call->constants};
    memcpy(args.in, call->in, sizeof args.in);
    int64_t threads = args.out.plane_bytes / GP_GATHER_BYTES;
    gp_dispatch dispatch = {
        .module = "gather",
        .kernel = "gather_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_GATHER_THREADS), (unsigned)call->items.capacity},
        .block = {GP_GATHER_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_gather = {
    .name = "gather",
    .rows = GP_ISA_TABLE(gp_gather_rows),
    .cuda = gather_cuda,
};
