#include "kernels/pictures/overlay.h"

gp_overlay_kernel_args gp_overlay_kernel_args_of(const gp_call *call) {
    gp_overlay_kernel_args a = {
        .out = call->out, .items = call->items, .args = *(const gp_overlay_args *)call->args};
    const gp_view *in = call->in;
    a.image = *in++;
    if (a.args.backdrop != GP_BACKDROP_STRETCHED)
        a.windows = *in++;
    for (int i = 0; i < a.args.layer_count; i++)
        a.objects[i] = *in++;
    if (a.args.numbers)
        a.ink = *in;
    return a;
}

static void overlay_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_overlay_kernel_args args = gp_overlay_kernel_args_of(call);
    gp_page_dispatch(call, gpu, "overlay", "overlay_pages", &args);
}

const gp_op gp_op_overlay = {
    .name = "overlay",
    .thread_scratch_bytes = gp_page_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_overlay_whole),
    .cuda = overlay_cuda,
};
