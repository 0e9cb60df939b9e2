#include "kernels/shapes/summits.h"

gp_summits_kernel_args gp_summits_layout(const gp_call *call) {
    const gp_view *out = &call->out;
    gp_summits_kernel_args args = {
        .image = call->in[GP_SUMMITS_IMAGE],
        .classes = call->in[GP_SUMMITS_CLASSES],
        .hills = call->in[GP_SUMMITS_HILLS],
        .mask = call->in[GP_SUMMITS_MASK],
        .out = *out,
        .args = *(const gp_summits_args *)call->args,
        .samples = (uint32_t)gp_item_rows(call) * (uint32_t)out->pitch,
        /* Hills do not touch, so no two meet in a block of 2 x 2 x 2. */
        .most_hills = (uint32_t)(GP_CEIL_DIV(out->width, 2) * GP_CEIL_DIV(out->height, 2) *
                                 GP_CEIL_DIV(gp_lattice_of(call)->depth, 2)),
        .best = call->scratch,
    };
    args.blocks = GP_CEIL_DIV(args.samples, GP_SUMMITS_THREADS * GP_SUMMITS_SAMPLES);
    if (call->scratch) {
        size_t hills = (size_t)call->items.capacity * args.most_hills;
        args.numbers = (uint32_t *)(args.best + hills);
        args.totals = args.numbers + hills;
    }
    return args;
}

static size_t summits_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_summits_kernel_args args = gp_summits_layout(call);
    return (size_t)call->items.capacity *
           (args.most_hills * (sizeof *args.best + sizeof *args.numbers) +
            args.blocks * sizeof *args.totals);
}

static void summits_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = {"summits_bid", "summits_count", "summits_sum",
                                          "summits_number", "summits_paint"};
    enum { ONE_BLOCK = 2 }; /* the sum */
    gp_summits_kernel_args args = gp_summits_layout(call);
    unsigned items = (unsigned)call->items.capacity;
    gp_gpu_fill(gpu, args.best, 0, (size_t)items * args.most_hills * 2);
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        gp_gpu_dispatch(gpu,
                        &(gp_dispatch){.module = "summits",
                                       .kernel = kernels[i],
                                       .grid = {i == ONE_BLOCK ? 1 : args.blocks, items},
                                       .block = {GP_SUMMITS_THREADS}},
                        &args);
}

const gp_op gp_op_summits = {
    .name = "summits",
    .scratch_bytes = summits_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_summits_whole),
    .cuda = summits_cuda,
};
