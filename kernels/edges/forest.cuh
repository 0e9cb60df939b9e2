/* Hysteresis in three rounds, however long the edges are. Each round is a kernel.
 *
 * 1. Strength floods through the weak bits of small tiles, which settles most of them. The rest are
 * pending, and each run of them within a word becomes a node of a union-find forest.
 * 2. Each run is united with the pending runs that it touches, or with node 0 if it touches a
 * strong bit. A parent is always less than its child, so node 0 stays a root.
 * 3. The runs under node 0 are edges. */
#ifndef GP_KERNELS_FOREST_CUH
#define GP_KERNELS_FOREST_CUH

#include "kernels/common/device.cuh"
#include "kernels/edges/hysteresis.h"

struct gp_edge_forest {
    gp_edge_word *words;
    uint32_t *parents; /* 16 for each word, as a run and its gap take two bits, after node 0 */
    int across, height;
};

GP_DEVICE gp_edge_forest gp_edge_forest_of(void *scratch, const gp_view *mask, int item) {
    auto *words =
        (gp_edge_word *)((char *)scratch + item * gp_hysteresis_bytes(mask, GP_BACKEND_CUDA));
    int across = gp_ridge_words(mask->width);
    return {words, (uint32_t *)(words + (int64_t)across * mask->height), across, mask->height};
}

GP_DEVICE int gp_lowest_bit(uint32_t bits) {
    return __ffs(bits) - 1;
}

GP_DEVICE uint32_t gp_lowest_run(uint32_t bits) {
    return bits & ~(bits + (bits & -bits));
}

/* The node of the run that starts at `bit`. */
GP_DEVICE uint32_t gp_edge_node(int64_t word, int bit) {
    return (uint32_t)(16 * word + bit / 2 + 1);
}

/* The node of the run of `pending` that holds `bit`. */
GP_DEVICE uint32_t gp_edge_node_at(int64_t word, uint32_t pending, int bit) {
    uint32_t starts = pending & ~(pending << 1);
    return gp_edge_node(word, 31 - __clz(starts & UINT32_MAX >> (31 - bit)));
}

/* Ends round 1 for a word. */
GP_DEVICE void gp_edge_plant(gp_edge_forest forest, int64_t word, uint32_t weak, uint32_t strong) {
    gp_edge_word planted = {weak & ~strong, strong};
    forest.words[word] = planted;
    for (uint32_t starts = planted.pending & ~(planted.pending << 1); starts;
         starts &= starts - 1) {
        uint32_t node = gp_edge_node(word, gp_lowest_bit(starts));
        forest.parents[node] = node;
    }
}

/* Shortens the path as it goes. Other threads change parents meanwhile, but only ever to another
 * node of the same tree. Node 0 is never read: on a busy plane every thread would. */
GP_DEVICE uint32_t gp_edge_root(uint32_t *parents, uint32_t node) {
    volatile uint32_t *shared = parents;
    uint32_t parent = node ? shared[node] : 0;
    while (parent && parent != node) {
        uint32_t grandparent = shared[parent];
        if (grandparent != parent)
            shared[node] = grandparent;
        node = parent;
        parent = grandparent;
    }
    return parent;
}

GP_DEVICE void gp_edge_unite(uint32_t *parents, uint32_t one, uint32_t other) {
    for (;;) {
        one = gp_edge_root(parents, one);
        other = gp_edge_root(parents, other);
        uint32_t low = GP_MIN(one, other), high = GP_MAX(one, other);
        if (low == high || atomicCAS(parents + high, high, low) == high)
            return;
    }
}

GP_DEVICE gp_edge_word gp_edge_word_at(gp_edge_forest forest, int column, int y) {
    gp_edge_word none = {0, 0};
    bool inside = column >= 0 && column < forest.across && y >= 0 && y < forest.height;
    return inside ? forest.words[(int64_t)y * forest.across + column] : none;
}

/* The bits of a word that have a strong neighbour. */
GP_DEVICE uint32_t gp_edge_near_strong(gp_edge_forest forest, int column, int y) {
    uint32_t left = 0, middle = 0, right = 0;
    for (int dy = -1; dy <= 1; dy++) {
        left |= gp_edge_word_at(forest, column - 1, y + dy).strong;
        middle |= gp_edge_word_at(forest, column, y + dy).strong;
        right |= gp_edge_word_at(forest, column + 1, y + dy).strong;
    }
    return gp_bits_widen(middle) | left >> 31 | right << 31;
}

/* Unites `node` with each run of another word's `pending` that has a bit in `reach`. */
GP_DEVICE void gp_edge_unite_runs(uint32_t *parents, uint32_t node, int64_t word, uint32_t pending,
                                  uint32_t reach) {
    uint32_t touched = pending & reach;
    for (uint32_t starts = touched & ~(touched << 1); starts; starts &= starts - 1)
        gp_edge_unite(parents, node, gp_edge_node_at(word, pending, gp_lowest_bit(starts)));
}

/* Round 2 for a word with pending bits. The runs below and to the right do the same for it. */
GP_DEVICE void gp_edge_join(gp_edge_forest forest, int column, int y) {
    int64_t word = (int64_t)y * forest.across + column, up = word - forest.across;
    uint32_t near_strong = gp_edge_near_strong(forest, column, y);
    uint32_t left = gp_edge_word_at(forest, column - 1, y).pending;
    uint32_t above_left = gp_edge_word_at(forest, column - 1, y - 1).pending;
    uint32_t above = gp_edge_word_at(forest, column, y - 1).pending;
    uint32_t above_right = gp_edge_word_at(forest, column + 1, y - 1).pending;
    for (uint32_t rest = forest.words[word].pending; rest; rest &= ~gp_lowest_run(rest)) {
        uint32_t run = gp_lowest_run(rest), node = gp_edge_node(word, gp_lowest_bit(run));
        if (run & near_strong)
            gp_edge_unite(forest.parents, node, 0);
        gp_edge_unite_runs(forest.parents, node, up, above, gp_bits_widen(run));
        gp_edge_unite_runs(forest.parents, node, up - 1, above_left, run << 31);
        gp_edge_unite_runs(forest.parents, node, up + 1, above_right, run >> 31);
        gp_edge_unite_runs(forest.parents, node, word - 1, left, run << 31);
    }
}

/* Round 3: those of a word's `wanted` bits that are edges. */
GP_DEVICE uint32_t gp_edge_resolve(gp_edge_forest forest, int64_t word, gp_edge_word bits,
                                   uint32_t wanted) {
    uint32_t edges = bits.strong & wanted;
    for (uint32_t rest = bits.pending & wanted; rest; rest &= ~gp_lowest_run(rest))
        if (!gp_edge_root(forest.parents, gp_edge_node_at(word, bits.pending, gp_lowest_bit(rest))))
            edges |= gp_lowest_run(rest);
    return edges;
}

#endif
