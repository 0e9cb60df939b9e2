#include "kernels/measure/objects/lookup.h"

static void lookup_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_lookup_kernel_args args = {call->in[0], call->in[1], call->out};
    int64_t packs = (int64_t)args.out.pitch * args.out.height / GP_LOOKUP_SAMPLES;
    gp_dispatch dispatch = {
        .module = "lookup",
        .kernel = "lookup_labels",
        .grid = {(unsigned)GP_CEIL_DIV(packs, GP_LOOKUP_THREADS), (unsigned)call->items.capacity},
        .block = {GP_LOOKUP_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_lookup = {
    .name = "lookup", .rows = GP_ISA_TABLE(gp_lookup_rows), .cuda = lookup_cuda};
