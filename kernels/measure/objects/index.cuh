/* Building the ranges of all items, in a cooperative dispatch. All threads must call. */
#ifndef GP_KERNELS_INDEX_CUH
#define GP_KERNELS_INDEX_CUH

#include "kernels/measure/objects/tiles.cuh"

/* Gives each item to a block. */
template <class Visit>
GP_DEVICE void gp_each_item(const gp_index &index, Visit visit) {
    for (int item = blockIdx.x; item < *index.items.count; item += gridDim.x)
        visit(item);
}

/* Gives each tile of each item to a warp. */
template <class Visit>
GP_DEVICE void gp_each_tile(const gp_index &index, Visit visit) {
    constexpr int WARPS = GP_INDEX_THREADS / 32;
    int64_t tiles = gp_index_tiles(&index), all = tiles * *index.items.count;
    for (int64_t at = blockIdx.x * WARPS + threadIdx.x / 32; at < all; at += gridDim.x * WARPS)
        visit(gp_tile(index, (int)(at / tiles), (uint32_t)(at % tiles)));
}

template <class Test>
GP_DEVICE bool gp_any_range(const gp_index &index, Test test) {
    bool found = false;
    for (int item = threadIdx.x; item < *index.items.count; item += GP_INDEX_THREADS)
        found |= test(index.ranges[item]);
    return __syncthreads_or(found);
}

GP_DEVICE void gp_clear_level(const gp_index &index, int item, int level) {
    const gp_label_range &range = index.ranges[item];
    uint32_t count = level < range.levels ? range.words[level] : 0;
    for (uint32_t i = threadIdx.x; i < count; i += GP_INDEX_THREADS)
        gp_index_level(&index, item, level)[i].bits = 0;
}

/* One block opens an item's range, which is left empty unless the item is `wanted`. */
GP_DEVICE void gp_open_item(const gp_index &index, int item, bool wanted, uint32_t from) {
    gp_extents own = {0, 0};
    uint32_t bands = wanted ? (uint32_t)index.depth * index.bands : 0;
    for (uint32_t band = threadIdx.x; band < bands; band += GP_INDEX_THREADS) {
        gp_extents extents = gp_band_extents(&index, item, band / index.bands, band % index.bands);
        own = {max(own.negated_lowest, extents.negated_lowest), max(own.highest, extents.highest)};
    }
    own.negated_lowest = gp_block_max(own.negated_lowest);
    own.highest = gp_block_max(own.highest);
    if (threadIdx.x == 0)
        gp_label_range_open(&index, &index.ranges[item], own, from);
    __syncthreads();
    gp_clear_level(index, item, 0);
}

struct gp_marker : gp_gatherer {
    gp_ranks ranks;
    gp_rank_word *words;
    int level;

    __device__ __forceinline__ void begin(uint32_t) {
    }
    __device__ __forceinline__ void add(int, unsigned, samples) {
    }
    __device__ __forceinline__ void join(int, bool) {
    }
    __device__ __forceinline__ void commit(uint32_t label) const {
        atomicOr(&words[gp_label_word(ranks, label, level)].bits,
                 gp_label_bit(ranks, label, level));
    }
};

GP_DEVICE void gp_rank_level(const gp_index &index, int item, int level) {
    gp_rank_word *words = gp_index_level(&index, item, level);
    uint32_t count = index.ranges[item].words[level], total = 0;
    for (uint32_t first = 0; first < count; first += GP_INDEX_THREADS) {
        uint32_t i = first + threadIdx.x, added;
        uint32_t before = gp_block_scan<uint32_t>(i < count ? __popc(words[i].bits) : 0, added);
        if (i < count)
            words[i].before = total + before;
        total += added;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        gp_label_range_end_level(&index, item, level, total);
    __syncthreads();
    gp_clear_level(index, item, level + 1);
}

/* Builds the tries of ranges that have just been opened. Afterwards every block sees them all,
 * but may still be reading their `levels`. */
GP_DEVICE void gp_build_levels(const gp_index &index) {
    for (int level = 0;; level++) {
        gp_grid_sync();
        if (!gp_any_range(index, [&](const gp_label_range &range) { return level < range.levels; }))
            return;
        gp_each_tile(index, [&](const gp_tile &tile) {
            if (level < index.ranges[tile.item].levels && tile.meets_range(index))
                gp_sweep_tile(index, tile,
                              gp_marker{{},
                                        gp_ranks_of(&index, tile.item),
                                        gp_index_level(&index, tile.item, level),
                                        level});
        });
        gp_grid_sync();
        gp_each_item(index, [&](int item) {
            if (level < index.ranges[item].levels)
                gp_rank_level(index, item, level);
        });
    }
}

#endif
