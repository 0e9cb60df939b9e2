/* The watershed on the GPU. Each pixel is pointed at its lowest neighbour by height. If the
 * pointers soon lead to a seed, its cost is its own height and its label that seed's. The others
 * are *hollows*. Only they have their costs stored and worked out, and are then pointed and
 * followed again.
 *
 * A hollow's second pointer lies in the output, until it gets its label. */
#ifndef GP_KERNELS_FLOOD_CUH
#define GP_KERNELS_FLOOD_CUH

#include "kernels/common/device.cuh"
#include "kernels/segment/flood.h"

struct gp_flood_item {
    const gp_flood_kernel_args &a;
    const uint8_t *mask;
    const char *heights;
    const uint32_t *seeds;
    uint32_t *out;
    uint64_t *costs;
    uint8_t *hollows;

    __device__ gp_flood_item(const gp_flood_kernel_args &args, int item)
        : a(args), mask((const uint8_t *)gp_view_row(&a.mask, item, 0)),
          heights((const char *)gp_view_row(&a.heights, item, 0)),
          seeds((const uint32_t *)gp_view_row(&a.seeds, item, 0)),
          out((uint32_t *)gp_view_row(&a.out, item, 0)), costs(a.costs + (size_t)item * a.samples),
          hollows(a.hollows + (size_t)item * (a.samples / 4)) {
    }

    /* The mask from `x` to the end of its byte. */
    __device__ uint32_t mask_from(uint32_t row, uint32_t x) const {
        return mask[(size_t)row * a.mask.pitch * 8 + x / 8] >> x % 8;
    }

    __device__ uint32_t level_in_mask(uint32_t pixel) const {
        gp_dtype dtype = a.heights.dtype;
        return gp_flood_level(heights + pixel * gp_dtype_bytes(dtype), dtype, 0, a.args.negate);
    }

    __device__ uint32_t level(uint32_t row, uint32_t x) const {
        return mask_from(row, x) & 1 ? level_in_mask(row * a.out.pitch + x) : GP_FLOOD_WALL;
    }

    /* From an `x` that is a multiple of four; walls if there is no such place. */
    __device__ gp_pack<uint32_t, 4> four_levels(uint32_t row, uint32_t x, bool exists) const {
        uint32_t bits = exists ? mask_from(row, x) & 15 : 0, first = row * a.out.pitch + x;
        gp_pack<uint32_t, 4> levels = {};
        if (bits && a.heights.dtype == GP_F32) {
            auto own = gp_load_pack<4>((const float *)heights + first);
#pragma unroll
            for (int i = 0; i < 4; i++)
                levels.at[i] = gp_flood_level(own.at, GP_F32, i, a.args.negate);
        } else if (bits) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                levels.at[i] = level_in_mask(first + i);
        }
#pragma unroll
        for (int i = 0; i < 4; i++)
            levels.at[i] |= (bits >> i & 1) - 1;
        return levels;
    }

    __device__ bool is_hollow(uint32_t pixel) const {
        return hollows[pixel / 4] >> pixel % 4 & 1;
    }

    __device__ uint64_t hollow_cost(uint32_t pixel) const {
        return min(costs[pixel], GP_FLOOD_DRY);
    }

    __device__ uint64_t cost(uint32_t row, uint32_t x) const {
        uint32_t pixel = row * a.out.pitch + x;
        return is_hollow(pixel) ? hollow_cost(pixel) : (uint64_t)level(row, x) << 32;
    }

    /* The costs of the pixels that have these levels. */
    __device__ gp_pack<uint64_t, 4> four_costs(uint32_t row, uint32_t x, bool exists,
                                               const gp_pack<uint32_t, 4> &levels) const {
        uint32_t first = row * a.out.pitch + x, stored = exists ? hollows[first / 4] : 0;
        gp_pack<uint64_t, 4> four = {};
        if (stored)
            four = gp_load_pack<4>(costs + first);
#pragma unroll
        for (int i = 0; i < 4; i++)
            four.at[i] =
                stored >> i & 1 ? min(four.at[i], GP_FLOOD_DRY) : (uint64_t)levels.at[i] << 32;
        return four;
    }
};

GP_DEVICE void gp_flood_list_tile(const gp_flood_kernel_args &a, uint32_t tile, uint32_t round) {
    if (atomicExch(&a.listed_for[tile], round) != round)
        a.lists[(size_t)(round % 2) * a.all_tiles + atomicAdd(&a.counters->waiting[round % 3], 1)] =
            tile;
}

#endif
