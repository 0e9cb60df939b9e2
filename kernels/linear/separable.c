#include "kernels/linear/separable_cpu.h"
#include "kernels/linear/tiles.h"

static bool is_short(const gp_separable_args *args) {
    return GP_MAX(args->radius_y, args->radius_x) <= GP_SHORT_RADIUS;
}

static size_t separable_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    return backend == GP_BACKEND_CUDA && !is_short(call->args) ? gp_float_planes_bytes(call) : 0;
}

static size_t separable_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return gp_separable_layout_of(call).bytes;
}

static void dispatch_short(const gp_call *call, gp_gpu *gpu) {
    gp_separable_short_kernel_args args = {call->in[0], call->out,
                                           *(const gp_separable_args *)call->args};
    size_t radius_y = (size_t)args.args.radius_y, radius_x = (size_t)args.args.radius_x;
    const float *weights_y = call->host_constants, *weights_x = weights_y + 2 * radius_y + 1;
    memcpy(args.weights_y, weights_y + radius_y, (radius_y + 1) * sizeof(float));
    memcpy(args.weights_x, weights_x + radius_x, (radius_x + 1) * sizeof(float));
    gp_dispatch dispatch = gp_dispatch_of_tiles(call, "separable_short", "separable_short",
                                                GP_SHORT_WIDTH, GP_SHORT_HEIGHT, GP_SHORT_THREADS);
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void dispatch_long(const gp_call *call, gp_gpu *gpu) {
    gp_separable_long_kernel_args args = {call->in[0], call->out,
                                          *(const gp_separable_args *)call->args, call->constants,
                                          call->scratch};
    gp_dispatch columns = gp_dispatch_of_tiles(call, "separable_long", "separable_columns",
                                               GP_LONG_LINES, GP_LONG_STRETCH, GP_LONG_THREADS);
    gp_gpu_dispatch(gpu, &columns, &args);
    args.weights += 2 * args.args.radius_y + 1;
    gp_dispatch rows = gp_dispatch_of_tiles(call, "separable_long", "separable_rows",
                                            GP_LONG_STRETCH, GP_LONG_LINES, GP_LONG_THREADS);
    gp_gpu_dispatch(gpu, &rows, &args);
}

static void separable_cuda(const gp_call *call, gp_gpu *gpu) {
    if (is_short(call->args))
        dispatch_short(call, gpu);
    else
        dispatch_long(call, gpu);
}

const gp_op gp_op_separable = {
    .name = "separable",
    .scratch_bytes = separable_scratch_bytes,
    .thread_scratch_bytes = separable_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_separable_rows),
    .cuda = separable_cuda,
};
