#include "kernels/common/device.cuh"
#include "kernels/stacks/gather.h"

template <class T>
GP_DEVICE void gather_pack(const gp_gather_kernel_args &a, int item) {
    constexpr int N = GP_GATHER_BYTES / sizeof(T);
    unsigned pack = blockIdx.x * GP_GATHER_THREADS + threadIdx.x, row_packs = a.out.pitch / N;
    int y = pack / row_packs, x = pack % row_packs * N;
    if (y >= a.out.height || x >= a.out.width)
        return;
    const T *in = (const T *)gp_view_row(gp_gather_source(a.in, item), item,
                                         gp_gather_index(a.args.y, a.lists, y));
    T *out = (T *)gp_view_row(&a.out, item, y) + x;
    if (a.args.x.step == 1 && a.args.x.start % N == 0) {
        *(uint4 *)out = *(const uint4 *)(in + a.args.x.start + x);
        return;
    }
    gp_pack<T, N> samples;
#pragma unroll
    for (int i = 0; i < N; i++)
        samples.at[i] = in[gp_gather_index(a.args.x, a.lists, min(x + i, a.out.width - 1))];
    gp_store_pack(out, samples);
}

GP_KERNEL(gather_planes, gp_gather_kernel_args, GP_GATHER_THREADS) {
    int item = blockIdx.y;
    if (a.out.map[item] < 0)
        return;
    if (a.out.dtype == GP_U8)
        gather_pack<uint8_t>(a, item);
    else if (a.out.dtype == GP_U16)
        gather_pack<uint16_t>(a, item);
    else
        gather_pack<uint32_t>(a, item);
}
