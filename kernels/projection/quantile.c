#include "kernels/projection/quantile.h"

static void dispatch(const gp_call *call, gp_gpu *gpu, const char *kernel) {
    gp_quantile_kernel_args args = {call->in[0], call->in[call->inputs - 1], call->out,
                                    call->items.at, *(const gp_quantile_args *)call->args};
    int64_t pixels = (int64_t)args.args.width * call->out.height;
    gp_dispatch what = {
        .module = "quantile",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(pixels, GP_QUANTILE_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_QUANTILE_THREADS},
    };
    gp_gpu_dispatch(gpu, &what, &args);
}

static void whole_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "quantile_whole");
}

static void count_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "quantile_count");
}

static void finish_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "quantile_finish");
}

static size_t ordinal_bytes(const gp_call *call, int rows) {
    (void)rows;
    return (size_t)call->in[0].span * GP_QUANTILE_BLOCK * sizeof(uint32_t);
}

const gp_op gp_op_quantile_whole = {
    .name = "percentile of planes",
    .thread_scratch_bytes = ordinal_bytes,
    .rows = GP_ISA_TABLE(gp_quantile_whole_rows),
    .cuda = whole_cuda,
};

const gp_op gp_op_quantile_count = {
    .name = "count digits",
    .rows = GP_ISA_TABLE(gp_quantile_count_rows),
    .cuda = count_cuda,
};

const gp_op gp_op_quantile_finish = {
    .name = "finish percentile",
    .rows = GP_ISA_TABLE(gp_quantile_finish_rows),
    .cuda = finish_cuda,
};
