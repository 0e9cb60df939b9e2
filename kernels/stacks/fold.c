#include "kernels/stacks/fold.h"

static void dispatch_fold(const gp_call *call, gp_gpu *gpu, const char *kernel,
                          int64_t threads_per_row) {
    gp_fold_kernel_args args = {call->in[0], call->out, call->items.at,
                                *(const gp_fold_args *)call->args};
    gp_dispatch dispatch = {
        .module = "fold",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(threads_per_row * args.out.height, GP_FOLD_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_FOLD_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

typedef struct {
    const char *down, *across;
} kernel_names;

static kernel_names kernels_for(const gp_call *call) {
    static const kernel_names names[GP_FOLD_SPREAD + 1][GP_U64 + 1] = {
#define NAMES(KIND, TYPE)                                                                          \
    [GP_FOLD_##KIND][GP_##TYPE] = {"fold_down_" #KIND "_" #TYPE, "fold_across_" #KIND "_" #TYPE},
        GP_FOLD_VARIANTS(NAMES)
#undef NAMES
    };
    return names[((const gp_fold_args *)call->args)->kind][call->in[0].dtype];
}

static void fold_down_cuda(const gp_call *call, gp_gpu *gpu) {
    int width = ((const gp_fold_args *)call->args)->width;
    int pack = call->in[0].dtype == GP_U64 ? 1 : GP_FOLD_PACK;
    dispatch_fold(call, gpu, kernels_for(call).down, GP_CEIL_DIV(width, pack));
}

static void fold_across_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch_fold(call, gpu, kernels_for(call).across, GP_FOLD_LANES);
}

static void fold_finish_cuda(const gp_call *call, gp_gpu *gpu) {
    dispatch_fold(call, gpu, "fold_finish", call->out.width);
}

static size_t lane_bytes(const gp_call *call, int rows) {
    (void)call, (void)rows;
    return sizeof(uint64_t) * GP_FOLD_LANES * GP_FOLD_MAX_FIELDS;
}

const gp_op gp_op_fold_planes = {
    .name = "fold planes",
    .rows = GP_ISA_TABLE(gp_fold_planes_rows),
    .cuda = fold_down_cuda,
};

const gp_op gp_op_fold_rows = {
    .name = "fold rows",
    .rows = GP_ISA_TABLE(gp_fold_rows_rows),
    .cuda = fold_down_cuda,
};

const gp_op gp_op_fold_columns = {
    .name = "fold columns",
    .thread_scratch_bytes = lane_bytes,
    .rows = GP_ISA_TABLE(gp_fold_columns_rows),
    .cuda = fold_across_cuda,
};

const gp_op gp_op_fold_finish = {
    .name = "finish fold",
    .rows = GP_ISA_TABLE(gp_fold_finish_rows),
    .cuda = fold_finish_cuda,
};
