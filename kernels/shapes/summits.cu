#include "kernels/segment/totals.cuh"
#include "kernels/shapes/summits.h"

/* Calls `visit(i, bid, hill)` for each top among the N samples from `first` on. */
template <int N, class Visit>
GP_DEVICE void each_top(const gp_summits_kernel_args &a, uint32_t first, Visit visit) {
    if (first >= a.samples)
        return;
    auto classes = gp_load_pack<N>((const uint8_t *)gp_view_row(&a.classes, blockIdx.y, 0) + first);
    int room = a.out.width - (int)(first % a.out.pitch);
#pragma unroll
    for (int i = 0; i < N; i++)
        if (classes.at[i] == GP_HILL_TOP && i < room)
            visit(i, gp_summit_bid(&a, blockIdx.y, first + i),
                  gp_summit_hill(&a, blockIdx.y, first + i));
}

template <class Visit>
GP_DEVICE void each_own_top(const gp_summits_kernel_args &a, Visit visit) {
    each_top<GP_SUMMITS_SAMPLES>(
        a, (blockIdx.x * GP_SUMMITS_THREADS + threadIdx.x) * GP_SUMMITS_SAMPLES, visit);
}

/* How many hills have their first labelled sample among this thread's. */
GP_DEVICE uint32_t own_firsts(const gp_summits_kernel_args &a) {
    uint32_t count = 0;
    each_own_top(
        a, [&](int, uint64_t bid, size_t hill) { count += gp_summit_is_first(bid, a.best[hill]); });
    return count;
}

GP_DEVICE uint32_t *item_totals(const gp_summits_kernel_args &a) {
    return a.totals + (size_t)blockIdx.y * a.blocks;
}

/* Looking first spares a wide plateau from queueing at one address. */
GP_KERNEL(summits_bid, gp_summits_kernel_args, GP_SUMMITS_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    each_own_top(a, [&](int, uint64_t bid, size_t hill) {
        auto *best = (unsigned long long *)a.best + hill;
        if (bid > __ldcg(best))
            atomicMax(best, (unsigned long long)bid);
    });
}

GP_KERNEL(summits_count, gp_summits_kernel_args, GP_SUMMITS_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    uint32_t total;
    gp_block_scan(own_firsts(a), total);
    if (threadIdx.x == 0)
        item_totals(a)[blockIdx.x] = total;
}

GP_KERNEL(summits_sum, gp_summits_kernel_args, GP_SUMMITS_THREADS) {
    if (a.out.map[blockIdx.y] >= 0)
        gp_sum_earlier_blocks(item_totals(a), a.blocks);
}

GP_KERNEL(summits_number, gp_summits_kernel_args, GP_SUMMITS_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    uint32_t total, number = item_totals(a)[blockIdx.x] + gp_block_scan(own_firsts(a), total);
    each_own_top(a, [&](int, uint64_t bid, size_t hill) {
        if (gp_summit_is_first(bid, a.best[hill]))
            a.numbers[hill] = ++number;
    });
}

GP_KERNEL(summits_paint, gp_summits_kernel_args, GP_SUMMITS_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    for (int repeat = 0; repeat < GP_SUMMITS_SAMPLES / 4; repeat++) {
        uint32_t piece = blockIdx.x * (GP_SUMMITS_SAMPLES / 4) + repeat;
        uint32_t first = (piece * GP_SUMMITS_THREADS + threadIdx.x) * 4;
        gp_pack<uint32_t, 4> labels = {};
        each_top<4>(a, first, [&](int i, uint64_t bid, size_t hill) {
            labels.at[i] = gp_summit_is_labelled(bid, a.best[hill]) ? a.numbers[hill] : 0;
        });
        if (first < a.samples)
            gp_store_pack((uint32_t *)gp_view_row(&a.out, blockIdx.y, 0) + first, labels);
    }
}
