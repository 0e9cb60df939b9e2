#include "kernels/common/device.cuh"
#include "kernels/measure/levels/threshold.h"

template <gp_dtype D>
GP_DEVICE void cut_pack(const gp_threshold_kernel_args &a, int item, int64_t first) {
    auto samples = gp_load_pack<GP_THRESHOLD_SAMPLES>(
        (const gp_type_of<D> *)gp_view_row(&a.in, item, 0) + first);
    gp_cut cut = gp_cut_of(&a, D, item);
    gp_pack<uint32_t, GP_THRESHOLD_SAMPLES / 4> mask = {};
#pragma unroll
    for (int i = 0; i < GP_THRESHOLD_SAMPLES; i++)
        mask.at[i / 4] |= (uint32_t)gp_cut_sample(cut, samples.at, D, i) << i % 4 * 8;
    gp_store_pack((uint32_t *)gp_view_row(&a.out, item, 0) + first / 4, mask);
}

GP_KERNEL(threshold_planes, gp_threshold_kernel_args, GP_THRESHOLD_THREADS) {
    int item = blockIdx.y;
    int64_t first =
        ((int64_t)blockIdx.x * GP_THRESHOLD_THREADS + threadIdx.x) * GP_THRESHOLD_SAMPLES;
    if (a.out.map[item] < 0 || first >= (int64_t)a.out.pitch * a.out.height)
        return;
    if (a.in.dtype == GP_U8)
        cut_pack<GP_U8>(a, item, first);
    else if (a.in.dtype == GP_U16)
        cut_pack<GP_U16>(a, item, first);
    else if (a.in.dtype == GP_U32)
        cut_pack<GP_U32>(a, item, first);
    else
        cut_pack<GP_F32>(a, item, first);
}
