#include "kernels/common/device.cuh"
#include "kernels/shapes/mask.h"

template <class T>
GP_DEVICE void keep_samples(const gp_mask_kernel_args &a) {
    constexpr int N = GP_MASK_BYTES / sizeof(T);
    unsigned index = blockIdx.x * GP_MASK_THREADS + threadIdx.x, per_row = a.out.pitch / N;
    int item = blockIdx.y, y = index / per_row, x = index % per_row * N;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;
    unsigned bits = ((const uint16_t *)gp_view_row(&a.bits, item, y))[x / 16] >> x % 16;
    auto samples = gp_load_pack<N>((const T *)gp_view_row(&a.in, item, y) + x);
#pragma unroll
    for (int i = 0; i < N; i++)
        samples.at[i] = bits >> i & 1 ? samples.at[i] : 0;
    gp_store_pack((T *)gp_view_row(&a.out, item, y) + x, samples);
}

GP_KERNEL(mask_planes, gp_mask_kernel_args, GP_MASK_THREADS) {
    if (a.out.dtype == GP_U8)
        keep_samples<uint8_t>(a);
    else if (a.out.dtype == GP_U16)
        keep_samples<uint16_t>(a);
    else
        keep_samples<uint32_t>(a);
}
