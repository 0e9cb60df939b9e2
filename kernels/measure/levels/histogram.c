#include "kernels/measure/levels/histogram.h"

static void histogram_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = {
        [GP_U8] = "histogram_u8", [GP_U16] = "histogram_u16", [GP_F32] = "histogram_f32"};
    gp_histogram_kernel_args args = gp_histogram_kernel_args_of(call);
    gp_dispatch dispatch = {
        .module = "histogram",
        .kernel = "histogram_clear",
        .grid = {(unsigned)GP_CEIL_DIV(args.out.width, 16 * GP_HISTOGRAM_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_HISTOGRAM_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
    int64_t samples = (int64_t)args.in.pitch * args.in.height;
    dispatch.kernel = kernels[args.in.dtype];
    dispatch.grid[0] = (unsigned)GP_CEIL_DIV(samples, GP_HISTOGRAM_THREADS * GP_HISTOGRAM_SAMPLES);
    dispatch.grid[2] = (unsigned)args.in.span;
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static size_t copies_bytes(const gp_call *call, int rows) {
    (void)call, (void)rows;
    return sizeof(uint32_t) * GP_HISTOGRAM_STRIDE * GP_HISTOGRAM_COPIES;
}

const gp_op gp_op_histogram = {
    .name = "histogram",
    .thread_scratch_bytes = copies_bytes,
    .whole = GP_ISA_TABLE(gp_histogram_whole),
    .cuda = histogram_cuda,
};
