#include "kernels/morphology/morph_words.cuh"

/* The quad at column x, a multiple of its length, reading the nearest sample beyond the row. */
template <class T>
GP_DEVICE quad load_nearest(const T *row, int x, int width) {
    using W = words<T>;
    constexpr int SAMPLES = QUAD * W::SAMPLES;
    if (x >= 0 && x + SAMPLES <= width)
        return W::load_quad(row + x);
    using bits = std::conditional_t<W::IS_FLOAT, uint32_t, T>;
    quad result = {};
#pragma unroll
    for (int i = 0; i < SAMPLES; i++)
        result.at[i / W::SAMPLES] |= (uint32_t)((const bits *)row)[gp_morph_clamp(x + i, width)]
                                     << i % W::SAMPLES * 16;
    return result;
}

/* The greatest ordinal of read(offset), over the taps of a span. */
template <class W, class Read>
GP_DEVICE quad join_taps(const gp_morph_args &args, gp_morph_span span, Read read) {
    quad best = {{W::NONE, W::NONE, W::NONE, W::NONE}};
#pragma unroll 4
    for (int tap = -span.before; tap < span.after + args.stride; tap += args.stride) {
        quad samples = read(min(tap, span.after));
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            best.at[i] = W::join(best.at[i], samples.at[i] ^ W::flip(args));
    }
    return best;
}

template <class T>
GP_DEVICE void taps(const gp_morph_kernel_args &a) {
    using W = words<T>;
    int item = blockIdx.y, y = tile_top(a) + (int)threadIdx.y;
    int x = tile_left(a) + (int)threadIdx.x * QUAD * W::SAMPLES;
    if (x >= a.out.width || y >= a.out.height)
        return;
    const T *in = (const T *)gp_view_row(&a.in, item, 0);
    int64_t pitch = a.out.pitch, offset = y * pitch + x;
    quad best;
    if (gp_morph_length(a.args.x) > 1) {
        best = join_taps<W>(a.args, a.args.x, [&](int dx) {
            return load_nearest(in + y * pitch, x + dx, a.in.width);
        });
    } else if (gp_morph_length(a.args.y) > 1) {
        best = join_taps<W>(a.args, a.args.y, [&](int dy) {
            return W::load_quad(in + gp_morph_clamp(y + dy, a.in.height) * pitch + x);
        });
    } else {
        int z = gp_window_index(a.items[item], a.args.frames);
        best = join_taps<W>(a.args, a.args.z, [&](int dz) {
            return W::load_quad((const T *)gp_morph_plane(&a.in, item, z, &a.args, dz) + offset);
        });
    }
    write_rows<T, 1, 1>(a, x, y, [&](int) { return best; });
}

GP_MORPH_KERNELS(taps, GP_MORPH_TAPS_THREADS)
