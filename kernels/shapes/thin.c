#include "kernels/shapes/thin.h"

static size_t thin_scratch_bytes(const gp_call *call, gp_backend_kind backend) {
    gp_thin_kernel_args one = gp_thin_layout(
        call, 1, backend == GP_BACKEND_CUDA ? GP_THIN_GPU_ROWS : GP_THIN_CPU_ROWS, NULL);
    return (size_t)call->items.capacity * gp_thin_scratch_words(&one) * sizeof(uint32_t);
}

static void thin_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_thin_kernel_args args =
        gp_thin_layout(call, call->items.capacity, GP_THIN_GPU_ROWS, call->scratch);
    size_t tiles = gp_rounds_item_tiles(&args.rounds) * args.rounds.capacity;
    gp_gpu_fill(gpu, args.rounds.words, 0, gp_rounds_words(&args.rounds));
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "thin",
                                   .kernel = "thin_rounds",
                                   .grid = {(unsigned)GP_CEIL_DIV(tiles, GP_THIN_THREADS / 32)},
                                   .block = {GP_THIN_THREADS},
                                   .cooperative = true},
                    &args);
    int64_t packs = (int64_t)call->out.pitch / 16 * call->out.height;
    gp_gpu_dispatch(gpu,
                    &(gp_dispatch){.module = "thin",
                                   .kernel = "thin_paint",
                                   .grid = {(unsigned)GP_CEIL_DIV(packs, GP_THIN_THREADS),
                                            args.rounds.capacity},
                                   .block = {GP_THIN_THREADS}},
                    &args);
}

const gp_op gp_op_thin = {
    .name = "thin",
    .scratch_bytes = thin_scratch_bytes,
    .whole = GP_ISA_TABLE(gp_thin_whole),
    .cuda = thin_cuda,
};
