#include "kernels/linear/boxmean.h"
#include "kernels/linear/floats.h"

enum { VECTORS = 4, BLOCK = VECTORS * GP_FLOATS };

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

/* Reads and writes whole vectors, so up to one past `count`. */
static void lengthen_runs(const float *runs, int span, int count, float *longer) {
    for (int x = 0; x < count; x += GP_FLOATS) {
        gp_vf32 near = gp_floats_load(runs, GP_F32, x) + gp_floats_load(runs, GP_F32, x + span);
        gp_vf32 far =
            gp_floats_load(runs, GP_F32, x + 2 * span) + gp_floats_load(runs, GP_F32, x + 3 * span);
        gp_floats_store(longer + x, near + far);
    }
}

GP_INLINE void add_terms(const float *const *terms, int count, int x, float divisor, float *out) {
    gp_vf32 totals[VECTORS];
    GP_UNROLLED
    for (int i = 0; i < VECTORS; i++)
        totals[i] = gp_floats_load(terms[0] + x, GP_F32, i * GP_FLOATS);
    for (int n = 1; n < count; n++) {
        GP_UNROLLED
        for (int i = 0; i < VECTORS; i++)
            totals[i] += gp_floats_load(terms[n] + x, GP_F32, i * GP_FLOATS);
    }
    GP_UNROLLED
    for (int i = 0; i < VECTORS; i++)
        gp_floats_store(out + i * GP_FLOATS, totals[i] / divisor);
}

/* Where the sums down the columns go, in the first row of the scratch, on a cache line. */
static float *column_sums(const gp_call *call, void *scratch) {
    return (float *)scratch + GP_ROUND_UP(((const gp_boxmean_args *)call->args)->size_x / 2, 16);
}

static void average_row(const gp_call *call, float *scratch, float *out) {
    const gp_boxmean_args *args = call->args;
    int width = call->out.width, count = 0;
    gp_floats_extend(column_sums(call, scratch), width, args->size_x / 2, GP_BORDER_NEAREST);
    const float *terms[3 * GP_BOXMEAN_DIGITS] = {column_sums(call, scratch) - args->size_x / 2};
    const float *runs = terms[0];
    for (int left = args->size_x, span = 1;; left /= 4, span *= 4) {
        for (int digit = left % 4; digit; digit--, runs += span)
            terms[count++] = runs;
        if (left < 4)
            break;
        scratch += gp_boxmean_row_floats(args, width);
        lengthen_runs(runs, span, width + (left / 4 - 1) * 4 * span, scratch);
        runs = scratch;
    }
    float last[BLOCK];
    int whole = width / BLOCK * BLOCK;
    for (int x = 0; x < width; x += BLOCK)
        add_terms(terms, count, x, args->divisor, x < whole ? out + x : last);
    if (whole < width)
        memcpy(out + whole, last, (size_t)(width - whole) * sizeof *out);
}

/* The running sums follow the rows of runs. */
static void *running_sums(const gp_call *call, void *scratch) {
    return (float *)scratch +
           GP_BOXMEAN_DIGITS * gp_boxmean_row_floats(call->args, call->out.width);
}

/* Rows [y0, y1) lie in the block that ends before `end`. */
static void average_block(const gp_call *call, int item, int y0, int y1, int end, void *scratch) {
    const gp_boxmean_args *args = call->args;
    int width = call->out.width;
    double *sums = running_sums(call, scratch);
    float *columns = column_sums(call, scratch);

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
            accumulate(call, item, y + args->size_y - 1, sums, out, columns);
        else
            memcpy(columns, out, (size_t)width * sizeof *out);
        average_row(call, scratch, out);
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

static void average_sliding(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_boxmean_args *args = call->args;
    int width = call->out.width;
    float *sums = running_sums(call, scratch), *columns = column_sums(call, scratch);
    memset(sums, 0, (size_t)width * sizeof *sums);
    for (int offset = y0; offset < y0 + args->size_y - 1; offset++)
        GP_FOR_DTYPE(call->in[0].dtype, slide_as, row_at(call, item, offset), NULL, width, sums, 0,
                     NULL);
    for (int y = y0; y < y1; y++) {
        GP_FOR_DTYPE(call->in[0].dtype, slide_as, row_at(call, item, y + args->size_y - 1),
                     row_at(call, item, y), width, sums, args->scale, columns);
        average_row(call, scratch, gp_view_row(&call->out, item, y));
    }
}

void GP_ISA(gp_boxmean_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    /* Columns past the end are computed and dropped; rubbish might be subnormal, and slow. */
    memset(scratch, 0, (size_t)((char *)running_sums(call, scratch) - (char *)scratch));
    if (gp_boxmean_is_exact(call->args, call->in[0].dtype)) {
        average_sliding(call, item, y0, y1, scratch);
        return;
    }
    int size = ((const gp_boxmean_args *)call->args)->size_y;
    for (int start = y0 / size * size; start < y1; start += size)
        average_block(call, item, GP_MAX(start, y0), GP_MIN(start + size, y1), start + size,
                      scratch);
}
