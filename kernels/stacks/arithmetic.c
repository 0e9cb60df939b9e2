#include "kernels/stacks/arithmetic.h"

#include <string.h>

static size_t arithmetic_thread_bytes(const gp_call *call, int rows) {
    (void)rows;
    size_t buffers = 2 + (size_t)((const gp_arithmetic_args *)call->args)->temporaries;
    return buffers * GP_ARITHMETIC_CHUNK * sizeof(float);
}

static void arithmetic_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_arithmetic_kernel_args args = {.out = call->out,
                                      .args = *(const gp_arithmetic_args *)call->args,
                                      .instructions = call->constants};
    memcpy(args.in, call->in, sizeof args.in);
    size_t thread_bytes = (size_t)args.args.temporaries * GP_ARITHMETIC_SAMPLES * sizeof(float);
    unsigned threads =
        thread_bytes * GP_ARITHMETIC_THREADS <= 48 << 10 ? GP_ARITHMETIC_THREADS : 32;
    int64_t samples = (int64_t)args.out.pitch * args.out.height;
    gp_dispatch dispatch = {
        .module = "arithmetic",
        .kernel = "arithmetic_planes",
        .grid = {(unsigned)GP_CEIL_DIV(samples, threads * GP_ARITHMETIC_SAMPLES),
                 (unsigned)call->items.capacity},
        .block = {threads},
        .shared_bytes = thread_bytes * threads,
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_arithmetic = {
    .name = "arithmetic",
    .thread_scratch_bytes = arithmetic_thread_bytes,
    .rows = GP_ISA_TABLE(gp_arithmetic_rows),
    .cuda = arithmetic_cuda,
};
