/* Moves each frame. The inputs are the image and, for each frame, a gp_move. With `by_volume`, the
 * first reaches over all of Z. An output of float32 is interpolated, along x, then y, then z; any
 * other has the input's type, and its moves are whole. */
#ifndef GP_KERNELS_SHIFT_H
#define GP_KERNELS_SHIFT_H

#include "kernels/common/op.h"
#include "kernels/common/sample.h"

/* Output sample i lies `part` of the way from input sample i + whole to the next. */
typedef struct {
    int32_t whole;
    float part;
} gp_offset;

typedef struct {
    gp_offset z, y, x;
} gp_move;

enum { GP_MOST_WHOLE_MOVE = 1 << 30 };

typedef struct {
    gp_border border; /* nearest or constant */
    bool by_volume;
} gp_shift_args;

/* With no part, `b` is not looked at, so a NaN does not spread. */
GP_INLINE float gp_between(float a, float b, float part) {
    return part == 0 ? a : (1 - part) * a + part * b;
}

/* -1 for the constant. */
GP_INLINE int gp_moved_index(int64_t index, int size, gp_border border) {
    if (index >= 0 && index < size)
        return (int)index;
    return border == GP_BORDER_CONSTANT ? -1 : index < 0 ? 0 : size - 1;
}

/* The input's row for an output's row, or with `next_z` and `next_y` one after it; NULL where that
 * is the constant. */
GP_INLINE const void *gp_moved_row(const gp_view *in, gp_shift_args args, const gp_move *move,
                                   int item, int z, int y, int next_z, int next_y) {
    int depth = args.by_volume ? in->depth : 1;
    z = gp_moved_index((int64_t)(args.by_volume ? z : 0) + move->z.whole + next_z, depth,
                       args.border);
    y = gp_moved_index((int64_t)y + move->y.whole + next_y, in->height, args.border);
    return z < 0 || y < 0 ? NULL : (const char *)gp_view_row(in, item, y) + z * in->plane_bytes;
}

GP_INLINE float gp_moved_sample(const void *row, gp_dtype dtype, int width, gp_border border,
                                gp_offset offset, int x) {
    int left = gp_moved_index((int64_t)x + offset.whole, width, border);
    int right = gp_moved_index((int64_t)x + offset.whole + 1, width, border);
    return gp_between(row && left >= 0 ? gp_sample_float(row, dtype, left) : 0,
                      row && right >= 0 ? gp_sample_float(row, dtype, right) : 0, offset.part);
}

/* For a mask or labels. */
GP_INLINE void gp_move_whole(const void *row, void *out, gp_dtype dtype, int width,
                             gp_border border, int32_t whole, int x) {
    int from = row ? gp_moved_index((int64_t)x + whole, width, border) : -1;
    if (dtype == GP_U8)
        ((uint8_t *)out)[x] = from < 0 ? 0 : ((const uint8_t *)row)[from];
    else
        ((uint32_t *)out)[x] = from < 0 ? 0 : ((const uint32_t *)row)[from];
}

typedef struct {
    gp_view in, moves, out;
    const gp_item *items;
    gp_shift_args args;
} gp_shift_kernel_args;

enum { GP_SHIFT_THREADS = 128, GP_SHIFT_SAMPLES = 4 /* for each thread */ };

GP_ISA_DECLARE(gp_rows_fn, gp_shift_rows);
extern const gp_op gp_op_shift;

#endif
