#include "kernels/shapes/hills.h"
#include "kernels/segment/buckets.h"

static gp_hills_kernel_args describe(const gp_call *call) {
    return (gp_hills_kernel_args){
        .in = call->in[0],
        .out = call->out,
        .args = *(const gp_hills_args *)call->args,
        .items = call->items.count,
        .samples = (uint32_t)gp_item_rows(call) * (uint32_t)call->out.pitch,
        .rounds = {.across = (uint32_t)GP_CEIL_DIV(call->out.width, GP_HILLS_TILE),
                   .down = (uint32_t)GP_CEIL_DIV(call->out.height, GP_HILLS_TILE),
                   .depth = (uint32_t)gp_lattice_of(call)->depth,
                   .capacity = (uint32_t)call->items.capacity},
    };
}

static size_t hills_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    gp_hills_kernel_args args = describe(call);
    size_t items = args.rounds.capacity;
    size_t words = backend == GP_BACKEND_CUDA
                       ? items * (args.samples + 1) + gp_rounds_words(&args.rounds)
                       : items * 4 * gp_hills_bordered(&call->out, args.args.lattice.depth);
    return words * sizeof(uint32_t);
}

static size_t hills_thread_bytes(const gp_call *call, int rows) {
    (void)call;
    (void)rows;
    return 2 * sizeof(gp_buckets);
}

static void hills_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_hills_kernel_args args = describe(call);
    unsigned items = args.rounds.capacity;
    args.water = call->scratch;
    args.lowest = args.water + (size_t)items * args.samples;
    args.rounds.words = args.lowest + items;
    gp_gpu_fill(gpu, args.lowest, UINT32_MAX, items);
    gp_gpu_fill(gpu, args.rounds.words, 0, gp_rounds_words(&args.rounds));
    gp_dispatch each = {.module = "hills",
                        .kernel = "hills_start",
                        .grid = {GP_CEIL_DIV(args.samples / 4, GP_HILLS_THREADS), items},
                        .block = {GP_HILLS_THREADS}};
    gp_gpu_dispatch(gpu, &each, &args);
    size_t tiles = gp_rounds_item_tiles(&args.rounds) * items;
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "hills",
                                   .kernel = "hills_spread",
                                   .grid = {(unsigned)GP_CEIL_DIV(tiles, GP_HILLS_TILE_WARPS)},
                                   .block = {GP_HILLS_TILE_WARPS * 32},
                                   .cooperative = true},
                    &args);
    each.kernel = "hills_classify";
    gp_gpu_dispatch(gpu, &each, &args);
}

const gp_op gp_op_hills = {
    .name = "hills",
    .scratch_bytes = hills_scratch_bytes,
    .thread_scratch_bytes = hills_thread_bytes,
    .whole = GP_ISA_TABLE(gp_hills_whole),
    .cuda = hills_cuda,
};
