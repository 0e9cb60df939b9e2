/* Counts the samples of in[0] into a GP_U64 row, for each plane or as a reduction. If there is an
 * in[1], it is a gp_stats whose extremes the bins span; only those bins are written, so a narrow
 * range is cheap. NaN and infinities are not counted. */
#ifndef GP_KERNELS_HISTOGRAM_H
#define GP_KERNELS_HISTOGRAM_H

#include "kernels/common/op.h"
#include "kernels/measure/moments.h"

/* Integers have a bin for each value, and floats GP_COARSE_BINS that include their lower edges.
 * Fine bins include their upper edges, and one more before them holds just the minimum. Floats
 * beyond the range go to the bin at its end. With no range, floats need fine bins, and are binned
 * by the leading bits of their ordinals. */
enum { GP_COARSE_BINS = 256, GP_FINE_BINS = 4096, GP_MOST_BINS = 65536, GP_ORDINAL_BIN_SHIFT = 20 };

typedef struct {
    gp_dtype dtype; /* of the samples; integers may come as floats, so that NaN leaves some out */
    bool fine;
    bool reduces;
} gp_histogram_args;

typedef struct {
    double low, high;
    double scale; /* bins for each unit */
    int32_t count;
    bool by_ordinal;
} gp_bins;

typedef struct {
    gp_view in, range, out; /* the range has no data if there is none */
    gp_items items;
    gp_histogram_args args;
} gp_histogram_kernel_args;

enum { GP_HISTOGRAM_THREADS = 512, GP_HISTOGRAM_SAMPLES = 32 /* for each thread */ };

GP_INLINE int32_t gp_histogram_room(gp_histogram_args args) {
    if (args.dtype == GP_F32)
        return args.fine ? GP_FINE_BINS + 1 : GP_COARSE_BINS;
    return args.dtype == GP_U8 ? 256 : GP_MOST_BINS;
}

GP_INLINE gp_bins gp_bins_of(gp_histogram_args args, const gp_view *range, int item) {
    gp_bins bins = {0, (double)(gp_histogram_room(args) - 1), 1, gp_histogram_room(args),
                    args.dtype == GP_F32 && !range->data};
    if (!range->data)
        return bins;
    const gp_stats *summary = (const gp_stats *)gp_view_row(range, item, 0);
    bins.low = summary->count == 0 ? 0 : summary->min;
    bins.high = summary->count == 0 ? 0 : summary->max;
    if (args.dtype != GP_F32)
        bins.count = (int32_t)(bins.high - bins.low) + 1;
    else if (bins.high > bins.low)
        bins.scale = (double)(args.fine ? GP_FINE_BINS : GP_COARSE_BINS) / (bins.high - bins.low);
    return bins;
}

/* The bin of a float, or `bins.count` for none. */
GP_INLINE uint32_t gp_float_bin(gp_bins bins, bool fine, float value) {
    double position = ((double)value - bins.low) * bins.scale, last = bins.count - 1;
    position = position > 0 ? position : 0;
    position = position < last ? position : last;
    int32_t bin = (int32_t)(fine ? ceil(position) : position);
    if (fine && bins.by_ordinal)
        bin = (int32_t)(gp_word_ordinal(gp_float_bits(value), GP_F32) >> GP_ORDINAL_BIN_SHIFT);
    return (uint32_t)((gp_float_bits(value) & 0x7FFFFFFF) <= GP_FINITE_BITS ? bin : bins.count);
}

GP_INLINE gp_histogram_kernel_args gp_histogram_kernel_args_of(const gp_call *call) {
    gp_histogram_kernel_args kernel_args = {call->in[0], call->in[call->inputs - 1], call->out,
                                            call->items, *(const gp_histogram_args *)call->args};
    if (call->inputs == 1)
        kernel_args.range.data = NULL;
    return kernel_args;
}

GP_INLINE bool gp_histogram_starts(const gp_histogram_kernel_args *a, int item) {
    return !a->args.reduces || a->items.at[item].fresh;
}

GP_ISA_DECLARE(gp_whole_fn, gp_histogram_whole);
extern const gp_op gp_op_histogram;

/* A CPU thread counts into this many copies by turns, so that equal neighbours do not wait for
 * each other. The stride puts the copies of a bin in different cache sets. */
enum { GP_HISTOGRAM_COPIES = 4, GP_HISTOGRAM_STRIDE = GP_MOST_BINS + 272 };

#endif
