/* The pointers and labels of the watershed. Each thread takes four pixels. */
#include "kernels/segment/flood.cuh"

using four = gp_pack<uint32_t, 4>;

struct quad {
    uint32_t first, row, x, y, z;
};

GP_DEVICE quad quad_at(const gp_flood_kernel_args &a, uint32_t first) {
    uint32_t row = first / a.out.pitch, z = a.args.lattice.depth > 1 ? row / a.out.height : 0;
    return {first, row, first - row * a.out.pitch, row - z * a.out.height, z};
}

/* GP_FLOOD_NONE for a thread with no work. */
GP_DEVICE uint32_t own_first(const gp_flood_kernel_args &a) {
    uint32_t first = (blockIdx.x * GP_FLOOD_THREADS + threadIdx.x) * 4;
    return a.out.map[blockIdx.y] < 0 || first >= a.samples ? GP_FLOOD_NONE : first;
}

/* A seed, a wall and a pixel with no lower neighbour point at themselves. */
GP_KERNEL(flood_point, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    uint32_t first = own_first(a);
    if (first == GP_FLOOD_NONE)
        return;
    gp_flood_item item(a, blockIdx.y);
    quad q = quad_at(a, first);
    if (!(item.mask_from(q.row, q.x) & 15))
        return;
    int height = a.out.height, pitch = a.out.pitch, depth = a.args.lattice.depth;
    four seeds = gp_load_pack<4>(item.seeds + first), own = item.four_levels(q.row, q.x, true);
    four back = item.four_levels(q.row - height, q.x, q.z > 0),
         up = item.four_levels(q.row - 1, q.x, q.y > 0);
    four down = item.four_levels(q.row + 1, q.x, q.y + 1 < height);
    four front = item.four_levels(q.row + height, q.x, q.z + 1 < depth), pointers;
    uint32_t left = q.x ? item.level(q.row, q.x - 1) : GP_FLOOD_WALL,
             slice = (uint32_t)pitch * height;
    uint32_t after = q.x + 4 < a.out.width ? item.level(q.row, q.x + 4) : GP_FLOOD_WALL;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t levels[6] = {back.at[i], up.at[i],   left, i < 3 ? own.at[(i + 1) % 4] : after,
                              down.at[i], front.at[i]};
        uint32_t offsets[6] = {0 - slice, 0U - pitch, ~0U, 1, (uint32_t)pitch, slice};
        uint32_t lowest = seeds.at[i] || own.at[i] == GP_FLOOD_WALL ? 0 : own.at[i], offset = 0;
#pragma unroll
        for (int k = 0; k < 6; k++) {
            offset = levels[k] < lowest ? offsets[k] : offset;
            lowest = min(levels[k], lowest);
        }
        pointers.at[i] = first + i + offset;
        left = own.at[i];
    }
    gp_store_pack(item.out + first, pointers);
}

/* Moves four pointers on by up to 32 others each; returns whether they have reached their ends.
 * With HOLLOWS, only the `wanted` ones are pointers, and they end where the hollows do. */
template <bool HOLLOWS>
GP_DEVICE bool jump(const gp_flood_item &item, uint32_t first, uint32_t wanted) {
    four own = gp_load_pack<4>(item.out + first);
    for (int hop = 0; hop < 32; hop++) {
        bool moved = false;
#pragma unroll
        for (int i = 0; i < 4; i++) {
            bool goes_on = wanted >> i & 1 && (!HOLLOWS || item.is_hollow(own.at[i]));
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
template <bool HOLLOWS>
GP_DEVICE void jump_to_ends(const gp_flood_kernel_args &a) {
    uint32_t pieces = GP_CEIL_DIV(a.samples / 4, GP_FLOOD_THREADS), all = pieces * *a.items;
    for (volatile uint32_t *pending = a.counters->pending[HOLLOWS];; pending++) {
        for (uint32_t piece = blockIdx.x; piece < all; piece += gridDim.x) {
            uint32_t first = (piece % pieces * GP_FLOOD_THREADS + threadIdx.x) * 4;
            if (first >= a.samples)
                continue;
            gp_flood_item item(a, piece / pieces);
            uint32_t wanted = HOLLOWS
                                  ? item.hollows[first / 4]
                                  : item.mask_from(first / a.out.pitch, first % a.out.pitch) & 15;
            if (wanted && !jump<HOLLOWS>(item, first, wanted))
                *pending = 1;
        }
        gp_grid_sync();
        if (!*pending)
            return;
    }
}

GP_KERNEL(flood_jump, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    jump_to_ends<false>(a);
}

/* Labels all but the hollows, which it marks as dry. A seed on a wall keeps its label. */
GP_KERNEL(flood_label, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    uint32_t first = own_first(a);
    if (first == GP_FLOOD_NONE)
        return;
    gp_flood_item item(a, blockIdx.y);
    quad q = quad_at(a, first);
    uint32_t mask = item.mask_from(q.row, q.x) & 15, hollows = 0;
    four labels = {};
    if (mask) {
        four ends = gp_load_pack<4>(item.out + first);
#pragma unroll
        for (int i = 0; i < 4; i++)
            labels.at[i] = mask >> i & 1 ? item.seeds[ends.at[i]] : 0;
#pragma unroll
        for (int i = 0; i < 4; i++)
            if (mask >> i & 1 && !labels.at[i]) {
                hollows |= 1U << i;
                item.costs[first + i] = GP_FLOOD_DRY;
            }
    }
    gp_store_pack(item.out + first, labels);
    item.hollows[first / 4] = (uint8_t)hollows;
    if (hollows)
        gp_flood_list_tile(a,
                           blockIdx.y * a.item_tiles + q.x / a.tile_size[0] +
                               (q.z / a.tile_size[2] * a.tiles[1] + q.y / a.tile_size[1]) *
                                   a.tiles[0],
                           1);
}

/* Calls visit(item, pixel) for each of the thread's hollows. */
template <class Visit>
GP_DEVICE void each_hollow(const gp_flood_kernel_args &a, Visit visit) {
    uint32_t first = own_first(a);
    if (first == GP_FLOOD_NONE)
        return;
    gp_flood_item item(a, blockIdx.y);
    for (uint32_t rest = item.hollows[first / 4]; rest; rest &= rest - 1)
        visit(item, first + __ffs(rest) - 1);
}

/* One that has stayed dry points at itself. */
GP_KERNEL(flood_point_hollows, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    each_hollow(a, [&](const gp_flood_item &item, uint32_t pixel) {
        quad q = quad_at(a, pixel);
        uint32_t height = a.out.height, source = pixel;
        uint32_t rows[6] = {q.row - height, q.row - 1, q.row, q.row, q.row + 1, q.row + height};
        uint32_t columns[6] = {q.x, q.x, q.x - 1, q.x + 1, q.x, q.x};
        bool exists[6] = {q.z > 0,          q.y > 0,
                          q.x > 0,          q.x + 1 < a.out.width,
                          q.y + 1 < height, q.z + 1 < a.args.lattice.depth};
        uint64_t own = item.costs[pixel], lowest = own == GP_FLOOD_DRY ? 0 : own;
#pragma unroll
        for (int k = 0; k < 6; k++) {
            uint64_t cost = exists[k] ? item.cost(rows[k], columns[k]) : GP_FLOOD_DRY;
            source = cost < lowest ? rows[k] * a.out.pitch + columns[k] : source;
            lowest = cost < lowest ? cost : lowest;
        }
        item.out[pixel] = source;
    });
}

GP_KERNEL(flood_jump_hollows, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    jump_to_ends<true>(a);
}

GP_KERNEL(flood_label_hollows, gp_flood_kernel_args, GP_FLOOD_THREADS) {
    each_hollow(a, [&](const gp_flood_item &item, uint32_t pixel) {
        uint32_t end = item.out[pixel];
        item.out[pixel] = end == pixel ? a.args.unreached : item.out[end];
    });
}
