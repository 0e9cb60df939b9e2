#include "kernels/segment/append.h"
#include "kernels/segment/phases.h"

static size_t append_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    return (size_t)call->items.capacity * (backend == GP_BACKEND_CUDA ? 1 : GP_MAX_PARTS) *
           sizeof(uint32_t);
}

static void append_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_append_kernel_args args = {call->in[0], call->in[1], call->out, gp_item_rows(call),
                                  call->scratch};
    int64_t threads = (int64_t)args.rows * args.out.pitch / GP_APPEND_SAMPLES;
    gp_dispatch dispatch = {
        .module = "append",
        .kernel = "append_find_highest",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_APPEND_THREADS), (unsigned)call->items.capacity},
        .block = {GP_APPEND_THREADS},
    };
    gp_gpu_fill(gpu, args.highest, 0, (size_t)call->items.capacity);
    gp_gpu_dispatch(gpu, &dispatch, &args);
    dispatch.kernel = "append_labels";
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_append_labels = {
    .name = "append_labels",
    .scratch_bytes = append_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_append_whole),
    .cuda = append_cuda,
};
