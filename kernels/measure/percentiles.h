/* Exact percentiles, as NumPy defines them: each lies between two neighbours among the sorted
 * samples. Kernels find those two by their ordinals, and the host interpolates. */
#ifndef GP_KERNELS_PERCENTILES_H
#define GP_KERNELS_PERCENTILES_H

#include "kernels/measure/moments.h"

enum { GP_MOST_PERCENTILES = 32 };

typedef struct {
    int32_t count;
    double shares[GP_MOST_PERCENTILES]; /* from 0 to 1 */
} gp_percentiles;

GP_INLINE bool gp_word_is_nan(uint32_t word, gp_dtype dtype) {
    return dtype == GP_F32 && (word & 0x7FFFFFFF) > GP_INFINITE_BITS;
}

/* A sample's rank is the number of samples before it in sorted order. */
typedef struct {
    uint64_t lower, upper; /* the ranks of the two neighbours, which may be one sample */
    double weight;         /* of the upper */
} gp_neighbours;

/* `samples` is at least 1. */
GP_INLINE gp_neighbours gp_neighbours_of(double share, uint64_t samples) {
    double position = (double)(samples - 1) * share;
    uint64_t lower = (uint64_t)position;
    gp_neighbours neighbours = {lower, lower + (position > (double)lower),
                                position - (double)lower};
    return neighbours;
}

/* The percentile whose neighbours have these ordinals. NaN if there are no samples. */
GP_INLINE double gp_percentile_value(double share, uint64_t samples, uint32_t lower, uint32_t upper,
                                     gp_dtype dtype) {
    if (!samples)
        return NAN;
    double a = gp_word_value(gp_ordinal_word(lower, dtype), dtype);
    double b = gp_word_value(gp_ordinal_word(upper, dtype), dtype);
    double weight = gp_neighbours_of(share, samples).weight;
    if (a == -INFINITY || b == INFINITY)
        return a + b;
    return weight < 0.5 ? a + (b - a) * weight : b - (b - a) * (1 - weight);
}

/* Where a rank falls in a histogram. */
typedef struct {
    uint64_t rank; /* among the samples of that bin */
    uint32_t bin;
} gp_ranked_bin;

/* The rank is below the sum of the counts from `from.bin` on. */
GP_INLINE gp_ranked_bin gp_walk_to_rank(const void *counts, gp_dtype dtype, gp_ranked_bin from) {
    for (;; from.bin++) {
        uint64_t count = dtype == GP_U64 ? ((const uint64_t *)counts)[from.bin]
                                         : ((const uint32_t *)counts)[from.bin];
        if (from.rank < count)
            return from;
        from.rank -= count;
    }
}

#endif
