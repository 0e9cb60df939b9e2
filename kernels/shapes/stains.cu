#include "kernels/common/device.cuh"
#include "kernels/shapes/stains.h"

template <class T, class Log>
GP_DEVICE void separate_at(const gp_stains_kernel_args &a, int item, int y, int x, Log log) {
    float logs[3][GP_STAINS_SAMPLES];
#pragma unroll
    for (int colour = 0; colour < 3; colour++) {
        auto samples =
            gp_load_pack<GP_STAINS_SAMPLES>((const T *)gp_stains_row(&a.in, item, colour, y) + x);
#pragma unroll
        for (int i = 0; i < GP_STAINS_SAMPLES; i++)
            logs[colour][i] = log(samples.at[i]);
    }
    const float *weights = a.args.weights[a.items[item].c];
    gp_pack<float, GP_STAINS_SAMPLES> amounts;
#pragma unroll
    for (int i = 0; i < GP_STAINS_SAMPLES; i++)
        amounts.at[i] = gp_stains_amount(weights, logs[0][i], logs[1][i], logs[2][i]);
    gp_store_pack((float *)gp_view_row(&a.out, item, y) + x, amounts);
}

template <class T, class Log>
GP_DEVICE void separate(const gp_stains_kernel_args &a, Log log) {
    unsigned per_row = a.out.pitch / GP_STAINS_SAMPLES;
#pragma unroll 2
    for (int round = 0; round < GP_STAINS_ROUNDS; round++) {
        unsigned index = (blockIdx.x * GP_STAINS_ROUNDS + round) * GP_STAINS_THREADS + threadIdx.x;
        if (index / per_row < (unsigned)a.out.height)
            separate_at<T>(a, blockIdx.y, index / per_row, index % per_row * GP_STAINS_SAMPLES,
                           log);
    }
}

GP_KERNEL(stains_planes, gp_stains_kernel_args, GP_STAINS_THREADS) {
    __shared__ float byte_logs[GP_STAINS_THREADS];
    static_assert(GP_STAINS_THREADS == 256);
    if (a.out.map[blockIdx.y] < 0)
        return;
    auto log = [&](auto sample) { return gp_stains_log((float)sample, a.args.white); };
    if (a.in.dtype == GP_U8) {
        byte_logs[threadIdx.x] = log(threadIdx.x);
        __syncthreads();
        separate<uint8_t>(a, [&](uint8_t sample) { return byte_logs[sample]; });
    } else if (a.in.dtype == GP_U16) {
        separate<uint16_t>(a, log);
    } else {
        separate<float>(a, log);
    }
}
