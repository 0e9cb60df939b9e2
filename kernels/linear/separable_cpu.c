/* Both passes are bound by their multiply-adds only if each load serves several of them. Down the
 * columns, a band of rows is made at once. Along the rows, the even and the odd columns are kept
 * apart, so that one vector is tap k of the even outputs and tap k - 1 of the odd ones. */
#include "kernels/linear/separable_cpu.h"
#include "kernels/linear/bands.h"

#if GP_VECTOR_BYTES == 64
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#define ZIP_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define ZIP_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#elif GP_VECTOR_BYTES == 32
#define EVEN 0, 2, 4, 6, 8, 10, 12, 14
#define ODD 1, 3, 5, 7, 9, 11, 13, 15
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#else
#define EVEN 0, 2, 4, 6
#define ODD 1, 3, 5, 7
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#endif

enum { PAIRS = 4 /* in a block of a row */, BLOCK = PAIRS * GP_PAIR };

typedef struct {
    gp_separable_args args;
    const float *weights_y, *weights_x;
    int width;
    float *band; /* column 0 of its first row; the odd columns lie one half row further */
    size_t half_row;
    const void **rows, **stub_rows;
    char *stubs;
} filter;

GP_INLINE void filter_columns_as(gp_dtype dtype, const filter *f, const void *const *rows,
                                 int width, float *band) {
    const float *weights = f->weights_y;
    int taps = 2 * f->args.radius_y + 1;
    size_t half_row = f->half_row;
    for (int x = 0; x < width; x += GP_PAIR) {
        gp_pair sums[GP_BAND];
        gp_pairs_start(sums, GP_BAND);
        gp_band_add(dtype, rows, x, weights, taps, sums);
        float *even = band + x / 2;
        GP_UNROLLED
        for (int i = 0; i < GP_BAND; i++, even += 2 * half_row) {
            gp_vf32 a = sums[i].first, b = sums[i].second;
            gp_pair parted = sums[i];
            if (dtype == GP_F32)
                parted = (gp_pair){__builtin_shufflevector(a, b, EVEN),
                                   __builtin_shufflevector(a, b, ODD)};
            gp_floats_store(even, parted.first);
            gp_floats_store(even + half_row, parted.second);
        }
    }
}

static void filter_columns(const filter *f, gp_dtype dtype, const void *const *rows, int width,
                           float *band) {
    GP_FOR_DTYPE(dtype, filter_columns_as, f, rows, width, band);
}

static void fill_band(const filter *f, gp_dtype dtype) {
    int whole = f->width / GP_PAIR * GP_PAIR;
    filter_columns(f, dtype, f->rows, whole, f->band);
    if (whole == f->width)
        return;
    size_t bytes = gp_dtype_bytes(dtype);
    for (int j = 0; j < 2 * f->args.radius_y + GP_BAND; j++) {
        char *stub = f->stubs + (size_t)j * GP_SEPARABLE_STUB;
        f->stub_rows[j] = memcpy(stub, (const char *)f->rows[j] + (size_t)whole * bytes,
                                 (size_t)(f->width - whole) * bytes);
    }
    filter_columns(f, dtype, f->stub_rows, GP_PAIR, f->band + whole / 2);
}

GP_INLINE float *column_of(const filter *f, float *row, int x) {
    return row + (x & 1) * (ptrdiff_t)f->half_row + (x >> 1);
}

static void extend_band(const filter *f, int from, int to) {
    size_t stride = 2 * f->half_row;
    for (int x = from; x < to; x++) {
        int source = gp_border_index(x, f->width, f->args.border);
        const float *inside = column_of(f, f->band, source);
        float *outside = column_of(f, f->band, x);
        GP_UNROLLED
        for (int i = 0; i < GP_BAND; i++)
            outside[i * stride] = source < 0 ? 0 : inside[i * stride];
    }
}

/* Adds the samples at `at` to the even outputs, the odd ones or both. */
GP_INLINE void add_tap(gp_pair sums[PAIRS], const float *at, const float *weight, bool even,
                       bool odd) {
    GP_UNROLLED
    for (int i = 0; i < PAIRS; i++) {
        gp_vf32 samples = gp_floats_load(at, GP_F32, i * GP_FLOATS);
#if GP_VECTOR_BYTES > 16
        __asm__("" : "+v"(samples)); /* or GCC loads them once for each use */
#endif
        if (even)
            sums[i].first = gp_floats_fma(gp_floats_all(weight[0]), samples, sums[i].first);
        if (odd)
            sums[i].second = gp_floats_fma(gp_floats_all(weight[-1]), samples, sums[i].second);
    }
}

GP_INLINE void filter_block(const filter *f, float *row, int x, float *out) {
    int64_t radius = f->args.radius_x;
    const float *weights = f->weights_x;
    const float *first = column_of(f, row, x - (int)radius);
    const float *second = column_of(f, row, x - (int)radius + 1);
    gp_pair sums[PAIRS];
    gp_pairs_start(sums, PAIRS);
    add_tap(sums, first, weights, true, false);
    for (int64_t k = 0; k < radius; k++) {
        add_tap(sums, second + k, weights + 2 * k + 1, true, true);
        add_tap(sums, first + k + 1, weights + 2 * k + 2, true, true);
    }
    add_tap(sums, second + radius, weights + 2 * radius + 1, false, true);
    float divisor = f->args.divisor;
    GP_UNROLLED
    for (int i = 0; i < PAIRS; i++, out += GP_PAIR) {
        gp_vf32 even = gp_floats_divided(sums[i].first, divisor);
        gp_vf32 odd = gp_floats_divided(sums[i].second, divisor);
        gp_floats_store(out, __builtin_shufflevector(even, odd, ZIP_LOW));
        gp_floats_store(out + GP_FLOATS, __builtin_shufflevector(even, odd, ZIP_HIGH));
    }
}

/* `ahead` is an input row that the next band needs, and is fetched meanwhile. */
static void filter_row(const filter *f, float *row, float *out, const char *ahead,
                       size_t sample_bytes) {
    float last[BLOCK];
    int width = f->width, whole = width / BLOCK * BLOCK;
    for (int x = 0; x < width; x += BLOCK) {
        for (size_t byte = 0; x < whole && byte < BLOCK * sample_bytes; byte += 64)
            __builtin_prefetch(ahead + (size_t)x * sample_bytes + byte, 0, 2);
        filter_block(f, row, x, x < whole ? out + x : last);
    }
    if (whole < width)
        memcpy(out + whole, last, (size_t)(width - whole) * sizeof *out);
}

void GP_ISA(gp_separable_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    gp_separable_args args = *(const gp_separable_args *)call->args;
    gp_separable_layout layout = gp_separable_layout_of(call);
    int band_inputs = 2 * args.radius_y + GP_BAND, last_input = y1 - 1 + args.radius_y;
    filter f = {
        .args = args,
        .weights_y = call->constants,
        .weights_x = (const float *)call->constants + 2 * args.radius_y + 1,
        .width = in->width,
        .band = (float *)scratch + layout.margin,
        .half_row = layout.half_row,
        .rows = (const void **)((char *)scratch + layout.pointers),
        .stubs = (char *)scratch + layout.stubs,
    };
    f.stub_rows = f.rows + band_inputs;
    /* Columns past the end are computed and dropped; left as rubbish they might be subnormal, and
     * slow. */
    memset(scratch, 0,
           in->width % BLOCK || args.border == GP_BORDER_CONSTANT ? layout.pointers : 0);

    for (int y = y0; y < y1; y += GP_BAND) {
        for (int j = 0; j < band_inputs; j++) {
            int wanted = GP_MIN(y - args.radius_y + j, last_input);
            int source = gp_border_index(wanted, in->height, args.border);
            f.rows[j] = source < 0 ? (char *)scratch + layout.zeros : gp_view_row(in, item, source);
        }
        fill_band(&f, in->dtype);
        extend_band(&f, -args.radius_x, 0);
        extend_band(&f, f.width, f.width + args.radius_x);
        for (int i = 0; i < GP_BAND && y + i < y1; i++) {
            int ahead = GP_MIN(y + i + GP_BAND + args.radius_y, GP_MIN(last_input, in->height - 1));
            filter_row(&f, f.band + 2 * f.half_row * (size_t)i,
                       gp_view_row(&call->out, item, y + i), gp_view_row(in, item, ahead),
                       gp_dtype_bytes(in->dtype));
        }
    }
}
