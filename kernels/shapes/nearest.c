#include "kernels/shapes/nearest.h"

static gp_nearest_kernel_args describe(const gp_call *call) {
    gp_sweep_shape shape = gp_sweep_shape_of(&call->out, gp_lattice_of(call));
    return (gp_nearest_kernel_args){
        .in = call->in[0],
        .out = call->out,
        .args = *(const gp_nearest_args *)call->args,
        .shape = shape,
        .far = call->scratch,
        .bands = (uint32_t)GP_CEIL_DIV(shape.length, GP_NEAREST_BAND),
    };
}

static void launch(const gp_call *call, gp_gpu *gpu, const char *kernel, int64_t blocks,
                   size_t shared_bytes) {
    gp_nearest_kernel_args args = describe(call);
    gp_dispatch dispatch = {
        .module = "nearest",
        .kernel = kernel,
        .grid = {(unsigned)blocks, (unsigned)call->items.capacity},
        .block = {GP_NEAREST_THREADS},
        .shared_bytes = shared_bytes,
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void x_cuda(const gp_call *call, gp_gpu *gpu) {
    int64_t warps = GP_CEIL_DIV((int64_t)call->out.pitch, GP_NEAREST_SEGMENT) * call->out.height;
    launch(call, gpu, "nearest_x", GP_CEIL_DIV(warps, GP_NEAREST_THREADS / 32), 0);
}

static void xy_cuda(const gp_call *call, gp_gpu *gpu) {
    const gp_nearest_args *args = call->args;
    int64_t tiles = GP_CEIL_DIV((int64_t)call->out.pitch, 32) *
                    GP_CEIL_DIV(call->out.height, GP_NEAREST_TILE_ROWS);
    size_t rows = GP_NEAREST_TILE_ROWS + 2 * (size_t)args->line.reach;
    launch(call, gpu, args->shrink ? "nearest_xy_shrink" : "nearest_xy_expand", tiles,
           rows * 32 * sizeof(uint64_t));
}

static size_t xy_thread_bytes(const gp_call *call, int rows) {
    const gp_nearest_args *args = call->args;
    size_t results = (size_t)GP_MIN(rows, GP_NEAREST_KEPT_ROWS);
    size_t keys = results + 2 * (size_t)args->line.reach;
    return (keys + results) * GP_NEAREST_KEPT_PITCH * sizeof(uint64_t);
}

static size_t sweep_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    gp_nearest_kernel_args args = describe(call);
    if (backend != GP_BACKEND_CUDA || args.args.line.reach <= GP_NEAREST_SEARCH)
        return 0;
    return (size_t)call->items.capacity * args.bands * (size_t)args.shape.lines;
}

static size_t sweep_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    size_t length = (size_t)describe(call).shape.length;
    return length * (sizeof(uint64_t) * 2 * GP_NEAREST_COLUMNS + sizeof(gp_parabola));
}

static void sweep_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_nearest_kernel_args args = describe(call);
    size_t flags = sweep_scratch_bytes(call, GP_BACKEND_CUDA);
    /* Most of the background is far from objects, so a search there would be wasted. */
    bool searches = !flags || args.args.shrink;
    if (flags)
        gp_gpu_fill(gpu, args.far, searches ? 0 : UINT32_MAX, flags / 4);
    int64_t tiles =
        GP_CEIL_DIV(args.shape.lines, 32) * GP_CEIL_DIV(args.shape.length, GP_NEAREST_THREADS / 32);
    if (searches)
        launch(call, gpu, "nearest_search", tiles, 0);
    if (flags)
        launch(call, gpu, "nearest_envelope",
               GP_CEIL_DIV(args.shape.lines * args.bands, GP_NEAREST_THREADS), 0);
}

const gp_op gp_op_nearest_x = {
    .name = "nearest_x",
    .rows = GP_ISA_TABLE(gp_nearest_x_rows),
    .cuda = x_cuda,
};

const gp_op gp_op_nearest_xy = {
    .name = "nearest_xy",
    .thread_scratch_bytes = xy_thread_bytes,
    .rows = GP_ISA_TABLE(gp_nearest_xy_rows),
    .cuda = xy_cuda,
};

const gp_op gp_op_nearest_sweep = {
    .name = "nearest_sweep",
    .scratch_bytes = sweep_scratch_bytes,
    .thread_scratch_bytes = sweep_thread_bytes,
    .whole = GP_ISA_TABLE(gp_nearest_sweep_whole),
    .cuda = sweep_cuda,
};
