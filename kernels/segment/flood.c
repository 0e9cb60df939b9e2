#include "kernels/segment/flood_cpu.h"
#include "kernels/segment/runs.h"

static gp_flood_kernel_args describe(const gp_call *call) {
    const gp_flood_args *flood = call->args;
    bool volume = flood->lattice.depth > 1;
    gp_flood_kernel_args args = {
        .mask = call->in[GP_FLOOD_MASK],
        .heights = call->in[GP_FLOOD_HEIGHTS],
        .seeds = call->in[GP_FLOOD_SEEDS],
        .out = call->out,
        .args = *flood,
        .items = call->items.count,
        .samples = (uint32_t)gp_item_rows(call) * (uint32_t)call->out.pitch,
        .tile_size = {volume ? GP_FLOOD_VOLUME_X : GP_FLOOD_PLANE_X,
                      volume ? GP_FLOOD_VOLUME_Y : GP_FLOOD_PLANE_Y,
                      volume ? GP_FLOOD_VOLUME_Z : 1},
        .item_tiles = 1,
    };
    int32_t size[3] = {call->out.width, call->out.height, flood->lattice.depth};
    for (int axis = 0; axis < 3; axis++) {
        args.tiles[axis] = GP_CEIL_DIV((uint32_t)size[axis], args.tile_size[axis]);
        args.item_tiles *= args.tiles[axis];
    }
    return args;
}

static size_t flood_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    gp_flood_kernel_args args = describe(call);
    size_t items = (size_t)call->items.capacity;
    if (backend == GP_BACKEND_CUDA)
        return items * (args.samples * sizeof(uint64_t) + args.samples / 4 +
                        sizeof(uint32_t) * 3 * args.item_tiles) +
               sizeof(gp_flood_counters);
    size_t width = (size_t)call->out.width;
    size_t row = GP_CEIL_DIV(width, GP_FLOOD_CHUNK) * sizeof(uint32_t) + width * sizeof(uint16_t);
    return items * (gp_forest_bytes(call) + (size_t)gp_item_rows(call) * row);
}

static size_t flood_thread_bytes(const gp_call *call, int rows) {
    (void)call;
    (void)rows;
    return 2 * sizeof(gp_buckets);
}

static void dispatch_kernel(gp_gpu *gpu, gp_dispatch dispatch, const char *kernel,
                            const gp_flood_kernel_args *args) {
    dispatch.kernel = kernel;
    gp_gpu_dispatch(gpu, &dispatch, args);
}

static void flood_cuda(const gp_call *call, gp_gpu *gpu) {
    unsigned capacity = (unsigned)call->items.capacity;
    gp_flood_kernel_args args = describe(call);
    args.all_tiles = capacity * args.item_tiles;
    args.costs = call->scratch;
    args.counters = (gp_flood_counters *)(args.costs + (size_t)capacity * args.samples);
    args.listed_for = (uint32_t *)(args.counters + 1);
    args.lists = args.listed_for + args.all_tiles;
    args.hollows = (uint8_t *)(args.lists + 2 * (size_t)args.all_tiles);
    gp_gpu_fill(gpu, args.counters, 0, sizeof *args.counters / 4 + args.all_tiles);

    unsigned blocks = GP_CEIL_DIV(args.samples / 4, GP_FLOOD_THREADS);
    gp_dispatch each = {.module = "flood", .grid = {blocks, capacity}, .block = {GP_FLOOD_THREADS}};
    gp_dispatch jump = {.module = "flood",
                        .grid = {blocks * capacity},
                        .block = {GP_FLOOD_THREADS},
                        .cooperative = true};
    bool volume = args.args.lattice.depth > 1;
    gp_dispatch tiles = {
        .module = "flood", .grid = {args.item_tiles, capacity}, .block = {GP_FLOOD_THREADS}};
    dispatch_kernel(gpu, tiles, volume ? "flood_point_volumes" : "flood_point_planes", &args);
    dispatch_kernel(gpu, tiles, volume ? "flood_label_volumes" : "flood_label_planes", &args);

    size_t warps = GP_MIN(gp_gpu_limits_of(gpu).shared_bytes / GP_FLOOD_TILE_BYTES,
                          (size_t)GP_FLOOD_THREADS / 32);
    gp_dispatch rise = {
        .module = "flood_rise",
        .kernel = volume ? "flood_rise_volumes" : "flood_rise_planes",
        .grid = {args.all_tiles},
        .block = {(unsigned)warps * 32},
        .shared_bytes = warps * GP_FLOOD_TILE_BYTES,
        .cooperative = true,
    };
    gp_gpu_dispatch(gpu, &rise, &args);

    dispatch_kernel(gpu, tiles, volume ? "flood_repoint_volumes" : "flood_repoint_planes", &args);
    dispatch_kernel(gpu, jump, "flood_jump_hollows", &args);
    dispatch_kernel(gpu, each, "flood_label_hollows", &args);
}

const gp_op gp_op_flood = {
    .name = "flood",
    .scratch_bytes = flood_scratch_bytes,
    .thread_scratch_bytes = flood_thread_bytes,
    .whole = GP_ISA_TABLE(gp_flood_whole),
    .cuda = flood_cuda,
};
