#include "kernels/stacks/bin.h"

static size_t bin_thread_bytes(const gp_call *call, int rows) {
    (void)call, (void)rows;
    return GP_BIN_COLUMNS * sizeof(uint64_t);
}

static void bin_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[GP_BIN_WIDE + 1][GP_U32 + 1] = {
#define NAME(KIND, TYPE) [GP_BIN_##KIND][GP_##TYPE] = "bin_" #KIND "_" #TYPE,
        GP_BIN_VARIANTS(NAME)
#undef NAME
    };
    gp_bin_kernel_args args = {call->in[0], call->out, *(const gp_bin_args *)call->args, 0};
    /* A tile's first column is rounded down to a whole pack, which can cost all but one of it. */
    int size = args.args.x, threads = 32;
    int slack = size % GP_BIN_PACK && GP_BIN_PACK % size ? GP_BIN_PACK - 1 : 0;
    while (threads < GP_BIN_THREADS && threads * GP_BIN_PACK < 8 * size + slack)
        threads *= 2;
    args.tile = (threads * GP_BIN_PACK - slack) / size;
    int rows = GP_BIN_THREADS / threads;
    int64_t blocks =
        (int64_t)GP_CEIL_DIV(args.out.width, args.tile) * GP_CEIL_DIV(args.out.height, rows);
    gp_dispatch dispatch = {
        .module = "bin",
        .kernel = kernels[args.args.kind][args.in.dtype],
        .grid = {(unsigned)blocks, (unsigned)call->items.capacity},
        .block = {(unsigned)threads, (unsigned)rows},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_bin = {
    .name = "bin",
    .thread_scratch_bytes = bin_thread_bytes,
    .rows = GP_ISA_TABLE(gp_bin_rows),
    .cuda = bin_cuda,
};
