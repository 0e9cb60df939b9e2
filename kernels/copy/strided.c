#include "kernels/copy/strided.h"

static uint64_t offsets_of(const gp_strided *side) {
    return (uintptr_t)side->data | (uint64_t)side->plane_bytes | (uint64_t)side->row_bytes;
}

/* Rows with no gaps are copied as fewer and wider samples. */
static void widen(gp_strided_args *args) {
    if (args->mode != GP_STRIDED_COPY || args->from.sample_bytes != args->bytes ||
        args->to.sample_bytes != args->bytes)
        return;
    int64_t row_bytes = args->width * args->bytes;
    uint64_t all = offsets_of(&args->from) | offsets_of(&args->to) | (uint64_t)row_bytes | 16;
    args->bytes = (int32_t)(all & -all);
    args->width = row_bytes / args->bytes;
    args->from.sample_bytes = args->to.sample_bytes = args->bytes;
}

static void strided_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_strided_args args = *(const gp_strided_args *)call->args;
    widen(&args);
    gp_dispatch dispatch = {
        .module = "strided",
        .kernel = args.mode == GP_STRIDED_COPY ? "strided_copy" : "strided_convert",
        .grid = {(unsigned)GP_CEIL_DIV(args.width, GP_STRIDED_SIDE),
                 (unsigned)GP_MIN(GP_CEIL_DIV(args.height, GP_STRIDED_SIDE), GP_MAX_GPU_ITEMS),
                 (unsigned)GP_MIN(args.planes, GP_MAX_GPU_ITEMS)},
        .block = {GP_STRIDED_SIDE, GP_STRIDED_BLOCK_ROWS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_strided = {.name = "strided", .cuda = strided_cuda};
