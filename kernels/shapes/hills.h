/* Finds the hills of an image: the regions around its peaks that are less than `prominence` below
 * them and hold nothing higher.
 *
 * Every sample is lowered by the prominence, to its base, and water spreads from there to all
 * neighbours, diagonal ones too, never rising above the samples that it passes. This is the
 * morphological reconstruction, whose result does not depend on the order of work. A hill stands
 * clear of the water, and the water around it is at its peak's own base.
 *
 * The output is a byte for each sample, holding a gp_hill_class. */
#ifndef GP_KERNELS_HILLS_H
#define GP_KERNELS_HILLS_H

#include "kernels/segment/rows.h"
#include "kernels/shapes/rounds.h"
#include "kernels/stacks/typed.h"

/* Each sample has two 32-bit numbers in the CPU's queue, and one is kept for none. */
#define GP_MAX_HILL_SAMPLES ((INT64_C(1) << 31) - 1024)

typedef enum {
    GP_HILL_FLOODED,
    GP_HILL_DRY,
    GP_HILL_TOP /* a peak, or a float so little below one that both have the same base */
} gp_hill_class;

typedef struct {
    gp_lattice lattice;
    double prominence;
    int64_t whole_prominence; /* rounded up, for samples that are integers */
} gp_hills_args;

/* A sample as an integer of the same order. NaN is 0, which no other float is. */
GP_INLINE uint32_t gp_hill_level(uint32_t word, gp_dtype dtype) {
    if (dtype != GP_F32)
        return word;
    uint32_t size = word & 0x7FFFFFFFU;
    return size > 0x7F800000U ? 0 : word >> 31 ? 0x80000000U - size : 0x80000000U + size;
}

GP_INLINE bool gp_hill_is_nan(uint32_t level, gp_dtype dtype) {
    return dtype == GP_F32 && !level;
}

/* The highest level that is at least the prominence below `level`; negative if there is none. */
GP_INLINE int64_t gp_hill_base(uint32_t level, gp_dtype dtype, const gp_hills_args *args) {
    if (dtype != GP_F32)
        return level - args->whole_prominence;
    if (!level)
        return -1;
    float sample = gp_bits_float(level >> 31 ? level - 0x80000000U : 0 - level);
    double exact = (double)sample - args->prominence;
    float nearest = (float)exact;
    uint32_t base = gp_hill_level(gp_float_bits(nearest), GP_F32) - ((double)nearest > exact);
    return GP_MIN(base, level - 1);
}

/* A hill needs some sample at or below its base, so `lowest` is the least level but for NaN. */
GP_INLINE uint8_t gp_hill_class_of(uint32_t level, uint32_t water, uint32_t lowest, gp_dtype dtype,
                                   const gp_hills_args *args) {
    if (level == water)
        return GP_HILL_FLOODED;
    return water >= lowest && gp_hill_base(level, dtype, args) == water ? GP_HILL_TOP : GP_HILL_DRY;
}

enum { GP_HILLS_THREADS = 256, GP_HILLS_TILE = 32, GP_HILLS_TILE_WARPS = 4 };

typedef struct {
    gp_view in, out;
    gp_hills_args args;
    const int32_t *items;
    uint32_t samples; /* of an item, padding included */
    gp_sweep_rounds rounds;
    uint32_t *water;
    uint32_t *lowest; /* for each item */
} gp_hills_kernel_args;

/* The CPU gives the levels and the water a border of zeros, along Z only in a volume. */
GP_INLINE size_t gp_hills_bordered(const gp_view *out, int depth) {
    return ((size_t)out->width + 2) * ((size_t)out->height + 2) * (depth > 1 ? depth + 2U : 1);
}

GP_ISA_DECLARE(gp_whole_fn, gp_hills_whole);
extern const gp_op gp_op_hills;

#endif
