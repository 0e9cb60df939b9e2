/* The pointers and labels of the watershed. Each thread takes four pixels. */
#include "kernels/segment/flood.cuh"

using four = gp_pack<uint32_t, 4>;

enum { BACK, UP, LEFT, RIGHT, DOWN, FRONT, WAYS };

/* A thread's pixels in its block's tile. */
template <int X, int Y, int Z>
struct tile_quad {
    enum : int { CELLS = X * Y * Z };
    static_assert(CELLS == 4 * GP_FLOOD_THREADS);

    gp_flood_item item;
    int cell, x, y, z; /* the first within the tile, the others within the item */
    uint32_t row, first;
    bool inside;

    __device__ explicit tile_quad(const gp_flood_kernel_args &a)
        : item(a, blockIdx.y), cell(threadIdx.x * 4) {
        uint32_t line = blockIdx.x / a.tiles[0], layer = Z > 1 ? line / a.tiles[1] : 0;
        x = (blockIdx.x - line * a.tiles[0]) * X + cell % X;
        y = (line - layer * a.tiles[1]) * Y + cell / X % Y;
        z = layer * Z + cell / X / Y;
        row = z * a.out.height + y;
        first = row * a.out.pitch + x;
        inside = x < a.out.pitch && y < a.out.height && z < a.args.lattice.depth;
    }

    __device__ uint32_t mask() const {
        return inside ? item.mask_from(row, x) & 15 : 0;
    }

    /* The way to each pixel's lowest neighbour; WAYS if none is lower than itself, or it `stays`.
     * keys(row, exists) gives four levels or costs, and key(x) one in this row. */
    template <class Key, class Keys, class OneKey>
    __device__ four lowest_ways(Key none, uint32_t stays, Keys keys, OneKey key) const {
        int height = item.a.out.height;
        gp_pack<Key, 4> own = keys(row, true), up = keys(row - 1, y > 0),
                        down = keys(row + 1, y + 1 < height);
        gp_pack<Key, 4> back = keys(row - height, Z > 1 && z > 0);
        gp_pack<Key, 4> front = keys(row + height, Z > 1 && z + 1 < item.a.args.lattice.depth);
        Key left = x ? key(x - 1) : none, after = x + 4 < item.a.out.width ? key(x + 4) : none;
        four ways;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            Key around[WAYS] = {back.at[i], up.at[i],   left, i < 3 ? own.at[(i + 1) % 4] : after,
                                down.at[i], front.at[i]};
            Key lowest = stays >> i & 1 || own.at[i] == none ? 0 : own.at[i];
            ways.at[i] = WAYS;
#pragma unroll
            for (int way = Z > 1 ? BACK : UP; way <= (Z > 1 ? FRONT : DOWN); way++) {
                ways.at[i] = around[way] < lowest ? way : ways.at[i];
                lowest = min(around[way], lowest);
            }
            left = own.at[i];
        }
        return ways;
    }

    /* Where the ways end, or first leave the tile. The whole block calls it. */
    __device__ four follow(const four &ways) const {
        __shared__ four next[CELLS / 4], targets[CELLS / 4];
        uint32_t pitch = item.a.out.pitch;
        four own, pixels;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            uint32_t way = ways.at[i], at = cell + i;
            int dx = (way == RIGHT) - (way == LEFT), dy = (way == DOWN) - (way == UP);
            int dz = Z > 1 ? (way == FRONT) - (way == BACK) : 0;
            bool stays_in = at % X + dx < X && at / X % Y + dy < Y && at / X / Y + dz < Z;
            own.at[i] = stays_in ? at + (dz * Y + dy) * X + dx : at;
            pixels.at[i] = first + i + (dz * item.a.out.height + dy) * pitch + dx;
        }
        targets[threadIdx.x] = pixels;
        for (bool moved = true; __syncthreads_or(moved);) {
            if (moved)
                next[threadIdx.x] = own;
            __syncthreads();
            bool goes_on = false;
#pragma unroll
            for (int i = 0; moved && i < 4; i++) {
                uint32_t further = next[own.at[i] / 4].at[own.at[i] % 4];
                goes_on |= further != own.at[i];
                own.at[i] = further;
            }
            moved = goes_on;
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            pixels.at[i] = targets[own.at[i] / 4].at[own.at[i] % 4];
        return pixels;
    }

    /* A seed, a wall and a pixel with no lower neighbour point at themselves. */
    __device__ void point() const {
        uint32_t wanted = mask(), seeded = 0;
        if (!__syncthreads_or(wanted))
            return;
        four ways = {WAYS, WAYS, WAYS, WAYS};
        if (wanted) {
            four seeds = gp_load_pack<4>(item.seeds + first);
#pragma unroll
            for (int i = 0; i < 4; i++)
                seeded |= (uint32_t)(seeds.at[i] != 0) << i;
            ways = lowest_ways(
                GP_FLOOD_WALL, seeded,
                [&](uint32_t of, bool exists) { return item.four_levels(of, x, exists); },
                [&](uint32_t at) { return item.level(row, at); });
        }
        four ends = follow(ways);
        if (wanted)
            gp_store_pack(item.costs + first,
                          gp_pack<uint64_t, 4>{GP_FLOOD_DRY | ends.at[0], GP_FLOOD_DRY | ends.at[1],
                                               GP_FLOOD_DRY | ends.at[2],
                                               GP_FLOOD_DRY | ends.at[3]});
    }

    /* Labels all but the hollows. A seed on a wall keeps its label. */
    __device__ void label() const {
        constexpr int MOST_TILES = 8; /* on a way; to take a pixel for a hollow only costs time */
        uint32_t wanted = mask(), hollows = 0;
        four labels = {};
        if (wanted) {
            gp_pack<uint64_t, 4> pointers = gp_load_pack<4>(item.costs + first);
            four ends = {(uint32_t)pointers.at[0], (uint32_t)pointers.at[1],
                         (uint32_t)pointers.at[2], (uint32_t)pointers.at[3]};
            bool moved = true;
            for (int hop = 0; moved && hop < MOST_TILES; hop++) {
                moved = false;
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    uint32_t next = *(const uint32_t *)(item.costs + ends.at[i]);
                    moved |= next != ends.at[i];
                    ends.at[i] = next;
                }
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
                labels.at[i] = wanted >> i & 1 ? item.seeds[ends.at[i]] : 0;
                hollows |= (uint32_t)!labels.at[i] << i & wanted;
            }
        }
        if (inside) {
            gp_store_pack(item.out + first, labels);
            item.hollows[first / 4] = (uint8_t)hollows;
        }
        if (__syncthreads_or(hollows) && threadIdx.x == 0)
            gp_flood_list_tile(item.a, blockIdx.y * item.a.item_tiles + blockIdx.x, 1);
    }

    /* A hollow that has stayed dry points at itself. */
    __device__ void repoint() const {
        if (!item.a.listed_for[blockIdx.y * item.a.item_tiles + blockIdx.x])
            return;
        uint32_t wanted = inside ? item.hollows[first / 4] : 0;
        four ways = {WAYS, WAYS, WAYS, WAYS};
        if (wanted)
            ways = lowest_ways(
                GP_FLOOD_DRY, ~wanted,
                [&](uint32_t of, bool exists) {
                    return item.four_costs(of, x, exists, item.four_levels(of, x, exists));
                },
                [&](uint32_t at) { return item.cost(row, at); });
        four ends = follow(ways);
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (wanted >> i & 1)
                item.out[first + i] = ends.at[i];
    }
};

#define TILE_KERNELS(task)                                                                         \
    GP_KERNEL(flood_##task##_planes, gp_flood_kernel_args, GP_FLOOD_THREADS) {                     \
        if (a.out.map[blockIdx.y] >= 0)                                                            \
            tile_quad<GP_FLOOD_PLANE_X, GP_FLOOD_PLANE_Y, 1>(a).task();                            \
    }                                                                                              \
    GP_KERNEL(flood_##task##_volumes, gp_flood_kernel_args, GP_FLOOD_THREADS) {                    \
        if (a.out.map[blockIdx.y] >= 0)                                                            \
            tile_quad<GP_FLOOD_VOLUME_X, GP_FLOOD_VOLUME_Y, GP_FLOOD_VOLUME_Z>(a).task();          \
    }

TILE_KERNELS(point)
TILE_KERNELS(label)
TILE_KERNELS(repoint)

/* Moves the `wanted` ones of four pointers on by up to 32 others each. Returns whether they have
 * come to the end of the hollows. */
GP_DEVICE bool jump(const gp_flood_item &item, uint32_t first, uint32_t wanted) {
    four own = gp_load_pack<4>(item.out + first);
    for (int hop = 0; hop < 32; hop++) {
        bool moved = false;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            bool goes_on = wanted >> i & 1 && item.is_hollow(own.at[i]);
            uint32_t next = goes_on ? __ldcg(item.out + own.at[i]) : own.at[i];
            moved |= next != own.at[i];
            wanted &= ~((uint32_t)(next == own.at[i]) << i);
            own.at[i] = next;
        }
        if (!moved)
            return true;
        gp_store_pack(item.out + first, own);
    }
    return false;
}

/* A round lengthens every pointer 32 times at least, so there are at most eight. */
GP_KERNEL(flood_jump_hollows, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    uint32_t quads = a.samples / 4, pieces = GP_CEIL_DIV(quads, GP_FLOOD_THREADS),
             all = pieces * *a.items;
    for (volatile uint32_t *pending = a.counters->pending;; pending++) {
        for (uint32_t piece = blockIdx.x; piece < all; piece += gridDim.x) {
            uint32_t item = piece / pieces,
                     quad = (piece - item * pieces) * GP_FLOOD_THREADS + threadIdx.x;
            uint32_t wanted = quad < quads ? a.hollows[(size_t)item * quads + quad] : 0;
            if (wanted && !jump(gp_flood_item(a, item), quad * 4, wanted))
                *pending = 1;
        }
        gp_grid_sync();
        if (!*pending)
            return;
    }
}

GP_KERNEL(flood_label_hollows, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    uint32_t first = (blockIdx.x * GP_FLOOD_THREADS + threadIdx.x) * 4;
    if (a.out.map[blockIdx.y] < 0 || first >= a.samples)
        return;
    gp_flood_item item(a, blockIdx.y);
    for (uint32_t rest = item.hollows[first / 4]; rest; rest &= rest - 1) {
        uint32_t pixel = first + __ffs(rest) - 1, end = item.out[pixel];
        item.out[pixel] = end == pixel ? a.args.unreached : item.out[end];
    }
}
