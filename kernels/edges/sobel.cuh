/* A thread's piece of an image's rows, for operators that read its neighbours too. */
#ifndef GP_KERNELS_SOBEL_CUH
#define GP_KERNELS_SOBEL_CUH

#include "kernels/linear/floats.cuh"

/* N samples from column x, which is a multiple of N, and SIDE more on each side. */
template <class T, int N, int SIDE>
struct gp_row_segment {
    gp_pack<T, SIDE> left;
    gp_pack<T, N> middle;
    gp_pack<T, SIDE> right;

    /* Beyond the image this holds rubbish, except that rows follow the nearest border. */
    __device__ __forceinline__ void load(const T *plane, const gp_view &view, int x, int y) {
        const T *row = gp_below(plane + x, min(max(y, 0), view.height - 1), view.pitch);
        middle = gp_load_pack<N>(row);
        left = gp_load_pack<SIDE>(row - (x ? SIDE : 0));
        right = gp_load_pack<SIDE>(row + (x + N < view.width ? N : 0));
    }

    /* The first sample beyond each side of the image then follows the nearest border too. */
    template <class Convert>
    __device__ __forceinline__ void unpack(int x, int width, float *out, Convert convert) const {
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            out[i] = convert(left, i);
            out[SIDE + N + i] = convert(right, i);
        }
#pragma unroll
        for (int i = 0; i < N; i++)
            out[SIDE + i] = convert(middle, i);
        out[SIDE - 1] = x ? out[SIDE - 1] : out[SIDE];
        if (x + N + SIDE <= width)
            return;
#pragma unroll
        for (int i = 1; i < N + SIDE; i++)
            out[SIDE + i] = x + i == width ? out[SIDE + i - 1] : out[SIDE + i];
    }
};

#endif
