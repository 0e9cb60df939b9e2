/* Packing blocks with known lifetimes is NP-hard. Best fit in a few different orders, keeping the
 * best, comes within a few percent of the bound (Pisarchyk and Lee, 2020, for the first order). */
#include "engine/plan/phases.h"

#include <stdlib.h>

typedef struct {
    double priority;
    int block;
    size_t offset, bytes;
} entry;

enum { BY_SIZE, BY_LIFETIME, BY_AREA, BY_START, ORDERS };

static size_t padded(const gp_block *block) {
    return GP_ROUND_UP(block->bytes, GP_ARENA_ALIGNMENT);
}

static double priority_of(const gp_block *block, int order) {
    double bytes = (double)block->bytes, life = block->last - block->first + 1;
    switch (order) {
    case BY_SIZE:
        return bytes;
    case BY_LIFETIME:
        return life;
    case BY_AREA:
        return bytes * life;
    default:
        return -block->first;
    }
}

static int by_priority(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return a->block - b->block;
}

/* The tightest gap among the `placed` entries, which are sorted by offset; else their end. */
static size_t best_fit(const gp_block *blocks, const entry *entries, int placed,
                       const entry *next) {
    const gp_block *block = &blocks[next->block];
    size_t end = 0, best = SIZE_MAX, best_gap = SIZE_MAX;
    for (int i = 0; i < placed; i++) {
        const gp_block *other = &blocks[entries[i].block];
        if (other->last < block->first || other->first > block->last)
            continue;
        if (entries[i].offset >= end + next->bytes && entries[i].offset - end < best_gap) {
            best_gap = entries[i].offset - end;
            best = end;
        }
        end = GP_MAX(end, entries[i].offset + entries[i].bytes);
    }
    return best == SIZE_MAX ? end : best;
}

static size_t pack_in_order(const gp_block *blocks, entry *entries, int count, int order) {
    for (int b = 0; b < count; b++)
        entries[b] = (entry){priority_of(&blocks[b], order), b, 0, padded(&blocks[b])};
    qsort(entries, (size_t)count, sizeof *entries, by_priority);
    size_t total = 0;
    for (int placed = 0; placed < count; placed++) {
        entry next = entries[placed];
        next.offset = best_fit(blocks, entries, placed, &next);
        total = GP_MAX(total, next.offset + next.bytes);
        int at = placed;
        for (; at > 0 && entries[at - 1].offset > next.offset; at--)
            entries[at] = entries[at - 1];
        entries[at] = next;
    }
    return total;
}

bool gp_blocks_pack(gp_block *blocks, int count, size_t live_bytes, size_t *arena_bytes) {
    entry *entries = calloc((size_t)count + 1, sizeof *entries);
    if (!entries)
        return false;
    *arena_bytes = SIZE_MAX;
    for (int order = 0; order < ORDERS && live_bytes < *arena_bytes; order++) {
        size_t total = pack_in_order(blocks, entries, count, order);
        if (total >= *arena_bytes)
            continue;
        *arena_bytes = total;
        for (int i = 0; i < count; i++)
            blocks[entries[i].block].offset = entries[i].offset;
    }
    free(entries);
    return true;
}
