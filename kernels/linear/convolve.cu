/* A block stages its tile for a segment of the weights' columns at a time. Each thread has a run of
 * outputs down one column, so a sample that it loads serves a whole chunk of weights. */
#include "kernels/linear/convolve.h"
#include "kernels/linear/floats.cuh"

constexpr int TILE = GP_CONVOLVE_TILE, PITCH = GP_CONVOLVE_PITCH, CHUNK = GP_CONVOLVE_CHUNK;
constexpr int THREADS = GP_CONVOLVE_THREADS, RUN = TILE * TILE / THREADS;

template <class T>
GP_DEVICE void stage_column(const gp_convolve_launch &a, const T *plane, const int *source_rows,
                            int x, int first_row, int step, float *column) {
    int source = gp_border_index(x, a.in.width, a.args.border);
#pragma unroll 8
    for (int j = first_row; j < TILE + a.args.rows - 1; j += step) {
        int y = source_rows[j];
        column[j * PITCH] =
            gp_to_float((source | y) < 0 ? T() : *gp_below(plane + source, y, a.in.pitch));
    }
}

GP_DEVICE void stage(const gp_convolve_launch &a, const int *source_rows, int x0, int columns,
                     float *tile) {
    constexpr int EXTRA = PITCH - TILE;
    int x = threadIdx.x % TILE, extra = TILE + threadIdx.x % EXTRA;
    gp_with_samples(a.in, blockIdx.y, [&](auto *plane) {
        stage_column(a, plane, source_rows, x0 + x, threadIdx.x / TILE, THREADS / TILE, tile + x);
        if (extra < TILE + columns - 1)
            stage_column(a, plane, source_rows, x0 + extra, threadIdx.x / EXTRA, THREADS / EXTRA,
                         tile + extra);
    });
}

GP_DEVICE void add_column(float (&totals)[RUN], const float *samples, const float *weights,
                          int rows) {
    float sums[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        sums[i] = -0.0F;
    for (int done = 0; done < rows; done += CHUNK, samples += CHUNK * PITCH) {
        auto weight = gp_load<CHUNK>(weights + done);
        float window[RUN + CHUNK - 1];
#pragma unroll
        for (int j = 0; j < RUN + CHUNK - 1; j++)
            window[j] = samples[j * PITCH];
#pragma unroll
        for (int k = 0; k < CHUNK; k++) {
            if (weight.at[k] == 0)
                continue;
#pragma unroll
            for (int i = 0; i < RUN; i++)
                sums[i] = fmaf(weight.at[k], window[i + k], sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < RUN; i++)
        totals[i] += sums[i];
}

GP_KERNEL(convolve_planes, gp_convolve_launch, THREADS, 3) {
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
    float totals[RUN] = {};
    for (int done = 0; done < a.args.columns; done += GP_CONVOLVE_SEGMENT) {
        int columns = min((int)GP_CONVOLVE_SEGMENT, a.args.columns - done);
        __syncthreads();
        stage(a, source_rows, corner.x - a.args.columns / 2 + done, columns, tile);
        __syncthreads();
        for (int c = 0; c < columns; c++)
            add_column(totals, tile + y * PITCH + x + c, a.weights + (done + c) * stride,
                       a.args.rows);
    }
    int rows = corner.x + x < a.out.pitch ? a.out.height - corner.y - y : 0;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, corner.y + y) + corner.x + x;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        if (i < rows)
            *gp_below(out, i, a.out.pitch) = totals[i];
}
