/* A large disk as a few passes of a few taps each. A convex polygon that is symmetric about its
 * centre is the Minkowski sum of its edges, and so is nearly all of a digital disk: one of radius r
 * has only about r^(2/3) directions of edge. The offsets that the sum leaves out are taken singly.
 */
#ifndef GP_KERNELS_MORPH_FACTORS_H
#define GP_KERNELS_MORPH_FACTORS_H

#include "kernels/morphology/morph.h"

enum { GP_MORPH_PASS_TAPS = 5, GP_MORPH_MOST_PASSES = 512, GP_MORPH_MOST_STRAYS = 256 };

typedef struct {
    int16_t y, x;
} gp_morph_offset;

/* Makes each sample the greatest of those at the taps from it, none of which is negative. */
typedef struct {
    gp_morph_offset taps[GP_MORPH_PASS_TAPS];
    gp_morph_offset reach;
    int32_t count;
} gp_morph_pass;

/* Together the passes reach twice as far as the disk's radii less one. A stray stands for itself
 * and its mirror images. */
typedef struct {
    int32_t pass_count, stray_count;
    gp_morph_offset strays[GP_MORPH_MOST_STRAYS];
    gp_morph_pass passes[GP_MORPH_MOST_PASSES];
} gp_morph_factors;

/* Factors the whole ellipse that `heights` describes, as for gp_op_morph_round. Returns how many
 * bytes of `factors` are used, or 0 if they would be no faster than the ellipse taken by columns.
 */
size_t gp_morph_factor(const int32_t *heights, int radius_x, gp_morph_factors *factors);

/* The factors of a step whose arguments say that it has them; they follow its heights. */
static inline const gp_morph_factors *gp_morph_factors_of(const gp_call *call) {
    const gp_morph_args *args = call->args;
    return (const gp_morph_factors *)((const int32_t *)call->constants + args->x.after + 1);
}

/* The CPU takes a tile at a time through all the passes, in a block that stays in the cache. Its
 * scratch holds that block, with a spare line, and a line for each of a pass's taps. */
typedef struct {
    int tile_width;
    size_t pitch_bytes, block_bytes;
} gp_morph_block;

static inline gp_morph_block gp_morph_block_of(const gp_call *call, int rows) {
    enum { CACHE_BYTES = 512 << 10 };
    const gp_morph_args *args = call->args;
    size_t sample_bytes = gp_dtype_bytes(call->out.dtype);
    size_t lines = (size_t)rows + 2 * (size_t)args->y.after;
    int margins = 2 * args->x.after, width = call->out.width;
    int widest = GP_MAX((int)(CACHE_BYTES / lines / sample_bytes) - margins, 3 * margins);
    gp_morph_block block = {.tile_width = GP_CEIL_DIV(width, GP_CEIL_DIV(width, widest))};
    block.pitch_bytes = GP_ROUND_UP((size_t)(block.tile_width + margins) * sample_bytes,
                                    (size_t)GP_MORPH_ALIGNMENT);
    block.block_bytes = (lines + 1) * block.pitch_bytes;
    return block;
}

GP_ISA_DECLARE(gp_rows_fn, gp_morph_factored_rows);

#endif
