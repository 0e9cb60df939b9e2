/* Disks and ellipsoids, by Horner's rule. From the rim inwards, the column of the disk at |dx| only
 * grows, so one patch of registers holds its maximum. A second takes that in at each |dx| and then
 * moves a sample to either side, so that what entered at |dx| ends up |dx| away. That makes two
 * maxima of three for each unit of radius. An ellipsoid is a disk for each pair of slices. */
#include "kernels/morphology/morph_words.cuh"

constexpr int ROWS = GP_MORPH_ROUND_ROWS, WARP = 32;

struct patch {
    quad row[ROWS];
};

/* A thread's quad of columns in one plane, or the greater of two. */
template <class T, bool PAIR>
struct disk_columns {
    using W = words<T>;
    column_strip<T> first, second;
    uint32_t flip;
    quad inside;

    __device__ __forceinline__ quad ordinals(int y, int dy) const {
        quad result = W::load_quad(first.row(y, dy));
        quad other = PAIR ? W::load_quad(second.row(y, dy)) : quad{};
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            uint32_t ordinal = result.at[i] ^ flip;
            result.at[i] =
                W::only(PAIR ? W::join(ordinal, other.at[i] ^ flip) : ordinal, inside.at[i]);
        }
        return result;
    }
};

/* Lengthens each row's column by one at both ends. Only the outer rows need new ordinals. */
template <class W>
GP_DEVICE void grow(patch &column, quad above, const quad &below) {
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
        quad own = column.row[y];
        const quad &next = y + 1 < ROWS ? column.row[y + 1] : below;
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            column.row[y].at[i] = W::join(above.at[i], own.at[i], next.at[i]);
        above = own;
    }
}

/* The words to either side of the thread's rows. Between warps they pass through shared memory,
 * whose two halves take turns so that one barrier is enough. */
template <class W>
GP_DEVICE void fetch_neighbours(const patch &p, int parity, uint32_t (&left)[ROWS],
                                uint32_t (&right)[ROWS]) {
    __shared__ uint32_t ends[2][GP_MORPH_WIDE_THREADS / WARP][2][ROWS];
    int lane = threadIdx.x % WARP, warp = (threadIdx.y * blockDim.x + threadIdx.x) / WARP;
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
        left[y] = __shfl_up_sync(GP_ALL_LANES, p.row[y].at[QUAD - 1], 1);
        right[y] = __shfl_down_sync(GP_ALL_LANES, p.row[y].at[0], 1);
        left[y] = lane == 0 ? W::NONE : left[y];
        right[y] = lane == WARP - 1 ? W::NONE : right[y];
    }
    if (blockDim.x == WARP)
        return;
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
        if (lane == 0)
            ends[parity][warp][0][y] = p.row[y].at[0];
        if (lane == WARP - 1)
            ends[parity][warp][1][y] = p.row[y].at[QUAD - 1];
    }
    __syncthreads();
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
        if (lane == 0 && threadIdx.x > 0)
            left[y] = ends[parity][warp - 1][1][y];
        if (lane == WARP - 1 && threadIdx.x + 1 < blockDim.x)
            right[y] = ends[parity][warp + 1][0][y];
    }
}

/* Each ordinal becomes the greatest of its two neighbours and the column's. */
template <class W>
GP_DEVICE void spread(patch &moving, const patch &column, int parity) {
    uint32_t left[ROWS], right[ROWS];
    fetch_neighbours<W>(moving, parity, left, right);
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
        uint32_t previous = left[y];
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            uint32_t own = moving.row[y].at[i];
            uint32_t next = i + 1 < QUAD ? moving.row[y].at[i + 1] : right[y];
            if constexpr (W::SAMPLES == 2) {
                previous = i ? previous : __byte_perm(previous, own, INNER_HALVES);
                own = next = __byte_perm(own, next, INNER_HALVES);
            }
            moving.row[y].at[i] = W::join(previous, next, column.row[y].at[i]);
            previous = own;
        }
    }
}

/* The maximum over one disk, for the rows from y. `parity` lasts from one disk to the next. */
template <class T, bool PAIR>
GP_DEVICE patch sweep_disk(const disk_columns<T, PAIR> &in, int y, const int32_t *heights, int rim,
                           int &parity) {
    using W = words<T>;
    while (heights[rim] < 0)
        rim--;
    patch column;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        column.row[i] = in.ordinals(y, i);
    int reach = 0;
    auto grow_to = [&](int height) {
#pragma unroll 1
        for (; reach < height; reach++)
            grow<W>(column, in.ordinals(y - 1, -reach), in.ordinals(y + ROWS, reach));
    };
    int next = heights[max(rim - 1, 0)]; /* read a step ahead, so that nothing waits for it */
    grow_to(heights[rim]);
    patch moving = column;
#pragma unroll 1
    for (int dx = rim - 1; dx >= 0; dx--) {
        int height = next;
        next = heights[max(dx - 1, 0)];
        grow_to(height);
        spread<W>(moving, column, parity ^= 1);
    }
    return moving;
}

template <class T, bool DEEP>
GP_DEVICE void round_window(const gp_morph_kernel_args &a) {
    using W = words<T>;
    int item = blockIdx.y, z = DEEP ? a.items[item].z : 0, rim = a.args.x.after, parity = 0;
    int in_tile = (int)threadIdx.x * QUAD * W::SAMPLES - a.margin;
    int x = tile_left(a) + in_tile;
    int y = tile_top(a) + (int)threadIdx.y * ROWS;
    auto slice_at = [&](int dz) {
        return column_strip<T>(a.in, gp_morph_plane(&a.in, item, z, &a.args, dz),
                               x >= 0 && x < a.in.width ? x : 0);
    };
    quad inside;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        inside.at[i] = W::inside(x + i * W::SAMPLES, a.in.width);

    patch best;
    int slices = DEEP ? min(a.args.z.after, max(z, a.in.depth - 1 - z)) : 0;
    for (int dz = 0; dz <= slices; dz++) {
        disk_columns<T, DEEP> in = {slice_at(-dz), slice_at(dz), W::flip(a.args), inside};
        patch slice = sweep_disk(in, y, a.heights + dz * (rim + 1), rim, parity);
#pragma unroll
        for (int i = 0; i < ROWS * QUAD; i++) {
            uint32_t &ordinal = best.row[i / QUAD].at[i % QUAD],
                     fresh = slice.row[i / QUAD].at[i % QUAD];
            ordinal = dz ? W::join(ordinal, fresh) : fresh;
        }
    }

    if (in_tile >= 0 && in_tile < a.tile_width)
        write_rows<T, ROWS, 1>(a, x, y, [&](int i) { return best.row[i]; });
}

template <class T>
GP_DEVICE void disk(const gp_morph_kernel_args &a) {
    round_window<T, false>(a);
}

template <class T>
GP_DEVICE void ellipsoid(const gp_morph_kernel_args &a) {
    round_window<T, true>(a);
}

GP_MORPH_KERNELS(disk, GP_MORPH_WIDE_THREADS)
GP_MORPH_KERNELS(ellipsoid, GP_MORPH_WIDE_THREADS)
