#include "kernels/measure/levels/digits.h"
#include "kernels/measure/moments.cuh"
#include "kernels/measure/percentiles.cuh"

GP_KERNEL(digits_clear, gp_digits_kernel_args, GP_DIGITS_THREADS) {
    int item = blockIdx.y, bin = blockIdx.x * GP_DIGITS_THREADS + threadIdx.x;
    if (item < *a.items.count && bin < a.out.width && (!a.args.reduces || a.items.at[item].fresh))
        ((uint64_t *)gp_view_row(&a.out, item, 0))[bin] = 0;
}

template <gp_dtype D>
GP_DEVICE void load_ordinals(const gp_digits_kernel_args &a, int entry,
                             uint32_t (&own)[GP_DIGITS_SAMPLES]) {
    constexpr int N = 16 / sizeof(gp_type_of<D>);
    gp_packed_plane<D, N> plane = {a.in, (const gp_type_of<D> *)gp_view_plane(&a.in, entry)};
#pragma unroll
    for (int p = 0; p < GP_DIGITS_SAMPLES / N; p++) {
        gp_pack<gp_type_of<D>, N> pack;
        int inside = plane.load(
            (blockIdx.x * (GP_DIGITS_SAMPLES / N) + p) * GP_DIGITS_THREADS + threadIdx.x, pack);
#pragma unroll
        for (int i = 0; i < N; i++)
            own[p * N + i] = i < inside ? gp_counted_ordinal(gp_word_at(pack.at, D, i), D,
                                                             a.args.dtype != GP_F32, a.args.tallies)
                                        : GP_NO_ORDINAL;
    }
}

/* A block keeps its samples in registers, and makes one histogram after another in shared memory.
 * Each thread clears the bins that it later adds to the output. */
template <gp_dtype D>
GP_DEVICE void count_block(const gp_digits_kernel_args &a) {
    __shared__ uint32_t counts[1 << GP_DIGIT_BITS];
    int item = blockIdx.y, entry = gp_view_entry(&a.in, item, blockIdx.z);
    if (entry < 0)
        return;
    uint32_t own[GP_DIGITS_SAMPLES];
    load_ordinals<D>(a, entry, own);
    const gp_searches *so_far = gp_searches_so_far(&a, item);
    uint32_t bins = 1U << a.args.bits, higher = gp_higher_digits(&a.args);
    uint64_t *out = (uint64_t *)gp_view_row(&a.out, item, 0);
    for (int search = 0; search < a.out.width >> a.args.bits; search++, out += bins) {
        if (gp_search_histogram(so_far, search) != search)
            continue;
        uint32_t wanted = so_far ? (uint32_t)so_far->at[search].ordinal : 0;
        for (uint32_t i = threadIdx.x; i < bins; i += GP_DIGITS_THREADS)
            counts[i] = 0;
        __syncthreads();
#pragma unroll
        for (uint32_t ordinal : own)
            if (ordinal != GP_NO_ORDINAL && (ordinal & higher) == wanted)
                atomicAdd(&counts[ordinal >> a.args.shift & (bins - 1)], 1U);
        __syncthreads();
        for (uint32_t i = threadIdx.x; i < bins; i += GP_DIGITS_THREADS)
            gp_atomic_add(&out[i], counts[i]);
    }
}

#define COUNT_KERNEL(name, D)                                                                      \
    GP_KERNEL(name, gp_digits_kernel_args, GP_DIGITS_THREADS) {                                    \
        count_block<D>(a);                                                                         \
    }
COUNT_KERNEL(digits_u8, GP_U8)
COUNT_KERNEL(digits_u16, GP_U16)
COUNT_KERNEL(digits_u32, GP_U32)
COUNT_KERNEL(digits_f32, GP_F32)

GP_KERNEL(digits_pick, gp_digits_kernel_args, GP_DIGITS_THREADS) {
    int item = blockIdx.y, search = blockIdx.x;
    if (item >= *a.items.count)
        return;
    uint64_t counted = 0;
    gp_ranked_bin found = gp_block_find_rank(
        gp_search_counts(&a, item, search), 1U << a.args.bits, [&](uint64_t all) {
            counted = all;
            return gp_search_rank(&a, gp_searches_so_far(&a, item), search, all);
        });
    if (threadIdx.x == 0)
        gp_search_advance(&a, item, search, counted, found);
}
