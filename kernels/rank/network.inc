/* Medians by networks of comparisons, for many columns at once. Each row of a window is sorted
 * once, and two outputs, one above the other, share the merging of the rows that they have in
 * common (after Adams, "Fast median filters using separable sorting networks", 2021).
 *
 * Every loop here has constant bounds once it is inlined. The compiler unrolls it, keeps the arrays
 * in registers and drops the comparisons whose results no median needs. The including file defines:
 *
 *   NETWORK_INLINE                    how to declare a function
 *   lanes                             ordinals of several columns, each of `bytes` bytes
 *   order(low, high, bytes)           puts two of those in order
 *   filled(word)                      lanes with that in every 32 bits
 *   walk                              a place in a tile, with a member `const gp_network_taps
 * *taps` read_tap(walk, row, tap)          from a row of the tile write_median(walk, row, ordinals,
 * bytes) */
#ifndef GP_KERNELS_NETWORK_INC
#define GP_KERNELS_NETWORK_INC

#include "kernels/common/elementary.h"
#include "kernels/rank/median.h"

/* Batcher's odd-even merge, within each `period` of the ordinals, of the sorted runs before and
 * from position `first`. The runs are imagined as padded outwards to a power of two. */
NETWORK_INLINE void merge(lanes *ordinals, int count, int period, int first, int bytes) {
    GP_UNROLL(6)
    for (int power = 5; power >= 0; power--) {
        int distance = 1 << power;
        GP_UNROLL(64)
        for (int i = 0; i < count; i++)
            if (((i % period - first) & distance) && i % period + distance < period &&
                i + distance < count)
                order(&ordinals[i], &ordinals[i + distance], bytes);
    }
}

NETWORK_INLINE void copy_ordinals(lanes *to, const lanes *from, int count) {
    GP_UNROLL(64)
    for (int i = 0; i < count; i++)
        to[i] = from[i];
}

/* Padding adds as many lowest ordinals as highest ones. */
NETWORK_INLINE void sort_row(const walk *at, int row, lanes *ordinals, int taps, int bytes) {
    GP_UNROLL(9)
    for (int i = 0; i < taps; i++)
        ordinals[i] = i < 3 || i < at->taps->count ? read_tap(at, row, i) : filled(i % 2 ? 0 : ~0U);
    merge(ordinals, taps, 2, 1, bytes);
    merge(ordinals, taps, 4, 2, bytes);
    if (taps > 4)
        merge(ordinals, taps, 8, 4, bytes);
    if (taps > 8)
        merge(ordinals, taps, 16, 8, bytes);
}

/* The rows of two windows, numbered from the top of the upper one. */
typedef struct {
    lanes pairs[(GP_NETWORK_MAX_ROWS - 1) * GP_NETWORK_MAX_TAPS];    /* 1 with 2, 3 with 4 ... */
    lanes even[(GP_NETWORK_MAX_ROWS + 1) / 2 * GP_NETWORK_MAX_TAPS]; /* 0, 2, 4 ... */
    lanes last[GP_NETWORK_MAX_TAPS];
} window_rows;

/* Moves down by two rows, `row` and the one below it. */
NETWORK_INLINE void advance(window_rows *kept, const walk *at, int row, int taps, int rows,
                            int bytes) {
    lanes *newest = kept->even + rows / 2 * taps;
    copy_ordinals(kept->even, kept->even + taps, rows / 2 * taps);
    sort_row(at, row, newest, taps, bytes);
    if (rows > 1) {
        lanes *pair = kept->pairs + (rows - 3) * taps;
        copy_ordinals(kept->pairs, kept->pairs + 2 * taps, (rows - 3) * taps);
        copy_ordinals(pair, kept->last, taps);
        copy_ordinals(pair + taps, newest, taps);
        merge(pair, 2 * taps, 2 * taps, taps, bytes);
    }
    sort_row(at, row + 1, kept->last, taps, bytes);
}

/* Tries each way of drawing just over half of the samples from the starts of two sorted runs. The
 * median is the least of the greatest samples drawn. */
NETWORK_INLINE lanes median_with(const lanes *common, const lanes *row, int taps, int rows,
                                 int bytes) {
    if (rows == 1)
        return row[taps / 2];
    lanes median = common[taps * rows / 2];
    GP_UNROLL(9)
    for (int i = 0; i < taps; i++) {
        lanes lower = common[taps * rows / 2 - 1 - i], end = row[i];
        order(&lower, &end, bytes);
        order(&median, &end, bytes);
    }
    return median;
}

/* Writes `count` medians down a tile, which has an even number of rows for them. */
NETWORK_INLINE void walk_down(const walk *at, int count, int taps, int rows, int bytes) {
    window_rows kept;
    GP_UNROLL(64)
    for (int i = 0; i < (rows - 1) * taps; i++)
        kept.pairs[i] = kept.even[taps + i / 2] = kept.last[i % taps] = filled(0);
    GP_UNROLL(3)
    for (int row = 0; row < rows - 1; row += 2)
        advance(&kept, at, row, taps, rows, bytes);
    for (int y = 0; y < count; y += 2) {
        advance(&kept, at, y + rows - 1, taps, rows, bytes);
        lanes common[(GP_NETWORK_MAX_ROWS - 1) * GP_NETWORK_MAX_TAPS];
        copy_ordinals(common, kept.pairs, (rows - 1) * taps);
        if (rows > 3)
            merge(common, 4 * taps, 4 * taps, 2 * taps, bytes);
        if (rows > 5)
            merge(common, 6 * taps, 6 * taps, 4 * taps, bytes);
        write_median(at, y, median_with(common, kept.even, taps, rows, bytes), bytes);
        lanes below = median_with(common, kept.last, taps, rows, bytes);
        if (y + 1 < count)
            write_median(at, y + 1, below, bytes);
    }
}

#endif
