#include "kernels/linear/convolve.h"
#include "kernels/linear/taps.h"

enum { BLOCK = GP_TAP_VECTORS * GP_FLOATS };

typedef struct {
    gp_tap *taps;
    int columns, counts[GP_CONVOLVE_MAX_SIDE]; /* of the taps in each column */
} window;

/* `rows` are the window's padded rows, from the top. */
static void list_taps(const gp_call *call, const float *const *rows, window *w) {
    const gp_convolve_args *args = call->args;
    const float *weights = call->constants;
    gp_tap *tap = w->taps;
    for (int column = 0; column < args->columns; column++, weights += gp_convolve_stride(args)) {
        const gp_tap *first = tap;
        for (int row = 0; row < args->rows; row++)
            if (weights[row] != 0)
                *tap++ = (gp_tap){rows[row] + column, weights[row]};
        w->counts[column] = (int)(tap - first);
    }
}

GP_INLINE void sum_block(const window *w, int x, float *out) {
    gp_vf32 totals[GP_TAP_VECTORS] = {0}, sums[GP_TAP_VECTORS];
    const gp_tap *taps = w->taps;
    for (int column = 0; column < w->columns; taps += w->counts[column++]) {
        gp_taps_sum(GP_F32, taps, w->counts[column], x, sums);
        GP_UNROLLED
        for (int i = 0; i < GP_TAP_VECTORS; i++)
            totals[i] += sums[i];
    }
    GP_UNROLLED
    for (int i = 0; i < GP_TAP_VECTORS; i++)
        gp_floats_store(out + i * GP_FLOATS, totals[i]);
}

static void sum_row(const window *w, int width, float *out) {
    float last[BLOCK];
    int whole = width / BLOCK * BLOCK;
    for (int x = 0; x < width; x += BLOCK)
        sum_block(w, x, x < whole ? out + x : last);
    if (whole < width)
        memcpy(out + whole, last, (size_t)(width - whole) * sizeof *out);
}

void GP_ISA(gp_convolve_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_convolve_args *args = call->args;
    const gp_view *in = &call->in[0];
    size_t floats = gp_convolve_row_floats(args, in->width);
    int margin = args->columns / 2;
    float *ring = scratch;
    const float *rows[GP_CONVOLVE_MAX_SIDE] = {0};
    window w = {.taps = (gp_tap *)(ring + floats * (size_t)args->rows), .columns = args->columns};
    for (int n = 0; n < y1 - y0 + args->rows - 1; n++) {
        float *newest = ring + floats * (size_t)(n % args->rows);
        if (n < args->rows) /* the last block reads past the margin */
            memset(newest + in->width, 0, (floats - (size_t)in->width) * sizeof *newest);
        gp_floats_fetch(in, item, y0 - args->rows / 2 + n, margin, args->border, newest + margin);
        memmove(rows, rows + 1, (size_t)(args->rows - 1) * sizeof *rows);
        rows[args->rows - 1] = newest;
        if (n < args->rows - 1)
            continue;
        list_taps(call, rows, &w);
        sum_row(&w, in->width, gp_view_row(&call->out, item, y0 + n - (args->rows - 1)));
    }
}
