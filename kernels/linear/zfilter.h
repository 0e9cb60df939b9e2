/* A filter along Z or T, to float32, summed as in separable.h. The constants are its weights, and
 * the input's reach is `radius` planes each way. */
#ifndef GP_KERNELS_ZFILTER_H
#define GP_KERNELS_ZFILTER_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"
#include "kernels/common/window.h"

typedef struct {
    int32_t radius;
    gp_border border;
    float divisor;  /* of the result */
    int32_t frames; /* see gp_window_index */
} gp_zfilter_args;

/* The warps of a block take the same samples of successive items, whose windows overlap, so that
 * most loads hit the L1 cache. */
enum { GP_ZFILTER_ITEMS = 8, GP_ZFILTER_SAMPLES = 512 /* for each warp */ };

typedef struct {
    gp_view in, out;
    gp_items items;
    gp_zfilter_args args;
    const float *weights;
} gp_zfilter_kernel_args;

/* A CPU thread's scratch is a list of these. */
typedef struct {
    const void *row;
    float weight;
} gp_zfilter_tap;

/* Which plane of its reach an item reads for a tap; -1 for the constant
 * border. */
GP_INLINE int gp_zfilter_plane(const gp_zfilter_args *args, const gp_view *in, gp_item item,
                               int tap) {
    int z = gp_window_index(item, args->frames), depth = gp_window_depth(in, args->frames);
    int source = gp_border_index(z - args->radius + tap, depth, args->border);
    return source < 0 ? -1 : source - GP_MAX(z - args->radius, 0);
}

GP_ISA_DECLARE(gp_rows_fn, gp_zfilter_rows);
extern const gp_op gp_op_zfilter;

#endif
