/* Both axes of a box in one pass over device memory. A block makes RUN rows of a tile. First each
 * thread takes a word's worth of columns down the rows, from global memory to shared; then each
 * takes a run of RUN columns along a line of that. Packed samples are regrouped in between, so that
 * a word holds one column of two rows and both steps are the same code. */
#include "kernels/morphology/morph_words.cuh"

constexpr int RUN = GP_MORPH_RUN, LINES = 32, CORE_READS = 8;

/* out[i] = the greatest of ordinals i to i + length - 1, where seek(j)(i) reads ordinal j + i,
 * cheaply if `i` is a constant. After van Herk, and Gil and Werman: the windows of GROUP neighbours
 * share a core, to which each adds a running maximum from either side. GROUP <= length + 1. */
template <class W, int GROUP, class Seek>
GP_DEVICE void slide_groups(uint32_t (&out)[RUN], int length, Seek seek) {
    constexpr int GROUPS = RUN / GROUP, STEPS = GP_MAX(CORE_READS / GROUPS, 1);
    auto before = seek(0), after = seek(length);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        out[i] = i % GROUP == GROUP - 1 ? W::NONE : before(i);
#pragma unroll 1
    for (int j = GROUP - 1; j < length; j += STEPS) {
        auto core = seek(j);
#pragma unroll
        for (int first = 0; first < RUN; first += GROUP) {
            uint32_t ordinals[STEPS];
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                ordinals[step] = j + step < length ? core(first + step) : W::NONE;
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                out[first + GROUP - 1] = W::join(out[first + GROUP - 1], ordinals[step]);
        }
    }
#pragma unroll
    for (int first = 0; first < RUN; first += GROUP) {
#pragma unroll
        for (int i = first + GROUP - 2; i >= first; i--)
            out[i] = W::join(out[i], out[i + 1]);
        uint32_t running = W::NONE;
#pragma unroll
        for (int i = first + 1; i < first + GROUP; i++) {
            uint32_t ordinal = after(i - 1);
            running = i == first + 1 ? ordinal : W::join(running, ordinal);
            out[i] = W::join(out[i], running);
        }
    }
}

template <class W, class Seek>
GP_DEVICE void slide(uint32_t (&out)[RUN], int length, Seek seek) {
    if (length >= 31)
        slide_groups<W, 32>(out, length, seek);
    else if (length >= 15)
        slide_groups<W, 16>(out, length, seek);
    else if (length >= 7)
        slide_groups<W, 8>(out, length, seek);
    else if (length >= 3)
        slide_groups<W, 4>(out, length, seek);
    else
        slide_groups<W, 2>(out, length, seek);
}

/* Shared memory is LINES lines of an odd pitch, which keeps a warp's threads in separate banks
 * along either axis. With 32-bit samples a line is a row. With packed ones, line i has the even
 * columns of rows i and i + 16, and line i + 16 their odd columns. */
template <class T>
GP_DEVICE void slide_down(const gp_morph_kernel_args &a, uint32_t *lines, int pitch) {
    using W = words<T>;
    int x = tile_left(a) - a.margin + (int)threadIdx.x * W::SAMPLES;
    int top = tile_top(a) - a.args.y.before;
    uint32_t inside = W::inside(x, a.in.width), flip = W::flip(a.args), ordinals[RUN] = {};
    if (inside) {
        column_strip<T> in(a.in, gp_view_row(&a.in, blockIdx.y, 0), x);
        slide<W>(ordinals, gp_morph_length(a.args.y), [&](int j) {
            return [&in, flip, y = top + j](int i) { return W::load_word(in.row(y, i)) ^ flip; };
        });
    }
#pragma unroll
    for (int i = 0; i < LINES; i++) {
        uint32_t word = W::only(ordinals[i], inside);
        if constexpr (W::SAMPLES == 2)
            word = i < 16
                       ? __byte_perm(ordinals[i], ordinals[i + 16], LOW_HALVES)
                       : __byte_perm(ordinals[i - 16], ordinals[i], HIGH_HALVES) & -(inside >> 31);
        lines[i * pitch + threadIdx.x] = word;
    }
}

/* The thread's run is number `run` of line `line`. */
template <class T>
GP_DEVICE void slide_along(const gp_morph_kernel_args &a, const uint32_t *lines, int pitch,
                           int line, int run, uint32_t (&ordinals)[RUN]) {
    using W = words<T>;
    int left = a.margin - a.args.x.before + run * RUN;
    auto column = [&](int x) {
        return lines +
               (W::SAMPLES == 2 ? (line + (x & 1) * 16) * pitch + (x >> 1) : line * pitch + x);
    };
    slide<W>(ordinals, gp_morph_length(a.args.x), [&](int j) {
        return [even = column(left + j), odd = column(left + j + 1)](int i) {
            return (i % W::SAMPLES ? odd : even)[i / W::SAMPLES];
        };
    });
}

/* Puts a run back in shared memory as rows of quads, so that it can be stored in whole sectors. */
template <class T>
GP_DEVICE void stage(quad *rows, int pitch, int line, int run, const uint32_t (&ordinals)[RUN]) {
    constexpr int SAMPLES = words<T>::SAMPLES, QUADS = RUN / SAMPLES / QUAD;
#pragma unroll
    for (int half = 0; half < SAMPLES; half++) {
#pragma unroll
        for (int q = 0; q < QUADS; q++) {
            quad result;
#pragma unroll
            for (int i = 0; i < QUAD; i++) {
                const uint32_t *from = &ordinals[(q * QUAD + i) * SAMPLES];
                result.at[i] = SAMPLES == 1 ? from[0]
                                            : __byte_perm(from[0], from[SAMPLES - 1],
                                                          half ? HIGH_HALVES : LOW_HALVES);
            }
            rows[(line + half * 16) * pitch + run * QUADS + q] = result;
        }
    }
}

template <class T>
GP_DEVICE void box(const gp_morph_kernel_args &a) {
    using W = words<T>;
    uint32_t *lines = gp_shared<uint32_t>();
    int pitch = a.tile_words | 1, thread = threadIdx.x;
    if (thread < a.tile_words)
        slide_down<T>(a, lines, pitch);
    __syncthreads();

    int quads = a.tile_width / (QUAD * W::SAMPLES);
    int line = thread % (LINES / W::SAMPLES), run = thread / (LINES / W::SAMPLES);
    bool has_run = run * RUN < a.tile_width;
    uint32_t ordinals[RUN];
    if (has_run)
        slide_along<T>(a, lines, pitch, line, run, ordinals);
    __syncthreads();
    quad *rows = gp_shared<quad>();
    if (has_run)
        stage<T>(rows, quads + 1, line, run, ordinals);
    __syncthreads();
    if (!has_run)
        return;

    /* There are QUAD threads with a run for each quad of a row. */
    int row = (unsigned)thread / quads, q = thread - row * quads;
    const quad *first = rows + row * (quads + 1) + q;
    write_rows<T, RUN / QUAD, QUAD>(a, tile_left(a) + q * QUAD * W::SAMPLES, tile_top(a) + row,
                                    [&](int i) { return first[i * QUAD * (quads + 1)]; });
}

/* Bounds that allow 72 registers: with more, too few blocks are resident, and with fewer it spills.
 */
GP_MORPH_KERNELS(box, GP_MORPH_BOX_THREADS + 64, 2)
