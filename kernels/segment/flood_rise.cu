/* The costs of the hollows, a tile for each warp, in rounds. Along any one axis a line of the tile
 * belongs to a single lane. Costs only fall, so reading one that another warp is about to lower
 * loses nothing: that warp then lists this tile for the next round. */
#include "kernels/segment/flood.cuh"

/* The cost of a pixel at `level` whose lowest neighbour has `cost`. */
GP_DEVICE uint64_t offer(uint64_t cost, uint32_t level) {
    return (uint32_t)(cost >> 32) < level ? (uint64_t)level << 32 : cost + 1;
}

template <int X, int Y, int Z>
struct warp_tile {
    enum : int { CELLS = X * Y * Z };
    static_assert((X + 1) * Y * Z <= GP_FLOOD_TILE_CELLS && CELLS % 128 == 0);

    const gp_flood_kernel_args &a;
    gp_flood_item image;
    uint64_t *costs; /* in shared memory */
    uint32_t *levels;
    uint32_t number;
    int origin[3];

    struct cell {
        int at[3];
    };

    __device__ warp_tile(const gp_flood_kernel_args &args, uint32_t which)
        : a(args), image(args, which / args.item_tiles), number(which) {
        costs = (uint64_t *)(gp_shared<char>() + threadIdx.x / 32 * GP_FLOOD_TILE_BYTES);
        levels = (uint32_t *)(costs + GP_FLOOD_TILE_CELLS);
        uint32_t rest = which % a.item_tiles;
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

    /* Where a cell in the tile or beside it lies. Outside the image it is a wall. */
    struct spot {
        uint32_t row, x, pixel;
        bool inside;
    };

    __device__ spot spot_of(cell c) const {
        uint32_t x = origin[0] + c.at[0], y = origin[1] + c.at[1], z = origin[2] + c.at[2];
        uint32_t row = z * a.out.height + y;
        return {row, x, row * a.out.pitch + x,
                x < (uint32_t)a.out.width && y < (uint32_t)a.out.height &&
                    (Z == 1 || z < (uint32_t)a.args.lattice.depth)};
    }

    __device__ bool is_hollow(spot at) const {
        return at.inside && image.is_hollow(at.pixel);
    }

    __device__ uint64_t image_cost(spot at) const {
        return at.inside ? image.cost(at.row, at.x) : GP_FLOOD_DRY;
    }

    /* The first of four cells in a row. */
    static __device__ cell quad_of_lane(int repeat) {
        unsigned index = (repeat * 32 + threadIdx.x % 32) * 4;
        return on_line<0>(index / X, index % X);
    }

    __device__ void load() {
#pragma unroll 4
        for (int repeat = 0; repeat < CELLS / 128; repeat++) {
            spot at = spot_of(quad_of_lane(repeat));
            gp_pack<uint32_t, 4> own = image.four_levels(at.row, at.x, at.inside);
            gp_pack<uint64_t, 4> known = image.four_costs(at.row, at.x, at.inside, own);
            int first = place(quad_of_lane(repeat));
#pragma unroll
            for (int i = 0; i < 4; i++) {
                levels[first + i] = own.at[i];
                costs[first + i] = known.at[i];
            }
        }
        __syncwarp();
    }

    __device__ void store() {
#pragma unroll 4
        for (int repeat = 0; repeat < CELLS / 128; repeat++) {
            spot at = spot_of(quad_of_lane(repeat));
            const uint64_t *own = costs + place(quad_of_lane(repeat));
            if (at.inside && image.hollows[at.pixel / 4])
                gp_store_pack(image.costs + at.pixel,
                              gp_pack<uint64_t, 4>{own[0], own[1], own[2], own[3]});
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
            uint64_t before = image_cost(spot_of(on_line<AXIS>(line, -1)));
            uint64_t after = image_cost(spot_of(on_line<AXIS>(line, LENGTH)));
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
            spot outside = spot_of(on_line<AXIS>(line, side ? LENGTH : -1));
            uint64_t cost = costs[place(on_line<AXIS>(line, side ? LENGTH - 1 : 0))];
            if (is_hollow(outside) &&
                offer(cost, image.level_in_mask(outside.pixel)) < image.hollow_cost(outside.pixel))
                sides |= 1U << side;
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
            gp_flood_list_tile(a, lane % 2 ? number + apart : number - apart, round + 1);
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
