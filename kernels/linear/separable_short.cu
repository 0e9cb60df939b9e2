/* Each thread filters one column of a tile, from its registers into shared memory; then each
 * filters four neighbours in several rows. There is code for every radius, so that windows are
 * registers and weights are operands. */
#include "kernels/linear/floats.cuh"
#include "kernels/linear/separable.h"

constexpr int MARGIN = GP_SHORT_RADIUS, WIDTH = GP_SHORT_WIDTH, HEIGHT = GP_SHORT_HEIGHT;

struct filtered_columns {
    alignas(16) float at[HEIGHT][WIDTH + 2 * MARGIN];
    alignas(16) unsigned source_rows[HEIGHT + 2 * MARGIN];
};

template <int R>
struct radius_constant {
    enum { value = R };
};

template <int LOW, int HIGH, class Function>
GP_DEVICE void with_radius(int radius, Function function) {
    constexpr int MIDDLE = (LOW + HIGH) / 2;
    if constexpr (LOW == HIGH)
        function(radius_constant<LOW>());
    else if (radius <= MIDDLE)
        with_radius<LOW, MIDDLE>(radius, function);
    else
        with_radius<MIDDLE + 1, HIGH>(radius, function);
}

template <int R>
GP_DEVICE float weighted_sum(const float *weights, const float *window) {
    float sum = weights[R] * window[0];
#pragma unroll
    for (int k = 1; k <= 2 * R; k++)
        sum = fmaf(weights[k < R ? R - k : k - R], window[k], sum);
    return sum;
}

template <int R>
GP_DEVICE void filter_column(const gp_separable_short_kernel_args &a, filtered_columns &t, int y0,
                             int source, int column) {
    constexpr int ROWS = HEIGHT + 2 * R;
    float window[ROWS];
    gp_with_samples(a.in, blockIdx.y, [&](auto *plane) {
#pragma unroll
        for (int j = 0; j < ROWS; j++)
            window[j] = gp_to_float(*gp_below(plane + source, t.source_rows[j], a.in.pitch));
    });
    if (a.args.border == GP_BORDER_CONSTANT) {
#pragma unroll
        for (int j = 0; j < ROWS; j++)
            window[j] = (unsigned)(y0 - R + j) < (unsigned)a.in.height ? window[j] : 0;
    }
#pragma unroll
    for (int i = 0; i < HEIGHT; i++)
        t.at[i][column] = weighted_sum<R>(a.weights_y, window + i);
}

template <int R>
GP_DEVICE void filter_rows(const gp_separable_short_kernel_args &a, const filtered_columns &t,
                           gp_corner corner) {
    constexpr int ACROSS = WIDTH / 4, REACH = GP_ROUND_UP(R, 4);
    int x = threadIdx.x % ACROSS * 4, rows = min(HEIGHT, a.out.height - corner.y);
    if (corner.x + x >= a.out.width)
        return;
    float *out = (float *)gp_view_row(&a.out, blockIdx.y, corner.y) + corner.x + x;
#pragma unroll 1
    for (int i = threadIdx.x / ACROSS; i < rows; i += WIDTH / ACROSS) {
        auto window = gp_load_pack<4 + 2 * REACH>(&t.at[i][MARGIN + x - REACH]);
        gp_pack<float, 4> sums;
#pragma unroll
        for (int n = 0; n < 4; n++)
            sums.at[n] = weighted_sum<R>(a.weights_x, window.at + REACH - R + n);
        gp_store_pack(gp_below(out, i, a.out.pitch), gp_divided(sums, a.args.divisor));
    }
}

/* The last warp takes both margins, so that the others' loads are aligned. */
GP_DEVICE int column_of_thread() {
    int thread = threadIdx.x;
    return thread < WIDTH ? thread + MARGIN : thread < WIDTH + MARGIN ? thread - WIDTH : thread;
}

GP_KERNEL(separable_short, gp_separable_short_kernel_args, GP_SHORT_THREADS, 3) {
    __shared__ filtered_columns t;
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_corner corner = gp_tile_corner(a.in.width, WIDTH, HEIGHT);
    if (threadIdx.x < HEIGHT + 2 * MARGIN) {
        int y = corner.y - a.args.radius_y + (int)threadIdx.x;
        t.source_rows[threadIdx.x] = max(gp_border_index(y, a.in.height, a.args.border), 0);
    }
    __syncthreads();

    int column = column_of_thread(), x = corner.x - MARGIN + column;
    int source = gp_border_index(x, a.in.width, a.args.border);
    bool needed =
        x >= corner.x - a.args.radius_x && x < min(corner.x + WIDTH, a.in.width) + a.args.radius_x;
    if (needed && source >= 0)
        with_radius<0, MARGIN>(a.args.radius_y, [&](auto radius) {
            filter_column<decltype(radius)::value>(a, t, corner.y, source, column);
        });
    else if (needed)
        for (int i = 0; i < HEIGHT; i++)
            t.at[i][column] = 0;
    __syncthreads();

    if (threadIdx.x < WIDTH)
        with_radius<0, MARGIN>(a.args.radius_x, [&](auto radius) {
            filter_rows<decltype(radius)::value>(a, t, corner);
        });
}
