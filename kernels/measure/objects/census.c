#include "kernels/measure/objects/census.h"

#include "kernels/measure/objects/measure.h"

static const gp_layout layout = {GP_PLAIN_SUMS, GP_PLAIN_KEYS};

gp_census_launch gp_census_launch_of(const gp_call *call) {
    const gp_census_args *args = call->args;
    gp_census_launch launch = {
        gp_index_of(call, args->per_volume), {NULL, layout}, call->out, *args};
    if (args->kind == GP_CENSUS_COUNT)
        launch.index.direct = 0; /* so that every slot is an object */
    else if (call->scratch)
        launch.records.data = (uint64_t *)((char *)call->scratch + gp_index_bytes(&launch.index));
    return launch;
}

static size_t census_bytes(const gp_call *call, gp_backend_kind backend) {
    (void)backend;
    gp_census_launch launch = gp_census_launch_of(call);
    size_t records = launch.args.kind == GP_CENSUS_COUNT ? 0 : launch.index.capacity;
    return gp_index_bytes(&launch.index) +
           call->items.capacity * records * gp_record_words(layout) * sizeof(uint64_t);
}

static size_t cache_bytes(const gp_call *call, int rows) {
    (void)call, (void)rows;
    return gp_cached_records(layout) * gp_record_words(layout) * sizeof(uint64_t);
}

static void census_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_census_launch args = gp_census_launch_of(call);
    int64_t tiles = gp_index_tiles(&args.index) * call->items.capacity;
    gp_dispatch launch = {
        .module = "census",
        .kernel = "census_windows",
        .grid = {(unsigned)GP_MAX(GP_CEIL_DIV(tiles, GP_INDEX_THREADS / 32), call->items.capacity)},
        .block = {GP_INDEX_THREADS},
        .cooperative = true,
    };
    gp_gpu_dispatch(gpu, &launch, &args);
}

const gp_op gp_op_census = {
    .name = "census",
    .scratch_bytes = census_bytes,
    .thread_scratch_bytes = cache_bytes,
    .whole = GP_ISA_TABLE(gp_census_whole),
    .cuda = census_cuda,
};
