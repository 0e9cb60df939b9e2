/* Searching a histogram with all the threads of a block. */
#ifndef GP_KERNELS_PERCENTILES_CUH
#define GP_KERNELS_PERCENTILES_CUH

#include "kernels/common/block.cuh"
#include "kernels/measure/percentiles.h"

/* The bin of the rank that `rank_of` gives for the sum of all counts, which must be above it. */
template <class Count, class RankOf>
GP_DEVICE gp_ranked_bin gp_block_find_rank(const Count *counts, uint32_t bins, RankOf rank_of) {
    __shared__ gp_ranked_bin found;
    uint32_t each = GP_CEIL_DIV(bins, blockDim.x), first = threadIdx.x * each;
    uint64_t own = 0, all;
    for (uint32_t bin = first; bin < min(first + each, bins); bin++)
        own += counts[bin];
    /* The scan's barriers also keep `found` from changing while an earlier call still reads it. */
    uint64_t before = gp_block_scan(own, all), rank = rank_of(all);
    if (rank >= before && rank - before < own)
        found =
            gp_walk_to_rank(counts, sizeof(Count) == 8 ? GP_U64 : GP_U32, {rank - before, first});
    if (!all && threadIdx.x == 0)
        found = {0, 0};
    __syncthreads();
    return found;
}

#endif
