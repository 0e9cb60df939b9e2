/* The percentiles of each object, found once its totals are gathered. One channel at a time, the
 * ordinals of an object's samples are copied, in any order, into a *list* as long as its area. Each
 * percentile is then found in that list digit by digit, within the bits in which the object's
 * extremes differ. */
#ifndef GP_KERNELS_RANKED_H
#define GP_KERNELS_RANKED_H

#include "kernels/measure/objects/measure.h"

/* A channel's sums after its moments: how many samples are not NaN, and for each percentile the
 * ordinals of its lower neighbour and, in the high half, of its upper. */
enum { GP_LISTED, GP_FIRST_NEIGHBOURS };
enum { GP_LIST_DIGIT_BITS = 8, GP_LIST_BINS = 1 << GP_LIST_DIGIT_BITS };

/* The counts of a list's digits have 32 bits. */
#define GP_MOST_LISTED 0x1p32

GP_INLINE int32_t gp_ranked_at(gp_measured measured, int channel) {
    return gp_channel_layout(measured, channel).sums + gp_moment_sums(measured.dtype);
}

/* An object's list for the channel in `a`. */
typedef struct {
    uint32_t *ordinals;
    uint64_t *sums; /* from GP_LISTED on */
    uint32_t least, greatest;
} gp_object_list;

GP_INLINE gp_object_list gp_object_list_of(const gp_measure_kernel_args *a, gp_totals object) {
    const uint32_t *extremes =
        gp_object_maxima(object, 0) + gp_channel_layout(a->measured, a->channel).maxima;
    gp_object_list list = {a->lists + object.data[a->extras.list_start_at],
                           object.data + gp_ranked_at(a->measured, a->channel), ~extremes[GP_LEAST],
                           extremes[GP_GREATEST]};
    return list;
}

/* A search for the sample of one rank. That sample is among the `candidates`, whose ordinals are
 * from `first` to `first + widest`. */
typedef struct {
    uint32_t first, widest, rank, candidates;
} gp_list_search;

/* The next digit of a candidate is its distance from `first`, shifted down by this. */
GP_INLINE int gp_list_shift(gp_list_search search) {
    int shift = 0;
    while (search.widest >> shift >= GP_LIST_BINS)
        shift++;
    return shift;
}

GP_INLINE gp_list_search gp_list_narrow(gp_list_search search, gp_ranked_bin found,
                                        uint32_t in_bin) {
    int shift = gp_list_shift(search);
    uint32_t skipped = found.bin << shift;
    gp_list_search narrower = {search.first + skipped,
                               GP_MIN((1U << shift) - 1, search.widest - skipped),
                               (uint32_t)found.rank, in_bin};
    return narrower;
}

/* Whether the upper neighbour is above the lower one, at which the search has ended. */
GP_INLINE bool gp_upper_is_higher(gp_list_search search, gp_neighbours neighbours) {
    return neighbours.upper > neighbours.lower && search.rank + 1 == search.candidates;
}

#endif
