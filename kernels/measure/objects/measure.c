#include "kernels/measure/objects/measure.h"

gp_measure_launch gp_measure_launch_of(const gp_call *call) {
    const gp_measure_args *args = call->args;
    gp_portion *page = call->out.data;
    gp_measure_launch launch = {.index = gp_index_of(call, args->per_volume),
                                .page = page,
                                .records = {(uint64_t *)(page + 1), args->layout},
                                .cursor = call->cursor,
                                .portion_rows = call->portion_rows};
    launch.index.room = (uint32_t)GP_MIN(launch.index.capacity, call->portion_rows);
    launch.index.direct = GP_MIN(launch.index.room, (uint32_t)args->usual_records);
    return launch;
}

int gp_cached_records(gp_layout layout) {
    int records = 256;
    while (records > 1 && records * gp_record_words(layout) * sizeof(uint64_t) > 256 << 10)
        records /= 2;
    return records;
}

static size_t cache_bytes(const gp_call *call, int rows) {
    (void)rows;
    gp_layout layout = ((const gp_measure_args *)call->args)->layout;
    return gp_cached_records(layout) * gp_record_words(layout) * sizeof(uint64_t);
}

static size_t index_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_index index = gp_index_of(call, ((const gp_measure_args *)call->args)->per_volume);
    return gp_index_bytes(&index);
}

static void launch_sweep(gp_gpu *gpu, const char *kernel, const gp_measure_launch *args) {
    gp_dispatch launch = {
        .module = "measure",
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(gp_index_tiles(&args->index), GP_INDEX_THREADS / 32),
                 (unsigned)args->index.items.capacity, (unsigned)args->measured.channels},
        .block = {GP_INDEX_THREADS},
    };
    gp_gpu_dispatch(gpu, &launch, args);
}

static void measure_cuda(const gp_call *call, gp_gpu *gpu) {
    static const char *const first_sweeps[] = {[GP_U8] = "measure_u8",
                                               [GP_U16] = "measure_u16",
                                               [GP_F32] = "measure_extremes_f32",
                                               [GP_U32] = "measure_u32"};
    const gp_measure_args *wanted = call->args;
    gp_measure_launch args = gp_measure_launch_of(call);
    /* Few blocks, since the trie is seldom needed and a small grid starts sooner. */
    gp_dispatch prepare = {
        .module = "measure",
        .kernel = "measure_prepare",
        .grid = {(unsigned)gp_gpu_limits_of(gpu).multiprocessors},
        .block = {GP_INDEX_THREADS},
        .cooperative = true,
    };
    gp_gpu_dispatch(gpu, &prepare, &args);
    launch_sweep(gpu, "measure_geometry", &args);
    if (wanted->shape)
        launch_sweep(gpu, "measure_shape", &args);
    for (int i = 0; i < wanted->images; i++) {
        args.image = call->in[GP_FIRST_MEASURED + i];
        args.measured = wanted->measured[i];
        launch_sweep(gpu, first_sweeps[args.image.dtype], &args);
        if (args.image.dtype == GP_F32)
            launch_sweep(gpu, "measure_sums_f32", &args);
    }
}

const gp_op gp_op_measure = {
    .name = "measure",
    .scratch_bytes = index_bytes,
    .thread_scratch_bytes = cache_bytes,
    .whole = GP_ISA_TABLE(gp_measure_whole),
    .cuda = measure_cuda,
};
