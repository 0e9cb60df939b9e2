/* Finds the samples of given ranks in planes or volumes that stream past, one digit of their
 * ordinals at a time, from the top. There is a *search* for each neighbour of each percentile.
 *
 * gp_op_count_digits makes a GP_U64 row of histograms from the samples in in[0], for each plane or
 * as a reduction. NaN is not counted. gp_op_pick_digits reads such a row, and makes a GP_U64 row
 * that is a gp_searches. For every digit but the first, both take the last gp_searches as in[1],
 * and each search has a histogram of the samples that begin with the digits it has found. */
#ifndef GP_KERNELS_DIGITS_H
#define GP_KERNELS_DIGITS_H

#include "kernels/common/op.h"
#include "kernels/measure/levels/confine.h"
#include "kernels/measure/percentiles.h"

enum { GP_DIGIT_BITS = 11, GP_DIGITS_THREADS = 512, GP_DIGITS_SAMPLES = 32 /* for each thread */ };
#define GP_NO_ORDINAL 0xFFFFFFFFU

typedef struct {
    gp_dtype dtype; /* of the samples; integers may come as floats, so that NaN leaves some out */
    bool reduces;
    bool tallies;        /* the only digit is one bit: whether the sample is not zero */
    int32_t shift, bits; /* of this digit */
    gp_percentiles percentiles;
} gp_digits_args;

typedef struct {
    uint64_t ordinal; /* with zeros for the digits still to be found */
    uint64_t rank;    /* among the samples that begin so */
} gp_search;

/* A row has only as many searches as are in use: a lower and an upper for each percentile. */
typedef struct {
    uint64_t samples;
    gp_search at[2 * GP_MOST_PERCENTILES];
} gp_searches;

typedef struct {
    gp_view in, searches, out; /* `searches` has no data for the first digit */
    gp_items items;
    gp_digits_args args;
} gp_digits_kernel_args;

GP_INLINE int32_t gp_searches_words(int32_t percentiles) {
    return 1 + 2 * percentiles * (int32_t)(sizeof(gp_search) / sizeof(uint64_t));
}

GP_INLINE gp_digits_kernel_args gp_digits_kernel_args_of(const gp_call *call) {
    gp_digits_kernel_args kernel_args = {call->in[0], call->in[call->inputs - 1], call->out,
                                         call->items, *(const gp_digits_args *)call->args};
    if (call->inputs == 1)
        kernel_args.searches.data = NULL;
    return kernel_args;
}

/* NULL for the first digit. */
GP_INLINE const gp_searches *gp_searches_so_far(const gp_digits_kernel_args *a, int item) {
    return a->searches.data ? (const gp_searches *)gp_view_row(&a->searches, item, 0) : NULL;
}

/* Searches that have found the same digits share the histogram of the first of them. */
GP_INLINE int gp_search_histogram(const gp_searches *so_far, int search) {
    int first = 0;
    while (so_far && so_far->at[first].ordinal != so_far->at[search].ordinal)
        first++;
    return first;
}

/* The bits of an ordinal that lie above this digit. */
GP_INLINE uint32_t gp_higher_digits(const gp_digits_args *args) {
    return (uint32_t)(~0ULL << (args->shift + args->bits));
}

/* `stored` is the type of in[0], and `whole` says that `args.dtype` is an integer type. */
GP_INLINE uint32_t gp_counted_ordinal(uint32_t word, gp_dtype stored, bool whole, bool tallies) {
    uint32_t skipped = 0 - (uint32_t)gp_word_is_nan(word, stored);
    if (tallies)
        return (uint32_t)!gp_word_is_zero(word, stored) | skipped;
    if (stored == GP_F32 && whole)
        return (uint32_t)(int32_t)gp_bits_float(word & ~skipped) | skipped;
    return gp_word_ordinal(word, stored) | skipped;
}

/* The rank that a search wants within its histogram, whose counts add up to `counted`. */
GP_INLINE uint64_t gp_search_rank(const gp_digits_kernel_args *a, const gp_searches *so_far,
                                  int search, uint64_t counted) {
    if (so_far || !counted)
        return so_far ? so_far->at[search].rank : 0;
    gp_neighbours neighbours = gp_neighbours_of(a->args.percentiles.shares[search / 2], counted);
    return search % 2 ? neighbours.upper : neighbours.lower;
}

GP_INLINE const uint64_t *gp_search_counts(const gp_digits_kernel_args *a, int item, int search) {
    return (const uint64_t *)gp_view_row(&a->in, item, 0) +
           (gp_search_histogram(gp_searches_so_far(a, item), search) << a->args.bits);
}

GP_INLINE void gp_search_advance(const gp_digits_kernel_args *a, int item, int search,
                                 uint64_t counted, gp_ranked_bin found) {
    const gp_searches *so_far = gp_searches_so_far(a, item);
    gp_searches *out = (gp_searches *)gp_view_row(&a->out, item, 0);
    if (search == 0)
        out->samples = so_far ? so_far->samples : counted;
    out->at[search].ordinal = (so_far ? so_far->at[search].ordinal : 0) | found.bin
                                                                              << a->args.shift;
    out->at[search].rank = found.rank;
}

/* A CPU thread counts the samples that no search wants in this many spare bins by turns, so that
 * they do not wait for each other. */
enum { GP_SPARE_BINS = 16 };

GP_ISA_DECLARE(gp_whole_fn, gp_count_digits_whole);
GP_ISA_DECLARE(gp_rows_fn, gp_pick_digits_rows);
extern const gp_op gp_op_count_digits, gp_op_pick_digits;

#endif
