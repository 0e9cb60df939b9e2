/* Maxima and minima over windows, for uint8, uint16, uint32 and float32. Samples outside the image
 * and NaN are skipped, nothing but NaN gives NaN, and -0 is less than +0.
 *
 * Every window here holds its own centre and shrinks towards it along each axis, so to skip what is
 * outside is the same as to read the nearest sample inside. The code does whichever is cheaper. */
#ifndef GP_KERNELS_MORPH_H
#define GP_KERNELS_MORPH_H

#include "kernels/common/op.h"
#include "kernels/common/window.h"

/* The offsets from -before to after. */
typedef struct {
    int32_t before, after;
} gp_morph_span;

/* The arguments of all three operations.
 *
 * gp_op_morph_box    The box of `y` and `x`, each at most GP_MORPH_MAX_BOX long.
 * gp_op_morph_taps   Lengthens a box along the one axis whose span is not empty. Its input must be
 *                    the result of a box at least `stride` long there, so that it need read only
 *                    every `stride`-th sample and the last. Along X, the span's ends and the stride
 *                    are multiples of GP_MORPH_TAP_ALIGNMENT.
 * gp_op_morph_round  A symmetric window, which the constants give as int32_t[z.after + 1]
 *                    [x.after + 1]: how far it reaches along Y at each |dz| and |dx|, or -1.
 *                    If it is `factored`, they are followed by a gp_morph_factors. */
typedef struct {
    bool erode; /* the minimum, not the maximum */
    /* Gives in[1] minus the maximum, or the minimum minus in[1]; it must not be negative. */
    bool subtract;
    bool factored;
    gp_morph_span z, y, x;
    int32_t stride;
    int32_t frames; /* of taps, whose `z` then lies along T; see gp_window_index */
} gp_morph_args;

enum { GP_MORPH_MAX_BOX = 161, GP_MORPH_TAP_ALIGNMENT = 8, GP_MORPH_MAX_RADIUS = 1000 };

extern const gp_op gp_op_morph_box, gp_op_morph_taps, gp_op_morph_round;

GP_INLINE int gp_morph_length(gp_morph_span span) {
    return span.before + span.after + 1;
}

GP_INLINE int gp_morph_clamp(int index, int size) {
    return GP_MAX(GP_MIN(index, size - 1), 0);
}

/* The plane nearest to `dz` slices from that of an item, which is at `z`. */
GP_INLINE const char *gp_morph_plane(const gp_view *in, int item, int z, const gp_morph_args *args,
                                     int dz) {
    int nearest = gp_morph_clamp(z + dz, gp_window_depth(in, args->frames));
    return (const char *)gp_view_reached(in, item, nearest - GP_MAX(z - args->z.before, 0));
}

/* --- The CPU side. */

GP_ISA_DECLARE(gp_rows_fn, gp_morph_box_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_morph_taps_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_morph_round_rows);

enum {
    GP_MORPH_ALIGNMENT = 64,     /* bytes; the widest vector */
    GP_MORPH_BUNDLE_BYTES = 8192 /* short lines are joined up to this size, to fit the L1 cache */
};

/* A row in a thread's scratch, between margins for what a window reads beyond its ends. */
typedef struct {
    size_t margin_bytes; /* on the left */
    size_t pitch_bytes;
} gp_morph_line;

GP_INLINE gp_morph_line gp_morph_line_of(const gp_view *view, gp_morph_span reach) {
    size_t sample_bytes = gp_dtype_bytes(view->dtype);
    size_t left = (size_t)reach.before * sample_bytes;
    size_t rest = ((size_t)view->width + (size_t)reach.after) * sample_bytes;
    gp_morph_line line;
    line.margin_bytes = GP_ROUND_UP(left, GP_MORPH_ALIGNMENT);
    line.pitch_bytes = line.margin_bytes + GP_ROUND_UP(rest, GP_MORPH_ALIGNMENT);
    return line;
}

/* How a round window divides a call's rows: into chunks, whose ordinals are made at once, and those
 * into bundles. A thread's scratch holds two bundles, the chunk's ordinals and its results so far.
 */
typedef struct {
    size_t pitch_bytes;
    int bundle_rows, chunk_rows, ordinal_rows, best_rows;
} gp_morph_round_layout;

GP_INLINE gp_morph_round_layout gp_morph_round_layout_of(const gp_call *call, int rows) {
    const gp_morph_args *args = (const gp_morph_args *)call->args;
    gp_morph_span gap = {0, args->x.after};
    gp_morph_round_layout layout;
    layout.pitch_bytes = gp_morph_line_of(&call->out, gap).pitch_bytes;
    layout.bundle_rows = (int)GP_MAX(GP_MORPH_BUNDLE_BYTES / layout.pitch_bytes, 1);
    int worthwhile = 16 * args->y.after + 1; /* rows, so the halo adds only an eighth */
    layout.chunk_rows = GP_MIN(GP_ROUND_UP(worthwhile, layout.bundle_rows), rows);
    layout.ordinal_rows = layout.chunk_rows + 2 * args->y.after;
    layout.best_rows = args->z.after ? layout.chunk_rows : 0;
    return layout;
}

/* Includes a vector on either side. */
GP_INLINE size_t gp_morph_lines_bytes(const gp_morph_round_layout *layout, int count) {
    return (size_t)count * layout->pitch_bytes + 2 * GP_MORPH_ALIGNMENT;
}

/* --- The CUDA side, which works on 32-bit words: two samples of 8 or 16 bits, or one of 32. */

typedef struct {
    gp_view in, image, out; /* `image` is in[1] */
    const gp_item *items;
    const int32_t *heights;
    gp_morph_args args;
    int32_t tile_width, tile_height, tiles_across; /* a block writes one tile */
    int32_t margin;     /* how many columns before its tile a block's first thread reads */
    int32_t tile_words; /* boxes: how many words of each row a block reads */
} gp_morph_kernel_args;

enum {
    GP_MORPH_RUN = 32,          /* boxes: results of a thread, and rows of a block */
    GP_MORPH_BOX_THREADS = 384, /* at most; one for each word of a tile's row */
    GP_MORPH_QUAD = 4,          /* words of a row that a thread moves at once */
    GP_MORPH_TAPS_THREADS = 256,
    GP_MORPH_ROUND_ROWS = 4,    /* of each thread */
    GP_MORPH_ROUND_WARPS = 4,   /* of a block, unless a tile needs more */
    GP_MORPH_WIDE_THREADS = 768 /* at most; a tile of them is wider than the widest window */
};

#endif
