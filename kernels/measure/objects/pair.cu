#include "kernels/measure/objects/pair.h"
#include "kernels/measure/objects/sweeps.cuh"

template <gp_dtype D, gp_sweep SWEEP>
struct pair_gatherer : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    struct samples {
        gp_pack<gp_type_of<D>, GP_LANE_COLUMNS> images[2];
        uint32_t masks[2]; /* a byte for each column */
    };
    const gp_type_of<D> *images[2];
    const uint8_t *masks[2]; /* null if they are not read */
    int pitch;
    gp_totals_layout at;
    uint64_t words[GP_PAIR_WORDS] = {};
    uint32_t maxima[GP_PAIR_MAXIMA] = {};
    gp_pair_scales scales = {1, 1};

    __device__ __forceinline__ samples load(int row) const {
        samples loaded;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            loaded.images[i] = gp_load_pack<GP_LANE_COLUMNS>(images[i] + (int64_t)row * pitch);
            loaded.masks[i] = masks[i] ? *(const uint32_t *)(masks[i] + (int64_t)row * pitch) : 0;
        }
        return loaded;
    }

    __device__ __forceinline__ void begin(uint32_t label) {
#pragma unroll
        for (uint64_t &word : words)
            word = 0;
#pragma unroll
        for (uint32_t &maximum : maxima)
            maximum = 0;
        if (D == GP_F32 && SWEEP == GP_SWEEP_SUMS)
            scales = gp_pair_scales_of(gp_object_maxima(totals_of(label), 0) + at.maxima);
    }

    __device__ __forceinline__ void add(int, unsigned columns, const samples &row) {
#pragma unroll
        for (int i = 0; i < GP_LANE_COLUMNS; i++) {
            gp_pair_pixel pixel = {
                gp_word_at(row.images[0].at, D, i), gp_word_at(row.images[1].at, D, i),
                (row.masks[0] >> 8 * i & 0xFF) != 0, (row.masks[1] >> 8 * i & 0xFF) != 0};
            if (columns >> i & 1 && SWEEP == GP_SWEEP_SUMS)
                gp_pair_add_sums(words, D, pixel, scales);
            else if (columns >> i & 1)
                gp_pair_add_extremes(maxima, pixel);
        }
    }

    __device__ __forceinline__ void join(int step, bool joined) {
        if constexpr (SWEEP == GP_SWEEP_SUMS) {
#pragma unroll
            for (uint64_t &word : words)
                gp_add_lane(word, step, joined);
        } else {
#pragma unroll
            for (uint32_t &maximum : maxima)
                gp_max_lane(maximum, step, joined);
        }
    }

    __device__ __forceinline__ void commit(uint32_t label) const {
        gp_totals to = totals_of(label);
        if constexpr (SWEEP == GP_SWEEP_SUMS) {
#pragma unroll
            for (int i = 0; i < GP_PAIR_TOTAL_SUMS; i++)
                gp_atomic_add(&to.data[at.sums + i], gp_pair_limb(words, i));
        } else {
#pragma unroll
            for (int i = 0; i < GP_PAIR_MAXIMA; i++)
                atomicMax(&gp_object_maxima(to, 0)[at.maxima + i], maxima[i]);
        }
    }
};

static_assert(GP_LANE_COLUMNS == sizeof(uint32_t), "a lane's samples of a mask are one word");

template <gp_dtype D, gp_sweep SWEEP>
GP_DEVICE void sweep_pair(const gp_measure_kernel_args &a) {
    gp_sweep_own_tile<pair_gatherer<D, SWEEP>>(a, [&](pair_gatherer<D, SWEEP> &gatherer) {
        const gp_tile &tile = gatherer.tile;
        bool masked = SWEEP == GP_SWEEP_SUMS && a.extras.pair_has_masks;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            gatherer.images[i] = tile.corner<const gp_type_of<D>>(a.pair[i]);
            gatherer.masks[i] = masked ? tile.corner<const uint8_t>(a.pair[2 + i]) : nullptr;
        }
        gatherer.pitch = a.pair[0].pitch;
        gatherer.at = a.extras.pair_at;
    });
}

#define PAIR_KERNEL(name, D, SWEEP)                                                                \
    GP_KERNEL(name, gp_measure_kernel_args, GP_INDEX_THREADS) {                                    \
        sweep_pair<D, SWEEP>(a);                                                                   \
    }
PAIR_KERNEL(pair_sums_u16, GP_U16, GP_SWEEP_SUMS)
PAIR_KERNEL(pair_extremes_f32, GP_F32, GP_SWEEP_EXTREMES)
PAIR_KERNEL(pair_sums_f32, GP_F32, GP_SWEEP_SUMS)
