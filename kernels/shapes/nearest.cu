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

/* The part of a plane that a block takes: 32 columns of some rows. Their keys, and those of the
 * rows within reach, lie in shared memory. */
struct key_tile {
    const gp_nearest_kernel_args &a;
    int first, top, rows, reach;
    uint64_t *keys; /* the lane's column */

    __device__ explicit key_tile(const gp_nearest_kernel_args &args)
        : a(args), first(blockIdx.x % GP_CEIL_DIV(a.out.pitch, 32) * 32),
          top(blockIdx.x / GP_CEIL_DIV(a.out.pitch, 32) * GP_NEAREST_TILE_ROWS),
          rows(min(a.out.height - top, (int)GP_NEAREST_TILE_ROWS)), reach(a.args.line.reach),
          keys(gp_shared<uint64_t>() + threadIdx.x % 32) {
    }

    /* Rows outside the image repeat the nearest, at too high a cost, which does no harm. */
    __device__ label_row labels(int i) const {
        int y = min(max(top + i - reach, 0), a.in.height - 1);
        return {(const uint32_t *)gp_view_row(&a.in, blockIdx.y, 0) + (int64_t)y * a.in.pitch,
                a.in.width};
    }

    __device__ void put(const gp_nearest_args &args, int i, uint64_t key) const {
        int x = first + (int)(threadIdx.x % 32);
        if (x < a.out.pitch)
            gp_nearest_put(&args, gp_view_row(&a.out, blockIdx.y, 0), a.out.dtype,
                           (int64_t)(top + i) * a.out.pitch + x, key);
    }
};

GP_KERNEL(nearest_xy_shrink, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_nearest_args args = a.args;
    args.shrink = true;
    key_tile t(a);
#pragma unroll 2
    for (int i = threadIdx.x / 32; i < t.rows + 2 * t.reach; i += WARPS) {
        label_row row = t.labels(i);
        uint32_t left = row.edges(t.first - 32), own = row.edges(t.first);
        uint32_t right = row.edges(t.first + 32);
        t.keys[i * 32] =
            row.lane_key(args, t.first, own, back_after(left, TOO_FAR), on_before(right, TOO_FAR));
    }
    __syncthreads();
    for (int i = threadIdx.x / 32; i < t.rows; i += WARPS) {
        const uint64_t *key = t.keys + (i + t.reach) * 32;
        uint64_t best = *key;
        search(args, 1, t.reach, best, [&](int offset) { return key[offset * 32]; });
        t.put(args, i, best);
    }
}

/* The lane's key in a row, of which it has the labels 32 columns before its own, at it, and after.
 */
GP_DEVICE uint64_t expanding_key(const gp_nearest_args &args, const uint32_t (&labels)[3]) {
    uint32_t left = __ballot_sync(GP_ALL_LANES, labels[0]),
             own = __ballot_sync(GP_ALL_LANES, labels[1]);
    uint32_t right = __ballot_sync(GP_ALL_LANES, labels[2]), lane = threadIdx.x % 32;
    uint64_t nothing = (uint64_t)(args.limit + 1) << 32;
    if (!(left | own | right))
        return nothing;
    int back = 1 + __clz((uint32_t)(((uint64_t)own << 32 | left) >> lane));
    int on = __ffs((uint32_t)(((uint64_t)right << 32 | own) >> (lane + 1)));
    on = on ? on : TOO_FAR;
    int steps = min(back, on);
    uint32_t outer_left = __shfl_sync(GP_ALL_LANES, labels[0], (lane - back) % 32);
    uint32_t inner_left = __shfl_sync(GP_ALL_LANES, labels[1], (lane - back) % 32);
    uint32_t inner_right = __shfl_sync(GP_ALL_LANES, labels[1], (lane + on) % 32);
    uint32_t outer_right = __shfl_sync(GP_ALL_LANES, labels[2], (lane + on) % 32);
    uint32_t label = min(back != steps ? ~0U
                         : back > lane ? outer_left
                                       : inner_left,
                         on != steps      ? ~0U
                         : lane + on > 31 ? outer_right
                                          : inner_right);
    if (labels[1])
        return labels[1];
    return steps > args.x.reach ? nothing : gp_nearest_way(args.x, steps) | label;
}

/* Each thread takes several rows together, so that it reads a key once for all of them. */
GP_KERNEL(nearest_xy_expand, gp_nearest_kernel_args, GP_NEAREST_THREADS) {
    constexpr int TOGETHER = GP_NEAREST_TILE_ROWS / WARPS / 3,
                  FARTHEST = GP_NEAREST_SEARCH + TOGETHER;
    __shared__ bool offers[GP_NEAREST_TILE_ROWS + 2 * GP_NEAREST_SEARCH + TOGETHER]; /* by row */
    __shared__ uint32_t ways[2 * FARTHEST]; /* the costs of the steps from -FARTHEST on */
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_nearest_args args = a.args;
    args.shrink = false;
    key_tile t(a);
    int lane = threadIdx.x % 32, count = t.rows + 2 * t.reach;
    if (int steps = (int)threadIdx.x - FARTHEST; steps < FARTHEST)
        ways[threadIdx.x] = abs(steps) > t.reach
                                ? args.limit + 1
                                : (uint32_t)(gp_nearest_way(args.line, steps) >> 32);
#pragma unroll 4
    for (int i = threadIdx.x / 32; i < count; i += WARPS) {
        label_row row = t.labels(i);
        uint32_t labels[3];
#pragma unroll
        for (int k = 0; k < 3; k++) {
            int offset = lane + (k - 1) * 32, x = t.first + offset;
            bool is_near = offset >= -args.x.reach && offset < 32 + args.x.reach;
            labels[k] = is_near && x >= 0 && x < row.width ? row.labels[x] : 0;
        }
        uint64_t key = t.keys[i * 32] = expanding_key(args, labels);
        bool any = __any_sync(GP_ALL_LANES, (uint32_t)key != 0);
        if (lane == 0)
            offers[i] = any;
    }
    __syncthreads();
    for (int i = threadIdx.x / 32 * TOGETHER; i < t.rows; i += WARPS * TOGETHER) {
        uint64_t best[TOGETHER];
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
            best[k] = gp_nearest_nothing(&args, 0);
        for (int from = i, end = min(i + TOGETHER + 2 * t.reach, count); from < end; from += 32)
            for (uint32_t rest =
                     __ballot_sync(GP_ALL_LANES, from + lane < end && offers[from + lane]);
                 rest; rest &= rest - 1) {
                int row = from + __ffs(rest) - 1;
                uint64_t key = t.keys[row * 32];
                const uint32_t *way = ways + FARTHEST + i + t.reach - row;
#pragma unroll
                for (int k = 0; k < TOGETHER; k++)
                    best[k] = min(best[k], key + ((uint64_t)way[k] << 32));
            }
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
            if (i + k < t.rows)
                t.put(args, i + k, t.first + lane < a.out.width ? best[k] : 0);
    }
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
    if (a.out.map[blockIdx.y] < 0 || index >= a.shape.lines * a.bands || !*far_flag(a, 0, index))
        return;
    gp_nearest_line line =
        gp_nearest_line_of(&a.in, &a.out, blockIdx.y, a.shape, index % a.shape.lines);
    int first = (int)(index / a.shape.lines) * GP_NEAREST_BAND;
    gp_parabola stack[GP_NEAREST_BAND];
    gp_nearest_sweep_far(&a.args, &line, {first, min(first + GP_NEAREST_BAND, a.shape.length) - 1},
                         stack);
}
