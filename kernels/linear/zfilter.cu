#include "kernels/linear/floats.cuh"
#include "kernels/linear/zfilter.h"

constexpr int STRIDE = 32 * 4, QUADS = GP_ZFILTER_SAMPLES / STRIDE;

template <class T>
GP_DEVICE void sum_planes(const gp_zfilter_kernel_args &a, const T *in, int item, int quads,
                          float *out) {
    gp_item place = a.items.at[item];
    int first = gp_view_entry(&a.in, item, 0);
    gp_pack<float, 4> sums[QUADS];
#pragma unroll
    for (int q = 0; q < QUADS; q++)
        sums[q] = {{-0.0F, -0.0F, -0.0F, -0.0F}};
    for (int k = 0; k <= 2 * a.args.radius; k++) {
        int plane = gp_zfilter_plane(&a.args, &a.in, place, k);
        if (plane < 0)
            continue;
        int64_t planes_on = gp_view_entry(&a.in, item, plane) - first;
        const T *at = (const T *)((const char *)in + planes_on * a.in.plane_bytes);
        float weight = a.weights[k];
#pragma unroll
        for (int q = 0; q < QUADS; q++) {
            auto samples = gp_load_pack<4>(at + min(q, quads - 1) * STRIDE);
#pragma unroll
            for (int n = 0; n < 4; n++)
                sums[q].at[n] = fmaf(weight, gp_to_float(samples.at[n]), sums[q].at[n]);
        }
    }
#pragma unroll
    for (int q = 0; q < QUADS; q++)
        if (q < quads)
            gp_store_pack(out + q * STRIDE, gp_divided(sums[q], a.args.divisor));
}

GP_KERNEL(zfilter_planes, gp_zfilter_kernel_args, 32 * GP_ZFILTER_ITEMS) {
    unsigned groups = GP_CEIL_DIV(a.items.capacity, GP_ZFILTER_ITEMS);
    int item = blockIdx.x % groups * GP_ZFILTER_ITEMS + threadIdx.x / 32;
    int64_t first = (int64_t)(blockIdx.x / groups) * GP_ZFILTER_SAMPLES + threadIdx.x % 32 * 4;
    int64_t left = (int64_t)a.out.pitch * a.out.height - first;
    if (item >= *a.items.count || left <= 0)
        return;
    int quads = (int)GP_MIN(GP_CEIL_DIV(left, STRIDE), (int64_t)QUADS);
    float *out = (float *)gp_view_row(&a.out, item, 0) + first;
    gp_with_samples(a.in, item,
                    [&](auto *plane) { sum_planes(a, plane + first, item, quads, out); });
}
