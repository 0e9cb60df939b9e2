/* Work that the threads of a block do together. All of them must call. */
#ifndef GP_KERNELS_BLOCK_CUH
#define GP_KERNELS_BLOCK_CUH

#include "kernels/common/device.cuh"

GP_DEVICE void gp_atomic_add(uint64_t *sum, uint64_t value) {
    if (value)
        atomicAdd((unsigned long long *)sum, (unsigned long long)value);
}

/* The sum of `value` over the lanes up to this one. */
template <class T>
GP_DEVICE T gp_lanes_scan(T value) {
    for (unsigned step = 1; step < 32; step *= 2) {
        T before = __shfl_up_sync(GP_ALL_LANES, value, step);
        value += threadIdx.x % 32 >= step ? before : 0;
    }
    return value;
}

/* The sum of `value` over the threads before this one; `total` gets that over all. */
template <class T>
GP_DEVICE T gp_block_scan(T value, T &total) {
    __shared__ T warp_totals[32];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T within = gp_lanes_scan(value);
    if (lane == 31)
        warp_totals[warp] = within;
    __syncthreads();
    T warp_total = lane < blockDim.x / 32 ? warp_totals[lane] : 0;
    __syncthreads();
    T across = gp_lanes_scan(warp_total);
    total = __shfl_sync(GP_ALL_LANES, across, 31);
    return __shfl_sync(GP_ALL_LANES, across - warp_total, warp) + within - value;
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
