/* Labels may be any 32-bit numbers. An index gives those of a plane or volume consecutive *places*,
 * in their order, so that an array of bounded size can hold something for each object.
 *
 * If there are too many, they are taken one *range* of labels at a time. Where labels lie close
 * together, a place is just the label less the first one, and gaps are left unused. Others are
 * ranked by a trie of 32-bit sets, five bits of the label to a level, each level built by one sweep
 * over the image and one prefix sum. The lowest and highest label of each band of rows (its
 * *extents*) let a sweep pass over the bands that have nothing in the range. */
#ifndef GP_KERNELS_INDEX_H
#define GP_KERNELS_INDEX_H

#include "kernels/common/op.h"

enum {
    GP_BAND_ROWS = 16,
    GP_RANK_BITS = 5,
    GP_MOST_LEVELS = 6,
    GP_LEAST_PLACES = 32, /* the smallest root from which GP_MOST_LEVELS reach every label */
    GP_MOST_PLACES = 1 << 20
};

/* The lowest is negated, so that both are maxima and an empty band has zeros. */
typedef struct {
    uint32_t negated_lowest, highest;
} gp_extents;

typedef struct {
    uint32_t bits, before;
} gp_rank_word;

typedef struct {
    uint32_t first, last; /* inclusive; none if `first` is the greater */
    uint32_t highest;     /* of the whole item */
    uint32_t places;
    int32_t levels;
    uint32_t words[GP_MOST_LEVELS]; /* in use at each level */
    uint64_t start;                 /* the operation's own count of objects before this range */
} gp_label_range;

typedef struct {
    gp_view labels, extents;
    gp_items items;
    int32_t depth; /* planes in an item */
    int32_t bands; /* in a plane */
    gp_label_range *ranges;
    gp_rank_word *words;
    uint32_t capacity; /* words for each item and level */
    int32_t levels;    /* for which there is memory */
    uint32_t room;     /* the most places in a range; at most `capacity` */
    uint32_t direct;   /* the widest range of labels that are their own places; at most `room` */
} gp_index;

GP_INLINE int gp_count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    return __builtin_popcount(bits);
#endif
}

GP_INLINE uint32_t gp_index_capacity(int64_t samples) {
    return (uint32_t)GP_MIN(GP_MAX(samples / 32, (int64_t)GP_LEAST_PLACES),
                            (int64_t)GP_MOST_PLACES);
}

/* The fewest levels of a trie for labels up to `widest` past the first. */
GP_INLINE int gp_levels_for(uint32_t widest, uint32_t capacity) {
    int levels = 1;
    while (widest >> GP_RANK_BITS * levels >= capacity)
        levels++;
    return levels;
}

/* For a step whose in[0] is the labels and in[1] their extents. It takes the first
 * gp_index_bytes() of the step's scratch. */
gp_index gp_index_of(const gp_call *call, bool per_volume);
size_t gp_index_bytes(const gp_index *index);

GP_INLINE gp_rank_word *gp_index_level(const gp_index *index, int item, int level) {
    return index->words + ((int64_t)item * index->levels + level) * index->capacity;
}

/* Row `y` of slice `z` of one of an item's entries. A single slice stands for all. */
GP_INLINE void *gp_item_row(const gp_view *view, int item, int entry, int z, int y) {
    return (char *)gp_view_plane(view,
                                 gp_view_entry(view, item, entry) + (view->depth == 1 ? 0 : z)) +
           (int64_t)y * view->pitch * (int64_t)gp_dtype_bytes(view->dtype);
}

GP_INLINE gp_extents gp_band_extents(const gp_index *index, int item, int z, int band) {
    return ((const gp_extents *)gp_item_row(&index->extents, item, 0, z, 0))[band];
}

GP_INLINE bool gp_label_range_meets(const gp_label_range *range, gp_extents extents) {
    return range->first <= range->last && extents.highest >= range->first &&
           0 - extents.negated_lowest <= range->last;
}

GP_INLINE bool gp_label_range_is_last(const gp_label_range *range) {
    return range->last >= range->highest;
}

GP_INLINE void gp_label_range_close(gp_label_range *range) {
    range->first = 1;
    range->last = range->highest = range->places = 0;
    range->levels = 0;
}

/* Starts a range at the label `from`, in an item with these extents. If `levels` is then not 0, the
 * caller must build the trie. */
GP_INLINE void gp_label_range_open(const gp_index *index, gp_label_range *range, gp_extents extents,
                                   uint32_t from) {
    /* Labels that filled the last range probably go on without gaps, so no trie is built for them,
     * unless being wrong about that would cost more ranges than this. */
    const uint32_t most_trusted_ranges = 64;
    gp_label_range_close(range);
    if (!extents.highest)
        return;
    range->first = GP_MAX(from, 0 - extents.negated_lowest);
    range->last = range->highest = extents.highest;
    uint32_t widest = range->last - range->first;
    if (widest < index->direct ||
        (from && index->direct && widest / index->room < most_trusted_ranges)) {
        range->places = GP_MIN(widest + 1, index->room);
        range->last = range->first + (range->places - 1);
        return;
    }
    range->levels = gp_levels_for(widest, index->capacity);
    range->words[0] = (widest >> GP_RANK_BITS * range->levels) + 1;
}

/* The part of a range that finding a place needs. */
typedef struct {
    const gp_rank_word *words;
    uint32_t capacity, first, widest;
    int32_t levels;
} gp_ranks;

GP_INLINE gp_ranks gp_ranks_of(const gp_index *index, int item) {
    const gp_label_range *range = &index->ranges[item];
    gp_ranks ranks = {gp_index_level(index, item, 0), index->capacity, range->first,
                      range->last - range->first, range->levels};
    return ranks;
}

/* The range must not be empty. */
GP_INLINE bool gp_ranks_hold(gp_ranks ranks, uint32_t label) {
    return label - ranks.first <= ranks.widest;
}

GP_INLINE uint32_t gp_label_bit(gp_ranks ranks, uint32_t label, int level) {
    return 1U << ((label - ranks.first) >> GP_RANK_BITS * (ranks.levels - 1 - level) & 31);
}

/* The label's word at `level`, given the levels above. */
GP_INLINE uint32_t gp_label_word(gp_ranks ranks, uint32_t label, int level) {
    uint32_t rank = (label - ranks.first) >> GP_RANK_BITS * ranks.levels;
    for (int above = 0; above < level; above++) {
        gp_rank_word word = ranks.words[(int64_t)above * ranks.capacity + rank];
        rank = word.before + gp_count_bits(word.bits & (gp_label_bit(ranks, label, above) - 1));
    }
    return rank;
}

GP_INLINE uint32_t gp_label_place(gp_ranks ranks, uint32_t label) {
    return gp_label_word(ranks, label, ranks.levels);
}

/* The inverse of gp_label_word: from a rank at `level` to the leading bits, down to that level, of
 * its labels' distance from the first label. */
GP_INLINE uint32_t gp_rank_path(const gp_index *index, int item, int level, uint32_t rank) {
    uint32_t path = 0;
    for (int at = level; at >= 0; at--) {
        const gp_rank_word *words = gp_index_level(index, item, at);
        uint32_t low = 0, high = index->ranges[item].words[at] - 1;
        while (low < high) {
            uint32_t middle = high - (high - low) / 2;
            if (words[middle].before <= rank)
                low = middle;
            else
                high = middle - 1;
        }
        uint32_t bits = words[low].bits;
        for (uint32_t skipped = words[low].before; skipped < rank; skipped++)
            bits &= bits - 1;
        path |= (uint32_t)gp_count_bits(~bits & (bits - 1)) << GP_RANK_BITS * (level - at);
        rank = low;
    }
    return path | rank << GP_RANK_BITS * (level + 1);
}

/* Finishes a level once its prefix sums are made. If its `total` set bits are too many, the range
 * is cut short to the labels that fit.
 */
GP_INLINE void gp_label_range_end_level(const gp_index *index, int item, int level,
                                        uint32_t total) {
    gp_label_range *range = &index->ranges[item];
    int below = range->levels - 1 - level;
    uint32_t most = below ? index->capacity : index->room;
    if (total > most) {
        total = most;
        range->last =
            range->first +
            (((gp_rank_path(index, item, level, most - 1) + 1) << GP_RANK_BITS * below) - 1);
    }
    *(below ? &range->words[level + 1] : &range->places) = total;
}

typedef struct {
    gp_view in, out;
} gp_extents_kernel_args;

/* A GPU warp sweeps a tile: GP_TILE_WIDTH columns of a band. */
enum { GP_TILE_WIDTH = 128, GP_INDEX_THREADS = 256 };

GP_INLINE int64_t gp_index_tiles(const gp_index *index) {
    return (int64_t)index->depth * index->bands * GP_CEIL_DIV(index->labels.width, GP_TILE_WIDTH);
}

/* Makes a GP_U32 row with the gp_extents of each band of a plane of labels. */
GP_ISA_DECLARE(gp_whole_fn, gp_extents_whole);
extern const gp_op gp_op_extents;

#endif
