#include "kernels/measure/objects/index.h"

static size_t ranges_bytes(const gp_index *index) {
    return GP_ROUND_UP((size_t)index->items.capacity * sizeof(gp_label_range), 256);
}

gp_index gp_index_of(const gp_call *call, bool per_volume) {
    const gp_view *labels = &call->in[0];
    gp_index index = {.labels = *labels,
                      .extents = call->in[1],
                      .items = call->items,
                      .depth = per_volume ? labels->depth : 1,
                      .bands = GP_CEIL_DIV(labels->height, GP_BAND_ROWS),
                      .ranges = call->scratch};
    index.capacity = gp_index_capacity((int64_t)index.depth * labels->height * labels->width);
    index.levels = gp_levels_for(UINT32_MAX, index.capacity);
    index.room = index.direct = index.capacity;
    if (call->scratch)
        index.words = (gp_rank_word *)((char *)call->scratch + ranges_bytes(&index));
    return index;
}

size_t gp_index_bytes(const gp_index *index) {
    return ranges_bytes(index) +
           (size_t)index->items.capacity * index->levels * index->capacity * sizeof(gp_rank_word);
}

static void extents_cuda(const gp_call *call, gp_gpu *gpu) {
    gp_extents_kernel_args args = {call->in[0], call->out};
    gp_dispatch dispatch = {
        .module = "measure",
        .kernel = "measure_extents",
        .grid = {(unsigned)GP_CEIL_DIV(args.in.height, GP_BAND_ROWS),
                 (unsigned)call->items.capacity},
        .block = {GP_INDEX_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &args);
}

const gp_op gp_op_extents = {
    .name = "label extents",
    .whole = GP_ISA_TABLE(gp_extents_whole),
    .cuda = extents_cuda,
};
