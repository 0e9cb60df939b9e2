#include "kernels/edges/gradient.h"
#include "kernels/linear/tiles.h"

static size_t gradient_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return 3 * gp_gradient_row_floats(call->out.width) * sizeof(float);
}

static void gradient_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_gradient_kernel_args args = {call->in[0], call->out, *(const gp_gradient_args *)call->args};
    const char *kernel =
        args.args.method == GP_GRADIENT_SOBEL ? "gradient_sobel" : "gradient_central";
    gp_dispatch dispatch = gp_dispatch_of_tiles(call, "gradient", kernel, GP_GRADIENT_WIDTH,
                                                GP_GRADIENT_HEIGHT, GP_GRADIENT_THREADS);
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_gradient = {
    .name = "gradient",
    .thread_scratch_bytes = gradient_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_gradient_rows),
    .cuda = gradient_cuda,
};
