#include "kernels/linear/boxmean.h"
#include "kernels/linear/tiles.h"

static size_t boxmean_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    return backend == GP_BACKEND_CUDA ? gp_float_planes_bytes(call) : 0;
}

static size_t boxmean_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    size_t floats = gp_boxmean_row_floats(call->args, call->out.width);
    return floats * (GP_BOXMEAN_DIGITS * sizeof(float) + sizeof(double));
}

static void boxmean_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_boxmean_kernel_args args = {call->in[0], call->out, *(const gp_boxmean_args *)call->args,
                                   call->scratch};
    gp_dispatch columns =
        gp_dispatch_of_tiles(call, "boxmean", "boxmean_columns", 2 * GP_BOXMEAN_THREADS,
                             args.args.size_y, GP_BOXMEAN_THREADS);
    gp_gpu_dispatch(gpu, &columns, &args);
    gp_dispatch rows = gp_dispatch_of_tiles(call, "boxmean", "boxmean_rows", GP_BOXMEAN_STRETCH, 1,
                                            GP_BOXMEAN_THREADS);
    rows.shared_bytes = 2 * (GP_BOXMEAN_STRETCH + (size_t)args.args.size_x) * sizeof(float);
    gp_gpu_dispatch(gpu, &rows, &args);
}

const gp_op gp_op_boxmean = {
    .name = "boxmean",
    .scratch_bytes = boxmean_scratch_bytes,
    .thread_scratch_bytes = boxmean_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_boxmean_rows),
    .cuda = boxmean_cuda,
};
