#include "kernels/common/device.cuh"
#include "kernels/segment/bits.h"

template <bool PEAK, class T, gp_dtype DTYPE>
GP_DEVICE unsigned test_samples(const gp_bits_kernel_args &a, int item, int y, int x) {
    auto samples = gp_load_pack<GP_BITS_SAMPLES>((const T *)gp_view_row(&a.in, item, y) + x);
    auto top = samples;
    if (PEAK)
        top = gp_load_pack<GP_BITS_SAMPLES>((const T *)gp_view_row(&a.top, item, y) + x);
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < GP_BITS_SAMPLES; i++)
        bits |= (unsigned)(PEAK ? gp_bits_is_peak(samples.at, top.at, DTYPE, i, &a.args)
                                : gp_bits_is_sought(samples.at, DTYPE, i, &a.args))
                << i;
    return bits;
}

/* Which bytes are zero, four at a time: the product gathers their top bits. */
GP_DEVICE unsigned zero_bytes(const gp_bits_kernel_args &a, int item, int y, int x) {
    auto words = gp_load_pack<4>((const uint32_t *)gp_view_row(&a.in, item, y) + x / 4);
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        uint32_t zero = ~(((words.at[i] & 0x7F7F7F7FU) + 0x7F7F7F7FU) | words.at[i]) & 0x80808080U;
        bits |= zero * 0x00204081U >> 28 << 4 * i;
    }
    return bits;
}

template <bool PEAK>
GP_DEVICE unsigned test_any(const gp_bits_kernel_args &a, int item, int y, int x) {
    switch (a.in.dtype) {
    case GP_U8:
        return PEAK ? test_samples<PEAK, uint8_t, GP_U8>(a, item, y, x) : zero_bytes(a, item, y, x);
    case GP_U16:
        return test_samples<PEAK, uint16_t, GP_U16>(a, item, y, x);
    case GP_U32:
        return test_samples<PEAK, uint32_t, GP_U32>(a, item, y, x);
    default:
        return test_samples<PEAK, float, GP_F32>(a, item, y, x);
    }
}

template <bool PEAK>
GP_DEVICE void pack(const gp_bits_kernel_args &a) {
    int item = blockIdx.y;
    unsigned per_row = a.out.width * (64 / GP_BITS_SAMPLES);
    unsigned index = blockIdx.x * GP_BITS_THREADS + threadIdx.x;
    int y = index / per_row, piece = index % per_row, x = piece * GP_BITS_SAMPLES;
    if (a.out.map[item] < 0 || y >= a.out.height)
        return;
    unsigned bits = (1U << min(max(a.in.width - x, 0), (int)GP_BITS_SAMPLES)) - 1;
    if (a.args.masked)
        bits &= ((const uint16_t *)gp_view_row(&a.mask, item, y))[piece];
    if (bits && a.args.test != GP_BITS_ALL)
        bits &= test_any<PEAK>(a, item, y, x) ^ (a.args.test == GP_BITS_NONZERO ? ~0U : 0);
    ((uint16_t *)gp_view_row(&a.out, item, y))[piece] = (uint16_t)bits;
}

GP_KERNEL(bits_of_mask, gp_bits_kernel_args, GP_BITS_THREADS) {
    pack<false>(a);
}

GP_KERNEL(bits_of_peaks, gp_bits_kernel_args, GP_BITS_THREADS) {
    pack<true>(a);
}
