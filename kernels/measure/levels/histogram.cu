#include "kernels/measure/levels/histogram.h"
#include "kernels/measure/moments.cuh"

/* A block keeps its samples' bins in registers and counts them in shared memory, a group of bins
 * at a time, between the lowest and the highest that it has. Real images need one group, and no
 * image makes a block add to a global bin more than once. */
constexpr uint32_t GROUP = 8192, NO_BIN = 0xFFFFFFFF;

GP_KERNEL(histogram_clear, gp_histogram_kernel_args, GP_HISTOGRAM_THREADS) {
    int item = blockIdx.y;
    if (item >= *a.items.count || !gp_histogram_starts(&a, item))
        return;
    uint64_t *out = (uint64_t *)gp_view_row(&a.out, item, 0);
    int count = gp_bins_of(a.args, &a.range, item).count;
    for (int bin = blockIdx.x * blockDim.x + threadIdx.x; bin < count;
         bin += gridDim.x * blockDim.x)
        out[bin] = 0;
}

template <gp_dtype D>
GP_DEVICE void load_bins(const gp_histogram_kernel_args &a, int item, int entry,
                         uint32_t (&own)[GP_HISTOGRAM_SAMPLES]) {
    constexpr int N = 16 / sizeof(gp_type_of<D>), PACKS = GP_HISTOGRAM_SAMPLES / N;
    gp_packed_plane<D, N> plane = {a.in, (const gp_type_of<D> *)gp_view_plane(&a.in, entry)};
    gp_pack<gp_type_of<D>, N> packs[PACKS];
    int inside[PACKS];
#pragma unroll
    for (int p = 0; p < PACKS; p++)
        inside[p] =
            plane.load((blockIdx.x * PACKS + p) * GP_HISTOGRAM_THREADS + threadIdx.x, packs[p]);
    gp_bins bins = gp_bins_of(a.args, &a.range, item);
    uint32_t low = D == GP_F32 ? 0 : (uint32_t)bins.low;
#pragma unroll
    for (int i = 0; i < GP_HISTOGRAM_SAMPLES; i++) {
        auto sample = packs[i / N].at[i % N];
        uint32_t bin =
            D == GP_F32 ? gp_float_bin(bins, a.args.fine, (float)sample) : (uint32_t)sample - low;
        bool counts = i % N < inside[i / N] && (D != GP_F32 || bin < (uint32_t)bins.count);
        own[i] = counts ? bin : NO_BIN;
    }
}

template <gp_dtype D>
GP_DEVICE void count_block(const gp_histogram_kernel_args &a) {
    __shared__ uint32_t counts[GROUP];
    int item = blockIdx.y, entry = gp_view_entry(&a.in, item, blockIdx.z);
    if (entry < 0)
        return;
    uint32_t own[GP_HISTOGRAM_SAMPLES], first = 0, end = 256;
    load_bins<D>(a, item, entry, own);
    if (D == GP_F32)
        end = gp_histogram_room(a.args);
    if (D == GP_U16 || (D == GP_F32 && a.args.dtype == GP_U16)) {
        uint32_t least = NO_BIN;
        int greatest = -1;
#pragma unroll
        for (uint32_t bin : own) {
            least = min(least, bin);
            greatest = max(greatest, (int)bin);
        }
        first = ~gp_block_max(~least);
        end = gp_block_max((uint32_t)(greatest + 1));
    }
    uint64_t *out = (uint64_t *)gp_view_row(&a.out, item, 0);
    for (; first < end; first += GROUP) {
        uint32_t length = min(end - first, GROUP);
        for (uint32_t i = threadIdx.x; i < length; i += GP_HISTOGRAM_THREADS)
            counts[i] = 0;
        __syncthreads();
#pragma unroll
        for (uint32_t bin : own)
            if (bin - first < length)
                atomicAdd(&counts[bin - first], 1U);
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < length; i += GP_HISTOGRAM_THREADS)
            gp_atomic_add(&out[first + i], counts[i]);
    }
}

GP_KERNEL(histogram_u8, gp_histogram_kernel_args, GP_HISTOGRAM_THREADS) {
    count_block<GP_U8>(a);
}

GP_KERNEL(histogram_u16, gp_histogram_kernel_args, GP_HISTOGRAM_THREADS, 2) {
    count_block<GP_U16>(a);
}

GP_KERNEL(histogram_f32, gp_histogram_kernel_args, GP_HISTOGRAM_THREADS) {
    count_block<GP_F32>(a);
}
