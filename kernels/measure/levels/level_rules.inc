/* The rules for thresholds, once for both back ends. On the GPU every thread of a block follows
 * them, and only the searches are shared out. The including file defines LEVEL_FUNCTION and
 * LEVEL_STRIDE, and the two functions that are only declared here. */
#ifndef GP_KERNELS_LEVEL_RULES_INC
#define GP_KERNELS_LEVEL_RULES_INC

#include "kernels/measure/levels/level.h"

typedef struct {
    const uint64_t *counts;
    gp_prefix *prefixes; /* of every LEVEL_STRIDE bins, up to and including the bins' count */
    gp_bins bins;
    bool whole; /* a bin for each value */
    gp_prefix all;
    int first, last; /* the outermost bins that hold anything */
} histogram;

typedef enum { SEARCH_RANK, SEARCH_OTSU, SEARCH_PEAK, SEARCH_TRIANGLE } search_kind;

typedef struct {
    search_kind kind;
    uint64_t rank;
    int width, groups; /* the triangle method's groups of bins */
    bool flipped;
    double rise, run;
} level_search;

LEVEL_FUNCTION void sum_prefixes(const histogram *h);

/* The first of 0 to count - 1 with the highest score. */
LEVEL_FUNCTION int best_of(const histogram *h, level_search s, int count);

LEVEL_FUNCTION gp_prefix prefix_at(const histogram *h, int bin) {
    gp_prefix prefix = h->prefixes[bin / LEVEL_STRIDE];
    for (int i = bin / LEVEL_STRIDE * LEVEL_STRIDE; i < bin; i++) {
        prefix.count += h->counts[i];
        prefix.moment += h->counts[i] * (uint64_t)i;
    }
    return prefix;
}

LEVEL_FUNCTION double group_count(const histogram *h, level_search s, int group) {
    int start = h->first + (s.flipped ? s.groups - 1 - group : group) * s.width;
    return (double)(prefix_at(h, GP_MIN(start + s.width, h->last + 1)).count -
                    prefix_at(h, start).count);
}

/* The variance between the bins up to `bin` and the rest, times a constant. */
LEVEL_FUNCTION double otsu_score(const histogram *h, int bin) {
    if (!h->counts[bin])
        return 0; /* it would only tie with the bin before */
    gp_prefix prefix = prefix_at(h, bin + 1);
    int64_t origin = h->whole ? (int64_t)h->bins.low : 0;
    double below = (double)(int64_t)prefix.count, count = (double)(int64_t)h->all.count;
    double moment = (double)((int64_t)prefix.moment + origin * (int64_t)prefix.count);
    double all = (double)((int64_t)h->all.moment + origin * (int64_t)h->all.count);
    double spread = all * below - moment * count;
    return spread * spread / (below * (count - below));
}

LEVEL_FUNCTION double score_of(const histogram *h, level_search s, int i) {
    switch (s.kind) {
    case SEARCH_RANK:
        return h->prefixes[i].count > s.rank;
    case SEARCH_OTSU:
        return otsu_score(h, h->first + i);
    case SEARCH_PEAK:
        return group_count(h, s, i);
    default:
        return s.rise * i - s.run * group_count(h, s, i);
    }
}

/* The bin of the sample that has `rank` others before it. */
LEVEL_FUNCTION int bin_of_rank(const histogram *h, uint64_t rank) {
    level_search s = {SEARCH_RANK, rank, 0, 0, false, 0, 0};
    int last = h->bins.count / LEVEL_STRIDE;
    int stride = h->prefixes[last].count > rank ? best_of(h, s, last + 1) - 1 : last;
    int bin = stride * LEVEL_STRIDE;
    for (uint64_t seen = h->prefixes[stride].count + h->counts[bin]; seen <= rank;)
        seen += h->counts[++bin];
    return bin;
}

LEVEL_FUNCTION double bin_value(const histogram *h, int bin) {
    return h->bins.low + (h->whole ? bin : (bin + 0.5) / h->bins.scale);
}

LEVEL_FUNCTION double otsu_level(const histogram *h) {
    level_search s = {SEARCH_OTSU, 0, 0, 0, false, 0, 0};
    return bin_value(h, h->first + best_of(h, s, h->last - h->first));
}

/* Zack, Rogers and Latt: the group farthest below the line from the peak to the longer tail. */
LEVEL_FUNCTION double triangle_level(const histogram *h) {
    int span = h->last - h->first, width = span / 256 + 1;
    level_search s = {SEARCH_PEAK, 0, width, span / width + 1, false, 0, 0};
    int peak = best_of(h, s, s.groups);
    double height = group_count(h, s, peak);
    s.flipped = peak < s.groups - 1 - peak;
    int length = s.flipped ? s.groups - 1 - peak : peak;
    double norm = sqrt(height * height + (double)length * length);
    s.kind = SEARCH_TRIANGLE;
    s.rise = height / norm;
    s.run = length / norm;
    int best = best_of(h, s, length), group = s.flipped ? s.groups - 1 - best : best;
    return bin_value(h, h->first + (group + 1) * width - 1);
}

/* The sum of a prefix's samples, in bins above the minimum. Fine bins stand for their centres. */
LEVEL_FUNCTION double sum_above_minimum(const histogram *h, gp_prefix prefix) {
    if (h->whole)
        return (double)(prefix.moment - (uint64_t)h->first * prefix.count);
    return (double)prefix.moment - 0.5 * (double)(prefix.count - h->counts[0]);
}

/* Li and Tam's iteration for the least cross entropy. It moves one way, through each bin at most
 * once. Integers stop within half a value, as in scikit-image, and floats when nothing changes. */
LEVEL_FUNCTION double li_level(const histogram *h) {
    double all = sum_above_minimum(h, h->all), level = all / (double)h->all.count, before = -1;
    for (int turn = 0; turn < h->bins.count && fabs(level - before) > (h->whole ? 0.5 : 0);
         turn++) {
        before = level;
        int bin = h->first + (int)(h->whole ? level : level + 0.5);
        gp_prefix back = prefix_at(h, GP_MIN(bin + 1, h->last));
        double sum = sum_above_minimum(h, back);
        if (sum == 0)
            break;
        double dark = sum / (double)back.count;
        double bright = (all - sum) / (double)(h->all.count - back.count);
        level = (dark - bright) / (gp_log_double(dark) - gp_log_double(bright));
    }
    return h->whole ? h->bins.low + h->first + level : h->bins.low + level / h->bins.scale;
}

LEVEL_FUNCTION double level_of(histogram *h, gp_level_method method) {
    if (!h->all.count)
        return INFINITY;
    h->first = bin_of_rank(h, 0);
    h->last = bin_of_rank(h, h->all.count - 1);
    if (h->first == h->last)
        return h->bins.low + h->first;
    if (method == GP_LEVEL_OTSU)
        return otsu_level(h);
    return method == GP_LEVEL_TRIANGLE ? triangle_level(h) : li_level(h);
}

LEVEL_FUNCTION double bin_edge(const histogram *h, int bin, bool upper) {
    if (h->bins.by_ordinal) {
        uint32_t ordinal = ((uint32_t)(bin + upper) << GP_ORDINAL_BIN_SHIFT) - upper;
        return gp_bits_float(gp_ordinal_word(ordinal, GP_F32));
    }
    return h->bins.low + (h->whole || upper || !bin ? bin : bin - 1) / h->bins.scale;
}

/* The two percentiles are rounded to floats, so that narrowing them again ends at one value. */
LEVEL_FUNCTION gp_stats percentiles_of(const histogram *h, const gp_level_args *args) {
    double count = (double)h->all.count;
    gp_stats percentiles = {count, NAN, NAN, NAN, NAN};
    if (!h->all.count)
        return percentiles;
    int low = bin_of_rank(h, (uint64_t)(count * args->below));
    int high = bin_of_rank(h, h->all.count - 1 - (uint64_t)(count * args->above));
    percentiles.min = (float)bin_edge(h, low, false);
    percentiles.max = (float)bin_edge(h, high, true);
    return percentiles;
}

/* Several threads may call this for one item; `writes` is true in just one of them. */
LEVEL_FUNCTION void find_level(const gp_level_kernel_args *a, int item, gp_prefix *prefixes,
                               bool writes) {
    const void *in = gp_view_row(&a->views.in, item, 0);
    void *out = gp_view_row(&a->views.out, item, 0);
    double level;
    if (a->args.method == GP_LEVEL_MEAN) {
        const gp_stats *summary = (const gp_stats *)in;
        level = summary->count == 0 ? INFINITY : gp_stats_mean(summary);
    } else {
        histogram h = {(const uint64_t *)in,
                       prefixes,
                       gp_bins_of(a->args.histogram, &a->views.range, item),
                       a->args.histogram.dtype != GP_F32,
                       {0, 0},
                       0,
                       0};
        sum_prefixes(&h);
        h.all = prefix_at(&h, h.bins.count);
        if (a->args.method == GP_LEVEL_PERCENTILES) {
            gp_stats percentiles = percentiles_of(&h, &a->args);
            if (writes)
                *(gp_stats *)out = percentiles;
            return;
        }
        level = level_of(&h, a->args.method);
    }
    gp_level_adjustment adjustment = a->args.adjustment;
    level = GP_MIN(GP_MAX(level * adjustment.factor, adjustment.least), adjustment.most);
    if (writes)
        *(double *)out = level;
    if (writes && a->findings)
        a->findings[item] = gp_double_bits(level);
}

#endif
