#include "kernels/segment/distance.h"
#include "kernels/segment/words.cuh"

/* Beyond this many steps the search costs more than the envelope. */
constexpr int SEARCH_STEPS = 32;

/* A distance along a row for which there is no clear bit. */
constexpr int NO_ZERO = 1 << 30;

/* From the word's first pixel back to the nearest clear bit. */
GP_DEVICE int gap_before(const gp_word &word) {
    for (int i = 1; i <= word.column; i++)
        if (uint32_t zeros = ~word.at[-i])
            return (i - 1) * 32 + __clz(zeros) + 1;
    return NO_ZERO;
}

/* From the word's last pixel on to the nearest one; the bits past the width are not pixels. */
GP_DEVICE int gap_after(const gp_word &word, int width) {
    for (int i = 1; (word.column + i) * 32 < width; i++)
        if (uint32_t zeros = ~word.at[i]) {
            int gap = (i - 1) * 32 + __ffs(zeros);
            return word.column * 32 + 31 + gap < width ? gap : NO_ZERO;
        }
    return NO_ZERO;
}

GP_KERNEL(distance_x, gp_distance_kernel_args, GP_DISTANCE_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = gp_own_word(a.in, a.out, a.out.height);
    uint32_t inside = gp_bits_through(min(a.out.width - word.column * 32, 32) - 1);
    uint32_t own_zeros = ~word.bits & inside;
    int own_before = word.bits & 1 ? gap_before(word) : NO_ZERO;
    int own_after = word.bits >> 31 ? gap_after(word, a.out.width) : NO_ZERO;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, 0);
    gp_paint_words(out, word, [&](int lane, uint32_t bits, int first) {
        uint32_t zeros = __shfl_sync(GP_ALL_LANES, own_zeros, lane);
        int before = __shfl_sync(GP_ALL_LANES, own_before, lane);
        int after = __shfl_sync(GP_ALL_LANES, own_after, lane);
        gp_pack<float, 4> quad = {};
        if (bits >> first & 15)
            for (int x = first, i = 0; i < 4; x++, i++) {
                uint32_t left = zeros << (31 - x), right = zeros >> x;
                int steps =
                    min(left ? __clz(left) : before + x, right ? __ffs(right) - 1 : after + 31 - x);
                float squared = steps >= NO_ZERO ? INFINITY : (float)steps * (float)steps;
                quad.at[i] = bits >> x & 1 ? squared : 0;
            }
        return quad;
    });
}

GP_DEVICE uint8_t *far_flag(const gp_distance_kernel_args &a, int band, int64_t line) {
    return a.far + (((int64_t)blockIdx.y * a.bands + band) * a.shape.lines + line) / 4;
}

GP_DEVICE float largest(const gp_pack<float, 4> &quad) {
    return fmaxf(fmaxf(quad.at[0], quad.at[1]), fmaxf(quad.at[2], quad.at[3]));
}

/* A step past the line's end reads the end again, at too high a cost, which does no harm. */
GP_DEVICE bool search(const gp_distance_kernel_args &a, const float *in, int i,
                      gp_pack<float, 4> &best) {
    int last = a.shape.length - 1, reach = max(i, last - i);
    for (int step = 1; step <= reach && largest(best) > a.args.weight * (float)(step * step);) {
        if (step > SEARCH_STEPS)
            return false;
#pragma unroll
        for (int repeat = 0; repeat < 4; repeat++, step++) {
            auto before = gp_load_pack<4>(in + max(i - step, 0) * a.shape.lines);
            auto after = gp_load_pack<4>(in + min(i + step, last) * a.shape.lines);
            for (int k = 0; k < 4; k++)
                best.at[k] = fminf(best.at[k], fmaf(a.args.weight, (float)(step * step),
                                                    fminf(before.at[k], after.at[k])));
        }
    }
    return true;
}

/* A warp takes 32 x 4 samples, which meets fewer objects than one long row would. Along Z the
 * blocks go down the lines first, so that the slices they share are still in cache. */
GP_KERNEL(distance_search, gp_distance_kernel_args, GP_DISTANCE_THREADS) {
    bool down_first = a.args.lattice.depth > 1;
    unsigned minor = down_first ? a.tiles_down : a.tiles_across;
    unsigned fast = blockIdx.x % minor, slow = blockIdx.x / minor;
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int64_t line = (int64_t)(down_first ? slow : fast) * GP_DISTANCE_TILE_COLUMNS +
                   (warp % 4 * 32 + lane % 8 * 4);
    int i = (down_first ? fast : slow) * GP_DISTANCE_TILE_ROWS + warp / 4 * 4 + lane / 8;
    if (a.out.map[blockIdx.y] < 0 || line >= a.shape.lines || i >= a.shape.length)
        return;
    const float *in = (const float *)gp_view_row(&a.in, blockIdx.y, 0) + line;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, 0) + line;
    auto best = gp_load_pack<4>(in + i * a.shape.lines);
    if (largest(best) > 0) {
        if (!search(a, in, i, best))
            *far_flag(a, i / GP_DISTANCE_BAND, line) = 1;
        for (int k = 0; k < 4; k++)
            best.at[k] = gp_sweep_finish(best.at[k], &a.args);
    }
    gp_store_pack(out + i * a.shape.lines, best);
}

/* Where on its line sample `i` finds its minimum. */
GP_DEVICE int nearest_source(const gp_distance_kernel_args &a, const float *in, int i) {
    int last = a.shape.length - 1, reach = max(i, last - i), source = i;
    double weight = a.args.weight, best = in[i * a.shape.lines];
    for (int step = 1; step <= reach && best > weight * step * step;) {
#pragma unroll
        for (int repeat = 0; repeat < 8; repeat++, step++) {
            int before = max(i - step, 0), after = min(i + step, last);
            float low = in[before * a.shape.lines], high = in[after * a.shape.lines];
            double offer = fma(weight * step, (double)step, (double)fminf(low, high));
            if (offer < best) {
                best = offer;
                source = low < high ? before : after;
            }
        }
    }
    return source;
}

/* The place of the minimum never moves backwards along a line. So a band's minima all lie between
 * those of its first and last samples. */
GP_KERNEL(distance_envelope, gp_distance_kernel_args, GP_DISTANCE_THREADS) {
    int64_t index = (int64_t)blockIdx.x * GP_DISTANCE_THREADS + threadIdx.x;
    if (index >= a.shape.lines * a.bands || !*far_flag(a, 0, index))
        return;
    int64_t line = index % a.shape.lines;
    int first = (int)(index / a.shape.lines) * GP_DISTANCE_BAND;
    const float *in = (const float *)gp_view_row(&a.in, blockIdx.y, 0) + line;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, 0) + line;
    gp_interval wanted = {first, min(first + GP_DISTANCE_BAND, a.shape.length) - 1};
    gp_interval sources = {nearest_source(a, in, wanted.first), nearest_source(a, in, wanted.last)};
    gp_parabola stack[GP_DISTANCE_BAND];
    gp_sweep_envelope(in, out, a.shape.lines, sources, wanted, &a.args, stack);
}
