/* The output holds in turn each pixel's level, its lowest neighbour, its seed and its label. Costs
 * only fall, so reading one that another warp is about to lower loses nothing: that warp then lists
 * this tile for the next round. */
#include "kernels/common/device.cuh"
#include "kernels/segment/flood.h"

GP_DEVICE uint32_t *item_out(const gp_flood_kernel_args &a, int item) {
    return (uint32_t *)gp_view_row(&a.out, item, 0);
}

GP_DEVICE const uint32_t *item_seeds(const gp_flood_kernel_args &a, int item) {
    return (const uint32_t *)gp_view_row(&a.seeds, item, 0);
}

GP_DEVICE uint64_t *item_costs(const gp_flood_kernel_args &a, int item) {
    return a.costs + (size_t)item * a.samples;
}

/* The cost of a pixel at `level` whose lowest neighbour has `cost`. */
GP_DEVICE uint64_t offer(uint64_t cost, uint32_t level) {
    return (uint32_t)(cost >> 32) < level ? (uint64_t)level << 32 : cost + 1;
}

GP_DEVICE void list_tile(const gp_flood_kernel_args &a, uint32_t tile, uint32_t round) {
    if (atomicExch(&a.listed_for[tile], round) != round)
        a.lists[(size_t)(round % 2) * a.all_tiles + atomicAdd(&a.counters->waiting[round % 3], 1)] =
            tile;
}

/* --- Four pixels for each thread */

struct quad {
    uint32_t first, mask;
    int x, y, z, row;
};

GP_DEVICE bool own_quad(const gp_flood_kernel_args &a, quad *q) {
    q->first = (blockIdx.x * GP_FLOOD_THREADS + threadIdx.x) * 4;
    if (a.out.map[blockIdx.y] < 0 || q->first >= a.samples)
        return false;
    q->row = q->first / a.out.pitch;
    q->x = q->first % a.out.pitch;
    q->z = a.args.lattice.depth > 1 ? q->row / a.out.height : 0;
    q->y = q->row - q->z * a.out.height;
    q->mask =
        ((const uint8_t *)gp_view_row(&a.mask, blockIdx.y, q->row))[q->x / 8] >> q->x % 8 & 15;
    return true;
}

GP_KERNEL(flood_start, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    quad q;
    if (!own_quad(a, &q))
        return;
    int item = blockIdx.y;
    gp_pack<uint32_t, 4> levels, seeds = {};
    gp_pack<uint64_t, 4> costs;
    if (q.mask)
        seeds = gp_load_pack<4>(item_seeds(a, item) + q.first);
    const void *heights = gp_view_row(&a.heights, item, q.row);
    bool wet = false;
    for (int i = 0; i < 4; i++) {
        levels.at[i] = q.mask >> i & 1
                           ? gp_flood_level(heights, a.heights.dtype, q.x + i, a.args.negate)
                           : GP_FLOOD_WALL;
        costs.at[i] = seeds.at[i] ? (uint64_t)levels.at[i] << 32 : GP_FLOOD_DRY;
        wet |= costs.at[i] != GP_FLOOD_DRY;
    }
    gp_store_pack(item_out(a, item) + q.first, levels);
    gp_store_pack(item_costs(a, item) + q.first, costs);
    if (wet)
        list_tile(a,
                  item * a.item_tiles + q.x / a.tile_size[0] +
                      (q.z / a.tile_size[2] * a.tiles[1] + q.y / a.tile_size[1]) * a.tiles[0],
                  1);
}

GP_DEVICE uint32_t lowest_neighbour(const gp_flood_kernel_args &a, const uint64_t *costs,
                                    const quad &q, int i) {
    uint32_t pixel = q.first + i, pitch = a.out.pitch, slice = pitch * a.out.height;
    uint32_t around[6] = {pixel - slice, pixel - pitch, pixel - 1,
                          pixel + 1,     pixel + pitch, pixel + slice};
    bool exists[6] = {q.z > 0,
                      q.y > 0,
                      q.x + i > 0,
                      q.x + i + 1 < a.out.width,
                      q.y + 1 < a.out.height,
                      q.z + 1 < a.args.lattice.depth};
    uint64_t lowest = GP_FLOOD_DRY;
    uint32_t source = GP_FLOOD_NONE;
#pragma unroll
    for (int k = 0; k < 6; k++) {
        uint64_t cost = exists[k] ? costs[around[k]] : GP_FLOOD_DRY;
        source = cost < lowest ? around[k] : source;
        lowest = cost < lowest ? cost : lowest;
    }
    return source;
}

/* A seed points at itself. */
GP_KERNEL(flood_point, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    quad q;
    if (!own_quad(a, &q) || !q.mask) /* a wall's level is GP_FLOOD_NONE already */
        return;
    const uint64_t *costs = item_costs(a, blockIdx.y);
    auto seeds = gp_load_pack<4>(item_seeds(a, blockIdx.y) + q.first);
    auto own = gp_load_pack<4>(costs + q.first);
    gp_pack<uint32_t, 4> sources;
#pragma unroll
    for (int i = 0; i < 4; i++)
        sources.at[i] = seeds.at[i] && q.mask >> i & 1 ? q.first + i
                        : own.at[i] == GP_FLOOD_DRY    ? GP_FLOOD_NONE
                                                       : lowest_neighbour(a, costs, q, i);
    gp_store_pack(item_out(a, blockIdx.y) + q.first, sources);
}

/* Moves four pointers on by up to 32 others each; returns whether they have reached their seeds. */
GP_DEVICE bool jump(uint32_t *pointers, uint32_t first) {
    auto own = gp_load_pack<4>(pointers + first);
    for (int hop = 0; hop < 32; hop++) {
        bool moved = false;
        for (int i = 0; i < 4; i++) {
            uint32_t next = own.at[i] == GP_FLOOD_NONE ? own.at[i] : __ldcg(pointers + own.at[i]);
            moved |= next != own.at[i];
            own.at[i] = next;
        }
        if (!moved)
            return true;
        gp_store_pack(pointers + first, own);
    }
    return false;
}

/* A round lengthens every pointer 32 times at least, so there are at most eight. */
GP_KERNEL(flood_jump, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    uint32_t pieces = GP_CEIL_DIV(a.samples / 4, GP_FLOOD_THREADS), all = pieces * *a.items;
    for (volatile uint32_t *pending = a.counters->pending;; pending++) {
        for (uint32_t piece = blockIdx.x; piece < all; piece += gridDim.x) {
            uint32_t first = (piece % pieces * GP_FLOOD_THREADS + threadIdx.x) * 4;
            if (first < a.samples && !jump(item_out(a, piece / pieces), first))
                *pending = 1;
        }
        gp_grid_sync();
        if (!*pending)
            return;
    }
}

GP_KERNEL(flood_finish, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    quad q;
    if (!own_quad(a, &q))
        return;
    uint32_t *out = item_out(a, blockIdx.y) + q.first;
    gp_pack<uint32_t, 4> labels = {};
    if (q.mask) {
        auto sources = gp_load_pack<4>(out);
        for (int i = 0; i < 4; i++)
            if (sources.at[i] != GP_FLOOD_NONE)
                labels.at[i] = item_seeds(a, blockIdx.y)[sources.at[i]];
    }
    gp_store_pack(out, labels);
}

/* --- A tile for each warp. Along any one axis a line of the tile belongs to a single lane. */

template <int X, int Y, int Z>
struct warp_tile {
    enum : int { CELLS = X * Y * Z };
    static_assert((X + 1) * Y * Z <= GP_FLOOD_TILE_CELLS && CELLS % 32 == 0);

    const gp_flood_kernel_args &a;
    uint64_t *costs; /* in shared memory */
    uint32_t *levels;
    uint64_t *image_costs;
    const uint32_t *image_levels;
    uint32_t number;
    int origin[3];

    struct cell {
        int at[3];
    };

    __device__ warp_tile(const gp_flood_kernel_args &args, uint32_t which)
        : a(args), number(which) {
        costs = (uint64_t *)(gp_shared<char>() + threadIdx.x / 32 * GP_FLOOD_TILE_BYTES);
        levels = (uint32_t *)(costs + GP_FLOOD_TILE_CELLS);
        uint32_t item = which / a.item_tiles, rest = which % a.item_tiles;
        image_costs = item_costs(a, item);
        image_levels = item_out(a, item);
        origin[0] = rest % a.tiles[0] * X;
        origin[1] = rest / a.tiles[0] % a.tiles[1] * Y;
        origin[2] = Z > 1 ? rest / a.tiles[0] / a.tiles[1] * Z : 0;
    }

    static __device__ constexpr int length(int axis) {
        return axis == 0 ? X : axis == 1 ? Y : Z;
    }

    static __device__ int place(cell c) {
        return (c.at[2] * Y + c.at[1]) * (X + 1) + c.at[0];
    }

    /* The cell at `position` on one of the lines along AXIS. */
    template <int AXIS>
    static __device__ cell on_line(unsigned line, int position) {
        constexpr int MINOR = AXIS == 0 ? 1 : 0, MAJOR = AXIS == 2 ? 1 : 2;
        cell c;
        c.at[AXIS] = position;
        c.at[MINOR] = line % length(MINOR);
        c.at[MAJOR] = line / length(MINOR);
        return c;
    }

    /* The pixel of a cell in the tile or beside it; GP_FLOOD_NONE outside the image. */
    __device__ uint32_t pixel(cell c) const {
        uint32_t x = origin[0] + c.at[0], y = origin[1] + c.at[1], z = origin[2] + c.at[2];
        bool inside = x < (uint32_t)a.out.width && y < (uint32_t)a.out.height &&
                      (Z == 1 || z < (uint32_t)a.args.lattice.depth);
        return inside ? (z * a.out.height + y) * a.out.pitch + x : GP_FLOOD_NONE;
    }

    __device__ uint64_t image_cost(uint32_t at) const {
        return at == GP_FLOOD_NONE ? GP_FLOOD_DRY : image_costs[at];
    }

    __device__ uint32_t image_level(uint32_t at) const {
        return at == GP_FLOOD_NONE ? GP_FLOOD_WALL : image_levels[at];
    }

    static __device__ cell of_lane(int repeat) {
        unsigned index = repeat * 32 + threadIdx.x % 32;
        return on_line<0>(index / X, index % X);
    }

    __device__ void load() {
        constexpr int AT_ONCE = 16;
#pragma unroll 1
        for (int first = 0; first < CELLS / 32; first += AT_ONCE) {
            uint64_t cost[AT_ONCE];
            uint32_t level[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                cost[i] = image_cost(pixel(of_lane(first + i)));
                level[i] = image_level(pixel(of_lane(first + i)));
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                costs[place(of_lane(first + i))] = cost[i];
                levels[place(of_lane(first + i))] = level[i];
            }
        }
        __syncwarp();
    }

    __device__ void store() {
#pragma unroll 8
        for (int repeat = 0; repeat < CELLS / 32; repeat++) {
            uint64_t cost = costs[place(of_lane(repeat))];
            if (cost != GP_FLOOD_DRY)
                image_costs[pixel(of_lane(repeat))] = cost;
        }
    }

    /* Passes `*carry` on to a cell, and takes up that cell's cost. */
    __device__ bool step(int at, uint64_t *carry) {
        uint64_t offered = offer(*carry, levels[at]), cost = costs[at];
        bool lower = offered < cost;
        if (lower)
            costs[at] = offered;
        *carry = lower ? offered : cost;
        return lower;
    }

    /* Lets the water in through the two faces across AXIS. */
    template <int AXIS>
    __device__ void admit() {
        constexpr int LENGTH = length(AXIS);
#pragma unroll
        for (int repeat = 0; repeat < CELLS / LENGTH / 32; repeat++) {
            unsigned line = repeat * 32 + threadIdx.x % 32;
            uint64_t before = image_cost(pixel(on_line<AXIS>(line, -1)));
            uint64_t after = image_cost(pixel(on_line<AXIS>(line, LENGTH)));
            step(place(on_line<AXIS>(line, 0)), &before);
            step(place(on_line<AXIS>(line, LENGTH - 1)), &after);
        }
        __syncwarp();
    }

    /* There and back along every line, which settles that axis. Returns whether a cost fell. */
    template <int AXIS>
    __device__ bool sweep() {
        constexpr int LENGTH = length(AXIS), STRIDE = AXIS == 0 ? 1 : (X + 1) * (AXIS == 1 ? 1 : Y);
        bool fell = false;
#pragma unroll 1
        for (unsigned line = threadIdx.x % 32; line < CELLS / LENGTH; line += 32) {
            int first = place(on_line<AXIS>(line, 0));
            uint64_t carry = costs[first];
#pragma unroll
            for (int i = 1; i < LENGTH; i++)
                fell |= step(first + i * STRIDE, &carry);
#pragma unroll
            for (int i = LENGTH - 2; i >= 0; i--)
                fell |= step(first + i * STRIDE, &carry);
        }
        __syncwarp();
        return __any_sync(GP_ALL_LANES, fell);
    }

    /* Bit 0 if a cost before the tile along AXIS would fall, and bit 1 for one after it. */
    template <int AXIS>
    __device__ unsigned spills() const {
        constexpr int LENGTH = length(AXIS);
        unsigned sides = 0;
#pragma unroll
        for (int repeat = 0; repeat < 2 * CELLS / LENGTH / 32; repeat++) {
            unsigned line = repeat / 2 * 32 + threadIdx.x % 32, side = repeat % 2;
            uint32_t outside = pixel(on_line<AXIS>(line, side ? LENGTH : -1));
            uint64_t cost = costs[place(on_line<AXIS>(line, side ? LENGTH - 1 : 0))];
            sides |= (unsigned)(offer(cost, image_level(outside)) < image_cost(outside)) << side;
        }
        return sides;
    }

    __device__ void settle() {
        constexpr int AXES = Z > 1 ? 3 : 2;
        admit<0>();
        admit<1>();
        if constexpr (Z > 1)
            admit<2>();
        for (int axis = 0, settled = 0; settled < AXES; axis = (axis + 1) % AXES) {
            bool fell = false;
            if (axis < 2)
                fell = axis ? sweep<1>() : sweep<0>();
            else if constexpr (Z > 1)
                fell = sweep<2>();
            settled = fell ? 1 : settled + 1;
        }
    }

    __device__ void visit(uint32_t round) {
        load();
        settle();
        unsigned faces = spills<0>() | spills<1>() << 2, lane = threadIdx.x % 32;
        if constexpr (Z > 1)
            faces |= spills<2>() << 4;
        store();
        for (int width = 16; width; width /= 2)
            faces |= __shfl_xor_sync(GP_ALL_LANES, faces, width);
        uint32_t apart = lane < 2 ? 1 : lane < 4 ? a.tiles[0] : a.tiles[0] * a.tiles[1];
        if (faces >> lane & 1)
            list_tile(a, lane % 2 ? number + apart : number - apart, round + 1);
        __syncwarp();
    }
};

template <int X, int Y, int Z>
GP_DEVICE void rise(const gp_flood_kernel_args &a) {
    volatile uint32_t *waiting = a.counters->waiting;
    uint32_t warp = threadIdx.x / 32 * gridDim.x + blockIdx.x, warps = blockDim.x / 32 * gridDim.x;
    for (uint32_t round = 1;; round++) {
        uint32_t count = waiting[round % 3];
        if (!count)
            return;
        if (blockIdx.x == 0 && threadIdx.x == 0)
            waiting[(round + 2) % 3] = 0;
        for (uint32_t i = warp; i < count; i += warps)
            warp_tile<X, Y, Z>(a, a.lists[(size_t)(round % 2) * a.all_tiles + i]).visit(round);
        gp_grid_sync();
    }
}

GP_KERNEL(flood_rise_planes, gp_flood_kernel_args, GP_FLOOD_THREADS, 2) {
    rise<GP_FLOOD_PLANE_X, GP_FLOOD_PLANE_Y, 1>(a);
}

GP_KERNEL(flood_rise_volumes, gp_flood_kernel_args, GP_FLOOD_THREADS, 2) {
    rise<GP_FLOOD_VOLUME_X, GP_FLOOD_VOLUME_Y, GP_FLOOD_VOLUME_Z>(a);
}
