/* Samples as floats, for the CUDA code of the filters. They are uint8, uint16 or float32. */
#ifndef GP_KERNELS_FLOATS_CUH
#define GP_KERNELS_FLOATS_CUH

#include "kernels/common/device.cuh"
#include "kernels/common/sample.h"

/* Calls `function` with the item's plane, as a pointer to its type of sample. */
template <class Function>
GP_DEVICE void gp_with_samples(const gp_view &view, int item, Function function) {
    const void *plane = gp_view_row(&view, item, 0);
    if (view.dtype == GP_U16)
        function((const uint16_t *)plane);
    else if (view.dtype == GP_F32)
        function((const float *)plane);
    else
        function((const uint8_t *)plane);
}

GP_DEVICE float gp_to_float(float sample) {
    return sample;
}

/* If the compiler cannot see that the sample is narrow, it uses the 32-bit conversion, which from
 * sm_86 on has four times the rate of the 8-bit and 16-bit ones. */
template <class T>
GP_DEVICE float gp_to_float(T sample) {
    uint32_t wide = sample;
#ifdef __CUDA_ARCH__
    asm("" : "+r"(wide));
#endif
    return (float)wide;
}

template <int N>
GP_DEVICE gp_pack<float, N> gp_divided(gp_pack<float, N> values, float divisor) {
    if (divisor != 1) {
#pragma unroll
        for (int n = 0; n < N; n++)
            values.at[n] /= divisor;
    }
    return values;
}

/* The sample `rows` below `top`, in global memory. Left to itself the compiler takes the sum apart,
 * and spends three instructions on it. */
template <class T>
GP_DEVICE T *gp_below(T *top, unsigned rows, int pitch) {
    unsigned row_bytes = pitch * sizeof(T);
#ifdef __CUDA_ARCH__
    asm("" : "+l"(top));
    __builtin_assume(__isGlobal(top));
#endif
    return (T *)((const char *)top + (uint64_t)rows * row_bytes);
}

/* This block's item among planes sized by gp_float_planes_bytes. */
GP_DEVICE float *gp_float_plane(float *planes, const gp_view &out) {
    return planes + (int64_t)blockIdx.y * out.pitch * out.height;
}

/* The corner of this block's tile, where blockIdx.x counts tiles row by row. */
struct gp_corner {
    int x, y;
};

GP_DEVICE gp_corner gp_tile_corner(int image_width, int tile_width, int tile_height) {
    unsigned across = GP_CEIL_DIV((unsigned)image_width, tile_width);
    return {(int)(blockIdx.x % across) * tile_width, (int)(blockIdx.x / across) * tile_height};
}

#endif
