#include "kernels/measure/objects/measure.h"

/* The scratch has the index, and for percentiles then this much for `listed`, and the lists. */
enum { LISTED_BYTES = 256 };

gp_measure_kernel_args gp_measure_kernel_args_of(const gp_call *call) {
    const gp_measure_args *args = call->args;
    gp_portion *portion = call->out.data;
    gp_measure_kernel_args kernel_args = {.index = gp_index_of(call, args->per_volume),
                                          .portion = portion,
                                          .totals = {(uint64_t *)(portion + 1), args->layout},
                                          .cursor = call->cursor,
                                          .portion_rows = call->portion_rows,
                                          .extras = args->extras};
    kernel_args.index.room = (uint32_t)GP_MIN(kernel_args.index.capacity, call->portion_rows);
    kernel_args.index.direct = GP_MIN(kernel_args.index.room, (uint32_t)args->usual_objects);
    if (args->extras.list_start_at) {
        char *after_index = (char *)call->scratch + gp_index_bytes(&kernel_args.index);
        kernel_args.listed = (uint64_t *)after_index;
        kernel_args.lists = (uint32_t *)(after_index + LISTED_BYTES);
    }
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

static size_t measure_bytes(const gp_call *call, gp_backend_kind backend) {
    const gp_measure_args *args = call->args;
    gp_index index = gp_index_of(call, args->per_volume);
    size_t samples = (size_t)index.depth * index.labels.height * index.labels.width;
    size_t items_at_once = backend == GP_BACKEND_CUDA ? call->items.capacity : 1;
    size_t lists = LISTED_BYTES + items_at_once * samples * sizeof(uint32_t);
    return gp_index_bytes(&index) + (args->extras.list_start_at ? lists : 0);
}

static void dispatch_sweep(gp_gpu *gpu, const char *module, const char *kernel, int channels,
                           const gp_measure_kernel_args *args) {
    gp_dispatch dispatch = {
        .module = module,
        .kernel = kernel,
        .grid = {(unsigned)GP_CEIL_DIV(gp_index_tiles(&args->index), GP_INDEX_THREADS / 32),
                 (unsigned)args->index.items.capacity, (unsigned)channels},
        .block = {GP_INDEX_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, args);
}

/* For kernels that loop over the raw rows, whose number only the device knows. */
static void dispatch_for_rows(gp_gpu *gpu, const char *module, const char *kernel,
                              const gp_measure_kernel_args *args) {
    enum { BLOCKS_FOR_EACH_MULTIPROCESSOR = 8 };
    gp_dispatch dispatch = {
        .module = module,
        .kernel = kernel,
        .grid = {(unsigned)gp_gpu_limits_of(gpu).multiprocessors * BLOCKS_FOR_EACH_MULTIPROCESSOR},
        .block = {GP_INDEX_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, args);
}

static void dispatch_image(gp_gpu *gpu, gp_measure_kernel_args args) {
    static const struct {
        const char *first_sweep, *list;
    } kernels[] = {[GP_U8] = {"measure_u8", "ranked_list_u8"},
                   [GP_U16] = {"measure_u16", "ranked_list_u16"},
                   [GP_F32] = {"measure_extremes_f32", "ranked_list_f32"},
                   [GP_U32] = {"measure_u32", "ranked_list_u32"}};
    int channels = args.measured.channels;
    if (args.measured.role == GP_MEASURED_PARENT) {
        dispatch_for_rows(gpu, "measure", "measure_parents", &args);
        return;
    }
    dispatch_sweep(gpu, "measure", kernels[args.image.dtype].first_sweep, channels, &args);
    if (args.image.dtype == GP_F32)
        dispatch_sweep(gpu, "measure", "measure_sums_f32", channels, &args);
    if (args.measured.role != GP_MEASURED_INTENSITY || !args.extras.list_start_at)
        return;
    for (args.channel = 0; args.channel < channels; args.channel++) {
        dispatch_sweep(gpu, "ranked", kernels[args.image.dtype].list, 1, &args);
        dispatch_for_rows(gpu, "ranked", "ranked_search", &args);
    }
}

static void dispatch_pair(const gp_call *call, gp_gpu *gpu, gp_measure_kernel_args args) {
    for (int i = GP_FIRST_MEASURED; i < call->inputs; i++)
        args.pair[i - GP_FIRST_MEASURED] = call->in[i];
    bool floats = args.pair[0].dtype == GP_F32;
    if (floats)
        dispatch_sweep(gpu, "pair", "pair_extremes_f32", 1, &args);
    dispatch_sweep(gpu, "pair", floats ? "pair_sums_f32" : "pair_sums_u16", 1, &args);
}

static void measure_cuda(const gp_call *call, gp_gpu *gpu) {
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
    dispatch_sweep(gpu, "measure", "measure_geometry", 1, &args);
    if (wanted->shape)
        dispatch_sweep(gpu, "measure", "measure_shape", 1, &args);
    if (args.extras.links_at)
        dispatch_sweep(gpu, "measure", "measure_links", 1, &args);
    if (args.extras.pair_at.sums)
        dispatch_pair(call, gpu, args);
    if (args.extras.list_start_at) {
        gp_gpu_fill(gpu, args.listed, 0, sizeof *args.listed / sizeof(uint32_t));
        dispatch_for_rows(gpu, "ranked", "ranked_place_lists", &args);
    }
    for (int i = 0; i < wanted->images; i++) {
        args.image = call->in[GP_FIRST_MEASURED + i];
        args.measured = wanted->measured[i];
        dispatch_image(gpu, args);
    }
}

const gp_op gp_op_measure = {
    .name = "measure",
    .scratch_bytes = measure_bytes,
    .thread_scratch_bytes = cache_bytes,
    .whole = GP_ISA_TABLE(gp_measure_whole),
    .cuda = measure_cuda,
};
