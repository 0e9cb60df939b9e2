#include "kernels/segment/label.h"
#include "kernels/segment/runs.h"

/* A thread for every 32 pixels of a row. */
static size_t block_count(const gp_call *call) {
    size_t words = (size_t)gp_item_rows(call) * GP_CEIL_DIV((size_t)call->out.width, 32);
    return GP_CEIL_DIV(words, GP_LABEL_THREADS);
}

static size_t node_count(const gp_call *call) {
    return (size_t)gp_item_rows(call) * (size_t)call->out.pitch / 2 + 1;
}

static size_t label_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    size_t on_gpu = block_count(call) * (GP_LABEL_THREADS + 1) * sizeof(uint32_t);
    return (size_t)call->items.capacity *
           (backend == GP_BACKEND_CUDA ? on_gpu : gp_forest_bytes(call));
}

static size_t holes_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    size_t on_gpu = node_count(call) * sizeof(uint32_t);
    return (size_t)call->items.capacity *
           (backend == GP_BACKEND_CUDA ? on_gpu : gp_forest_bytes(call));
}

static gp_label_kernel_args kernel_args_of(const gp_call *call) {
    return (gp_label_kernel_args){
        .in = call->in[0],
        .out = call->out,
        .lattice = *gp_lattice_of(call),
        .nodes = (uint32_t)node_count(call),
        .blocks = (uint32_t)block_count(call),
    };
}

static void dispatch_kernel(const gp_call *call, gp_gpu *gpu, const char *kernel, unsigned blocks,
                            const gp_label_kernel_args *args) {
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "label",
                                   .kernel = kernel,
                                   .grid = {blocks, (unsigned)call->items.capacity},
                                   .block = {GP_LABEL_THREADS}},
                    args);
}

static void rank_roots(const gp_call *call, gp_gpu *gpu, gp_label_kernel_args *args) {
    args->totals = call->scratch;
    args->ranks = args->totals + (size_t)call->items.capacity * args->blocks;
    dispatch_kernel(call, gpu, "label_plant", args->blocks, args);
    dispatch_kernel(call, gpu, "label_link", args->blocks, args);
    dispatch_kernel(call, gpu, "label_rank", args->blocks, args);
    dispatch_kernel(call, gpu, "label_sum", 1, args);
}

static void label_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_label_kernel_args args = kernel_args_of(call);
    rank_roots(call, gpu, &args);
    dispatch_kernel(call, gpu, "label_paint", args.blocks, &args);
}

static size_t rest_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    size_t words = backend == GP_BACKEND_CUDA ? 1 + node_count(call) : GP_MAX_PARTS;
    return label_scratch_bytes(call, backend) +
           (size_t)call->items.capacity * words * sizeof(uint32_t);
}

static void rest_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_label_kernel_args args = kernel_args_of(call);
    args.in = call->in[GP_REST_BITS];
    args.flooded = call->in[GP_REST_FLOODED];
    args.seeds = call->in[GP_REST_SEEDS];
    args.highest = (uint32_t *)((char *)call->scratch + label_scratch_bytes(call, GP_BACKEND_CUDA));
    args.parents = args.highest + call->items.capacity;
    gp_gpu_fill(gpu, args.highest, 0, (size_t)call->items.capacity);
    dispatch_kernel(call, gpu, "rest_start", args.blocks, &args);
    rank_roots(call, gpu, &args);
    dispatch_kernel(call, gpu, "rest_paint", args.blocks, &args);
}

static void holes_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_label_kernel_args args = kernel_args_of(call);
    args.parents = call->scratch;
    dispatch_kernel(call, gpu, "holes_plant", args.blocks, &args);
    dispatch_kernel(call, gpu, "holes_link", args.blocks, &args);
    dispatch_kernel(call, gpu, "holes_paint", args.blocks, &args);
}

const gp_op gp_op_label = {
    .name = "label",
    .scratch_bytes = label_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_label_whole),
    .cuda = label_cuda,
};

const gp_op gp_op_fill_holes = {
    .name = "fill_holes",
    .scratch_bytes = holes_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_fill_holes_whole),
    .cuda = holes_cuda,
};

const gp_op gp_op_label_rest = {
    .name = "label_rest",
    .scratch_bytes = rest_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_label_rest_whole),
    .cuda = rest_cuda,
};
