/* Each thread makes four neighbours in several rows, whose loads are all in flight together. */
#include "kernels/edges/gradient.h"
#include "kernels/edges/sobel.cuh"

constexpr int ROWS = GP_GRADIENT_ROWS;

GP_DEVICE gp_pack<float, 4> results(gp_gradient_component component, const float (&dx)[4],
                                    const float (&dy)[4], bool any_size) {
    gp_pack<float, 4> out;
    auto fill = [&](gp_gradient_component fixed) {
#pragma unroll
        for (int n = 0; n < 4; n++)
            out.at[n] = gp_gradient_result(fixed, dx[n], dy[n], any_size);
    };
    if (component == GP_GRADIENT_MAGNITUDE)
        fill(GP_GRADIENT_MAGNITUDE);
    else if (component == GP_GRADIENT_ANGLE)
        fill(GP_GRADIENT_ANGLE);
    else
        fill(component == GP_GRADIENT_X ? GP_GRADIENT_X : GP_GRADIENT_Y);
    return out;
}

template <gp_gradient_method METHOD, class T>
GP_DEVICE void differentiate(const gp_gradient_kernel_args &a, const T *plane, int x, int y0) {
    gp_row_segment<T, 4, 1> pieces[ROWS + 2];
#pragma unroll
    for (int j = 0; j < ROWS + 2; j++)
        pieces[j].load(plane, a.in, x, y0 - 1 + j);
    float rows[ROWS + 2][6];
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, y0) + x;
#pragma unroll
    for (int j = 0; j < ROWS + 2; j++) {
        pieces[j].unpack(x, a.in.width, rows[j],
                         [](auto pack, int i) { return gp_to_float(pack.at[i]); });
        if (j < 2)
            continue;
        int y = y0 + j - 2;
        if (y >= a.in.height)
            return;
        const float *above = rows[j - 2] + 1, *row = rows[j - 1] + 1, *below = rows[j] + 1;
        float dx[4], dy[4];
#pragma unroll
        for (int n = 0; n < 4; n++) {
            if (METHOD == GP_GRADIENT_SOBEL) {
                dx[n] = gp_sobel_x(above + n, row + n, below + n);
                dy[n] = gp_sobel_y(above + n, below + n);
            } else {
                dx[n] = gp_central(row[n - 1], row[n + 1], gp_central_scale(x + n, a.in.width));
                dy[n] = gp_central(above[n], below[n], gp_central_scale(y, a.in.height));
            }
        }
        gp_store_pack(gp_below(out, j - 2, a.out.pitch),
                      results(a.args.component, dx, dy, sizeof(T) == sizeof(float)));
    }
}

template <gp_gradient_method METHOD>
GP_DEVICE void differentiate_tile(const gp_gradient_kernel_args &a) {
    gp_corner corner = gp_tile_corner(a.in.width, GP_GRADIENT_WIDTH, GP_GRADIENT_HEIGHT);
    int x = corner.x + threadIdx.x % 32 * 4, y = corner.y + threadIdx.x / 32 * ROWS;
    if (a.out.map[blockIdx.y] < 0 || x >= a.in.width || y >= a.in.height)
        return;
    gp_with_samples(a.in, blockIdx.y, [&](auto *plane) { differentiate<METHOD>(a, plane, x, y); });
}

GP_KERNEL(gradient_central, gp_gradient_kernel_args, GP_GRADIENT_THREADS, 6) {
    differentiate_tile<GP_GRADIENT_CENTRAL>(a);
}

GP_KERNEL(gradient_sobel, gp_gradient_kernel_args, GP_GRADIENT_THREADS, 6) {
    differentiate_tile<GP_GRADIENT_SOBEL>(a);
}
