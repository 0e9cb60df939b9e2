#include "kernels/edges/hysteresis.h"
#include "kernels/linear/tiles.h"

static size_t ridges_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return GP_RIDGES_SCRATCH_ROWS * gp_ridges_row_floats(call->in[0].width) * sizeof(float);
}

static void ridges_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const kernels[] = {
        [GP_U8] = "ridges_uint8", [GP_U16] = "ridges_uint16", [GP_F32] = "ridges_float32"};
    gp_ridges_kernel_args args = {call->in[0], call->in[call->inputs - 1], call->out,
                                  *(const gp_ridges_args *)call->args};
    const char *kernel = call->inputs == 2 ? "ridges_given" : kernels[args.in.dtype];
    gp_dispatch dispatch = gp_dispatch_of_tiles(call, "ridges", kernel, GP_RIDGES_WIDTH,
                                                GP_RIDGES_HEIGHT, GP_RIDGES_THREADS);
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_ridges = {
    .name = "ridges",
    .thread_scratch_bytes = ridges_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_ridges_rows),
    .cuda = ridges_cuda,
};

static size_t hysteresis_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    return gp_hysteresis_bytes(&call->out, backend) * (size_t)call->items.capacity;
}

static void dispatch_round(const gp_call *call, gp_gpu *gpu, const char *kernel, int64_t threads) {
    gp_hysteresis_kernel_args args = {call->in[0], call->out, call->scratch};
    gp_dispatch dispatch = {
        .module = "hysteresis",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_HYSTERESIS_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_HYSTERESIS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

static void hysteresis_cuda(const gp_call *call, gp_gpu *gpu) {
    int64_t across = gp_ridge_words(call->out.width), height = call->out.height;
    int64_t bands = GP_CEIL_DIV(height, GP_HYSTERESIS_ROWS);
    dispatch_round(call, gpu, "hysteresis_flood",
                   across * GP_CEIL_DIV(height, GP_HYSTERESIS_FLOOD_ROWS));
    dispatch_round(call, gpu, "hysteresis_join", across * bands);
    dispatch_round(call, gpu, "hysteresis_mask", call->out.pitch / 16 * bands);
}

const gp_op gp_op_hysteresis = {
    .name = "hysteresis",
    .scratch_bytes = hysteresis_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_hysteresis_whole),
    .cuda = hysteresis_cuda,
};
