#include "kernels/measure/objects/measure.h"

gp_measure_kernel_args gp_measure_kernel_args_of(const gp_call *call) {
    const gp_measure_args *args = call->args;
    gp_portion *portion = call->out.data;
    gp_measure_kernel_args kernel_args = {.index = gp_index_of(call, args->per_volume),
                                          .portion = portion,
                                          .totals = {(uint64_t *)(portion + 1), args->layout},
                                          .cursor = call->cursor,
                                          .portion_rows = call->portion_rows};
    kernel_args.index.room = (uint32_t)GP_MIN(kernel_args.index.capacity, call->portion_rows);
    kernel_args.index.direct = GP_MIN(kernel_args.index.room, (uint32_t)args->usual_objects);
    return kernel_args;
}

int gp_cached_objects(gp_totals_layout layout) {
    int totals = 256;
    while (totals > 1 && totals * gp_totals_words(layout) * sizeof(uint64_t) > 256 << 10)
        totals /= 2;
    return totals;
}

static size_t cache_bytes(const gp_call *call, int rows) {
    (void)rows;
    gp_totals_layout layout = ((const gp_measure_args *)call->args)->layout;
    return gp_cached_objects(layout) * gp_totals_words(layout) * sizeof(uint64_t);
}

static size_t index_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_index index = gp_index_of(call, ((const gp_measure_args *)call->args)->per_volume);
    return gp_index_bytes(&index);
}

static void dispatch_sweep(gp_gpu *gpu, const char *kernel, const gp_measure_kernel_args *args) {
    gp_dispatch dispatch = {
        .module = "measure",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(gp_index_tiles(&args->index), GP_INDEX_THREADS / 32),
                 (unsigned)args->index.items.capacity, (unsigned)args->measured.channels},
        .block = {GP_INDEX_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, args);
}

static void measure_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const first_sweeps[] = {[GP_U8] = "measure_u8",
                                               [GP_U16] = "measure_u16",
                                               [GP_F32] = "measure_extremes_f32",
                                               [GP_U32] = "measure_u32"};
    const gp_measure_args *wanted = call->args;
    gp_measure_kernel_args args = gp_measure_kernel_args_of(call);
    /* Few blocks, since the trie is seldom needed and a small grid starts sooner. */
    gp_dispatch prepare = {
        .module = "measure",
        .kernel = "measure_prepare",
        .grid = {(unsigned)gp_gpu_limits_of(gpu).multiprocessors},
        .block = {GP_INDEX_THREADS},
        .cooperative = true,
    };
    gp_gpu_dispatch(gpu, &prepare, &args);
    dispatch_sweep(gpu, "measure_geometry", &args);
    if (wanted->shape)
        dispatch_sweep(gpu, "measure_shape", &args);
    for (int i = 0; i < wanted->images; i++) {
        args.image = call->in[GP_FIRST_MEASURED + i];
        args.measured = wanted->measured[i];
        dispatch_sweep(gpu, first_sweeps[args.image.dtype], &args);
        if (args.image.dtype == GP_F32)
            dispatch_sweep(gpu, "measure_sums_f32", &args);
    }
}

const gp_op gp_op_measure = {
    .name = "measure",
    .scratch_bytes = index_bytes,
    .thread_scratch_bytes = cache_bytes,
    .whole = GP_ISA_TABLE(gp_measure_whole),
    .cuda = measure_cuda,
};
