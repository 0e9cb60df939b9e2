/* Work that the threads of a block do together. All of them must call. */
#ifndef GP_KERNELS_MEASURE_BLOCK_CUH
#define GP_KERNELS_MEASURE_BLOCK_CUH

#include "kernels/common/device.cuh"

GP_DEVICE void gp_atomic_add(uint64_t *sum, uint64_t value) {
    if (value)
        atomicAdd((unsigned long long *)sum, (unsigned long long)value);
}

/* The sum of `value` over the threads before this one; `total` gets that over all. */
template <class T>
GP_DEVICE T gp_block_scan(T value, T &total) {
    __shared__ T warp_totals[32];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T inclusive = value;
    for (unsigned step = 1; step < 32; step *= 2) {
        T before = __shfl_up_sync(GP_ALL_LANES, inclusive, step);
        inclusive += lane >= step ? before : 0;
    }
    if (lane == 31)
        warp_totals[warp] = inclusive;
    __syncthreads();
    T before = inclusive - value;
    total = 0;
    for (unsigned other = 0; other < blockDim.x / 32; other++) {
        total += warp_totals[other];
        before += other < warp ? warp_totals[other] : 0;
    }
    __syncthreads();
    return before;
}

template <class T>
GP_DEVICE T gp_warp_max(T value) {
    for (int step = 16; step; step /= 2) {
        T other = __shfl_xor_sync(GP_ALL_LANES, value, step);
        value = GP_MAX(value, other);
    }
    return value;
}

/* Of unsigned values. Every thread gets it. */
template <class T>
GP_DEVICE T gp_block_max(T value) {
    __shared__ T warp_maxima[32];
    unsigned lane = threadIdx.x % 32;
    value = gp_warp_max(value);
    if (lane == 0)
        warp_maxima[threadIdx.x / 32] = value;
    __syncthreads();
    value = lane < blockDim.x / 32 ? warp_maxima[lane] : 0;
    __syncthreads();
    return gp_warp_max(value);
}

#endif
