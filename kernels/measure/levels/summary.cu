#include "kernels/measure/levels/summary.h"
#include "kernels/measure/moments.cuh"

template <gp_dtype D, gp_sweep SWEEP>
GP_DEVICE gp_partial gather_thread(const gp_summary_kernel_args &a, int item) {
    constexpr int N = 16 / sizeof(gp_type_of<D>), PACKS = GP_SUMMARY_SAMPLES / N, AHEAD = 4;
    gp_packed_plane<D, N> plane = {a.in, (const gp_type_of<D> *)gp_view_row(&a.in, item, 0)};
    double scale = SWEEP == GP_SWEEP_SUMS ? gp_moment_scale(a.totals[item].maxima) : 1;
    uint32_t limit = gp_summary_limit(a.args);
    gp_partial partial = {};
#pragma unroll 1
    for (int first = 0; first < PACKS; first += AHEAD) {
        gp_pack<gp_type_of<D>, N> packs[AHEAD];
        int inside[AHEAD];
#pragma unroll
        for (int p = 0; p < AHEAD; p++)
            inside[p] = plane.load(
                (blockIdx.x * PACKS + first + p) * GP_SUMMARY_THREADS + threadIdx.x, packs[p]);
#pragma unroll
        for (int p = 0; p < AHEAD; p++)
#pragma unroll
            for (int i = 0; i < N; i++)
                if (i < inside[p])
                    gp_partial_add(&partial, D, SWEEP, gp_word_at(packs[p].at, D, i), limit, scale);
    }
    return partial;
}

template <gp_dtype D>
GP_DEVICE gp_partial gather_thread_in_mask(const gp_summary_kernel_args &a, int item) {
    constexpr int N = 16 / sizeof(gp_type_of<D>), PACKS = GP_SUMMARY_SAMPLES / N;
    gp_packed_plane<D, N> plane = {a.in, (const gp_type_of<D> *)gp_view_row(&a.in, item, 0)};
    gp_packed_plane<GP_U8, N> mask = {a.mask, (const uint8_t *)gp_view_row(&a.mask, item, 0)};
    gp_partial partial = {};
#pragma unroll
    for (int p = 0; p < PACKS; p++) {
        gp_pack<gp_type_of<D>, N> samples;
        gp_pack<uint8_t, N> flags;
        uint32_t index = (blockIdx.x * PACKS + p) * GP_SUMMARY_THREADS + threadIdx.x;
        int inside = plane.load(index, samples);
        mask.load(index, flags);
#pragma unroll
        for (int i = 0; i < N; i++)
            gp_partial_add_masked(&partial, samples.at[i], i < inside ? flags.at[i] : 0);
    }
    return partial;
}

template <gp_dtype D, gp_sweep SWEEP, bool MASKED = false>
GP_DEVICE void gather_block(const gp_summary_kernel_args &a) {
    __shared__ gp_plane_totals own;
    int item = blockIdx.y;
    if (item >= *a.items.count)
        return;
    if (threadIdx.x == 0)
        own = {};
    __syncthreads();
    gp_partial partial;
    if constexpr (MASKED) {
        partial = gather_thread_in_mask<D>(a, item);
        uint32_t counted = gp_lanes_scan(partial.count);
        if (threadIdx.x % 32 == 31)
            gp_atomic_add(&own.sums[GP_COUNTED], counted);
    } else {
        partial = gather_thread<D, SWEEP>(a, item);
    }
    for (int step = 16; step; step /= 2)
        gp_partial_join<D, SWEEP>(partial, step, true);
    if (threadIdx.x % 32 == 0)
        gp_partial_commit<D, SWEEP>(partial, own.sums, own.maxima);
    __syncthreads();
    if (SWEEP & GP_SWEEP_SUMS && threadIdx.x < GP_WIDE_SUMS)
        gp_atomic_add(&a.totals[item].sums[threadIdx.x], own.sums[threadIdx.x]);
    if (SWEEP & GP_SWEEP_EXTREMES && threadIdx.x < GP_MOMENT_MAXIMA)
        atomicMax(&a.totals[item].maxima[threadIdx.x], own.maxima[threadIdx.x]);
}

#define SWEEP_KERNEL(name, D, SWEEP)                                                               \
    GP_KERNEL(name, gp_summary_kernel_args, GP_SUMMARY_THREADS) {                                  \
        gather_block<D, SWEEP>(a);                                                                 \
    }
SWEEP_KERNEL(summary_both_u8, GP_U8, GP_SWEEP_BOTH)
SWEEP_KERNEL(summary_extremes_u16, GP_U16, GP_SWEEP_EXTREMES)
SWEEP_KERNEL(summary_both_u16, GP_U16, GP_SWEEP_BOTH)
SWEEP_KERNEL(summary_both_u32, GP_U32, GP_SWEEP_BOTH)
SWEEP_KERNEL(summary_extremes_f32, GP_F32, GP_SWEEP_EXTREMES)
SWEEP_KERNEL(summary_sums_f32, GP_F32, GP_SWEEP_SUMS)

GP_KERNEL(summary_masked_u8, gp_summary_kernel_args, GP_SUMMARY_THREADS) {
    gather_block<GP_U8, GP_SWEEP_BOTH, true>(a);
}

GP_KERNEL(summary_masked_u16, gp_summary_kernel_args, GP_SUMMARY_THREADS) {
    gather_block<GP_U16, GP_SWEEP_BOTH, true>(a);
}

GP_DEVICE int own_item() {
    return blockIdx.x * GP_SUMMARY_THREADS + threadIdx.x;
}

GP_KERNEL(summary_finish, gp_summary_kernel_args, GP_SUMMARY_THREADS) {
    if (own_item() < *a.items.count)
        gp_summary_finish(&a, own_item());
}

GP_KERNEL(summary_pool, gp_summary_kernel_args, GP_SUMMARY_THREADS) {
    if (own_item() < *a.items.count)
        gp_summary_pool_item(&a, own_item());
}

GP_KERNEL(summary_tabulate, gp_tabulate_kernel_args, GP_SUMMARY_THREADS) {
    if (own_item() == 0)
        *a.portion = {(uint64_t)*a.items.count, 0};
    if (own_item() < *a.items.count)
        gp_tabulate_item(&a, own_item());
}
