#include "kernels/linear/boxmean.h"
#include "kernels/linear/floats.cuh"

constexpr int THREADS = GP_BOXMEAN_THREADS, STRETCH = GP_BOXMEAN_STRETCH;
constexpr int AHEAD = 8; /* rows whose loads are in flight together */

using pair = gp_pack<float, 2>;

/* Sums `count` rows of two columns, from `offset` in steps of `STEP`, and hands each partial sum
 * to `use` with its number and what `fetch` gave for that number. */
template <int STEP, class T, class Fetch, class Use>
GP_DEVICE void sum_rows(const gp_boxmean_kernel_args &a, const T *top, int offset, int count,
                        Fetch fetch, Use use) {
    double left = 0, right = 0, scale = a.args.scale;
    for (int done = 0; done < count; done += AHEAD) {
        gp_pack<T, 2> samples[AHEAD];
        pair fetched[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            int n = min(done + i, count - 1);
            int y = gp_boxmean_row(offset + STEP * n, a.args.size_y, a.in.height);
            samples[i] = gp_load_pack<2>(gp_below(top, y, a.in.pitch));
            fetched[i] = fetch(n);
        }
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            left += samples[i].at[0];
            right += samples[i].at[1];
            if (done + i < count)
                use(done + i, pair{{(float)(left * scale), (float)(right * scale)}}, fetched[i]);
        }
    }
}

GP_KERNEL(boxmean_columns, gp_boxmean_kernel_args, THREADS) {
    int size = a.args.size_y, pitch = a.out.pitch;
    gp_corner corner = gp_tile_corner(a.in.width, 2 * THREADS, size);
    int x = corner.x + 2 * threadIdx.x, rows = min(size, a.in.height - corner.y);
    if (a.out.map[blockIdx.y] < 0 || x >= a.in.width)
        return;
    float *out = gp_below(gp_float_plane(a.between, a.out) + x, corner.y, pitch);
    gp_with_samples(a.in, blockIdx.y, [&](auto *plane) {
        sum_rows<-1>(
            a, plane + x, corner.y + size - 1, size, [](int) { return pair{}; },
            [&](int n, pair tail, pair) {
                if (size - 1 - n < rows)
                    gp_store_pack(gp_below(out, size - 1 - n, pitch), tail);
            });
        sum_rows<1>(
            a, plane + x, corner.y + size, rows - 1,
            [&](int n) { return gp_load_pack<2>(gp_below(out, n + 1, pitch)); },
            [&](int n, pair head, pair tail) {
                pair sum = {{tail.at[0] + head.at[0], tail.at[1] + head.at[1]}};
                gp_store_pack(gp_below(out, n + 1, pitch), sum);
            });
    });
}

constexpr int EACH = STRETCH / THREADS;

GP_DEVICE void add_runs(float (&totals)[EACH], const float *runs) {
#pragma unroll
    for (int i = 0; i < EACH; i++)
        totals[i] += runs[threadIdx.x + i * THREADS];
}

GP_KERNEL(boxmean_rows, gp_boxmean_kernel_args, THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_corner corner = gp_tile_corner(a.in.width, STRETCH, 1);
    int size = a.args.size_x, width = min(STRETCH, a.in.width - corner.x);
    const float *row = gp_below(gp_float_plane(a.between, a.out), corner.y, a.out.pitch);
    float *runs = gp_shared<float>(), *longer = runs + STRETCH + size;
#pragma unroll 9
    for (int p = threadIdx.x; p < width + size - 1; p += THREADS)
        runs[p] = row[min(max(corner.x - size / 2 + p, 0), a.in.width - 1)];

    float totals[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++)
        totals[i] = -0.0F;
    for (int left = size, span = 1; left; left /= 4, span *= 4) {
        __syncthreads();
        const float *next = runs;
        for (int digit = left % 4; digit; digit--, next += span)
            add_runs(totals, next);
        int count = left < 4 ? 0 : width + (left / 4 - 1) * 4 * span;
#pragma unroll 4
        for (int p = threadIdx.x; p < count; p += THREADS)
            longer[p] = (next[p] + next[p + span]) + (next[p + 2 * span] + next[p + 3 * span]);
        float *spent = runs;
        runs = longer;
        longer = spent;
    }
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, corner.y) + corner.x;
#pragma unroll
    for (int i = 0; i < EACH; i++)
        if ((int)threadIdx.x + i * THREADS < width)
            out[threadIdx.x + i * THREADS] = totals[i] / a.args.divisor;
}
