#include "kernels/projection/best.h"

static void dispatch(const gp_call *call, gp_gpu *gpu, const char *kernel) {
    gp_best_kernel_args args = {call->in[0], call->in[call->inputs - 1], call->out, call->items.at};
    int64_t samples = (int64_t)call->out.pitch * call->out.height;
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){"best",
                                   kernel,
                                   {(unsigned)GP_CEIL_DIV(samples, GP_BEST_THREADS),
                                    (unsigned)call->items.capacity},
                                   {GP_BEST_THREADS}},
                    &args);
}

static void pair_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "best_pair");
}

static void fold_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "best_fold");
}

static void take_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch(call, gpu, "best_take");
}

const gp_op gp_op_best_pair = {"pair with scores", .rows = GP_ISA_TABLE(gp_best_pair_rows),
                               .cuda = pair_cuda};
const gp_op gp_op_best_fold = {"keep the best", .rows = GP_ISA_TABLE(gp_best_fold_rows),
                               .cuda = fold_cuda};
const gp_op gp_op_best_take = {"take the best", .rows = GP_ISA_TABLE(gp_best_take_rows),
                               .cuda = take_cuda};
