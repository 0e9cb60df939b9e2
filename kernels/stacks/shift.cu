#include "kernels/common/device.cuh"
#include "kernels/stacks/shift.h"

GP_DEVICE float within_slice(const gp_shift_kernel_args &a, const gp_move &move,
                             const void *const *rows, int x) {
    float upper = gp_moved_sample(rows[0], a.in.dtype, a.in.width, a.args.border, move.x, x);
    if (move.y.part == 0)
        return upper;
    float lower = gp_moved_sample(rows[1], a.in.dtype, a.in.width, a.args.border, move.x, x);
    return gp_between(upper, lower, move.y.part);
}

/* A block has a stretch of one row. */
GP_KERNEL(shift_planes, gp_shift_kernel_args, GP_SHIFT_THREADS) {
    int item = blockIdx.y, across = GP_CEIL_DIV(a.out.width, GP_SHIFT_THREADS * GP_SHIFT_SAMPLES);
    if (a.out.map[item] < 0)
        return;
    int y = blockIdx.x / across;
    int64_t first =
        (int64_t)(blockIdx.x % across) * GP_SHIFT_THREADS * GP_SHIFT_SAMPLES + threadIdx.x;
    gp_move move = *(const gp_move *)gp_view_row(&a.moves, item, 0);
    const void *rows[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        rows[i] = gp_moved_row(&a.in, a.args, &move, item, a.items[item].z, y, i / 2, i % 2);
    void *out = gp_view_row(&a.out, item, y);
#pragma unroll
    for (int i = 0; i < GP_SHIFT_SAMPLES; i++) {
        if (first + i * GP_SHIFT_THREADS >= a.out.width)
            return;
        int x = (int)first + i * GP_SHIFT_THREADS;
        if (a.out.dtype != GP_F32) {
            gp_move_whole(rows[0], out, a.out.dtype, a.in.width, a.args.border, move.x.whole, x);
            continue;
        }
        float near = within_slice(a, move, rows, x);
        ((float *)out)[x] = move.z.part == 0
                                ? near
                                : gp_between(near, within_slice(a, move, rows + 2, x), move.z.part);
    }
}
