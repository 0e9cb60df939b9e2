/* Hysteresis in three rounds, however long the edges are. Every word of a plane must have been
 * through one round before any starts the next.
 *
 * 1. Strength floods through the weak bits of small tiles, which settles most of them. The rest are
 *    pending, and each run of them within a word becomes a node of a union-find forest.
 * 2. Each run is united with the pending runs that it touches, or with node 0 if it touches a
 * strong bit. A parent is always less than its child, so node 0 stays a root.
 * 3. The runs under node 0 are edges. */
#ifndef GP_KERNELS_HYSTERESIS_H
#define GP_KERNELS_HYSTERESIS_H

#include "kernels/edges/canny.h"

typedef struct {
    uint32_t pending, strong;
} gp_edge_word;

typedef struct {
    gp_edge_word *words;
    uint32_t *parents; /* 16 for each word, as a run and its gap take two bits, after node 0 */
    int across, height;
} gp_edge_forest;

GP_INLINE size_t gp_edge_forest_bytes(const gp_view *mask) {
    size_t words = (size_t)gp_ridge_words(mask->width) * (size_t)mask->height;
    return GP_ROUND_UP(words * sizeof(gp_edge_word) + (16 * words + 1) * sizeof(uint32_t), 256);
}

GP_INLINE gp_edge_forest gp_edge_forest_of(void *scratch, const gp_view *mask, int item) {
    gp_edge_forest forest;
    forest.across = gp_ridge_words(mask->width);
    forest.height = mask->height;
    forest.words = (gp_edge_word *)((char *)scratch + (size_t)item * gp_edge_forest_bytes(mask));
    forest.parents = (uint32_t *)(forest.words + (int64_t)forest.across * forest.height);
    return forest;
}

/* Other threads change parents meanwhile, but only ever to another node of the same tree. */
#ifdef __cplusplus
#define GP_FOREST GP_DEVICE
#define GP_PARENT_GET(at) (*(volatile uint32_t *)(at))
#define GP_PARENT_SET(at, node) (*(volatile uint32_t *)(at) = (node))
#define GP_PARENT_SWAP(at, old, node) atomicCAS(at, old, node)
#define GP_LOWEST_BIT(bits) (__ffs(bits) - 1)
#define GP_HIGHEST_BIT(bits) (31 - __clz(bits))
#else
#define GP_FOREST GP_INLINE
#define GP_PARENT_GET(at) __atomic_load_n(at, __ATOMIC_RELAXED)
#define GP_PARENT_SET(at, node) __atomic_store_n(at, node, __ATOMIC_RELAXED)
#define GP_PARENT_SWAP(at, old, node) __sync_val_compare_and_swap(at, old, node)
#define GP_LOWEST_BIT(bits) __builtin_ctz(bits)
#define GP_HIGHEST_BIT(bits) (31 - __builtin_clz(bits))
#endif

GP_INLINE uint32_t gp_bits_widen(uint32_t bits) {
    return bits | bits << 1 | bits >> 1;
}

/* The runs of `bits` that hold one of the `seeds`, which are among them. */
GP_INLINE uint32_t gp_runs_holding(uint32_t bits, uint32_t seeds) {
    seeds |= bits & ~(bits + seeds); /* the carry goes up a run */
    for (int step = 1; step < 32; step *= 2) {
        seeds |= bits & seeds >> step;
        bits &= bits >> step;
    }
    return seeds;
}

GP_INLINE uint32_t gp_lowest_run(uint32_t bits) {
    return bits & ~(bits + (bits & -bits));
}

/* The node of the run that starts at `bit`. */
GP_INLINE uint32_t gp_edge_node(int64_t word, int bit) {
    return (uint32_t)(16 * word + bit / 2 + 1);
}

/* The node of the run of `pending` that holds `bit`. */
GP_FOREST uint32_t gp_edge_node_at(int64_t word, uint32_t pending, int bit) {
    uint32_t starts = pending & ~(pending << 1);
    return gp_edge_node(word, GP_HIGHEST_BIT(starts & UINT32_MAX >> (31 - bit)));
}

/* Ends round 1 for a word. */
GP_FOREST void gp_edge_plant(gp_edge_forest forest, int64_t word, uint32_t weak, uint32_t strong) {
    gp_edge_word planted = {weak & ~strong, strong};
    forest.words[word] = planted;
    for (uint32_t starts = planted.pending & ~(planted.pending << 1); starts;
         starts &= starts - 1) {
        uint32_t node = gp_edge_node(word, GP_LOWEST_BIT(starts));
        forest.parents[node] = node;
    }
}

/* Shortens the path as it goes. Node 0 is never read: on a busy plane every thread would. */
GP_FOREST uint32_t gp_edge_root(uint32_t *parents, uint32_t node) {
    uint32_t parent = node ? GP_PARENT_GET(parents + node) : 0;
    while (parent && parent != node) {
        uint32_t grandparent = GP_PARENT_GET(parents + parent);
        if (grandparent != parent)
            GP_PARENT_SET(parents + node, grandparent);
        node = parent;
        parent = grandparent;
    }
    return parent;
}

GP_FOREST void gp_edge_unite(uint32_t *parents, uint32_t one, uint32_t other) {
    for (;;) {
        one = gp_edge_root(parents, one);
        other = gp_edge_root(parents, other);
        uint32_t low = GP_MIN(one, other), high = GP_MAX(one, other);
        if (low == high || GP_PARENT_SWAP(parents + high, high, low) == high)
            return;
    }
}

GP_INLINE gp_edge_word gp_edge_word_at(gp_edge_forest forest, int column, int y) {
    gp_edge_word none = {0, 0};
    bool inside = column >= 0 && column < forest.across && y >= 0 && y < forest.height;
    return inside ? forest.words[(int64_t)y * forest.across + column] : none;
}

/* The bits of a word that have a strong neighbour. */
GP_INLINE uint32_t gp_edge_near_strong(gp_edge_forest forest, int column, int y) {
    uint32_t left = 0, middle = 0, right = 0;
    for (int dy = -1; dy <= 1; dy++) {
        left |= gp_edge_word_at(forest, column - 1, y + dy).strong;
        middle |= gp_edge_word_at(forest, column, y + dy).strong;
        right |= gp_edge_word_at(forest, column + 1, y + dy).strong;
    }
    return gp_bits_widen(middle) | left >> 31 | right << 31;
}

/* Unites `node` with each run of another word's `pending` that has a bit in `reach`. */
GP_FOREST void gp_edge_unite_runs(uint32_t *parents, uint32_t node, int64_t word, uint32_t pending,
                                  uint32_t reach) {
    uint32_t touched = pending & reach;
    for (uint32_t starts = touched & ~(touched << 1); starts; starts &= starts - 1)
        gp_edge_unite(parents, node, gp_edge_node_at(word, pending, GP_LOWEST_BIT(starts)));
}

/* Round 2 for a word with pending bits. The runs below and to the right do the same for it. */
GP_FOREST void gp_edge_join(gp_edge_forest forest, int column, int y) {
    int64_t word = (int64_t)y * forest.across + column, up = word - forest.across;
    uint32_t near_strong = gp_edge_near_strong(forest, column, y);
    uint32_t left = gp_edge_word_at(forest, column - 1, y).pending;
    uint32_t above_left = gp_edge_word_at(forest, column - 1, y - 1).pending;
    uint32_t above = gp_edge_word_at(forest, column, y - 1).pending;
    uint32_t above_right = gp_edge_word_at(forest, column + 1, y - 1).pending;
    for (uint32_t rest = forest.words[word].pending; rest; rest &= ~gp_lowest_run(rest)) {
        uint32_t run = gp_lowest_run(rest), node = gp_edge_node(word, GP_LOWEST_BIT(run));
        if (run & near_strong)
            gp_edge_unite(forest.parents, node, 0);
        gp_edge_unite_runs(forest.parents, node, up, above, gp_bits_widen(run));
        gp_edge_unite_runs(forest.parents, node, up - 1, above_left, run << 31);
        gp_edge_unite_runs(forest.parents, node, up + 1, above_right, run >> 31);
        gp_edge_unite_runs(forest.parents, node, word - 1, left, run << 31);
    }
}

/* Round 3: those of a word's `wanted` bits that are edges. */
GP_FOREST uint32_t gp_edge_resolve(gp_edge_forest forest, int64_t word, uint32_t wanted) {
    gp_edge_word bits = forest.words[word];
    uint32_t edges = bits.strong & wanted;
    for (uint32_t rest = bits.pending & wanted; rest; rest &= ~gp_lowest_run(rest))
        if (!gp_edge_root(forest.parents, gp_edge_node_at(word, bits.pending, GP_LOWEST_BIT(rest))))
            edges |= gp_lowest_run(rest);
    return edges;
}

/* The lowest four bits as bytes of 0 or 255, the first lowest. */
GP_INLINE uint32_t gp_bits_bytes(uint32_t bits) {
    return ((bits & 15) * 0x204081U & 0x01010101U) * 255;
}

#endif
