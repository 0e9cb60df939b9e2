#include "kernels/common/device.cuh"
#include "kernels/pictures/numbers.h"

using words = gp_pack<uint32_t, GP_NUMBERS_SAMPLES>;

/* Where a thread's samples start, counted through the plane with its padding. */
GP_DEVICE int64_t first_sample(unsigned thread) {
    return ((int64_t)blockIdx.x * GP_NUMBERS_THREADS + thread) * GP_NUMBERS_SAMPLES;
}

GP_KERNEL(numbers_clear, gp_numbers_kernel_args, GP_NUMBERS_THREADS) {
    int item = blockIdx.y;
    int64_t at = first_sample(threadIdx.x);
    if (a.out.map[item] >= 0 && at < (int64_t)a.out.pitch * a.out.height)
        gp_store_pack((uint32_t *)gp_view_row(&a.out, item, 0) + at, words{});
}

/* The lanes of a warp take the columns of the number's box. */
GP_DEVICE void write_number(const gp_numbers_kernel_args &a, int item, int64_t at, uint32_t label) {
    int centre_y = (int)(at / a.out.pitch), centre_x = (int)(at % a.out.pitch);
    if (centre_x >= a.out.width) /* the padding holds rubbish */
        return;
    int height = gp_number_height(a.scale), width = gp_number_width(label, a.scale);
    int top = centre_y - height / 2, left = centre_x - width / 2;
    for (int y = max(-top, 0); y < height && y - height / 2 < a.out.height - centre_y; y++) {
        uint64_t dots = gp_number_dots(&a, label, y);
        uint32_t *out = (uint32_t *)gp_channel_row(&a.out, GP_U32, item, 0, top + y);
        for (int x = max(-left, 0) + (int)(threadIdx.x % 32);
             x < width && x - width / 2 < a.out.width - centre_x; x += 32)
            atomicMax(&out[left + x], gp_number_ink(dots, y, x, width, a.scale));
    }
}

/* Each lane looks at a few samples, and the whole warp writes each number that one finds. */
GP_KERNEL(numbers_write, gp_numbers_kernel_args, GP_NUMBERS_THREADS) {
    int item = blockIdx.y;
    if (a.out.map[item] < 0)
        return;
    int64_t at = first_sample(threadIdx.x);
    words labels = {};
    for (int c = 0; c < a.centres.span && at < (int64_t)a.out.pitch * a.out.height; c++) {
        words own = gp_load_pack<GP_NUMBERS_SAMPLES>(
            (const uint32_t *)gp_channel_row(&a.centres, GP_U32, item, c, 0) + at);
#pragma unroll
        for (int i = 0; i < GP_NUMBERS_SAMPLES; i++)
            labels.at[i] = max(labels.at[i], own.at[i]);
    }
#pragma unroll
    for (int i = 0; i < GP_NUMBERS_SAMPLES; i++)
        for (unsigned found = __ballot_sync(GP_ALL_LANES, labels.at[i] != 0); found;
             found &= found - 1) {
            int lane = __ffs(found) - 1;
            write_number(a, item, first_sample(threadIdx.x / 32 * 32 + lane) + i,
                         __shfl_sync(GP_ALL_LANES, labels.at[i], lane));
        }
}
