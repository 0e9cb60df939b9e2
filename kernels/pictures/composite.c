#include "kernels/pictures/composite.h"

gp_composite_kernel_args gp_composite_kernel_args_of(const gp_call *call) {
    return (gp_composite_kernel_args){.image = call->in[0],
                                      .windows = call->in[call->inputs - 1],
                                      .out = call->out,
                                      .items = call->items,
                                      .tints = call->constants,
                                      .has_windows = call->inputs > 1,
                                      .rgb = ((const gp_composite_args *)call->args)->rgb};
}

static void composite_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_composite_kernel_args args = gp_composite_kernel_args_of(call);
    gp_page_dispatch(call, gpu, "composite", "composite_pages", &args);
}

const gp_op gp_op_composite = {
    .name = "composite",
    .thread_scratch_bytes = gp_page_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_composite_whole),
    .cuda = composite_cuda,
};
