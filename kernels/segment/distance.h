/* The exact Euclidean distance transform, one axis at a time (Saito and Toriwaki).
 *
 * gp_op_distance_x turns bits (see bits.h) into the squared distance to the row's nearest clear
 * bit, as float32; infinity if there is none.
 *
 * gp_op_distance_sweep takes each line along Y, or along Z for a volume, to
 *     out[i] = min over j of in[j] + weight * (i - j)^2,
 * rounded once. Most samples find their minimum a few steps away, which a plain search does best;
 * the rest go to a lower envelope, whose cost does not grow with the distance. The two agree bit
 * for bit because the weights are multiples of a power of two for which every such sum is exact in
 * double precision: see GP_DISTANCE_EXACT_BITS. */
#ifndef GP_KERNELS_DISTANCE_H
#define GP_KERNELS_DISTANCE_H

#include "kernels/segment/rows.h"

#include <math.h>

enum {
    GP_DISTANCE_EXACT_BITS = 51, /* the squared diagonal is under 2 to this, in those multiples */
    GP_DISTANCE_THREADS = 256,
    GP_DISTANCE_TILE_COLUMNS = 128,
    GP_DISTANCE_TILE_ROWS = 8,
    GP_DISTANCE_BAND = 64 /* samples of a line for one GPU thread's envelope */
};

typedef struct {
    gp_lattice lattice;
    float weight;
    bool last; /* take the square root, with `diagonal` for infinity */
    float diagonal;
} gp_sweep_args;

/* An item as a matrix whose columns are the lines. */
typedef struct {
    int32_t length;
    int64_t lines;
} gp_sweep_shape;

GP_INLINE gp_sweep_shape gp_sweep_shape_of(const gp_view *out, const gp_lattice *lattice) {
    gp_sweep_shape along_y = {out->height, out->pitch};
    gp_sweep_shape along_z = {lattice->depth, (int64_t)out->pitch * out->height};
    return lattice->depth > 1 ? along_z : along_y;
}

typedef struct {
    gp_view in, out;
    gp_sweep_args args;
    gp_sweep_shape shape;
    uint8_t *far; /* for each item, band and four lines: the search gave up */
    uint32_t tiles_across, tiles_down, bands;
} gp_distance_kernel_args;

GP_INLINE float gp_sweep_finish(float squared, const gp_sweep_args *args) {
    float root = sqrtf(squared);
    return args->last ? GP_MIN(root, args->diagonal) : squared;
}

typedef struct {
    int32_t apex, start; /* lowest from `start` on */
} gp_parabola;

typedef struct {
    int32_t first, last;
} gp_interval;

/* Sweeps the samples `wanted` of one line, given that their minima lie among `sources`, after
 * Meijster, Roerdink and Hesselink. `stack` has room for one entry for each that is wanted. */
GP_INLINE void gp_sweep_envelope(const float *in, float *out, int64_t stride, gp_interval sources,
                                 gp_interval wanted, const gp_sweep_args *args,
                                 gp_parabola *stack) {
    double weight = args->weight, top_height = 0;
    gp_parabola top = {0, 0};
    int count = 0;
    for (int j = sources.first; j <= sources.last; j++) {
        if (in[j * stride] == INFINITY)
            continue;
        double height = in[j * stride] + weight * j * j;
        int start = wanted.first;
        while (count) {
            double rise = height - top_height, slope = 2 * weight * (j - top.apex);
            if (rise >= slope * top.start) {
                start = rise >= slope * wanted.last ? wanted.last + 1 : (int)(rise / slope) + 1;
                break;
            }
            if (--count) {
                top = stack[count - 1];
                top_height = in[top.apex * stride] + weight * top.apex * top.apex;
            }
        }
        if (start <= wanted.last) {
            top.apex = j;
            top.start = start;
            top_height = height;
            stack[count++] = top;
        }
    }
    for (int i = wanted.last; i >= wanted.first; i--) {
        if (count && i < top.start)
            top = stack[--count - 1];
        double squared = in[top.apex * stride] + weight * (i - top.apex) * (i - top.apex);
        out[i * stride] = gp_sweep_finish(count ? (float)squared : INFINITY, args);
    }
}

GP_ISA_DECLARE(gp_rows_fn, gp_distance_x_rows);
GP_ISA_DECLARE(gp_whole_fn, gp_distance_sweep_whole);
extern const gp_op gp_op_distance_x, gp_op_distance_sweep;

/* The CPU turns up to this many lines into rows for their envelopes, and keeps them that far apart,
 * which spreads them over the cache's sets. */
enum { GP_SWEEP_GROUP = 16 };

GP_INLINE size_t gp_sweep_group_pitch(int32_t length) {
    return (size_t)GP_ROUND_UP(length, 32) + 16;
}

#endif
