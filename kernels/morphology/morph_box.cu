/* Both axes of a box in one pass over device memory. A block makes RUN rows of a tile. First each
 * thread takes a word's worth of columns down the rows, from global memory to shared; then each
 * takes a run of RUN columns along a line of that. Packed samples are regrouped in between, so that
 * a word holds one column of two rows and both steps are the same code. */
#include "kernels/morphology/morph_words.cuh"

constexpr int RUN = GP_MORPH_RUN, LINES = 32, CORE_READS = 8;

/* out[i] = the greatest of read(0, i) to read(0, i + length - 1), where read(j, i) is key j + i and
 * `i` is known at compile time. After van Herk, and Gil and Werman: the windows of GROUP neighbours
 * share a core, to which each adds a running maximum from either side. GROUP <= length + 1. */
template <class W, int GROUP, class Read>
GP_DEVICE void slide_groups(uint32_t (&out)[RUN], int length, Read read) {
    constexpr int GROUPS = RUN / GROUP, STEPS = GP_MAX(CORE_READS / GROUPS, 1);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        out[i] = i % GROUP == GROUP - 1 ? W::NONE : read(0, i);
#pragma unroll 1
    for (int j = GROUP - 1; j < length; j += STEPS) {
#pragma unroll
        for (int first = 0; first < RUN; first += GROUP) {
            uint32_t keys[STEPS];
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                keys[step] = j + step < length ? read(j, first + step) : W::NONE;
#pragma unroll
            for (int step = 0; step < STEPS; step++)
                out[first + GROUP - 1] = W::join(out[first + GROUP - 1], keys[step]);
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
            uint32_t key = read(length, i - 1);
            running = i == first + 1 ? key : W::join(running, key);
            out[i] = W::join(out[i], running);
        }
    }
}

template <class W, class Read>
GP_DEVICE void slide(uint32_t (&out)[RUN], int length, Read read) {
    if (length >= 31)
        slide_groups<W, 32>(out, length, read);
    else if (length >= 15)
        slide_groups<W, 16>(out, length, read);
    else if (length >= 7)
        slide_groups<W, 8>(out, length, read);
    else if (length >= 3)
        slide_groups<W, 4>(out, length, read);
    else
        slide_groups<W, 2>(out, length, read);
}

/* Shared memory is LINES lines of an odd pitch, which keeps a warp's threads in separate banks
 * along either axis. With 32-bit samples a line is a row. With packed ones, line i has the even
 * columns of rows i and i + 16, and line i + 16 their odd columns. */
template <class T>
GP_DEVICE void slide_down(const gp_morph_launch &a, uint32_t *lines, int pitch) {
    using W = words<T>;
    int x = tile_left(a) - a.margin + (int)threadIdx.x * W::SAMPLES;
    int top = tile_top(a) - a.args.y.before, last = a.in.height - 1;
    uint32_t inside = W::inside(x, a.in.width), flip = W::flip(a.args), keys[RUN] = {};
    if (inside) {
        const char *column = (const char *)gp_view_row(&a.in, blockIdx.y, 0) + x * sizeof(T);
        uint32_t pitch_bytes = (uint32_t)a.in.pitch * sizeof(T);
        slide<W>(keys, gp_morph_length(a.args.y), [&](int j, int i) {
#if __CUDA_ARCH__ >= 900
            uint32_t y = __viaddmin_s32_relu(top + j, i, last);
#else
            uint32_t y = gp_morph_clamp(top + j + i, last + 1);
#endif
            return W::load_word((const T *)(column + (uint64_t)y * pitch_bytes)) ^ flip;
        });
    }
#pragma unroll
    for (int i = 0; i < LINES; i++) {
        uint32_t word = W::only(keys[i], inside);
        if constexpr (W::SAMPLES == 2)
            word = i < 16 ? __byte_perm(keys[i], keys[i + 16], LOW_HALVES)
                          : __byte_perm(keys[i - 16], keys[i], HIGH_HALVES) & -(inside >> 31);
        lines[i * pitch + threadIdx.x] = word;
    }
}

/* The thread's run is number `run` of line `line`. */
template <class T>
GP_DEVICE void slide_along(const gp_morph_launch &a, const uint32_t *lines, int pitch, int line,
                           int run, uint32_t (&keys)[RUN]) {
    using W = words<T>;
    int left = a.margin - a.args.x.before + run * RUN;
    slide<W>(keys, gp_morph_length(a.args.x), [&](int j, int i) {
        int x = left + j + i % W::SAMPLES;
        if constexpr (W::SAMPLES == 2)
            return lines[(line + (x & 1) * 16) * pitch + (x >> 1) + i / 2];
        return lines[line * pitch + x + i];
    });
}

/* Puts a run back in shared memory as rows of quads, so that it can be stored in whole sectors. */
template <class T>
GP_DEVICE void stage(quad *rows, int pitch, int line, int run, const uint32_t (&keys)[RUN]) {
    constexpr int SAMPLES = words<T>::SAMPLES, QUADS = RUN / SAMPLES / QUAD;
#pragma unroll
    for (int half = 0; half < SAMPLES; half++) {
#pragma unroll
        for (int q = 0; q < QUADS; q++) {
            quad result;
#pragma unroll
            for (int i = 0; i < QUAD; i++) {
                const uint32_t *from = &keys[(q * QUAD + i) * SAMPLES];
                result.at[i] = SAMPLES == 1 ? from[0]
                                            : __byte_perm(from[0], from[SAMPLES - 1],
                                                          half ? HIGH_HALVES : LOW_HALVES);
            }
            rows[(line + half * 16) * pitch + run * QUADS + q] = result;
        }
    }
}

template <class T>
GP_DEVICE void box(const gp_morph_launch &a) {
    using W = words<T>;
    uint32_t *lines = gp_shared<uint32_t>();
    int pitch = a.tile_words | 1, thread = threadIdx.x;
    if (thread < a.tile_words)
        slide_down<T>(a, lines, pitch);
    __syncthreads();

    int quads = a.tile_width / (QUAD * W::SAMPLES);
    int line = thread % (LINES / W::SAMPLES), run = thread / (LINES / W::SAMPLES);
    bool has_run = run * RUN < a.tile_width;
    uint32_t keys[RUN];
    if (has_run)
        slide_along<T>(a, lines, pitch, line, run, keys);
    __syncthreads();
    quad *rows = gp_shared<quad>();
    if (has_run)
        stage<T>(rows, quads + 1, line, run, keys);

    /* The threads that have runs are QUAD times as many as the quads of a row. */
    int row = thread / quads, q = thread % quads;
    int x = tile_left(a) + q * QUAD * W::SAMPLES, y = tile_top(a) + row;
    int rows_left = has_run && x < a.out.width ? a.out.height - y : 0;
    int64_t offset = (int64_t)y * a.out.pitch + x;
    quad image[RUN / QUAD] = {};
#pragma unroll
    for (int i = 0; i < RUN; i += QUAD)
        if (i < rows_left)
            image[i / QUAD] = W::load_image(a, blockIdx.y, offset + (int64_t)i * a.out.pitch);
    T *out = (T *)gp_view_row(&a.out, blockIdx.y, 0) + offset;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < RUN; i += QUAD)
        if (i < rows_left)
            W::finish(a.args, out + (int64_t)i * a.out.pitch, rows[(row + i) * (quads + 1) + q],
                      image[i / QUAD]);
}

GP_MORPH_KERNELS(box, GP_MORPH_BOX_THREADS, 2)
