#include "kernels/measure/overlay.h"

static void overlay_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_overlay_kernel_args args = gp_overlay_kernel_args_of(call);
    int64_t threads = (int64_t)args.out.pitch / GP_OVERLAY_SAMPLES * args.out.height;
    gp_dispatch dispatch = {
        .module = "overlay",
        .kernel = "overlay_planes",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_OVERLAY_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_OVERLAY_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_overlay = {
    .name = "overlay",
    .rows = GP_ISA_TABLE(gp_overlay_rows),
    .cuda = overlay_cuda,
};
