/* Guo and Hall's thinning of bits (see kernels/segment/bits.h), to the end. Gives a mask.
 *
 * A pass decides each pixel from its eight neighbours, so a tile that is read with a margin can go
 * through as many passes as the margin is wide. A round (see rounds.h) does that, from one copy of
 * the plane into the other. A tile is 32 pixels wide, in the middle of a 64-bit word. */
#ifndef GP_KERNELS_THIN_H
#define GP_KERNELS_THIN_H

#include "kernels/common/op.h"
#include "kernels/shapes/rounds.h"

enum {
    GP_THIN_PASSES = 8, /* in a round; even, since two kinds of pass take turns */
    GP_THIN_THREADS = 256,
    GP_THIN_GPU_ROWS = 32 - 2 * GP_THIN_PASSES,
    GP_THIN_CPU_ROWS = 64 - 2 * GP_THIN_PASSES
};

typedef struct {
    gp_view in, out;
    const int32_t *items;
    gp_sweep_rounds rounds;
    uint32_t *copies; /* two for each item, stored column by column */
} gp_thin_kernel_args;

/* Lays out `scratch` for so many items, and tiles of so many rows. */
GP_INLINE gp_thin_kernel_args gp_thin_layout(const gp_call *call, int items, int rows,
                                             uint32_t *scratch) {
    gp_sweep_rounds rounds = {scratch, (uint32_t)GP_CEIL_DIV(call->out.width, 32),
                              (uint32_t)GP_CEIL_DIV(call->out.height, rows), 1, (uint32_t)items};
    gp_thin_kernel_args args = {call->in[0], call->out, call->items.count, rounds,
                                scratch ? scratch + gp_rounds_words(&rounds) : NULL};
    return args;
}

GP_INLINE size_t gp_thin_scratch_words(const gp_thin_kernel_args *a) {
    return gp_rounds_words(&a->rounds) +
           2 * (size_t)a->rounds.capacity * a->rounds.across * (size_t)a->out.height;
}

/* A column of words in the copy that `round` writes. */
GP_INLINE uint32_t *gp_thin_column(const gp_thin_kernel_args *a, uint32_t item, uint32_t round,
                                   uint32_t column) {
    return a->copies +
           (((size_t)item * 2 + round % 2) * a->rounds.across + column) * (size_t)a->out.height;
}

GP_INLINE uint64_t gp_thin_with_margins(uint32_t left, uint32_t own, uint32_t right) {
    return left >> 16 | (uint64_t)own << 16 | (uint64_t)right << 48;
}

GP_INLINE uint64_t gp_two_of_four(uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
    return (a & b) | (c & d) | ((a | b) & (c | d));
}

/* A row after one pass. A pixel goes if its neighbours form one group, fill two or three of the
 * four pairs around it, and leave it open on the side that this pass peels. */
GP_INLINE uint64_t gp_thin_row(uint64_t n, uint64_t row, uint64_t s, bool second) {
    uint64_t e = row >> 1, ne = n >> 1, nw = n << 1, w = row << 1, sw = s << 1, se = s >> 1;
    uint64_t a = ne | n, b = nw | w, c = sw | s, d = se | e;
    uint64_t one_group = ((~e & a) | (~n & b) | (~w & c) | (~s & d)) &
                         ~gp_two_of_four(~e & a, ~n & b, ~w & c, ~s & d);
    uint64_t two_pairs =
        gp_two_of_four(a, b, c, d) & gp_two_of_four(e | ne, n | nw, w | sw, s | se);
    uint64_t four_pairs = a & b & c & d & (e | ne) & (n | nw) & (w | sw) & (s | se);
    uint64_t covered = second ? (c | ~nw) & w : (a | ~se) & e;
    return row & ~(one_group & two_pairs & ~four_pairs & ~covered);
}

GP_ISA_DECLARE(gp_whole_fn, gp_thin_whole);
extern const gp_op gp_op_thin;

#endif
