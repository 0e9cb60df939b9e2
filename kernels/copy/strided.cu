#include "kernels/common/device.cuh"
#include "kernels/copy/strided.h"

constexpr int ROWS = GP_STRIDED_SIDE / GP_STRIDED_BLOCK_ROWS;
constexpr int THREADS = GP_STRIDED_SIDE * GP_STRIDED_BLOCK_ROWS;

GP_DEVICE int64_t offset(const gp_strided &side, int64_t plane, int64_t y, int64_t x) {
    return plane * side.plane_bytes + y * side.row_bytes + x * side.sample_bytes;
}

/* Loads all of a thread's samples of one square before `put` gets the first. */
template <class T, class Put>
GP_DEVICE void each_sample(const gp_strided_args &a, Put put) {
    int64_t x = (int64_t)blockIdx.x * GP_STRIDED_SIDE + threadIdx.x;
    for (int64_t plane = blockIdx.z; x < a.width && plane < a.planes; plane += gridDim.z)
        for (int64_t top = (int64_t)blockIdx.y * GP_STRIDED_SIDE + threadIdx.y; top < a.height;
             top += (int64_t)gridDim.y * GP_STRIDED_SIDE) {
            T samples[ROWS];
            for (int i = 0; i < ROWS; i++) {
                int64_t y = GP_MIN(top + i * GP_STRIDED_BLOCK_ROWS, a.height - 1);
                samples[i] = *(const T *)(a.from.data + offset(a.from, plane, y, x));
            }
            for (int i = 0; i < ROWS; i++)
                if (top + i * GP_STRIDED_BLOCK_ROWS < a.height)
                    put(samples[i], offset(a.to, plane, top + i * GP_STRIDED_BLOCK_ROWS, x));
        }
}

template <class T>
GP_DEVICE void copy_as(const gp_strided_args &a) {
    each_sample<T>(a, [&](T sample, int64_t at) { *(T *)(a.to.data + at) = sample; });
}

GP_KERNEL(strided_copy, gp_strided_args, THREADS) {
    if (a.bytes == 16)
        copy_as<uint4>(a);
    else if (a.bytes == 8)
        copy_as<uint64_t>(a);
    else if (a.bytes == 4)
        copy_as<uint32_t>(a);
    else if (a.bytes == 2)
        copy_as<uint16_t>(a);
    else
        copy_as<uint8_t>(a);
}

struct half_bits {
    uint16_t bits;
};

GP_DEVICE float value_of(half_bits half) {
    unsigned exponent = half.bits >> 10 & 31, fraction = half.bits & 1023;
    float size = exponent == 31  ? __uint_as_float(fraction ? 0x7FC00000U : 0x7F800000U)
                 : exponent == 0 ? (float)fraction * 0x1p-24F
                                 : __uint_as_float((exponent + 112) << 23 | fraction << 13);
    return __uint_as_float(__float_as_uint(size) | (unsigned)(half.bits >> 15) << 31);
}

template <class T>
GP_DEVICE T value_of(T sample) {
    return sample;
}

/* An integer is exact if its set bits span no more than 24. */
GP_DEVICE bool fits_float(uint64_t size) {
    return !size || size >> (__ffsll((int64_t)size) - 1) >> 24 == 0;
}

GP_DEVICE bool fits_float(int64_t value) {
    return fits_float(value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

GP_DEVICE bool fits_float(double value) {
    return (float)value == value || value != value;
}

template <class T, class Wide>
GP_DEVICE void convert_from(const gp_strided_args &a) {
    each_sample<T>(a, [&](T sample, int64_t at) {
        Wide value = value_of(sample);
        double number = (double)value;
        uint32_t label = number >= 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
        if (a.changed && !(a.to_labels ? label == number : fits_float(value)))
            *a.changed = 1;
        if (a.to.data)
            *(uint32_t *)(a.to.data + at) = a.to_labels ? label : __float_as_uint((float)value);
    });
}

template <class T1, class T2, class T4, class Wide>
GP_DEVICE void convert_by_size(const gp_strided_args &a) {
    if (a.bytes == 1)
        convert_from<T1, Wide>(a);
    else if (a.bytes == 2)
        convert_from<T2, Wide>(a);
    else if (a.bytes == 4)
        convert_from<T4, Wide>(a);
    else
        convert_from<Wide, Wide>(a);
}

GP_KERNEL(strided_convert, gp_strided_args, THREADS) {
    if (a.mode == GP_STRIDED_FROM_UNSIGNED)
        convert_by_size<uint8_t, uint16_t, uint32_t, uint64_t>(a);
    else if (a.mode == GP_STRIDED_FROM_SIGNED)
        convert_by_size<int8_t, int16_t, int32_t, int64_t>(a);
    else
        convert_by_size<uint8_t, half_bits, float, double>(a);
}
