#include "kernels/measure/levels/digits.h"

static void count_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = {[GP_U8] = "digits_u8",
                                          [GP_U16] = "digits_u16",
                                          [GP_F32] = "digits_f32",
                                          [GP_U32] = "digits_u32"};
    gp_digits_kernel_args args = gp_digits_kernel_args_of(call);
    gp_dispatch dispatch = {
        .module = "digits",
        .kernel = "digits_clear",
        .grid = {(unsigned)GP_CEIL_DIV(args.out.width, GP_DIGITS_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_DIGITS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
    int64_t samples = (int64_t)args.in.pitch * args.in.height;
    dispatch.kernel = kernels[args.in.dtype];
    dispatch.grid[0] = (unsigned)GP_CEIL_DIV(samples, GP_DIGITS_THREADS * GP_DIGITS_SAMPLES);
    dispatch.grid[2] = (unsigned)args.in.span;
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void pick_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_digits_kernel_args args = gp_digits_kernel_args_of(call);
    gp_dispatch dispatch = {
        .module = "digits",
        .kernel = "digits_pick",
        .grid = {2 * (unsigned)args.args.percentiles.count, (unsigned)call->items.capacity},
        .block = {GP_DIGITS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static size_t counts_bytes(const gp_call *call, int rows) {
    (void)rows;
    return ((size_t)call->out.width + GP_SPARE_BINS) * sizeof(uint32_t);
}

const gp_op gp_op_count_digits = {
    .name = "count digits",
    .thread_scratch_bytes = counts_bytes,
    .whole = GP_ISA_TABLE(gp_count_digits_whole),
    .cuda = count_cuda,
};

const gp_op gp_op_pick_digits = {
    .name = "pick digits",
    .rows = GP_ISA_TABLE(gp_pick_digits_rows),
    .cuda = pick_cuda,
};
