#include "kernels/linear/zfilter.h"

static size_t zfilter_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    size_t taps = 2 * (size_t)((const gp_zfilter_args *)call->args)->radius + 1;
    return taps * sizeof(gp_zfilter_tap);
}

static void zfilter_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_zfilter_kernel_args args = {call->in[0], call->out, call->items,
                                   *(const gp_zfilter_args *)call->args, call->constants};
    int64_t pieces = GP_CEIL_DIV((int64_t)args.out.pitch * args.out.height, GP_ZFILTER_SAMPLES);
    gp_dispatch dispatch = {
        .module = "zfilter",
        .kernel = "zfilter_planes",
        .grid = {(unsigned)(pieces * GP_CEIL_DIV(call->items.capacity, GP_ZFILTER_ITEMS))},
        .block = {32 * GP_ZFILTER_ITEMS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_zfilter = {
    .name = "zfilter",
    .thread_scratch_bytes = zfilter_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_zfilter_rows),
    .cuda = zfilter_cuda,
};
