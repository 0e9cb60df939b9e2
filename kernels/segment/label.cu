/* Union-find over segments: the runs of set bits within a 32-bit word. No two segments start in
 * the same pair of pixels, so that pair's number names the segment, and the names are in raster
 * order. Parents only ever decrease, which makes each root its component's first segment whatever
 * the order of events; a label is then the count of roots up to there. */
#include "kernels/segment/label.h"
#include "kernels/segment/totals.cuh"
#include "kernels/segment/words.cuh"

/* A segment's parent is kept in scratch, or else in the output, at its pair of pixels. For holes
 * the names move up by one, to leave 0 for the outside. */
struct forest {
    uint32_t *parents;
    int spacing;

    __device__ explicit forest(const gp_label_kernel_args &a)
        : parents(a.parents ? a.parents + (size_t)blockIdx.y * a.nodes
                            : (uint32_t *)gp_view_row(&a.out, blockIdx.y, 0)),
          spacing(a.parents ? 1 : 2) {
    }

    __device__ uint32_t *parent_at(uint32_t node) const {
        return parents + (size_t)node * spacing;
    }

    __device__ uint32_t parent(uint32_t node) const {
        return *(volatile uint32_t *)parent_at(node);
    }

    /* Every walker shortens the path for the others, so long chains collapse by doubling. */
    __device__ uint32_t root(uint32_t node) const {
        uint32_t above = parent(node);
        while (above != node) {
            uint32_t higher = parent(above);
            if (higher != above)
                atomicMin(parent_at(node), higher);
            node = above;
            above = higher;
        }
        return node;
    }

    __device__ void unite(uint32_t a, uint32_t b) const {
        for (;;) {
            a = root(a);
            b = root(b);
            uint32_t low = min(a, b), high = max(a, b);
            if (low == high || atomicCAS(parent_at(high), high, low) == high)
                return;
        }
    }
};

GP_DEVICE uint32_t segment_starts(uint32_t bits) {
    return bits & ~(bits << 1);
}

/* A word with the one before it in the row. */
struct stretch {
    uint32_t bits, before, first_node;

    __device__ uint32_t left() const {
        return bits << 1 | before >> 31;
    }

    __device__ uint32_t last_before() const {
        return first_node - 16 + gp_top_bit(segment_starts(before)) / 2;
    }

    /* The last segment that starts at or before `bit`. */
    __device__ uint32_t node(int bit) const {
        uint32_t starts = segment_starts(bits) & gp_bits_through(bit);
        return starts ? first_node + gp_top_bit(starts) / 2 : last_before();
    }
};

template <bool HOLES>
GP_DEVICE stretch stretch_above(const gp_label_kernel_args &a, const gp_word &word, int rows) {
    const uint32_t *at = word.at - (int64_t)rows * a.in.pitch * 2;
    return {*at, word.column ? at[-1] : 0, word.pair - (uint32_t)rows * (a.out.pitch / 2) + HOLES};
}

GP_DEVICE gp_word own_word(const gp_label_kernel_args &a) {
    return gp_own_word(a.in, a.out, a.lattice.depth * a.out.height);
}

/* Makes each segment a root, unless it continues one of the word before. */
template <bool HOLES>
GP_DEVICE void plant(const gp_label_kernel_args &a) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    forest trees(a);
    if (HOLES && blockIdx.x == 0 && threadIdx.x == 0)
        *trees.parent_at(0) = 0;
    if (!word.bits)
        return;
    stretch own = stretch_above<HOLES>(a, word, 0);
    for (uint32_t starts = segment_starts(own.bits); starts; starts &= starts - 1) {
        uint32_t node = own.first_node + (__ffs(starts) - 1) / 2;
        *trees.parent_at(node) = starts & own.left() ? own.last_before() : node;
    }
}

GP_DEVICE uint32_t border_pixels(const gp_label_kernel_args &a, const gp_word &word, int y, int z) {
    if (gp_is_border_row(y, z, a.out.height, a.lattice.depth))
        return ~0U;
    int last = a.out.width - 1;
    return (word.column == 0 ? 1U : 0U) | (word.column == last / 32 ? 1U << last % 32 : 0U);
}

/* Two runs touch if the one that starts later does so beside the other: each pair is met once. */
template <bool HOLES>
GP_DEVICE void link(const gp_label_kernel_args &a) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    if (!word.room)
        return;
    stretch own = stretch_above<HOLES>(a, word, 0);
    uint32_t corners = a.lattice.diagonal ? ~0U : 0, near = own.bits | (own.left() & corners);
    if (!near)
        return;
    forest trees(a);
    int z = a.lattice.depth > 1 ? word.row / a.out.height : 0, y = word.row - z * a.out.height;
    for (int which = 0; which < (z ? 4 : 1); which++) {
        int rows = gp_earlier_row(which, y, z, a.out.height, a.lattice.diagonal);
        if (!rows)
            continue;
        stretch other = stretch_above<HOLES>(a, word, rows);
        uint32_t meetings = (own.bits & ~own.left() & (other.bits | (other.left() & corners))) |
                            (other.bits & ~other.left() & near);
        for (; meetings; meetings &= meetings - 1)
            trees.unite(own.node(__ffs(meetings) - 1), other.node(__ffs(meetings) - 1));
    }
    if (HOLES)
        for (uint32_t rim = segment_starts(own.bits & border_pixels(a, word, y, z)); rim;
             rim &= rim - 1)
            trees.unite(own.node(__ffs(rim) - 1), 0);
}

GP_KERNEL(label_plant, gp_label_kernel_args, GP_LABEL_THREADS) {
    plant<false>(a);
}

GP_KERNEL(label_link, gp_label_kernel_args, GP_LABEL_THREADS) {
    link<false>(a);
}

/* Points every segment at its root. A word's rank has a bit for each of its roots in the low half,
 * and the count of the block's earlier roots in the high half. */
GP_KERNEL(label_rank, gp_label_kernel_args, GP_LABEL_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    forest trees(a);
    uint32_t roots = 0, total;
    for (uint32_t starts = segment_starts(word.bits); starts; starts &= starts - 1) {
        uint32_t node = word.pair + (__ffs(starts) - 1) / 2, root = trees.root(node);
        if (root == node)
            roots |= 1U << (node - word.pair);
        else
            atomicMin(trees.parent_at(node), root);
    }
    size_t block = (size_t)blockIdx.y * a.blocks + blockIdx.x;
    a.ranks[block * GP_LABEL_THREADS + threadIdx.x] =
        gp_block_scan<uint32_t>(__popc(roots), total) << 16 | roots;
    if (threadIdx.x == 0)
        a.totals[block] = total;
}

/* Turns each block's count of roots into that of the blocks before it. */
GP_KERNEL(label_sum, gp_label_kernel_args, GP_LABEL_THREADS) {
    if (a.out.map[blockIdx.y] >= 0)
        gp_sum_earlier_blocks(a.totals + (size_t)blockIdx.y * a.blocks, a.blocks);
}

GP_DEVICE uint32_t label_of_root(const gp_label_kernel_args &a, uint32_t root) {
    uint32_t pairs = a.out.pitch / 2, row = root / pairs, pair = root - row * pairs;
    size_t word = (size_t)blockIdx.y * a.blocks * GP_LABEL_THREADS +
                  (row * gp_words_per_row(a.out) + pair / 16);
    uint32_t rank = a.ranks[word];
    return a.totals[word / GP_LABEL_THREADS] + (rank >> 16) +
           __popc(rank & gp_bits_through(pair % 16));
}

/* A warp reads the parents of its own words only, and before it paints over them. */
GP_KERNEL(label_paint, gp_label_kernel_args, GP_LABEL_THREADS) {
    __shared__ uint32_t labels[GP_LABEL_THREADS][17]; /* by segment, from 1 */
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    forest trees(a);
    uint32_t *label = labels[threadIdx.x];
    for (uint32_t starts = segment_starts(word.bits); starts; starts &= starts - 1)
        *++label = label_of_root(a, *trees.parent_at(word.pair + (__ffs(starts) - 1) / 2));
    __syncwarp();
    gp_paint_words(trees.parents, word, [&](int lane, uint32_t bits, int first) {
        const uint32_t *own = labels[threadIdx.x / 32 * 32 + lane];
        gp_pack<uint32_t, 4> quad = {};
        if (bits >> first & 15)
            for (int i = 0; i < 4; i++)
                if (bits >> (first + i) & 1)
                    quad.at[i] = own[__popc(segment_starts(bits) & gp_bits_through(first + i))];
        return quad;
    });
}

/* Finds the highest label, and copies the flood unless that is the output already. */
GP_KERNEL(rest_start, gp_label_kernel_args, GP_LABEL_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = gp_own_word(a.seeds, a.out, a.lattice.depth * a.out.height);
    size_t first = (size_t)word.pair * 2;
    const uint32_t *flooded = (const uint32_t *)gp_view_row(&a.flooded, blockIdx.y, 0) + first;
    uint32_t *out = (uint32_t *)gp_view_row(&a.out, blockIdx.y, 0) + first, highest = 0;
    for (uint32_t rest = word.bits; rest; rest &= rest - 1)
        highest = max(highest, flooded[__ffs(rest) - 1]);
    for (int x = 0; out != flooded && x < word.room; x += 4)
        gp_store_pack(out + x, gp_load_pack<4>(flooded + x));
    highest = gp_block_max(highest);
    if (threadIdx.x == 0 && highest)
        atomicMax(&a.highest[blockIdx.y], highest);
}

GP_KERNEL(rest_paint, gp_label_kernel_args, GP_LABEL_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    forest trees(a);
    uint32_t *out = (uint32_t *)gp_view_row(&a.out, blockIdx.y, 0) + (size_t)word.pair * 2;
    for (uint32_t rest = word.bits, label = 0; rest; rest &= rest - 1) {
        int x = __ffs(rest) - 1;
        if (segment_starts(word.bits) >> x & 1)
            label = a.highest[blockIdx.y] + label_of_root(a, *trees.parent_at(word.pair + x / 2));
        out[x] = label;
    }
}

GP_KERNEL(holes_plant, gp_label_kernel_args, GP_LABEL_THREADS) {
    plant<true>(a);
}

GP_KERNEL(holes_link, gp_label_kernel_args, GP_LABEL_THREADS) {
    link<true>(a);
}

GP_KERNEL(holes_paint, gp_label_kernel_args, GP_LABEL_THREADS) {
    if (a.out.map[blockIdx.y] < 0)
        return;
    gp_word word = own_word(a);
    forest trees(a);
    uint32_t filled = ~word.bits;
    for (uint32_t rest = word.bits; rest;) {
        uint32_t later = rest & (rest + (rest & -rest));
        if (trees.root(word.pair + 1 + (__ffs(rest) - 1) / 2))
            filled |= rest ^ later;
        rest = later;
    }
    uint8_t *out = (uint8_t *)gp_view_row(&a.out, blockIdx.y, 0) + (size_t)word.pair * 2;
    for (int first = 0; first < word.room; first += 16) {
        gp_pack<uint32_t, 4> bytes;
        for (int i = 0; i < 4; i++) /* the product spreads four bits over four bytes */
            bytes.at[i] = ((filled >> (first + 4 * i) & 15) * 0x00204081U & 0x01010101U) * 255;
        gp_store_pack((uint32_t *)(out + first), bytes);
    }
}
