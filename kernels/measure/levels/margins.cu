#include "kernels/common/device.cuh"
#include "kernels/measure/levels/margins.h"

GP_KERNEL(blank_margins, gp_margins_kernel_args, GP_MARGINS_THREADS) {
    constexpr int N = GP_MARGINS_SAMPLES;
    unsigned index = blockIdx.x * GP_MARGINS_THREADS + threadIdx.x, across = a.out.pitch / N;
    int item = blockIdx.y, y = index / across, x = index % across * N;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;
    gp_counted kept = gp_counted_of(&a.kept, &a.out, item);
    const float *in = (const float *)gp_view_row(&a.in, item, y) + x;
    float *out = (float *)gp_view_row(&a.out, item, y) + x;
    int end = y >= kept.top && y < kept.bottom ? kept.right : kept.left;
    if (out == in && x >= kept.left && x + N <= end)
        return;
    auto samples = gp_load_pack<N>(in);
#pragma unroll
    for (int i = 0; i < N; i++)
        samples.at[i] = x + i >= kept.left && x + i < end ? samples.at[i] : NAN;
    gp_store_pack(out, samples);
}
