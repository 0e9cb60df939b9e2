#include "kernels/common/device.cuh"
#include "kernels/copy/copy.h"

GP_KERNEL(copy_planes, gp_copy_kernel_args, GP_COPY_THREADS) {
    int from = a.in.map[blockIdx.y], to = a.out.map[blockIdx.y];
    int64_t at = (int64_t)blockIdx.x * GP_COPY_THREADS + threadIdx.x;
    if (to >= 0 && at < a.out.plane_bytes / 16)
        ((uint4 *)gp_view_plane(&a.out, to))[at] = ((const uint4 *)gp_view_plane(&a.in, from))[at];
}

GP_KERNEL(copy_repeating, gp_copy_kernel_args, GP_COPY_THREADS) {
    int item = blockIdx.y;
    int64_t at = (int64_t)blockIdx.x * GP_COPY_THREADS + threadIdx.x;
    int y = (int)(at / a.out.pitch), x = (int)(at % a.out.pitch);
    if (a.out.map[item] < 0 || y >= a.out.height || x >= a.out.width)
        return;
    size_t bytes = gp_dtype_bytes(a.out.dtype);
    const char *from = (const char *)gp_view_row(&a.in, item, a.in.height == 1 ? 0 : y) +
                       (a.in.width == 1 ? 0 : x) * bytes;
    char *to = (char *)gp_view_row(&a.out, item, y) + x * bytes;
    for (size_t i = 0; i < bytes; i++)
        to[i] = from[i];
}
