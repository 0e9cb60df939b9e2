/* Gathering moments on the GPU. */
#ifndef GP_KERNELS_MOMENTS_CUH
#define GP_KERNELS_MOMENTS_CUH

#include "kernels/common/block.cuh"
#include "kernels/measure/moments.h"

/* Each takes in the value of the lane `step` further up, if `joined`. All lanes must call. */
template <class T>
GP_DEVICE void gp_add_lane(T &sum, int step, bool joined) {
    T other = __shfl_down_sync(GP_ALL_LANES, sum, step);
    sum += joined ? other : 0;
}

GP_DEVICE void gp_max_lane(uint32_t &highest, int step, bool joined) {
    uint32_t other = __shfl_down_sync(GP_ALL_LANES, highest, step);
    highest = max(highest, joined ? other : 0);
}

template <gp_dtype D, gp_sweep SWEEP>
GP_DEVICE void gp_partial_join(gp_partial &partial, int step, bool joined) {
    if (SWEEP & GP_SWEEP_EXTREMES) {
        gp_max_lane(partial.least, step, joined);
        gp_max_lane(partial.greatest, step, joined);
    }
    if (SWEEP & GP_SWEEP_SUMS) {
        gp_add_lane(partial.sum, step, joined);
        gp_add_lane(partial.low, step, joined);
    }
    if (SWEEP & GP_SWEEP_SUMS && gp_is_wide(D)) {
        gp_add_lane(partial.cross, step, joined);
        gp_add_lane(partial.high, step, joined);
        gp_add_lane(partial.count, step, joined);
    }
}

template <gp_dtype D, gp_sweep SWEEP>
GP_DEVICE void gp_partial_commit(const gp_partial &partial, uint64_t *sums, uint32_t *maxima) {
    if (SWEEP & GP_SWEEP_EXTREMES) {
        atomicMax(&maxima[GP_LEAST], partial.least);
        atomicMax(&maxima[GP_GREATEST], partial.greatest);
    }
    if (SWEEP & GP_SWEEP_SUMS) {
        uint64_t limbs[GP_WIDE_SUMS];
        gp_partial_limbs(&partial, D, limbs);
#pragma unroll
        for (int i = 0; i < gp_moment_sums(D); i++)
            gp_atomic_add(&sums[i], limbs[i]);
    }
}

/* A plane as a sequence of packs of N samples, padding included. */
template <gp_dtype D, int N>
struct gp_packed_plane {
    const gp_view &view;
    const gp_type_of<D> *samples;

    /* Returns how many of the pack's samples are in the image; 0 or less past its end. */
    __device__ __forceinline__ int load(uint32_t index, gp_pack<gp_type_of<D>, N> &pack) const {
        uint32_t across = view.pitch / N;
        pack = {};
        if (index >= (uint64_t)across * view.height)
            return 0;
        pack = gp_load_pack<N>(samples + (int64_t)index * N);
        return view.width == view.pitch ? N : view.width - (int)(index % across) * N;
    }
};

#endif
