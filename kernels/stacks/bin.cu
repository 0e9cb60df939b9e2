#include "kernels/common/device.cuh"
#include "kernels/stacks/bin.h"

/* Each row of threads makes a tile of one output row: first a thread combines a pack of columns
 * downwards, and then, through shared memory, the columns of one output. */
template <gp_bin_kind KIND, gp_dtype TYPE>
GP_DEVICE void bin_tile(const gp_bin_kernel_args &a) {
    using Sample = gp_type_of<TYPE>;
    using Partial = gp_type_of<KIND == GP_BIN_WIDE     ? GP_U64
                               : KIND == GP_BIN_NARROW ? GP_U32
                                                       : TYPE>;
    __shared__ gp_pack<Partial, GP_BIN_PACK> packs[GP_BIN_THREADS];
    int item = blockIdx.y;
    if (a.out.map[item] < 0)
        return;
    unsigned tiles = GP_CEIL_DIV(a.out.width, a.tile);
    int y = blockIdx.x / tiles * blockDim.y + threadIdx.y, x = blockIdx.x % tiles * a.tile;
    int count = y < a.out.height ? min(a.tile, a.out.width - x) : 0;
    int skipped = x * a.args.x % GP_BIN_PACK, column = threadIdx.x * GP_BIN_PACK;
    gp_pack<Partial, GP_BIN_PACK> *own_packs = packs + threadIdx.y * blockDim.x;

    if (count && column < skipped + count * a.args.x) {
        int64_t corner = (int64_t)y * a.args.y * a.in.pitch + (x * a.args.x - skipped + column);
        gp_pack<Partial, GP_BIN_PACK> partials = {};
        for (int slice = 0; slice < a.args.z; slice++) {
            const Sample *top = (const Sample *)gp_view_reached(&a.in, item, slice) + corner;
#pragma unroll 2
            for (int row = 0; row < a.args.y; row++) {
                auto samples = gp_load_pack<GP_BIN_PACK>(top + (int64_t)row * a.in.pitch);
#pragma unroll
                for (int i = 0; i < GP_BIN_PACK; i++)
                    gp_bin_take(KIND, TYPE, partials.at, samples.at, i,
                                TYPE == GP_F32 && !slice && !row);
            }
        }
        own_packs[threadIdx.x] = partials;
    }
    __syncthreads();
    if (!count)
        return;
    char *out = (char *)gp_view_row(&a.out, item, y) + x * gp_dtype_bytes(a.out.dtype);
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        gp_bin_finish(KIND, TYPE, (const Partial *)own_packs + skipped, a.args.x, a.args.scale, out,
                      i);
}

#define DEFINE_KERNEL(KIND, TYPE)                                                                  \
    GP_KERNEL(bin_##KIND##_##TYPE, gp_bin_kernel_args, GP_BIN_THREADS) {                           \
        bin_tile<GP_BIN_##KIND, GP_##TYPE>(a);                                                     \
    }
GP_BIN_VARIANTS(DEFINE_KERNEL)
