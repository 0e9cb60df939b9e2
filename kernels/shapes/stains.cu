#include "kernels/common/device.cuh"
#include "kernels/shapes/stains.h"

template <class T>
GP_DEVICE void separate(const gp_stains_kernel_args &a, int item, int y, int x) {
    float logs[3][GP_STAINS_SAMPLES];
#pragma unroll
    for (int colour = 0; colour < 3; colour++) {
        auto samples =
            gp_load_pack<GP_STAINS_SAMPLES>((const T *)gp_stains_row(&a.in, item, colour, y) + x);
#pragma unroll
        for (int i = 0; i < GP_STAINS_SAMPLES; i++)
            logs[colour][i] = gp_stains_log((float)samples.at[i], a.args.white);
    }
    const float *weights = a.args.weights[a.items[item].c];
    gp_pack<float, GP_STAINS_SAMPLES> amounts;
#pragma unroll
    for (int i = 0; i < GP_STAINS_SAMPLES; i++)
        amounts.at[i] = gp_stains_amount(weights, logs[0][i], logs[1][i], logs[2][i]);
    gp_store_pack((float *)gp_view_row(&a.out, item, y) + x, amounts);
}

GP_KERNEL(stains_planes, gp_stains_kernel_args, GP_STAINS_THREADS) {
    unsigned index = blockIdx.x * GP_STAINS_THREADS + threadIdx.x;
    unsigned per_row = a.out.pitch / GP_STAINS_SAMPLES;
    int item = blockIdx.y, y = index / per_row, x = index % per_row * GP_STAINS_SAMPLES;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;
    if (a.in.dtype == GP_U8)
        separate<uint8_t>(a, item, y, x);
    else if (a.in.dtype == GP_U16)
        separate<uint16_t>(a, item, y, x);
    else
        separate<float>(a, item, y, x);
}
