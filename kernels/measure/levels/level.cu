#include "kernels/common/block.cuh"

#define LEVEL_FUNCTION GP_DEVICE
#define LEVEL_STRIDE GP_LEVEL_GPU_STRIDE
#include "kernels/measure/levels/level_rules.inc"

LEVEL_FUNCTION void sum_prefixes(const histogram *h) {
    int strides = (int)gp_level_prefixes(h->bins.count, LEVEL_STRIDE);
    gp_prefix carried = {0, 0};
    for (int first = 0; first < strides; first += GP_LEVEL_THREADS) {
        int stride = first + threadIdx.x;
        gp_prefix own = {0, 0}, total;
#pragma unroll
        for (int i = 0; i < LEVEL_STRIDE; i++) {
            int bin = stride * LEVEL_STRIDE + i;
            uint64_t count = bin < h->bins.count ? h->counts[bin] : 0;
            own.count += count;
            own.moment += count * (uint64_t)bin;
        }
        own.count = carried.count + gp_block_scan(own.count, total.count);
        own.moment = carried.moment + gp_block_scan(own.moment, total.moment);
        if (stride < strides)
            h->prefixes[stride] = own;
        carried.count += total.count;
        carried.moment += total.moment;
    }
    __syncthreads();
}

LEVEL_FUNCTION int best_of(const histogram *h, level_search s, int count) {
    uint64_t highest = 0;
    uint32_t best = 0;
    for (int i = threadIdx.x; i < count; i += GP_LEVEL_THREADS) {
        uint64_t bits = gp_double_bits(score_of(h, s, i));
        uint64_t ordered = bits >> 63 ? ~bits : bits | 1ULL << 63;
        if (ordered > highest) {
            highest = ordered;
            best = i;
        }
    }
    bool wins = highest == gp_block_max(highest);
    return (int)~gp_block_max(wins ? ~best : 0);
}

GP_KERNEL(level_find, gp_level_kernel_args, GP_LEVEL_THREADS) {
    int item = blockIdx.x;
    if (item < *a.views.items.count)
        find_level(&a, item, a.prefixes + item * gp_level_prefixes(a.views.in.width, LEVEL_STRIDE),
                   threadIdx.x == 0);
}
