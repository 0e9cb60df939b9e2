#ifndef GP_KERNELS_TOTALS_CUH
#define GP_KERNELS_TOTALS_CUH

#include "kernels/common/block.cuh"

/* Turns each of `blocks` counts into the sum of those before it. One block of threads calls it. */
GP_DEVICE void gp_sum_earlier_blocks(uint32_t *totals, uint32_t blocks) {
    for (uint32_t first = 0, so_far = 0; first < blocks; first += blockDim.x) {
        uint32_t block = first + threadIdx.x, total;
        uint32_t earlier = gp_block_scan(block < blocks ? totals[block] : 0, total);
        if (block < blocks)
            totals[block] = so_far + earlier;
        so_far += total;
    }
}

#endif
