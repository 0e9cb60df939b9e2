#include "kernels/stacks/shift.h"

/* For the rows that are not interpolated straight into the output. */
static size_t scratch_bytes(const gp_call *call, int rows) {
    (void)rows;
    return 5 * (size_t)call->out.width * sizeof(float);
}

static void shift_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_shift_kernel_args args = {call->in[0], call->in[1], call->out, call->items.at,
                                 *(const gp_shift_args *)call->args};
    int64_t across = GP_CEIL_DIV(args.out.width, GP_SHIFT_THREADS * GP_SHIFT_SAMPLES);
    gp_dispatch dispatch = {
        .module = "shift",
        .kernel = "shift_planes",
        .grid = {(unsigned)(across * args.out.height), (unsigned)call->items.capacity},
        .block = {GP_SHIFT_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_shift = {.name = "shift",
                           .thread_scratch_bytes = scratch_bytes,
                           .rows = GP_ISA_TABLE(gp_shift_rows),
                           .cuda = shift_cuda};
