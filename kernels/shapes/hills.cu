/* Water only rises, so reading a level that another warp is about to raise loses nothing: that warp
 * then wakes this tile for the next round. */
#include "kernels/common/block.cuh"
#include "kernels/shapes/hills.h"
#include "kernels/shapes/rounds.cuh"

constexpr int TILE = GP_HILLS_TILE;

GP_DEVICE uint32_t *item_water(const gp_hills_kernel_args &a, int item) {
    return a.water + (size_t)item * a.samples;
}

GP_DEVICE uint32_t level_at(const gp_hills_kernel_args &a, const void *samples, uint32_t pixel) {
    return gp_hill_level(gp_word_at(samples, a.in.dtype, pixel), a.in.dtype);
}

GP_KERNEL(hills_start, gp_hills_kernel_args, GP_HILLS_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    uint32_t first = (blockIdx.x * GP_HILLS_THREADS + threadIdx.x) * 4, lowest = UINT32_MAX;
    if (first < a.samples) {
        const void *samples = gp_view_row(&a.in, blockIdx.y, 0);
        int x = first % a.out.pitch;
        gp_pack<uint32_t, 4> water;
        for (int i = 0; i < 4; i++) {
            uint32_t level = level_at(a, samples, first + i);
            int64_t base = gp_hill_base(level, a.in.dtype, &a.args);
            water.at[i] = (uint32_t)GP_MAX(base, 0);
            if (x + i < a.out.width && !gp_hill_is_nan(level, a.in.dtype))
                lowest = min(lowest, level);
        }
        gp_store_pack(item_water(a, blockIdx.y) + first, water);
    }
    lowest = ~gp_block_max(~lowest);
    if (threadIdx.x == 0)
        atomicMin(a.lowest + blockIdx.y, lowest);
}

GP_KERNEL(hills_classify, gp_hills_kernel_args, GP_HILLS_THREADS) {
    uint32_t first = (blockIdx.x * GP_HILLS_THREADS + threadIdx.x) * 4;
    if (a.out.map[blockIdx.y] < 0 || first >= a.samples)
        return;
    const void *samples = gp_view_row(&a.in, blockIdx.y, 0);
    auto water = gp_load_pack<4>(item_water(a, blockIdx.y) + first);
    gp_pack<uint8_t, 4> classes;
    for (int i = 0; i < 4; i++)
        classes.at[i] = gp_hill_class_of(level_at(a, samples, first + i), water.at[i],
                                         a.lowest[blockIdx.y], a.in.dtype, &a.args);
    gp_store_pack((uint8_t *)gp_view_row(&a.out, blockIdx.y, 0) + first, classes);
}

/* A tile of one slice with a border, in shared memory. The rows have an odd length, which spreads
 * a column over the banks. Outside the image all is 0. */
struct tile_cells {
    enum : int { PITCH = TILE + 3, FIRST = PITCH + 1 };
    uint32_t water[(TILE + 2) * PITCH], levels[(TILE + 2) * PITCH];

    /* Each lane walks a line, and takes the water of the three cells behind each of its own.
     * Returns whether any rose. */
    __device__ bool sweep(int along, int across) {
        int at = FIRST + (int)(threadIdx.x % 32) * across + (along < 0 ? (1 - TILE) * along : 0);
        bool rose = false;
#pragma unroll 8
        for (int i = 0; i < TILE; i++, at += along) {
            const uint32_t *behind = water + at - along;
            uint32_t offer = min(max(max(behind[-across], behind[across]), *behind), levels[at]);
            if (offer > water[at]) {
                water[at] = offer;
                rose = true;
            }
            __syncwarp();
        }
        return __any_sync(GP_ALL_LANES, rose);
    }

    /* One sweep settles its own direction, so it ends when the other three then change nothing. */
    __device__ void settle() {
        for (int turn = 0, settled = 0; settled < 4; turn++) {
            int sign = turn & 2 ? -1 : 1;
            bool rose = turn & 1 ? sweep(sign, PITCH) : sweep(sign * PITCH, 1);
            settled = rose ? 1 : settled + 1;
        }
    }
};

/* A tile's place in its item. */
struct tile_place {
    const gp_hills_kernel_args &a;
    uint32_t *water;
    int left, top, z;

    __device__ bool holds(int row, int column) const {
        return (unsigned)(top + row) < (unsigned)a.out.height &&
               (unsigned)(left + column) < (unsigned)a.out.width;
    }

    __device__ uint32_t pixel(int slice, int row, int column) const {
        return (uint32_t)(slice * a.out.height + top + row) * a.out.pitch + left + column;
    }

    __device__ uint32_t water_at(int slice, int row, int column) const {
        bool inside = holds(row, column) && (unsigned)slice < (unsigned)a.args.lattice.depth;
        return inside ? __ldcg(water + pixel(slice, row, column)) : 0;
    }

    /* The highest water of three cells in a row, in the slices before and after. */
    __device__ uint32_t beyond(int row, int column) const {
        uint32_t highest = 0;
#pragma unroll
        for (int k = 0; k < 6; k++)
            highest = max(highest, water_at(z + k / 3 * 2 - 1, row, column + k % 3 - 1));
        return highest;
    }
};

GP_DEVICE void load(tile_cells &cells, const tile_place &place, const void *samples) {
    int lane = threadIdx.x % 32;
#pragma unroll 17
    for (int row = -1; row <= TILE; row++) {
        int at = cells.FIRST + row * cells.PITCH + lane;
        cells.water[at] = place.water_at(place.z, row, lane);
        cells.levels[at] = place.holds(row, lane)
                               ? level_at(place.a, samples, place.pixel(place.z, row, lane))
                               : 0;
    }
    for (int k = lane; k < 2 * (TILE + 2); k += 32) {
        int row = k / 2 - 1, column = k % 2 ? TILE : -1;
        cells.water[cells.FIRST + row * cells.PITCH + column] =
            place.water_at(place.z, row, column);
    }
    if (place.a.args.lattice.depth > 1) {
        uint32_t above = place.beyond(-1, lane), beside = place.beyond(0, lane);
#pragma unroll 4
        for (int row = 0; row < TILE; row++) {
            int at = cells.FIRST + row * cells.PITCH + lane;
            uint32_t below = place.beyond(row + 1, lane);
            uint32_t offer = min(max(max(above, beside), below), cells.levels[at]);
            cells.water[at] = max(cells.water[at], offer);
            above = beside;
            beside = below;
        }
    }
    __syncwarp();
}

/* Returns the sides on which water has risen. */
GP_DEVICE unsigned store(const tile_cells &cells, const tile_place &place) {
    int lane = threadIdx.x % 32;
    uint32_t risen = 0; /* a bit for each row */
#pragma unroll 16
    for (int row = 0; row < TILE; row++) {
        uint32_t water = cells.water[cells.FIRST + row * cells.PITCH + lane];
        risen |= (uint32_t)(water > place.water_at(place.z, row, lane)) << row;
    }
    for (uint32_t rest = risen; rest; rest &= rest - 1) {
        int row = __ffs(rest) - 1;
        __stcg(place.water + place.pixel(place.z, row, lane),
               cells.water[cells.FIRST + row * cells.PITCH + lane]);
    }
    __syncwarp();
    unsigned sides = GP_SIDE_FACES | (lane == 0) * GP_SIDE_LEFT | (lane == 31) * GP_SIDE_RIGHT |
                     (risen & 1) * GP_SIDE_TOP | (risen >> 31) * GP_SIDE_BOTTOM;
    return gp_sides_of_warp(risen ? sides : 0);
}

GP_KERNEL(hills_spread, gp_hills_kernel_args, GP_HILLS_TILE_WARPS * 32) {
    __shared__ tile_cells all_cells[GP_HILLS_TILE_WARPS];
    tile_cells &cells = all_cells[threadIdx.x / 32];
    gp_run_rounds(a.rounds, *a.items, [&](gp_round_tile tile, uint32_t) {
        tile_place place = {a, item_water(a, tile.item), (int)tile.x * TILE, (int)tile.y * TILE,
                            (int)tile.z};
        load(cells, place, gp_view_row(&a.in, tile.item, 0));
        cells.settle();
        return store(cells, place);
    });
}
