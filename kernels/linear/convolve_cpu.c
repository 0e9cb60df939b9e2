#include "kernels/linear/bands.h"
#include "kernels/linear/convolve.h"

enum { SIDE = GP_CONVOLVE_MAX_SIDE };

/* Weights that follow each other down a column, none of them zero. */
typedef struct {
    uint8_t row, count;
} weight_run;

typedef struct {
    const float *weights;
    int columns, stride;
    weight_run runs[SIDE][SIDE / 2 + 2];  /* those of each column, then an empty one */
    const void *rows[SIDE + GP_BAND - 1]; /* padded, from the top of a band's windows */
} weighted_rows;

static void find_runs(const float *weights, int rows, weight_run *runs) {
    for (int row = 0, count = 0; row < rows; row += count + 1) {
        count = 0;
        while (row + count < rows && weights[row + count] != 0)
            count++;
        if (count)
            *runs++ = (weight_run){(uint8_t)row, (uint8_t)count};
    }
    *runs = (weight_run){0};
}

/* The short runs of the commonest kernels get code of their own, with no tests for their ends.
 */
GP_INLINE void add_run(const void *const *rows, int x, const float *weights, int count,
                       gp_pair sums[GP_BAND]) {
    if (count == 1)
        gp_band_add(GP_F32, rows, x, weights, 1, sums);
    else if (count == 3)
        gp_band_add(GP_F32, rows, x, weights, 3, sums);
    else
        gp_band_add(GP_F32, rows, x, weights, count, sums);
}

GP_INLINE void sum_block(const weighted_rows *w, int x, gp_pair totals[GP_BAND]) {
    GP_UNROLLED
    for (int i = 0; i < GP_BAND; i++)
        totals[i] = (gp_pair){gp_floats_all(0), gp_floats_all(0)};
    for (int column = 0; column < w->columns; column++) {
        const float *weights = w->weights + column * w->stride;
        gp_pair sums[GP_BAND];
        gp_pairs_start(sums, GP_BAND);
        for (const weight_run *r = w->runs[column]; r->count; r++)
            add_run(w->rows + r->row, x + column, weights + r->row, r->count, sums);
        GP_UNROLLED
        for (int i = 0; i < GP_BAND; i++) {
            totals[i].first += sums[i].first;
            totals[i].second += sums[i].second;
        }
    }
}

/* The hardware does not foresee stores that go down the rows, so those of the next band, which has
 * `rows_next`, are prefetched. */
static void sum_band(const weighted_rows *w, int rows, int rows_next, int width, float *out) {
    for (int x = 0; x < width; x += GP_PAIR) {
        _Alignas(GP_VECTOR_BYTES) gp_pair totals[GP_BAND];
        sum_block(w, x, totals);
        for (int i = 0; i < rows; i++) {
            float *at = out + (int64_t)i * width + x;
            if (x + GP_PAIR <= width) {
                for (int n = 0; n < GP_PAIR && i < rows_next; n += 16)
                    __builtin_prefetch(at + (int64_t)GP_BAND * width + n, 1, 2);
                gp_floats_store(at, totals[i].first);
                gp_floats_store(at + GP_FLOATS, totals[i].second);
            } else {
                memcpy(at, &totals[i], (size_t)(width - x) * sizeof *at);
            }
        }
    }
}

void GP_ISA(gp_convolve_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_convolve_args *args = call->args;
    const gp_view *in = &call->in[0];
    weighted_rows w = {call->constants, args->columns, gp_convolve_stride(args)};
    for (int column = 0; column < args->columns; column++)
        find_runs(w.weights + column * w.stride, args->rows, w.runs[column]);

    size_t floats = gp_convolve_row_floats(args, in->width);
    int margin = args->columns / 2, ring = args->rows + GP_BAND - 1, fetched = 0;
    for (int done = 0; done < y1 - y0; done += GP_BAND) {
        int rows = GP_MIN(GP_BAND, y1 - y0 - done), needed = done + rows + args->rows - 1;
        for (; fetched < needed; fetched++) {
            float *row = (float *)scratch + floats * (size_t)(fetched % ring);
            if (fetched < ring) /* the last block reads past the margin */
                memset(row + in->width, 0, (floats - (size_t)in->width) * sizeof *row);
            gp_floats_fetch(in, item, y0 - args->rows / 2 + fetched, margin, args->border,
                            row + margin);
        }
        for (int j = 0; j < ring; j++)
            w.rows[j] = (float *)scratch + floats * (size_t)(GP_MIN(done + j, needed - 1) % ring);
        sum_band(&w, rows, y1 - y0 - done - rows, in->width,
                 gp_view_row(&call->out, item, y0 + done));
    }
}
