/* Labels the highest samples of each hill (see hills.h) that are over `above` and within the mask,
 * with one number for each hill, in raster order of the first of them. */
#ifndef GP_KERNELS_SUMMITS_H
#define GP_KERNELS_SUMMITS_H

#include "kernels/shapes/hills.h"

/* The inputs: the image, its classes, the labels of what is not flooded, and the mask as bits. */
enum { GP_SUMMITS_IMAGE, GP_SUMMITS_CLASSES, GP_SUMMITS_HILLS, GP_SUMMITS_MASK, GP_SUMMITS_INPUTS };

enum { GP_SUMMITS_THREADS = 256, GP_SUMMITS_SAMPLES = 16 /* for each thread */ };

typedef struct {
    gp_lattice lattice;
    int64_t above; /* a level */
} gp_summits_args;

typedef struct {
    gp_view image, classes, hills, mask, out;
    gp_summits_args args;
    uint32_t samples;            /* of an item, padding included */
    uint32_t most_hills, blocks; /* for an item */
    /* Each has one stretch for every item. */
    uint64_t *best;    /* for each hill, the highest bid */
    uint32_t *numbers; /* for each hill */
    uint32_t *totals;  /* for each block of threads on the GPU */
} gp_summits_kernel_args;

/* The bid of a sample of class GP_HILL_TOP. Its level is in the high half. The low half is 0 unless
 * the sample may be labelled, and then the higher, the earlier it comes. */
GP_INLINE uint64_t gp_summit_bid(const gp_summits_kernel_args *a, int item, uint32_t pixel) {
    gp_dtype dtype = a->image.dtype;
    uint32_t level =
        gp_hill_level(gp_word_at(gp_view_row(&a->image, item, 0), dtype, pixel), dtype);
    uint32_t row = pixel / (uint32_t)a->out.pitch, x = pixel % (uint32_t)a->out.pitch;
    const uint64_t *mask = (const uint64_t *)gp_view_row(&a->mask, item, (int)row);
    return (uint64_t)level << 32 |
           (level > a->args.above && mask[x / 64] >> x % 64 & 1 ? ~pixel : 0);
}

/* The place of a sample's hill in `best` and `numbers`. */
GP_INLINE size_t gp_summit_hill(const gp_summits_kernel_args *a, int item, uint32_t pixel) {
    return (size_t)item * a->most_hills +
           ((const uint32_t *)gp_view_row(&a->hills, item, 0))[pixel] - 1;
}

GP_INLINE bool gp_summit_is_labelled(uint64_t bid, uint64_t best) {
    return (uint32_t)bid && bid >> 32 == best >> 32;
}

GP_INLINE bool gp_summit_is_first(uint64_t bid, uint64_t best) {
    return (uint32_t)bid && bid == best;
}

gp_summits_kernel_args gp_summits_layout(const gp_call *call);

GP_ISA_DECLARE(gp_whole_fn, gp_summits_whole);
extern const gp_op gp_op_summits;

#endif
