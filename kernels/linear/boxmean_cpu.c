#include "kernels/linear/boxmean.h"
#include "kernels/linear/floats.h"

static const void *row_at(const gp_call *call, int item, int offset) {
    int size = ((const gp_boxmean_args *)call->args)->size_y;
    return gp_view_row(&call->in[0], item, gp_boxmean_row(offset, size, call->in[0].height));
}

/* Adds `row` to `sums`. With `out`, also writes the sums there, scaled, on top of any `base`. */
GP_INLINE void accumulate_as(gp_dtype dtype, const void *row, int width, double *sums, double scale,
                             const float *base, float *out) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        sums[x] += gp_sample_float(row, dtype, x);
        if (out)
            out[x] = base ? base[x] + (float)(sums[x] * scale) : (float)(sums[x] * scale);
    }
}

GP_INLINE void accumulate(const gp_call *call, int item, int offset, double *sums,
                          const float *base, float *out) {
    const gp_boxmean_args *args = call->args;
    const gp_view *in = &call->in[0];
    GP_FOR_DTYPE(in->dtype, accumulate_as, row_at(call, item, offset), in->width, sums, args->scale,
                 base, out);
}

/* Adds `count` runs, `span` apart, to each total; the first of all start it. */
GP_INLINE void add_runs(int count, const float *runs, int span, int width, bool first,
                        float divisor, float *totals) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        float total = first ? runs[x] : totals[x] + runs[x];
        if (count > 1)
            total += runs[x + span];
        if (count > 2)
            total += runs[x + 2 * span];
        totals[x] = divisor ? total / divisor : total;
    }
}

static void lengthen_runs(float *runs, int span, int count) {
    int x = 0;
    for (; x + GP_FLOATS <= count; x += GP_FLOATS) {
        gp_vf32 near = gp_floats_load(runs, GP_F32, x) + gp_floats_load(runs, GP_F32, x + span);
        gp_vf32 far =
            gp_floats_load(runs, GP_F32, x + 2 * span) + gp_floats_load(runs, GP_F32, x + 3 * span);
        gp_floats_store(runs + x, near + far);
    }
    for (; x < count; x++)
        runs[x] = (runs[x] + runs[x + span]) + (runs[x + 2 * span] + runs[x + 3 * span]);
}

/* `runs` starts as the row between its margins, and is used up. */
static void average_row(const gp_boxmean_args *args, float *runs, int width, float *out) {
    gp_floats_extend(runs + args->size_x / 2, width, args->size_x / 2, GP_BORDER_NEAREST);
    for (int left = args->size_x, span = 1; left; left /= 4, span *= 4) {
        float divisor = left < 4 ? args->divisor : 0;
        if (left % 4 == 1)
            add_runs(1, runs, span, width, span == 1, divisor, out);
        else if (left % 4 == 2)
            add_runs(2, runs, span, width, false, divisor, out);
        else if (left % 4 == 3)
            add_runs(3, runs, span, width, span == 1, divisor, out);
        runs += left % 4 * span;
        if (left >= 4)
            lengthen_runs(runs, span, width + (left / 4 - 1) * 4 * span);
    }
}

/* Rows [y0, y1) lie in the block that ends before `end`. */
static void average_block(const gp_call *call, int item, int y0, int y1, int end, void *scratch) {
    const gp_boxmean_args *args = call->args;
    int width = call->out.width, margin = args->size_x / 2;
    double *sums = scratch;
    float *padded = (float *)(sums + GP_ROUND_UP(width, 8));

    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int y = end - 1; y >= y1; y--)
        accumulate(call, item, y, sums, NULL, NULL);
    for (int y = y1 - 1; y >= y0; y--)
        accumulate(call, item, y, sums, NULL, gp_view_row(&call->out, item, y));

    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int offset = end; offset < y0 + args->size_y - 1; offset++)
        accumulate(call, item, offset, sums, NULL, NULL);
    for (int y = y0; y < y1; y++) {
        float *out = gp_view_row(&call->out, item, y);
        if (y + args->size_y > end)
            accumulate(call, item, y + args->size_y - 1, sums, out, padded + margin);
        else
            memcpy(padded + margin, out, (size_t)width * sizeof *out);
        average_row(args, padded, width, out);
    }
}

/* Adds the row `entering` to the sums and writes them to `out`, if any, before `leaving` goes. */
GP_INLINE void slide_as(gp_dtype dtype, const void *entering, const void *leaving, int width,
                        float *sums, float scale, float *out) {
#pragma omp simd
    for (int x = 0; x < width; x++) {
        float sum = sums[x] + gp_sample_float(entering, dtype, x);
        if (out) {
            out[x] = sum * scale;
            sum -= gp_sample_float(leaving, dtype, x);
        }
        sums[x] = sum;
    }
}

static void average_sliding(const gp_call *call, int item, int y0, int y1, float *sums) {
    const gp_boxmean_args *args = call->args;
    int width = call->out.width, margin = args->size_x / 2;
    float *padded = sums + GP_ROUND_UP(width, 16);
    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int offset = y0; offset < y0 + args->size_y - 1; offset++)
        GP_FOR_DTYPE(call->in[0].dtype, slide_as, row_at(call, item, offset), NULL, width, sums, 0,
                     NULL);
    for (int y = y0; y < y1; y++) {
        GP_FOR_DTYPE(call->in[0].dtype, slide_as, row_at(call, item, y + args->size_y - 1),
                     row_at(call, item, y), width, sums, args->scale, padded + margin);
        average_row(args, padded, width, gp_view_row(&call->out, item, y));
    }
}

void GP_ISA(gp_boxmean_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    if (gp_boxmean_is_exact(call->args, call->in[0].dtype)) {
        average_sliding(call, item, y0, y1, scratch);
        return;
    }
    int size = ((const gp_boxmean_args *)call->args)->size_y;
    for (int start = y0 / size * size; start < y1; start += size)
        average_block(call, item, GP_MAX(start, y0), GP_MIN(start + size, y1), start + size,
                      scratch);
}
