/* Medians of bytes in constant time (Perreault and Hebert, 2007). Every column has a histogram of
 * the upper four bits, and for each of its bins one of the lower four. The histograms here are
 * cumulative, so a search is one comparison of vectors. */
#include "kernels/common/vector.h"
#include "kernels/rank/median.h"

#if GP_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

enum { BINS = 16 };

typedef int16_t histogram __attribute__((vector_size(2 * BINS), GP_LOOSE_VECTOR(2)));

_Static_assert((1 + BINS) * sizeof(histogram) == GP_HISTOGRAM_COLUMN_BYTES, "a column's size");

typedef struct {
    gp_median_source source;
    int x, width, columns;
    histogram *coarse, *fine; /* by column; by bin and then by column */
} histogram_tile;

/* How many bins end at or before the sample that has `rank` others before it. */
GP_INLINE int bin_of(const histogram *counts, int rank) {
#if GP_VECTOR_BYTES > 16
    __m256i beyond = _mm256_cmpgt_epi16((__m256i)*counts, _mm256_set1_epi16((short)rank));
    return __builtin_ctz((unsigned)_mm256_movemask_epi8(beyond)) / 2;
#else
    int bin = 0;
    for (int i = 0; i < BINS; i++)
        bin += (*counts)[i] <= rank;
    return bin;
#endif
}

GP_INLINE void count_sample(const histogram_tile *t, int column, unsigned sample, bool entering) {
    static const int16_t steps[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1,
                                            1,          1, 1, 1, 1, 1, 1, 1};
    histogram upper = *(const histogram *)(steps + BINS - sample / BINS);
    histogram lower = *(const histogram *)(steps + BINS - sample % BINS);
    histogram *coarse = &t->coarse[column];
    histogram *fine = &t->fine[sample / BINS * t->columns + column];
    *coarse = entering ? *coarse + upper : *coarse - upper;
    *fine = entering ? *fine + lower : *fine - lower;
}

/* The top row of the windows of output row y. */
GP_INLINE void count_row(histogram_tile t, int y, bool entering) {
    int first = t.x - t.source.size.x / 2, width = t.source.view->width;
    for (int slice = 0; slice < t.source.size.z; slice++) {
        const uint8_t *row = (const uint8_t *)gp_median_row(&t.source, slice, y);
        for (int column = 0; column < t.width + t.source.size.x - 1; column++)
            count_sample(&t, column, row[gp_nearest(first + column, width)], entering);
    }
}

/* Slides the sum of `size` columns along to start at x, or makes it anew if that is less work. */
GP_INLINE void slide(histogram *sum, const histogram *columns, int from, int x, int size) {
    histogram moved = *sum;
    if (2 * (x - from) > size) {
        moved = columns[x];
        for (int i = 1; i < size; i += 2)
            moved += columns[x + i] + columns[x + i + 1];
    } else {
        for (int i = from; i < x; i++)
            moved += columns[i + size] - columns[i];
    }
    *sum = moved;
}

/* A window's fine histograms are brought up to date only when a median falls in them. */
static void select_medians(histogram_tile t, uint8_t *out) {
    gp_median_args size = t.source.size;
    int rank = size.z * size.y * size.x / 2, starts[BINS];
    _Alignas(2 * BINS) histogram coarse = {0}, fine[BINS];
    for (int bin = 0; bin < BINS; bin++) {
        starts[bin] = -size.x;
        fine[bin] = coarse;
    }
    for (int i = 0; i < size.x - 1; i++)
        coarse += t.coarse[i];
    _Alignas(2 * BINS) int16_t ends[2 * BINS] = {0}; /* of the bins, after as many zeros */
    for (int x = 0; x < t.width; x++) {
        coarse += t.coarse[x + size.x - 1];
        *(histogram *)(ends + BINS) = coarse;
        int bin = bin_of(&coarse, rank);
        slide(&fine[bin], t.fine + bin * t.columns, starts[bin], x, size.x);
        starts[bin] = x;
        out[x] = (uint8_t)(bin * BINS + bin_of(&fine[bin], rank - ends[BINS + bin - 1]));
        coarse -= t.coarse[x];
    }
}

void GP_ISA(gp_median_histogram_rows)(const gp_call *call, int item, int y0, int y1,
                                      void *scratch) {
    gp_median_args size = *(const gp_median_args *)call->args;
    histogram_tile t = {.source = gp_median_source_of(&call->in[0], call->items.at, item, size),
                        .coarse = scratch};
    for (t.x = 0; t.x < call->out.width; t.x += t.width) {
        t.width = GP_MIN(GP_HISTOGRAM_TILE, call->out.width - t.x);
        /* An odd number keeps a column's bins from competing for one set of the cache. */
        t.columns = (t.width + size.x - 1) | 1;
        t.fine = t.coarse + t.columns;
        memset(scratch, 0, (size_t)t.columns * GP_HISTOGRAM_COLUMN_BYTES);
        for (int y = y0; y < y0 + size.y - 1; y++)
            count_row(t, y, true);
        for (int y = y0; y < y1; y++) {
            count_row(t, y + size.y - 1, true);
            select_medians(t, (uint8_t *)gp_view_row(&call->out, item, y) + t.x);
            count_row(t, y, false);
        }
    }
}
