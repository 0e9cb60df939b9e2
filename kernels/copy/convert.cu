#include "kernels/common/device.cuh"
#include "kernels/copy/convert.h"

#include <type_traits>

template <gp_dtype D>
using sample_type = std::conditional_t<
    D == GP_U8, uint8_t,
    std::conditional_t<D == GP_F32, float, std::conditional_t<D == GP_U32, uint32_t, uint16_t>>>;

/* Each returns a bit for every sample that it clipped. */
template <gp_dtype FROM, gp_dtype TO>
GP_DEVICE unsigned convert_packed(const void *in, void *out, int64_t first) {
    auto samples = gp_load_pack<GP_CONVERT_SAMPLES>((const sample_type<FROM> *)in + first);
    gp_pack<sample_type<TO>, GP_CONVERT_SAMPLES> results;
    unsigned clipped = 0;
#pragma unroll
    for (int i = 0; i < GP_CONVERT_SAMPLES; i++)
        clipped |= gp_convert_sample(samples.at, FROM, results.at, TO, i, false, nullptr) << i;
    gp_store_pack((sample_type<TO> *)out + first, results);
    return clipped;
}

GP_DEVICE unsigned convert_any(const gp_convert_kernel_args &a, const void *in, void *out,
                               int64_t first) {
#define FAST_PATH(FROM, TO)                                                                        \
    if (!a.args.scaled && a.in.dtype == (FROM) && a.out.dtype == (TO))                             \
        return convert_packed<FROM, TO>(in, out, first);
    GP_CONVERT_PAIRS(FAST_PATH)
#undef FAST_PATH
    unsigned clipped = 0;
    for (int i = 0; i < GP_CONVERT_SAMPLES; i++)
        clipped |=
            gp_convert_sample(in, a.in.dtype, out, a.out.dtype, first + i, a.args.scaled, &a.args)
            << i;
    return clipped;
}

GP_KERNEL(convert_planes, gp_convert_kernel_args, GP_CONVERT_THREADS) {
    int item = blockIdx.y;
    if (a.out.map[item] < 0)
        return;
    int64_t first = ((int64_t)blockIdx.x * GP_CONVERT_THREADS + threadIdx.x) * GP_CONVERT_SAMPLES;
    unsigned clipped = 0;
    if (first < (int64_t)a.out.pitch * a.out.height)
        clipped = convert_any(a, gp_view_row(&a.in, item, 0), gp_view_row(&a.out, item, 0), first);
    if (!a.findings || !__any_sync(GP_ALL_LANES, clipped))
        return;
    gp_counted box = gp_counted_of(&a.counted, &a.out, item);
    int y = (int)(first / a.out.pitch), x = (int)(first % a.out.pitch);
    int from = min(max(box.left - x, 0), (int)GP_CONVERT_SAMPLES);
    int to = min(max(box.right - x, 0), (int)GP_CONVERT_SAMPLES);
    int count = y >= box.top && y < box.bottom ? __popc((clipped & ((1U << to) - 1)) >> from) : 0;
    for (int step = 16; step; step /= 2)
        count += __shfl_xor_sync(GP_ALL_LANES, count, step);
    if (threadIdx.x % 32 == 0 && count)
        atomicAdd((unsigned long long *)&a.findings[item], (unsigned long long)count);
}
