#include "kernels/measure/objects/each_object.h"

#include "kernels/measure/objects/measure.h"

static const gp_totals_layout layout = {GP_PLAIN_SUMS, GP_PLAIN_MAXIMA};

gp_each_object_kernel_args gp_each_object_kernel_args_of(const gp_call *call) {
    const gp_each_object_args *args = call->args;
    gp_each_object_kernel_args kernel_args = {
        gp_index_of(call, args->per_volume), {NULL, layout}, call->out, *args};
    if (args->kind == GP_EACH_OBJECT_COUNT)
        kernel_args.index.direct = 0; /* so that every place is an object */
    else if (call->scratch)
        kernel_args.totals.data =
            (uint64_t *)((char *)call->scratch + gp_index_bytes(&kernel_args.index));
    return kernel_args;
}

static size_t each_object_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_each_object_kernel_args kernel_args = gp_each_object_kernel_args_of(call);
    size_t totals = kernel_args.args.kind == GP_EACH_OBJECT_COUNT ? 0 : kernel_args.index.capacity;
    return gp_index_bytes(&kernel_args.index) +
           call->items.capacity * totals * gp_totals_words(layout) * sizeof(uint64_t);
}

static size_t cache_bytes(const gp_call *call, int rows) {
    (void)call, (void)rows;
    return gp_cached_objects(layout) * gp_totals_words(layout) * sizeof(uint64_t);
}

static void each_object_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_each_object_kernel_args args = gp_each_object_kernel_args_of(call);
    int64_t tiles = gp_index_tiles(&args.index) * call->items.capacity;
    gp_dispatch dispatch = {
        .module = "each_object",
        .kernel = "each_object_ranges",
        .grid = {(unsigned)GP_MAX(GP_CEIL_DIV(tiles, GP_INDEX_THREADS / 32), call->items.capacity)},
        .block = {GP_INDEX_THREADS},
        .cooperative = true,
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_each_object = {
    .name = "each object",
    .scratch_bytes = each_object_bytes,
    .thread_scratch_bytes = cache_bytes,
    .whole = GP_ISA_TABLE(gp_each_object_whole),
    .cuda = each_object_cuda,
};
