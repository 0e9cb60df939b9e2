#include "kernels/measure/levels/summary.h"

static void dispatch_for_items(const gp_call *call, gp_gpu *gpu, const char *kernel,
                               const void *args) {
    gp_dispatch dispatch = {
        .module = "summary",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(call->items.capacity, GP_SUMMARY_THREADS)},
        .block = {GP_SUMMARY_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, args);
}

static size_t totals_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    return (size_t)call->items.capacity * sizeof(gp_plane_totals);
}

static void summary_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const first_sweeps[][2] = {
        [GP_U8] = {"summary_both_u8", "summary_both_u8"},
        [GP_U16] = {"summary_extremes_u16", "summary_both_u16"},
        [GP_F32] = {"summary_extremes_f32", "summary_extremes_f32"},
        [GP_U32] = {"summary_both_u32", "summary_both_u32"},
    };
    gp_summary_kernel_args args = gp_summary_kernel_args_of(call);
    int64_t samples = (int64_t)args.in.pitch * args.in.height;
    gp_dispatch dispatch = {
        .module = "summary",
        .kernel = first_sweeps[args.in.dtype][args.args.sums],
        .grid = {(unsigned)GP_CEIL_DIV(samples, GP_SUMMARY_THREADS * GP_SUMMARY_SAMPLES),
                 (unsigned)call->items.capacity},
        .block = {GP_SUMMARY_THREADS},
    };
    if (args.mask.data)
        dispatch.kernel = args.in.dtype == GP_U8 ? "summary_masked_u8" : "summary_masked_u16";
    gp_gpu_fill(gpu, args.totals, 0, totals_bytes(call, GP_BACKEND_CUDA) / sizeof(uint32_t));
    gp_gpu_dispatch(gpu, &dispatch, &args);
    if (args.args.sums && args.in.dtype == GP_F32) {
        dispatch.kernel = "summary_sums_f32";
        gp_gpu_dispatch(gpu, &dispatch, &args);
    }
    dispatch_for_items(call, gpu, "summary_finish", &args);
}

static void pool_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_summary_kernel_args args = gp_summary_kernel_args_of(call);
    dispatch_for_items(call, gpu, "summary_pool", &args);
}

gp_tabulate_kernel_args gp_tabulate_kernel_args_of(const gp_call *call) {
    gp_tabulate_kernel_args args = {
        .inputs = call->inputs, .row_words = 1, .portion = call->out.data, .items = call->items};
    for (int i = 0; i < call->inputs; i++) {
        args.in[i] = call->in[i];
        args.row_words += call->in[i].width;
    }
    return args;
}

static void tabulate_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_tabulate_kernel_args args = gp_tabulate_kernel_args_of(call);
    dispatch_for_items(call, gpu, "summary_tabulate", &args);
}

const gp_op gp_op_summary = {
    .name = "summarise",
    .scratch_bytes = totals_bytes,
    .whole = GP_ISA_TABLE(gp_summary_whole),
    .cuda = summary_cuda,
};

const gp_op gp_op_summary_pool = {
    .name = "pool summaries",
    .whole = GP_ISA_TABLE(gp_summary_pool_whole),
    .cuda = pool_cuda,
};

const gp_op gp_op_tabulate = {
    .name = "tabulate",
    .whole = GP_ISA_TABLE(gp_tabulate_whole),
    .cuda = tabulate_cuda,
};
