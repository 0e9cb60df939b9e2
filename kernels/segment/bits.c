#include "kernels/segment/bits.h"

static void bits_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_bits_kernel_args args = {call->in[0], call->in[1], call->in[call->inputs - 1], call->out,
                                *(const gp_bits_args *)call->args};
    int64_t threads = (int64_t)args.out.width * (64 / GP_BITS_SAMPLES) * args.out.height;
    gp_dispatch dispatch = {
        .module = "bits",
        .kernel = args.args.test == GP_BITS_PEAK ? "bits_of_peaks" : "bits_of_mask",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_BITS_THREADS), (unsigned)call->items.capacity},
        .block = {GP_BITS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_bits = {
    .name = "bits",
    .rows = GP_ISA_TABLE(gp_bits_rows),
    .cuda = bits_cuda,
};
