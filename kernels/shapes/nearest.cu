/* The padding of a row of keys is written as 0, which no search tries to improve. */
#include "kernels/common/device.cuh"
#include "kernels/shapes/nearest.h"

constexpr int WARPS = GP_NEAREST_THREADS / 32;
constexpr int TOO_FAR = 1 << 20; /* steps */

/* A row of labels, which a warp takes 32 pixels at a time. */
struct label_row {
    const uint32_t *labels;
    int width;

    /* A bit for each pixel from `first` on whose label differs from the one before it. */
    __device__ uint32_t edges(int first) const {
        int x = first + (int)(threadIdx.x % 32);
        return __ballot_sync(GP_ALL_LANES, x > 0 && x < width && labels[x] != labels[x - 1]);
    }

    /* The key of pixel `x`, whose run of one label ends `back` steps before and `on` after it. */
    __device__ uint64_t key(const gp_nearest_args &args, int x, int back, int on) const {
        if (x >= width)
            return 0;
        uint32_t own = labels[x];
        if (gp_nearest_is_settled(&args, own))
            return own;
        int steps = min(back, on);
        if (steps > args.x.reach)
            return gp_nearest_nothing(&args, own);
        if (!args.shrink)
            own = min(back == steps ? labels[x - back] : ~0U, on == steps ? labels[x + on] : ~0U);
        return gp_nearest_way(args.x, steps) | own;
    }

    /* The key of this lane's pixel, given the steps to another label from the first of the 32
     * backwards and from the last onwards, where `edges` shows none. */
    __device__ uint64_t lane_key(const gp_nearest_args &args, int first, uint32_t edges, int back,
                                 int on) const {
        int lane = threadIdx.x % 32;
        uint32_t left = edges << (31 - lane), right = edges >> lane >> 1;
        return key(args, first + lane, left ? __clz(left) + 1 : back + lane,
                   right ? __ffs(right) : on + 31 - lane);
    }
};

/* `back` for the 32 pixels that follow those with `edges`. */
GP_DEVICE int back_after(uint32_t edges, int back) {
    return edges ? __clz(edges) + 2 : back + 32;
}

/* `on` for the 32 pixels before those with `edges`. */
GP_DEVICE int on_before(uint32_t edges, int on) {
    return edges ? __ffs(edges) : on + 32;
}

GP_KERNEL(nearest_x, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    constexpr int WORDS = GP_NEAREST_SEGMENT / 32;
    unsigned warp = blockIdx.x * WARPS + threadIdx.x / 32;
    unsigned per_row = GP_CEIL_DIV(a.out.pitch, GP_NEAREST_SEGMENT);
    int y = warp / per_row, first = warp % per_row * GP_NEAREST_SEGMENT;
    if (a.out.map[blockIdx.y] < 0 || y >= a.out.height)
        return;
    label_row row = {(const uint32_t *)gp_view_row(&a.in, blockIdx.y, y), a.in.width};
    uint32_t edges[WORDS];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
        edges[i] = row.edges(first + i * 32);
    int back = TOO_FAR, on[WORDS], end = first + GP_NEAREST_SEGMENT;
    on[WORDS - 1] = TOO_FAR;
    for (int gap = 0; gap < min(a.args.x.reach, first) && back == TOO_FAR; gap += 32)
        if (uint32_t found = row.edges(first - gap - 32))
            back = back_after(found, 0) + gap;
    for (int gap = 0; gap < min(a.args.x.reach, row.width - end) && on[WORDS - 1] == TOO_FAR;
         gap += 32)
        if (uint32_t found = row.edges(end + gap))
            on[WORDS - 1] = on_before(found, 0) + gap;
#pragma unroll
    for (int i = WORDS - 1; i > 0; i--)
        on[i - 1] = on_before(edges[i], on[i]);
    uint64_t *out = (uint64_t *)gp_view_row(&a.out, blockIdx.y, y);
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
        int x = first + i * 32 + (int)(threadIdx.x % 32);
        if (x < a.out.pitch)
            out[x] = row.lane_key(a.args, first + i * 32, edges[i], back, on[i]);
        back = back_after(edges[i], back);
    }
}

/* Lowers `best` by the offers from `steps` to `most` away; false if more might be better still.
 * `key_at` takes an offset along the line. */
template <class KeyAt>
GP_DEVICE bool search(const gp_nearest_args &args, int steps, int most, uint64_t &best,
                      KeyAt key_at) {
    uint32_t own = (uint32_t)best;
    for (; steps <= most; steps++) {
        uint64_t way = gp_nearest_way(args.line, steps);
        if (best <= way)
            return true;
        uint64_t before = gp_nearest_offer(args.shrink, key_at(-steps), own);
        uint64_t after = gp_nearest_offer(args.shrink, key_at(steps), own);
        uint64_t offer = GP_MIN(before, after) + way;
        best = GP_MIN(best, offer);
    }
    return most == args.line.reach;
}

/* A block makes the keys of a tile, and of the rows within reach of it, in shared memory. Rows
 * outside the image repeat the nearest, at too high a cost, which does no harm. */
template <bool SHRINK>
GP_DEVICE void sweep_tile(const gp_nearest_kernel_args &a) {
    /* For each row of keys, whether it offers anything. */
    __shared__ bool offers[GP_NEAREST_TILE_ROWS + 2 * GP_NEAREST_SEARCH];
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_nearest_args args = a.args;
    args.shrink = SHRINK;
    unsigned across = GP_CEIL_DIV(a.out.pitch, 32);
    int first = blockIdx.x % across * 32, top = blockIdx.x / across * GP_NEAREST_TILE_ROWS;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, reach = args.line.reach;
    int rows = min(a.out.height - top, (int)GP_NEAREST_TILE_ROWS);
    uint64_t *keys = gp_shared<uint64_t>() + lane;
    const uint32_t *plane = (const uint32_t *)gp_view_row(&a.in, blockIdx.y, 0);
#pragma unroll 2
    for (int i = warp; i < rows + 2 * reach; i += WARPS) {
        int y = min(max(top + i - reach, 0), a.in.height - 1);
        label_row row = {plane + (int64_t)y * a.in.pitch, a.in.width};
        uint32_t left = row.edges(first - 32), own = row.edges(first),
                 right = row.edges(first + 32);
        uint64_t key =
            row.lane_key(args, first, own, back_after(left, TOO_FAR), on_before(right, TOO_FAR));
        keys[i * 32] = key;
        bool any = SHRINK || __any_sync(GP_ALL_LANES, (uint32_t)key != 0);
        if (!SHRINK && lane == 0)
            offers[i] = any;
    }
    __syncthreads();
    void *out = gp_view_row(&a.out, blockIdx.y, top);
    for (int i = warp; i < rows; i += WARPS) {
        int at = i + reach;
        /* Bit k: a row that is k + 1 steps away offers something. */
        uint32_t near =
            SHRINK ? ~0U
                   : __ballot_sync(GP_ALL_LANES,
                                   lane < reach && (offers[at - lane - 1] | offers[at + lane + 1]));
        uint64_t best = keys[at * 32];
        if (near)
            search(args, __ffs(near), min(32 - __clz(near), reach), best,
                   [&](int offset) { return keys[(at + offset) * 32]; });
        if (first + lane < a.out.pitch)
            gp_nearest_put(&args, out, a.out.dtype, (int64_t)i * a.out.pitch + first + lane, best);
    }
}

GP_KERNEL(nearest_xy_expand, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    sweep_tile<false>(a);
}

GP_KERNEL(nearest_xy_shrink, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    sweep_tile<true>(a);
}

GP_DEVICE uint8_t *far_flag(const gp_nearest_kernel_args &a, int band, int64_t line) {
    return a.far + ((int64_t)blockIdx.y * a.bands + band) * a.shape.lines + line;
}

/* The blocks go down the lines first, so that the keys which they share are still in cache. */
GP_KERNEL(nearest_search, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    unsigned down = GP_CEIL_DIV(a.shape.length, WARPS);
    int64_t which = (int64_t)(blockIdx.x / down) * 32 + threadIdx.x % 32;
    int i = blockIdx.x % down * WARPS + threadIdx.x / 32, last = a.shape.length - 1;
    if (a.out.map[blockIdx.y] < 0 || which >= a.shape.lines || i > last)
        return;
    gp_nearest_line line = gp_nearest_line_of(&a.in, &a.out, blockIdx.y, a.shape, which);
    auto key_at = [&](int offset) {
        return line.in[min(max(i + offset, 0), last) * a.shape.lines];
    };
    uint64_t best = key_at(0);
    if (search(a.args, 1, min(a.args.line.reach, (int)GP_NEAREST_SEARCH), best, key_at))
        gp_nearest_put(&a.args, line.out, line.out_dtype, i * a.shape.lines, best);
    else
        *far_flag(a, i / GP_NEAREST_BAND, which) = 1;
}

GP_KERNEL(nearest_envelope, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    int64_t index = (int64_t)blockIdx.x * GP_NEAREST_THREADS + threadIdx.x;
    if (index >= a.shape.lines * a.bands || !*far_flag(a, 0, index))
        return;
    gp_nearest_line line =
        gp_nearest_line_of(&a.in, &a.out, blockIdx.y, a.shape, index % a.shape.lines);
    int first = (int)(index / a.shape.lines) * GP_NEAREST_BAND;
    gp_parabola stack[GP_NEAREST_BAND];
    gp_nearest_sweep_far(&a.args, &line, {first, min(first + GP_NEAREST_BAND, a.shape.length) - 1},
                         stack);
}
