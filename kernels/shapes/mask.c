#include "kernels/shapes/mask.h"

static void mask_cuda(const gp_call *call, gp_gpu *gpu) {
    const gp_view *out = &call->out;
    size_t bytes = (size_t)out->pitch * (size_t)out->height * gp_dtype_bytes(out->dtype);
    unsigned blocks = (unsigned)GP_CEIL_DIV(bytes / GP_MASK_BYTES, GP_MASK_THREADS);
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "mask",
                                   .kernel = "mask_planes",
                                   .grid = {blocks, (unsigned)call->items.capacity},
                                   .block = {GP_MASK_THREADS}},
                    &(gp_mask_kernel_args){call->in[0], call->in[1], *out});
}

const gp_op gp_op_mask = {.name = "mask", .rows = GP_ISA_TABLE(gp_mask_rows), .cuda = mask_cuda};
