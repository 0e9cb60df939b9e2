/* One pass of a filter of any length. A block stages its lines in shared memory, for a segment of
 * the taps at a time. Each lane has a line, and each warp a run of outputs along it. */
#include "kernels/linear/floats.cuh"
#include "kernels/linear/separable.h"

constexpr int LINES = GP_LONG_LINES, STRETCH = GP_LONG_STRETCH, WARPS = GP_LONG_THREADS / 32;
constexpr int RUN = STRETCH / WARPS;
constexpr int SEGMENT = 96; /* taps; the most that fit 48 KiB */
constexpr int STAGED = STRETCH + SEGMENT;

struct staged_lines {
    alignas(16) float at[LINES][STAGED + 4]; /* an odd number of quads avoids bank conflicts */
    alignas(16) float weights[SEGMENT];
    alignas(16) int sources[STAGED]; /* of each position, by the border rule */
};

template <int TAPS>
GP_DEVICE void add_taps(float (&sums)[RUN], const float *samples, const float *weights) {
    auto window = gp_load_pack<RUN + GP_ROUND_UP(TAPS - 1, 4)>(samples);
    auto weight = gp_load_pack<GP_ROUND_UP(TAPS, 4)>(weights);
#pragma unroll
    for (int j = 0; j < RUN + TAPS - 1; j++)
#pragma unroll
        for (int k = 0; k < TAPS; k++)
            if (j - k >= 0 && j - k < RUN)
                sums[j - k] = fmaf(weight.at[k], window.at[j], sums[j - k]);
}

/* `taps` is a whole segment, or odd. Padding with zero weights would spread NaN too far. */
GP_DEVICE void add_segment(float (&sums)[RUN], const float *samples, const float *weights,
                           int taps) {
    int k = 0;
#pragma unroll 1
    for (; k + 16 <= taps; k += 16)
        add_taps<16>(sums, samples + k, weights + k);
#pragma unroll 1
    for (; k + 4 <= taps; k += 4)
        add_taps<4>(sums, samples + k, weights + k);
    if (taps - k == 3)
        add_taps<3>(sums, samples + k, weights + k);
    else if (taps - k == 1)
        add_taps<1>(sums, samples + k, weights + k);
}

/* Position 0 of the tile is `first` in lines of `length`. */
GP_DEVICE void clear_outside(staged_lines &t, int first, int length) {
    __syncthreads();
    for (int p = threadIdx.x; p < STAGED; p += GP_LONG_THREADS)
        if (first + p < 0 || first + p >= length)
            for (int line = 0; line < LINES; line++)
                t.at[line][p] = 0;
}

/* Sums the stretch that begins at `start`, in lines of `length`. `stage` fills the tile from its
 * `sources`; those that no output needs repeat the last, which costs less than skipping them. */
template <class Stage>
GP_DEVICE void filter_lines(const gp_separable_long_kernel_args &a, staged_lines &t, int radius,
                            int start, int length, float (&sums)[RUN], Stage stage) {
    int run = threadIdx.x / 32 * RUN;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        sums[i] = -0.0F;
    for (int done = 0; done <= 2 * radius; done += SEGMENT) {
        int taps = min(SEGMENT, 2 * radius + 1 - done);
        int first = start - radius + done,
            last = min(start + STRETCH, length) - radius + done + taps - 2;
        for (int p = threadIdx.x; p < STAGED; p += GP_LONG_THREADS)
            t.sources[p] = max(gp_border_index(min(first + p, last), length, a.args.border), 0);
        __syncthreads();
        if ((int)threadIdx.x < taps)
            t.weights[threadIdx.x] = a.weights[done + threadIdx.x];
        stage();
        if (a.args.border == GP_BORDER_CONSTANT)
            clear_outside(t, first, length);
        __syncthreads();
        if (start + run < length)
            add_segment(sums, &t.at[threadIdx.x % 32][run], t.weights, taps);
    }
}

template <class T>
GP_DEVICE void stage_columns(staged_lines &t, const T *column, int pitch) {
    constexpr int REPEATS = STAGED / (4 * WARPS);
    int first = threadIdx.x / 32 * 4;
    gp_pack<float, 4> quads[REPEATS];
#pragma unroll
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        auto rows = gp_load_pack<4>(&t.sources[first + repeat * 4 * WARPS]);
#pragma unroll
        for (int n = 0; n < 4; n++)
            quads[repeat].at[n] = gp_to_float(*gp_below(column, rows.at[n], pitch));
    }
#pragma unroll
    for (int repeat = 0; repeat < REPEATS; repeat++)
        gp_store_pack(&t.at[threadIdx.x % 32][first + repeat * 4 * WARPS], quads[repeat]);
}

GP_KERNEL(separable_columns, gp_separable_long_kernel_args, GP_LONG_THREADS, 3) {
    __shared__ staged_lines t;
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_corner corner = gp_tile_corner(a.in.width, LINES, STRETCH);
    int x = corner.x + threadIdx.x % 32, y = corner.y + threadIdx.x / 32 * RUN;
    float sums[RUN];
    filter_lines(a, t, a.args.radius_y, corner.y, a.in.height, sums, [&] {
        gp_with_samples(a.in, blockIdx.y, [&](auto *plane) {
            stage_columns(t, plane + min(x, a.in.width - 1), a.in.pitch);
        });
    });
    float *out = gp_below(gp_float_plane(a.between, a.out) + x, y, a.out.pitch);
    int rows = x < a.out.pitch ? a.out.height - y : 0;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (i < rows)
            *gp_below(out, i, a.out.pitch) = sums[i];
}

GP_DEVICE void stage_rows(const gp_separable_long_kernel_args &a, staged_lines &t, int y0) {
    constexpr int REPEATS = STAGED / 32, EACH = LINES / WARPS;
    int lane = threadIdx.x % 32, first = threadIdx.x / 32 * EACH;
    float samples[EACH][REPEATS];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        int y = min(y0 + first + i, a.out.height - 1);
        const float *row = gp_below(gp_float_plane(a.between, a.out), y, a.out.pitch);
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++)
            samples[i][repeat] = *gp_below(row, t.sources[lane + 32 * repeat], 1);
    }
#pragma unroll
    for (int i = 0; i < EACH; i++)
#pragma unroll
        for (int repeat = 0; repeat < REPEATS; repeat++)
            t.at[first + i][lane + 32 * repeat] = samples[i][repeat];
}

/* The runs go through the tile, so that a warp writes along a row. */
GP_DEVICE void write_rows(const gp_separable_long_kernel_args &a, staged_lines &t, gp_corner corner,
                          const float (&sums)[RUN]) {
    constexpr int ACROSS = STRETCH / 4;
    gp_pack<float, RUN> run;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        run.at[i] = sums[i];
    __syncthreads();
    gp_store_pack(&t.at[threadIdx.x % 32][threadIdx.x / 32 * RUN], run);
    __syncthreads();
    int x = threadIdx.x % ACROSS * 4;
    int rows = corner.x + x < a.out.width ? min(LINES, a.out.height - corner.y) : 0;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, corner.y) + corner.x + x;
    for (int i = threadIdx.x / ACROSS; i < rows; i += GP_LONG_THREADS / ACROSS)
        gp_store_pack(gp_below(out, i, a.out.pitch),
                      gp_divided(gp_load_pack<4>(&t.at[i][x]), a.args.divisor));
}

GP_KERNEL(separable_rows, gp_separable_long_kernel_args, GP_LONG_THREADS, 3) {
    __shared__ staged_lines t;
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_corner corner = gp_tile_corner(a.in.width, STRETCH, LINES);
    float sums[RUN];
    filter_lines(a, t, a.args.radius_x, corner.x, a.in.width, sums,
                 [&] { stage_rows(a, t, corner.y); });
    write_rows(a, t, corner, sums);
}
