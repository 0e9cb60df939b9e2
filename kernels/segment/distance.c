#include "kernels/segment/distance.h"

static void dispatch_kernel(const gp_call *call, gp_gpu *gpu, const char *kernel, int64_t blocks,
                            const gp_distance_kernel_args *args) {
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "distance",
                                   .kernel = kernel,
                                   .grid = {(unsigned)blocks, (unsigned)call->items.capacity},
                                   .block = {GP_DISTANCE_THREADS}},
                    args);
}

static void x_cuda(const gp_call *call, gp_gpu *gpu) {
    int64_t words = GP_CEIL_DIV((int64_t)call->out.width, 32) * call->out.height;
    dispatch_kernel(call, gpu, "distance_x", GP_CEIL_DIV(words, GP_DISTANCE_THREADS),
                    &(gp_distance_kernel_args){.in = call->in[0], .out = call->out});
}

static size_t sweep_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    if (backend != GP_BACKEND_CUDA)
        return 0;
    gp_sweep_shape shape = gp_sweep_shape_of(&call->out, gp_lattice_of(call));
    return (size_t)call->items.capacity * GP_CEIL_DIV((size_t)shape.length, GP_DISTANCE_BAND) *
           (size_t)shape.lines / 4;
}

static size_t sweep_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    size_t pitch = gp_sweep_group_pitch(gp_sweep_shape_of(&call->out, gp_lattice_of(call)).length);
    return pitch * (sizeof(float) * 2 * GP_SWEEP_GROUP + sizeof(gp_parabola));
}

static void sweep_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_sweep_shape shape = gp_sweep_shape_of(&call->out, gp_lattice_of(call));
    gp_distance_kernel_args args = {
        .in = call->in[0],
        .out = call->out,
        .args = *(const gp_sweep_args *)call->args,
        .shape = shape,
        .far = call->scratch,
        .tiles_across = (uint32_t)GP_CEIL_DIV(shape.lines, GP_DISTANCE_TILE_COLUMNS),
        .tiles_down = (uint32_t)GP_CEIL_DIV(shape.length, GP_DISTANCE_TILE_ROWS),
        .bands = (uint32_t)GP_CEIL_DIV(shape.length, GP_DISTANCE_BAND),
    };
    gp_gpu_fill(gpu, args.far, 0, sweep_scratch_bytes(call, GP_BACKEND_CUDA) / 4);
    dispatch_kernel(call, gpu, "distance_search", (int64_t)args.tiles_across * args.tiles_down,
                    &args);
    dispatch_kernel(call, gpu, "distance_envelope",
                    GP_CEIL_DIV(shape.lines * args.bands, GP_DISTANCE_THREADS), &args);
}

const gp_op gp_op_distance_x = {
    .name = "distance_x",
    .rows = GP_ISA_TABLE(gp_distance_x_rows),
    .cuda = x_cuda,
};

const gp_op gp_op_distance_sweep = {
    .name = "distance_sweep",
    .scratch_bytes = sweep_scratch_bytes,
    .thread_scratch_bytes = sweep_thread_bytes,
    .whole = GP_ISA_TABLE(gp_distance_sweep_whole),
    .cuda = sweep_cuda,
};
