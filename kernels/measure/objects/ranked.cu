#include "kernels/measure/objects/ranked.h"
#include "kernels/measure/objects/sweeps.cuh"
#include "kernels/measure/percentiles.cuh"

static_assert(GP_LIST_BINS == (int)GP_INDEX_THREADS, "a thread clears one bin");
static_assert(GP_BAND_ROWS * GP_LANE_COLUMNS <= 64, "a lane's pixels are the bits of a word");

/* The lists lie in any order, which changes no result. */
GP_KERNEL(ranked_place_lists, gp_measure_kernel_args, GP_INDEX_THREADS) {
    gp_each_raw_row(a, [&](gp_totals object) {
        if (uint64_t area = object.data[GP_AREA])
            object.data[a.extras.list_start_at] =
                atomicAdd((unsigned long long *)a.listed, (unsigned long long)area);
    });
}

/* A lane notes which of its pixels are in the object, and then takes room for them all at once. */
template <gp_dtype D>
struct list_gatherer : gp_totals_writer {
    using gp_totals_writer::gp_totals_writer;
    using samples = gp_pack<gp_type_of<D>, GP_LANE_COLUMNS>;
    const gp_measure_kernel_args *a;
    const gp_type_of<D> *corner;
    uint32_t label = 0;
    uint64_t pixels = 0;

    __device__ __forceinline__ samples load(int row) const {
        return gp_load_pack<GP_LANE_COLUMNS>(corner + (int64_t)row * a->image.pitch);
    }

    __device__ __forceinline__ void begin(uint32_t object) {
        label = object;
    }

    __device__ __forceinline__ void add(int row, unsigned columns, const samples &values) {
#pragma unroll
        for (int i = 0; i < GP_LANE_COLUMNS; i++)
            columns &= ~((unsigned)gp_word_is_nan(gp_word_at(values.at, D, i), D) << i);
        pixels |= (uint64_t)columns << GP_LANE_COLUMNS * row;
    }

    /* Lanes do not join, so each commits its own. */
    __device__ __forceinline__ void join(int, bool) {
        commit(label);
    }

    __device__ __forceinline__ void commit(uint32_t) {
        if (!pixels)
            return;
        gp_object_list list = gp_object_list_of(a, totals_of(label));
        uint32_t *to = list.ordinals + atomicAdd((unsigned long long *)&list.sums[GP_LISTED],
                                                 (unsigned long long)__popcll(pixels));
        for (; pixels; pixels &= pixels - 1) {
            int pixel = __ffsll(pixels) - 1;
            int64_t at =
                (int64_t)(pixel / GP_LANE_COLUMNS) * a->image.pitch + pixel % GP_LANE_COLUMNS;
            *to++ = gp_word_ordinal(gp_word_at(corner, D, at), D);
        }
    }
};

template <gp_dtype D>
GP_DEVICE void fill_lists(const gp_measure_kernel_args &a) {
    gp_sweep_own_tile<list_gatherer<D>>(a, [&](list_gatherer<D> &gatherer) {
        gatherer.a = &a;
        gatherer.corner = gatherer.tile.template corner<const gp_type_of<D>>(a.image, a.channel);
    });
}

#define LIST_KERNEL(name, D)                                                                       \
    GP_KERNEL(name, gp_measure_kernel_args, GP_INDEX_THREADS) {                                    \
        fill_lists<D>(a);                                                                          \
    }
LIST_KERNEL(ranked_list_u8, GP_U8)
LIST_KERNEL(ranked_list_u16, GP_U16)
LIST_KERNEL(ranked_list_u32, GP_U32)
LIST_KERNEL(ranked_list_f32, GP_F32)

/* Shares out a list among the block's threads, each with several loads in flight. */
template <class Visit>
GP_DEVICE void each_ordinal(const gp_object_list &list, uint32_t length, Visit visit) {
    constexpr int AHEAD = 8;
    for (uint64_t first = threadIdx.x; first < length; first += AHEAD * GP_INDEX_THREADS) {
        uint32_t ordinals[AHEAD];
#pragma unroll
        for (int i = 0; i < AHEAD; i++)
            ordinals[i] = list.ordinals[GP_MIN(first + i * GP_INDEX_THREADS, (uint64_t)length - 1)];
#pragma unroll
        for (int i = 0; i < AHEAD; i++)
            if (first + i * GP_INDEX_THREADS < length)
                visit(ordinals[i]);
    }
}

GP_DEVICE uint64_t find_neighbours(const gp_object_list &list, uint32_t length, double share) {
    __shared__ uint32_t counts[GP_LIST_BINS];
    gp_neighbours neighbours = gp_neighbours_of(share, length);
    gp_list_search search = {list.least, list.greatest - list.least, (uint32_t)neighbours.lower,
                             length};
    while (search.widest) {
        int shift = gp_list_shift(search);
        counts[threadIdx.x] = 0;
        __syncthreads();
        each_ordinal(list, length, [&](uint32_t ordinal) {
            if (ordinal - search.first <= search.widest)
                atomicAdd(&counts[(ordinal - search.first) >> shift], 1U);
        });
        __syncthreads();
        gp_ranked_bin found =
            gp_block_find_rank(counts, GP_LIST_BINS, [&](uint64_t) { return search.rank; });
        search = gp_list_narrow(search, found, counts[found.bin]);
        __syncthreads();
    }
    uint32_t upper = search.first;
    if (gp_upper_is_higher(search, neighbours)) {
        upper = list.greatest;
        each_ordinal(list, length, [&](uint32_t ordinal) {
            upper = ordinal > search.first ? min(upper, ordinal) : upper;
        });
        upper = ~gp_block_max(~upper);
    }
    return (uint64_t)upper << 32 | search.first;
}

/* A block takes one percentile of one object at a time. */
GP_KERNEL(ranked_search, gp_measure_kernel_args, GP_INDEX_THREADS) {
    uint32_t percentiles = a.extras.percentiles.count;
    for (uint64_t task = blockIdx.x; task < a.portion->rows * percentiles; task += gridDim.x) {
        gp_object_list list = gp_object_list_of(&a, gp_totals_from(a.totals, task / percentiles));
        uint32_t length = (uint32_t)list.sums[GP_LISTED], i = (uint32_t)(task % percentiles);
        if (!length)
            continue;
        uint64_t found = find_neighbours(list, length, a.extras.percentiles.shares[i]);
        if (threadIdx.x == 0)
            list.sums[GP_FIRST_NEIGHBOURS + i] = found;
    }
}
