/* Sweeps over the labels in a range, on the GPU.
 *
 * Each lane of a warp goes down four columns of a tile and gathers in registers for as long as it
 * stays in one object. At the bottom, neighbours in the same object join what they have, so even
 * an object that fills the image costs only a few atomics for each tile. */
#ifndef GP_KERNELS_TILES_CUH
#define GP_KERNELS_TILES_CUH

#include "kernels/measure/moments.cuh"
#include "kernels/measure/objects/totals.h"

constexpr int GP_LANE_COLUMNS = GP_TILE_WIDTH / 32;
using gp_lane_labels = gp_pack<uint32_t, GP_LANE_COLUMNS>;

struct gp_tile {
    int item, z, y, x; /* of its first pixel */
    bool in_volume;
    int rows;
    int column;  /* of this lane's first pixel, within the tile */
    int columns; /* how many of this lane's are in the image, if less than all */

    __device__ __forceinline__ gp_tile(const gp_index &index, int item_, uint32_t tile) {
        uint32_t across = GP_CEIL_DIV(index.labels.width, GP_TILE_WIDTH), band = tile / across;
        item = item_;
        in_volume = index.depth > 1;
        z = band / index.bands;
        y = band % index.bands * GP_BAND_ROWS;
        x = tile % across * GP_TILE_WIDTH;
        rows = min((int)GP_BAND_ROWS, index.labels.height - y);
        column = threadIdx.x % 32 * GP_LANE_COLUMNS;
        columns = index.labels.width - x - column;
    }

    __device__ __forceinline__ bool meets_range(const gp_index &index) const {
        return gp_label_range_meets(&index.ranges[item],
                                    gp_band_extents(&index, item, z, y / GP_BAND_ROWS));
    }

    /* This lane's first pixel in an image of the labels' size. */
    template <class T>
    __device__ __forceinline__ T *corner(const gp_view &view, int entry = 0) const {
        return (T *)gp_item_row(&view, item, entry, z, y) + x + column;
    }
};

GP_DEVICE unsigned gp_columns_with(const gp_lane_labels &labels, uint32_t label) {
    unsigned columns = 0;
#pragma unroll
    for (int i = 0; i < GP_LANE_COLUMNS; i++)
        columns |= (labels.at[i] == label) << i;
    return columns;
}

GP_DEVICE unsigned gp_columns_in_range(const gp_tile &tile, gp_ranks ranks,
                                       const gp_lane_labels &labels) {
    unsigned columns = 0;
#pragma unroll
    for (int i = 0; i < GP_LANE_COLUMNS; i++)
        columns |= (i < tile.columns && gp_ranks_hold(ranks, labels.at[i])) << i;
    return columns;
}

/* A gatherer adds up one object at a time in a lane's registers. This base is for those that read
 * no image. Each defines begin(label)                 starts again, for this object add(row,
 * columns, samples)   takes these of the lane's columns, as bits, in a row of the tile
 *     commit(label)                adds what it has to the object's totals
 *     join(step, joined)           as gp_add_lane() */
struct gp_gatherer {
    struct samples {};
    __device__ __forceinline__ samples load(int) const {
        return {};
    }
};

template <class Gatherer>
GP_DEVICE void gp_finish_tile(Gatherer &gatherer, uint32_t label) {
    unsigned lane = threadIdx.x % 32;
    bool leads = __shfl_up_sync(GP_ALL_LANES, label, 1) != label || !lane || !label;
    unsigned leaders = __ballot_sync(GP_ALL_LANES, leads), later = leaders >> lane >> 1;
    int followers = later ? __ffs(later) - 1 : 31 - lane;
    for (int step = 1; __any_sync(GP_ALL_LANES, step <= followers); step *= 2)
        gatherer.join(step, step <= followers);
    if (leads && label)
        gatherer.commit(label);
}

template <class Gatherer>
GP_DEVICE void gp_sweep_tile(const gp_index &index, const gp_tile &tile, Gatherer gatherer) {
    constexpr int AHEAD = 4;
    gp_ranks ranks = gp_ranks_of(&index, tile.item);
    const uint32_t *corner = tile.corner<const uint32_t>(index.labels);
    uint32_t current = 0;
#pragma unroll 1
    for (int first = 0; first < tile.rows; first += AHEAD) {
        gp_lane_labels labels[AHEAD] = {};
        typename Gatherer::samples samples[AHEAD] = {};
#pragma unroll
        for (int r = 0; r < AHEAD; r++)
            if (first + r < tile.rows && tile.columns > 0) {
                labels[r] = gp_load_pack<GP_LANE_COLUMNS>(corner + (int64_t)(first + r) *
                                                                       index.labels.pitch);
                samples[r] = gatherer.load(first + r);
            }
#pragma unroll
        for (int r = 0; r < AHEAD; r++)
            for (unsigned left = gp_columns_in_range(tile, ranks, labels[r]); left;) {
                unsigned columns = left & gp_columns_with(labels[r], current);
                if (!columns) {
                    if (current)
                        gatherer.commit(current);
#pragma unroll
                    for (int i = 0; i < GP_LANE_COLUMNS; i++)
                        current = left >> i & 1 ? labels[r].at[i] : current;
                    gatherer.begin(current);
                    columns = left & gp_columns_with(labels[r], current);
                }
                gatherer.add(first + r, columns, samples[r]);
                left ^= columns;
            }
    }
    gp_finish_tile(gatherer, current);
}

/* For gatherers that write totals. */
struct gp_totals_writer : gp_gatherer {
    gp_tile tile;
    gp_ranks ranks;
    gp_totals totals;

    __device__ __forceinline__ gp_totals_writer(const gp_index &index, const gp_tile &tile_,
                                                gp_totals totals_)
        : tile(tile_), ranks(gp_ranks_of(&index, tile_.item)), totals(totals_) {
    }

    __device__ __forceinline__ gp_totals totals_of(uint32_t label) const {
        return gp_totals_from(totals, gp_label_place(ranks, label));
    }
};

/* The sum of the positions of the set bits among four. */
GP_DEVICE uint32_t gp_sum_of_bits(unsigned columns) {
    return __popc(columns & 0xA) + 2 * __popc(columns & 0xC);
}

/* The sums and maxima that every object has. Coordinates count from the tile's corner. */
struct gp_geometry : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    struct {
        uint32_t area, x, y, not_left, right, not_top, bottom;
    } own = {};

    __device__ __forceinline__ void begin(uint32_t) {
        own = {};
    }

    __device__ __forceinline__ void add(int row, unsigned columns, samples) {
        uint32_t count = __popc(columns);
        own.area += count;
        own.x += count * tile.column + gp_sum_of_bits(columns);
        own.y += count * row;
        own.not_left = max(own.not_left, ~(uint32_t)(tile.column + __ffs(columns) - 1));
        own.right = max(own.right, (uint32_t)(tile.column + 31 - __clz(columns)));
        own.not_top = max(own.not_top, ~(uint32_t)row);
        own.bottom = row;
    }

    __device__ __forceinline__ void join(int step, bool joined) {
        gp_add_lane(own.area, step, joined);
        gp_add_lane(own.x, step, joined);
        gp_add_lane(own.y, step, joined);
        gp_max_lane(own.not_left, step, joined);
        gp_max_lane(own.right, step, joined);
        gp_max_lane(own.not_top, step, joined);
        gp_max_lane(own.bottom, step, joined);
    }

    __device__ __forceinline__ void commit(uint32_t label) const {
        gp_totals to = totals_of(label);
        uint64_t *sums = gp_object_sums(to, 0), area = own.area;
        uint32_t *maxima = gp_object_maxima(to, 0);
        gp_atomic_add(&sums[GP_AREA], area);
        gp_atomic_add(&sums[GP_SUM_X], own.x + area * tile.x);
        gp_atomic_add(&sums[GP_SUM_Y], own.y + area * tile.y);
        gp_atomic_add(&sums[GP_SUM_Z], area * tile.z);
        static_assert(GP_OWN_LABEL == 0 && GP_OWN_ITEM == 1, "one word has both");
        atomicExch((unsigned long long *)maxima, (unsigned long long)tile.item << 32 | label);
        atomicMax(&maxima[GP_BOUNDS_X + GP_LEAST], own.not_left - tile.x);
        atomicMax(&maxima[GP_BOUNDS_X + GP_GREATEST], own.right + tile.x);
        atomicMax(&maxima[GP_BOUNDS_Y + GP_LEAST], own.not_top - tile.y);
        atomicMax(&maxima[GP_BOUNDS_Y + GP_GREATEST], own.bottom + tile.y);
        if (!tile.in_volume)
            return;
        atomicMax(&maxima[GP_BOUNDS_Z + GP_LEAST], ~(uint32_t)tile.z);
        atomicMax(&maxima[GP_BOUNDS_Z + GP_GREATEST], (uint32_t)tile.z);
    }
};

#endif
