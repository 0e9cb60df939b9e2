/* Expands or shrinks labels by an exact Euclidean distance, one axis at a time.
 *
 * Each pixel has a key: a cost in the high half, which is a squared distance in whole units, and a
 * label in the low half. A sweep along a line gives every pixel the lowest key that the line
 * offers it, with the cost of the way there added. So the nearest label wins, then the lowest.
 *
 * When expanding, the cost is that of reaching an object, and the label is that object's. When
 * shrinking, the label is the pixel's own, and the cost is that of reaching any other.
 *
 * gp_op_nearest_x makes keys of labels, and gp_op_nearest_sweep sweeps keys along Y, or along Z for
 * a volume. gp_op_nearest_xy does the first and a sweep along Y at once, for short distances. An
 * output of uint64 gets keys, and one of uint32 the finished labels. */
#ifndef GP_KERNELS_NEAREST_H
#define GP_KERNELS_NEAREST_H

#include "kernels/segment/distance.h"

enum {
    GP_NEAREST_MAX_COST = 1000000000, /* twice this still makes a key that is a finite double */
    GP_NEAREST_SEARCH = 32,           /* steps; the GPU leaves longer ways to an envelope */
    GP_NEAREST_THREADS = 256,
    GP_NEAREST_BAND = 64,      /* samples of a line that share an envelope on the GPU */
    GP_NEAREST_SEGMENT = 256,  /* pixels of a row for one warp */
    GP_NEAREST_TILE_ROWS = 96, /* of gp_op_nearest_xy on the GPU, whose tiles are a warp wide */
};

typedef struct {
    uint32_t weight; /* the cost of one step */
    int32_t reach;   /* the most steps that stay within the limit */
} gp_nearest_axis;

typedef struct {
    gp_lattice lattice;
    bool shrink;
    uint32_t limit; /* the highest cost that counts as near */
    gp_nearest_axis x, line;
} gp_nearest_args;

typedef struct {
    gp_view in, out;
    gp_nearest_args args;
    gp_sweep_shape shape;
    uint8_t *far; /* for each item, band and line: the search gave up */
    uint32_t bands;
} gp_nearest_kernel_args;

/* What `steps` add to a key; they must be within the reach. */
GP_INLINE uint64_t gp_nearest_way(gp_nearest_axis axis, int steps) {
    return (uint64_t)(axis.weight * (uint32_t)(steps * steps)) << 32;
}

/* The key of a pixel that has nothing near it. */
GP_INLINE uint64_t gp_nearest_nothing(const gp_nearest_args *args, uint32_t own) {
    return (uint64_t)(args->limit + 1) << 32 | (args->shrink ? own : 0);
}

/* Whether pixels with this label have a cost of 0 and keep it. */
GP_INLINE bool gp_nearest_is_settled(const gp_nearest_args *args, uint32_t label) {
    return (label == 0) == args->shrink;
}

/* What a pixel with `key` offers to one labelled `own`, before the way is added. */
GP_INLINE uint64_t gp_nearest_offer(bool shrink, uint64_t key, uint32_t own) {
    return shrink && (uint32_t)key != own ? own : key;
}

GP_INLINE uint32_t gp_nearest_label(const gp_nearest_args *args, uint64_t key) {
    return args->shrink && (uint32_t)(key >> 32) <= args->limit ? 0 : (uint32_t)key;
}

/* Writes sample `at` of an output of either type. */
GP_INLINE void gp_nearest_put(const gp_nearest_args *args, void *out, gp_dtype dtype, int64_t at,
                              uint64_t key) {
    if (dtype == GP_U32)
        ((uint32_t *)out)[at] = gp_nearest_label(args, key);
    else
        ((uint64_t *)out)[at] = key;
}

/* One line of keys, and where its results go. */
typedef struct {
    const uint64_t *in;
    void *out;
    gp_dtype out_dtype;
    gp_sweep_shape shape;
} gp_nearest_line;

GP_INLINE gp_nearest_line gp_nearest_line_of(const gp_view *in, const gp_view *out, int item,
                                             gp_sweep_shape shape, int64_t which) {
    gp_nearest_line line = {(const uint64_t *)gp_view_row(in, item, 0) + which,
                            (char *)gp_view_row(out, item, 0) + which * gp_dtype_bytes(out->dtype),
                            out->dtype, shape};
    return line;
}

GP_INLINE uint64_t gp_nearest_offer_at(const gp_nearest_args *args, const gp_nearest_line *line,
                                       int i, uint32_t own) {
    return gp_nearest_offer(args->shrink, line->in[i * line->shape.lines], own);
}

/* Where sample `i` finds its lowest offer, looking only in `direction`, which is 1 or -1. */
GP_INLINE int gp_nearest_source(const gp_nearest_args *args, const gp_nearest_line *line, int i,
                                int direction) {
    uint64_t best = line->in[i * line->shape.lines];
    uint32_t own = (uint32_t)best;
    int source = i, most = GP_MIN(args->line.reach, direction < 0 ? i : line->shape.length - 1 - i);
    for (int steps = 1; steps <= most && best > gp_nearest_way(args->line, steps); steps++) {
        uint64_t offer = gp_nearest_offer_at(args, line, i + steps * direction, own) +
                         gp_nearest_way(args->line, steps);
        source = offer < best ? i + steps * direction : source;
        best = GP_MIN(best, offer);
    }
    return source;
}

/* The first sample at which the offer `later`, from `gap` steps further on, beats `earlier`,
 * counted from the place of that. If their reaches do not meet, any place between them serves. */
GP_INLINE int64_t gp_nearest_overtaking(gp_nearest_axis axis, uint64_t earlier, uint64_t later,
                                        int64_t gap) {
    if (gap > 2 * axis.reach)
        return gap / 2 + 1;
    int64_t rise = (int64_t)(later >> 32) - (int64_t)(earlier >> 32) + axis.weight * gap * gap -
                   ((uint32_t)later < (uint32_t)earlier);
    return (int64_t)floor((double)rise / (double)(2 * gap * axis.weight)) + 1;
}

/* Sweeps samples that all get the same offers, by the lower envelope of those. The source of a
 * sample never lies before that of the sample before it, so the two ends bound them all. */
GP_INLINE void gp_nearest_envelope(const gp_nearest_args *args, const gp_nearest_line *line,
                                   gp_interval wanted, gp_parabola *stack) {
    uint32_t own = (uint32_t)line->in[wanted.first * line->shape.lines];
    uint64_t nothing = gp_nearest_nothing(args, own);
    int count = 0, last = gp_nearest_source(args, line, wanted.last, 1);
    for (int j = gp_nearest_source(args, line, wanted.first, -1); j <= last; j++) {
        uint64_t offer = gp_nearest_offer_at(args, line, j, own);
        if (offer == nothing)
            continue;
        int64_t start = wanted.first;
        for (; count; count--) {
            gp_parabola top = stack[count - 1];
            uint64_t rival = gp_nearest_offer_at(args, line, top.apex, own);
            start = top.apex + gp_nearest_overtaking(args->line, rival, offer, j - top.apex);
            if (start > top.start)
                break;
        }
        if (!count || start <= wanted.last) {
            stack[count].apex = j;
            stack[count].start = count ? (int32_t)start : wanted.first;
            count++;
        }
    }
    for (int i = wanted.last; i >= wanted.first; i--) {
        count -= count && i < stack[count - 1].start;
        uint64_t key = nothing;
        int steps = count ? stack[count - 1].apex - i : INT32_MAX;
        if (steps >= -args->line.reach && steps <= args->line.reach)
            key =
                gp_nearest_offer_at(args, line, i + steps, own) + gp_nearest_way(args->line, steps);
        gp_nearest_put(args, line->out, line->out_dtype, i * line->shape.lines,
                       GP_MIN(key, nothing));
    }
}

/* Sweeps the samples `wanted` of a line, however far their sources are. `stack` has room for an
 * entry for each of them. */
GP_INLINE void gp_nearest_sweep_far(const gp_nearest_args *args, const gp_nearest_line *line,
                                    gp_interval wanted, gp_parabola *stack) {
    gp_interval alike = {wanted.first, wanted.first};
    for (; alike.first <= wanted.last; alike.first = alike.last + 1) {
        uint32_t own = (uint32_t)line->in[alike.first * line->shape.lines];
        alike.last = args->shrink ? alike.first : wanted.last;
        while (alike.last < wanted.last &&
               (uint32_t)line->in[(alike.last + 1) * line->shape.lines] == own)
            alike.last++;
        gp_nearest_envelope(args, line, alike, stack);
    }
}

enum {
    GP_NEAREST_COLUMNS = 16, /* lines that the CPU searches together */
    /* A tile of gp_op_nearest_xy on the CPU. Its rows of keys are an odd number of cache lines
     * apart, which spreads a column over the cache's sets. */
    GP_NEAREST_KEPT_ROWS = 128,
    GP_NEAREST_KEPT_COLUMNS = 256,
    GP_NEAREST_KEPT_PITCH = GP_NEAREST_KEPT_COLUMNS + 2 * GP_NEAREST_SEARCH + GP_NEAREST_COLUMNS + 8
};

GP_ISA_DECLARE(gp_rows_fn, gp_nearest_x_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_nearest_xy_rows);
GP_ISA_DECLARE(gp_whole_fn, gp_nearest_sweep_whole);
extern const gp_op gp_op_nearest_x, gp_op_nearest_xy, gp_op_nearest_sweep;

#endif
