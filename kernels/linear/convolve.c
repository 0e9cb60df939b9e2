#include "kernels/linear/convolve.h"
#include "kernels/linear/bands.h"
#include "kernels/linear/tiles.h"

/* A ring of padded rows. */
static size_t convolve_thread_scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    const gp_convolve_args *args = call->args;
    size_t row_bytes = gp_convolve_row_floats(args, call->out.width) * sizeof(float);
    return (size_t)(args->rows + GP_MOST_BAND - 1) * row_bytes;
}

static void convolve_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_convolve_kernel_args args = {call->in[0], call->out, *(const gp_convolve_args *)call->args,
                                    call->constants};
    gp_dispatch dispatch =
        gp_dispatch_of_tiles(call, "convolve", "convolve_planes", GP_CONVOLVE_TILE,
                             GP_CONVOLVE_TILE, GP_CONVOLVE_THREADS);
    size_t rows = GP_CONVOLVE_TILE + (size_t)gp_convolve_stride(&args.args);
    dispatch.shared_bytes = rows * (GP_CONVOLVE_PITCH * sizeof(float) + sizeof(int));
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_convolve = {
    .name = "convolve",
    .thread_scratch_bytes = convolve_thread_scratch_bytes,
    .rows = GP_ISA_TABLE(gp_convolve_rows),
    .cuda = convolve_cuda,
};
