#include "kernels/common/vector.h"
#include "kernels/stacks/shift.h"

/* The outputs from `first` up to `end` need no border rule. */
typedef struct {
    int first, end, width;
    gp_border border;
    gp_offset offset;
} stretch;

static inline __attribute__((always_inline)) void along_x(const stretch *s, const void *row,
                                                          gp_dtype dtype, float *restrict out) {
    int64_t whole = s->offset.whole;
    float part = s->offset.part;
    for (int x = 0; x < s->first; x++)
        out[x] = gp_moved_sample(row, dtype, s->width, s->border, s->offset, x);
    for (int x = s->first; x < s->end; x++)
        out[x] = gp_between(gp_sample_float(row, dtype, x + whole),
                            gp_sample_float(row, dtype, x + whole + 1), part);
    for (int x = s->end; x < s->width; x++)
        out[x] = gp_moved_sample(row, dtype, s->width, s->border, s->offset, x);
}

static void move_row(const stretch *s, const void *row, gp_dtype dtype, float *out) {
    if (!row)
        memset(out, 0, (size_t)s->width * sizeof *out);
    else if (dtype == GP_U8)
        along_x(s, row, GP_U8, out);
    else if (dtype == GP_U16)
        along_x(s, row, GP_U16, out);
    else if (dtype == GP_U32)
        along_x(s, row, GP_U32, out);
    else
        along_x(s, row, GP_F32, out);
}

static void blend(float *out, const float *near, const float *far, float part, int width) {
#pragma omp simd
    for (int x = 0; x < width; x++)
        out[x] = gp_between(near[x], far[x], part);
}

static void move_whole_row(const stretch *s, const char *row, gp_dtype dtype, char *out) {
    int64_t bytes = (int64_t)gp_dtype_bytes(dtype);
    int copied = row ? s->end - s->first : 0;
    if (copied)
        memcpy(out + s->first * bytes, row + ((int64_t)s->first + s->offset.whole) * bytes,
               (size_t)(copied * bytes));
    for (int x = 0; x < s->width - copied; x++)
        gp_move_whole(row, out, dtype, s->width, s->border, s->offset.whole,
                      x < s->first ? x : x + copied);
}

void GP_ISA(gp_shift_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    gp_shift_args args = *(const gp_shift_args *)call->args;
    const gp_move *move = gp_view_row(&call->in[1], item, 0);
    int width = in->width, z = call->items.at[item].z;
    stretch s = {GP_MIN(GP_MAX(-move->x.whole, 0), width), 0, width, args.border, move->x};
    s.end = (int)GP_MAX(GP_MIN((int64_t)width - 1 - move->x.whole, width), s.first);
    /* Each slice has two rows of scratch, which take turns: one row's lower is the next's upper. */
    float *rows = scratch, *far = rows + 4 * (ptrdiff_t)width;
    for (int y = y0; y < y1; y++) {
        void *out = gp_view_row(&call->out, item, y);
        if (call->out.dtype != GP_F32) {
            move_whole_row(&s, gp_moved_row(in, args, move, item, z, y, 0, 0), in->dtype, out);
            continue;
        }
        for (int next_z = 0; next_z <= (move->z.part != 0); next_z++) {
            const void *from = gp_moved_row(in, args, move, item, z, y, next_z, 0);
            float *to = next_z ? far : out;
            if (move->y.part == 0) {
                move_row(&s, from, in->dtype, to);
                continue;
            }
            float *upper = rows + (ptrdiff_t)(2 * next_z + y % 2) * width;
            float *lower = rows + (ptrdiff_t)(2 * next_z + 1 - y % 2) * width;
            if (y == y0)
                move_row(&s, from, in->dtype, upper);
            move_row(&s, gp_moved_row(in, args, move, item, z, y, next_z, 1), in->dtype, lower);
            blend(to, upper, lower, move->y.part, width);
        }
        if (move->z.part != 0)
            blend(out, out, far, move->z.part, width);
    }
}
