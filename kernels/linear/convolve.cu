/* A block stages its tile for a segment of the weights' columns at a time. Each thread has a run of
 * outputs down one column, so a sample that it loads serves a whole chunk of weights. */
#include "kernels/linear/convolve.h"
#include "kernels/linear/floats.cuh"

constexpr int TILE = GP_CONVOLVE_TILE, PITCH = GP_CONVOLVE_PITCH, CHUNK = GP_CONVOLVE_CHUNK;
constexpr int THREADS = GP_CONVOLVE_THREADS, RUN = TILE * TILE / THREADS;
constexpr int LOADED_ROWS = TILE + 8;

/* A thread's share of the rows of one column, every STEP-th from its own. For a kernel of up to
 * nine rows one share covers the tile, so all its loads are in flight together. */
template <int STEP, class T>
struct column_share {
    enum { COUNT = GP_CEIL_DIV(LOADED_ROWS, STEP) };
    T samples[COUNT];

    __device__ __forceinline__ void load(const gp_convolve_kernel_args &a, const T *plane,
                                         const int *source_rows, int x, int first) {
        int source = gp_border_index(x, a.in.width, a.args.border);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            int y = source_rows[min(first + i * STEP, TILE + a.args.rows - 2)];
            samples[i] = (source | y) < 0 ? T() : *gp_below(plane + source, y, a.in.pitch);
        }
    }

    __device__ __forceinline__ void store(int first, int end, float *column) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (first + i * STEP < end)
                column[(first + i * STEP) * PITCH] = gp_to_float(samples[i]);
    }
};

template <class T>
GP_DEVICE void stage(const gp_convolve_kernel_args &a, const T *plane, const int *source_rows,
                     int x0, float *tile) {
    constexpr int EXTRA = PITCH - TILE;
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
    int extra_x = TILE + threadIdx.x % EXTRA, extra_y = threadIdx.x / EXTRA;
    for (int done = 0, rows = TILE + a.args.rows - 1; done < rows; done += LOADED_ROWS) {
        column_share<THREADS / TILE, T> within;
        column_share<THREADS / EXTRA, T> extra;
        within.load(a, plane, source_rows, x0 + x, done + y);
        extra.load(a, plane, source_rows, x0 + extra_x, done + extra_y);
        within.store(done + y, min(done + LOADED_ROWS, rows), tile + x);
        extra.store(done + extra_y, min(done + LOADED_ROWS, rows), tile + extra_x);
    }
}

template <int TAPS>
GP_DEVICE void add_taps(float (&sums)[RUN], const float *samples, const float *weights) {
    auto weight = gp_load_pack<GP_ROUND_UP(TAPS, 4)>(weights);
    float window[RUN + TAPS - 1];
#pragma unroll
    for (int j = 0; j < RUN + TAPS - 1; j++)
        window[j] = samples[j * PITCH];
#pragma unroll
    for (int k = 0; k < TAPS; k++) {
        if (weight.at[k] == 0)
            continue;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            sums[i] = fmaf(weight.at[k], window[i + k], sums[i]);
    }
}

GP_DEVICE void add_column(float (&totals)[RUN], const float *samples, const float *weights,
                          int rows) {
    float sums[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        sums[i] = -0.0F;
    int done = 0;
#pragma unroll 1
    for (; done + 3 < rows; done += CHUNK)
        add_taps<CHUNK>(sums, samples + done * PITCH, weights + done);
    if (done < rows)
        add_taps<3>(sums, samples + done * PITCH, weights + done);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        totals[i] += sums[i];
}

GP_KERNEL(convolve_planes, gp_convolve_kernel_args, THREADS, 3) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_corner corner = gp_tile_corner(a.in.width, TILE, TILE);
    int stride = gp_convolve_stride(&a.args);
    int x = threadIdx.x % TILE, y = threadIdx.x / TILE * RUN;
    int *source_rows = gp_shared<int>();
    float *tile = gp_shared<float>() + TILE + stride;
    if ((int)threadIdx.x < TILE + stride)
        source_rows[threadIdx.x] = gp_border_index(corner.y - a.args.rows / 2 + (int)threadIdx.x,
                                                   a.in.height, a.args.border);
    int rows = corner.x + x < a.out.pitch ? a.out.height - corner.y - y : 0;
    float totals[RUN] = {};
    for (int done = 0; done < a.args.columns; done += GP_CONVOLVE_SEGMENT) {
        int columns = min((int)GP_CONVOLVE_SEGMENT, a.args.columns - done);
        __syncthreads();
        gp_with_samples(a.in, blockIdx.y, [&](auto *plane) {
            stage(a, plane, source_rows, corner.x - a.args.columns / 2 + done, tile);
        });
        __syncthreads();
        for (int c = 0; c < columns && rows > 0; c++)
            add_column(totals, tile + y * PITCH + x + c, a.weights + (done + c) * stride,
                       a.args.rows);
    }
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, corner.y + y) + corner.x + x;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (i < rows)
            *gp_below(out, i, a.out.pitch) = totals[i];
}
