#include "kernels/common/vector.h"
#include "kernels/stacks/bin.h"

/* One row, or two that are `pitch_bytes` apart. */
GP_INLINE void take_rows(gp_bin_kind kind, gp_dtype dtype, void *restrict partials,
                         const char *restrict in, size_t pitch_bytes, int columns, bool first,
                         bool two) {
#pragma omp simd
    for (int x = 0; x < columns; x++) {
        gp_bin_take(kind, dtype, partials, in, x, first);
        if (two)
            gp_bin_take(kind, dtype, partials, in + pitch_bytes, x, false);
    }
}

GP_INLINE void finish_row(gp_bin_kind kind, gp_dtype dtype, const void *restrict partials,
                          int width, double scale, void *restrict out, int count) {
    for (int x = 0; x < count; x++)
        gp_bin_finish(kind, dtype, partials, width, scale, out, x);
}

/* `count` outputs from column x of row y. */
GP_INLINE void bin_tile(gp_bin_kind kind, gp_dtype dtype, const gp_call *call, int item, int y,
                        int x, int count, void *partials) {
    gp_bin_args size = *(const gp_bin_args *)call->args;
    const gp_view *view = &call->in[0];
    size_t pitch_bytes = (size_t)view->pitch * gp_dtype_bytes(dtype);
    for (int slice = 0; slice < size.z; slice++) {
        for (int row = 0; row < size.y; row += 2) {
            const char *in =
                gp_plane_row(view, gp_view_entry(view, item, slice), y * size.y + row) +
                (size_t)(x * size.x) * gp_dtype_bytes(dtype);
            bool first = !slice && !row;
            if (row + 1 == size.y)
                take_rows(kind, dtype, partials, in, pitch_bytes, count * size.x, first, false);
            else if (first)
                take_rows(kind, dtype, partials, in, pitch_bytes, count * size.x, true, true);
            else
                take_rows(kind, dtype, partials, in, pitch_bytes, count * size.x, false, true);
        }
    }
    char *out = (char *)gp_view_row(&call->out, item, y) + x * gp_dtype_bytes(call->out.dtype);
    /* A constant width lets the usual ones vectorise. */
    if (size.x == 1)
        finish_row(kind, dtype, partials, 1, size.scale, out, count);
    else if (size.x == 2)
        finish_row(kind, dtype, partials, 2, size.scale, out, count);
    else if (size.x == 3)
        finish_row(kind, dtype, partials, 3, size.scale, out, count);
    else if (size.x == 4)
        finish_row(kind, dtype, partials, 4, size.scale, out, count);
    else
        finish_row(kind, dtype, partials, size.x, size.scale, out, count);
}

void GP_ISA(gp_bin_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_bin_args *args = call->args;
    int width = call->out.width, tile = GP_BIN_COLUMNS / args->x;
    for (int y = y0; y < y1; y++) {
        for (int x = 0; x < width; x += tile) {
#define RUN(KIND, TYPE)                                                                            \
    if (args->kind == GP_BIN_##KIND && call->in[0].dtype == GP_##TYPE)                             \
        bin_tile(GP_BIN_##KIND, GP_##TYPE, call, item, y, x, GP_MIN(tile, width - x), scratch);
            GP_BIN_VARIANTS(RUN)
#undef RUN
        }
    }
}
