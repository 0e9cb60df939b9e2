/* Comparisons give a bit for each of 32 samples, and the rules are then logic on those words. */
#include "kernels/edges/canny.h"
#include "kernels/linear/floats.h"

typedef struct {
    float *samples[3], *dx[2], *dy[2];
    char *strengths[3]; /* floats or doubles, with a zero before and zeros after the row */
    gp_ridges_args args;
    int width;
} rings;

typedef enum { OVER, AT_LEAST } relation;

/* One vector of comparisons. With `repeated`, *b stands for all its samples. */
GP_INLINE uint32_t compare_vector(const void *a, relation r, const void *b, bool wide,
                                  bool repeated) {
#if GP_VECTOR_BYTES == 64
#define COMPARE(kind, type, predicate)                                                             \
    _mm512_cmp_##kind##_mask(                                                                      \
        _mm512_loadu_##kind(a),                                                                    \
        repeated ? _mm512_set1_##kind(*(const type *)b) : _mm512_loadu_##kind(b), predicate)
#elif GP_VECTOR_BYTES == 32
#define COMPARE(kind, type, predicate)                                                             \
    (uint32_t) _mm256_movemask_##kind(_mm256_cmp_##kind(                                           \
        _mm256_loadu_##kind(a),                                                                    \
        repeated ? _mm256_set1_##kind(*(const type *)b) : _mm256_loadu_##kind(b), predicate))
#endif
#ifdef COMPARE
    if (wide)
        return r == OVER ? COMPARE(pd, double, _CMP_GT_OQ) : COMPARE(pd, double, _CMP_GE_OQ);
    return r == OVER ? COMPARE(ps, float, _CMP_GT_OQ) : COMPARE(ps, float, _CMP_GE_OQ);
#else
    uint32_t bits = 0;
    for (int i = 0; i < (wide ? GP_LANES(double) : GP_FLOATS); i++) {
        int other = repeated ? 0 : i;
        double left = wide ? ((const double *)a)[i] : ((const float *)a)[i];
        double right = wide ? ((const double *)b)[other] : ((const float *)b)[other];
        bits |= (uint32_t)(r == OVER ? left > right : left >= right) << i;
    }
    return bits;
#endif
}

GP_INLINE uint32_t compare_word(const void *a, relation r, const void *b, bool wide,
                                bool repeated) {
    int lanes = wide ? GP_LANES(double) : GP_FLOATS;
    uint32_t bits = 0;
    GP_UNROLLED
    for (int i = 0; i < 32 / lanes; i++)
        bits |=
            compare_vector((const char *)a + i * GP_VECTOR_BYTES, r,
                           (const char *)b + (repeated ? 0 : i * GP_VECTOR_BYTES), wide, repeated)
            << i * lanes;
    return bits;
}

typedef struct {
    uint32_t level, steep, rising; /* the last: dx and dy have opposite signs */
} directions;

/* The sign of a fused multiply-add is exact. */
GP_INLINE directions directions_of(const float *dx, const float *dy) {
    const float zero = 0;
    directions d = {0};
    GP_UNROLLED
    for (int i = 0; i < 32; i += GP_FLOATS) {
        gp_vu32 x_bits = *(const gp_vu32 *)(dx + i), y_bits = *(const gp_vu32 *)(dy + i);
        gp_vf32 x = (gp_vf32)(x_bits & INT32_MAX), y = (gp_vf32)(y_bits & INT32_MAX);
        gp_vf32 level = gp_floats_fma(x, gp_floats_all(GP_TAN_LEVEL), -y);
        gp_vf32 steep = gp_floats_fma(x, gp_floats_all(-GP_TAN_STEEP), y);
        gp_vf32 rising = (gp_vf32)(((x_bits ^ y_bits) & 0x80000000U) ^ gp_float_bits(-1));
        d.level |= compare_vector(&level, OVER, &zero, false, true) << i;
        d.steep |= compare_vector(&steep, OVER, &zero, false, true) << i;
        d.rising |= compare_vector(&rising, OVER, &zero, false, true) << i;
    }
    return d;
}

GP_INLINE uint32_t peaks_of(bool wide, const char *above, const char *row, const char *below,
                            directions d) {
    ptrdiff_t step = wide ? sizeof(double) : sizeof(float);
#define IS(r, other) compare_word(row, r, other, wide, false)
    uint32_t diagonal = ~(d.level | d.steep);
    return (d.level & IS(OVER, row - step) & IS(AT_LEAST, row + step)) |
           (d.steep & IS(OVER, above) & IS(AT_LEAST, below)) |
           (diagonal & ~d.rising & IS(OVER, above - step) & IS(OVER, below + step)) |
           (diagonal & d.rising & IS(OVER, above + step) & IS(OVER, below - step));
#undef IS
}

/* The rings are indexed from two rows above the image. */
#define RING_ROW(ring, y) (ring)[(unsigned)((y) + 2) % (sizeof(ring) / sizeof *(ring))]

GP_INLINE void find_ridges(bool wide, const rings *r, int y, gp_ridge_word *out) {
    double limits[] = {r->args.low, r->args.high};
    float whole_limits[] = {gp_whole_threshold(limits[0]), gp_whole_threshold(limits[1])};
    const void *low = wide ? (void *)&limits[0] : &whole_limits[0];
    const void *high = wide ? (void *)&limits[1] : &whole_limits[1];
    const char *above = RING_ROW(r->strengths, y - 1), *row = RING_ROW(r->strengths, y);
    const char *below = RING_ROW(r->strengths, y + 1);
    const float *dx = RING_ROW(r->dx, y), *dy = RING_ROW(r->dy, y);
    for (int x = 0, width = r->width; x < width; x += 32) {
        size_t at = (size_t)x * (wide ? sizeof(double) : sizeof(float));
        uint32_t weak = compare_word(row + at, OVER, low, wide, true), strong = 0;
        if (weak) {
            weak &= peaks_of(wide, above + at, row + at, below + at, directions_of(dx + x, dy + x));
            strong = weak & compare_word(row + at, OVER, high, wide, true);
        }
        *out++ = (gp_ridge_word){weak, strong};
    }
}

/* Fills in row y of the strengths, and first of dx and dy unless they are `given`. */
GP_INLINE void measure_as(bool wide, bool given, const rings *r, int y) {
    const float *above = RING_ROW(r->samples, y - 1), *row = RING_ROW(r->samples, y);
    const float *below = RING_ROW(r->samples, y + 1);
    float *dx = RING_ROW(r->dx, y), *dy = RING_ROW(r->dy, y);
    char *strengths = RING_ROW(r->strengths, y);
    bool squared = r->args.squared;
    int padded = 32 * gp_ridge_words(r->width);
#pragma omp simd
    for (int x = 0; x < padded; x++) {
        float u = given ? dx[x] : gp_sobel_x(above + x, row + x, below + x);
        float v = given ? dy[x] : gp_sobel_y(above + x, below + x);
        dx[x] = u;
        dy[x] = v;
        if (wide)
            ((double *)strengths)[x] =
                squared ? (double)u * u + (double)v * v : (double)fabsf(u) + fabsf(v);
        else
            ((float *)strengths)[x] = squared ? u * u + v * v : fabsf(u) + fabsf(v);
    }
    size_t bytes = wide ? sizeof(double) : sizeof(float);
    memset(strengths + (size_t)r->width * bytes, 0, (size_t)(padded - r->width) * bytes);
}

static void measure_row(const gp_call *call, int item, bool wide, const rings *r, int y) {
    const gp_view *in = call->in;
    if (call->inputs == 1)
        gp_floats_fetch(in, item, y + 1, 1, GP_BORDER_NEAREST, RING_ROW(r->samples, y + 1));
    if (y < 0 || y >= in->height) {
        memset(RING_ROW(r->strengths, y), 0, (size_t)r->width * sizeof(double));
    } else if (call->inputs == 2) {
        gp_floats_fetch(&in[0], item, y, 0, GP_BORDER_NEAREST, RING_ROW(r->dx, y));
        gp_floats_fetch(&in[1], item, y, 0, GP_BORDER_NEAREST, RING_ROW(r->dy, y));
        measure_as(true, true, r, y);
    } else if (wide) {
        measure_as(true, false, r, y);
    } else {
        measure_as(false, false, r, y);
    }
}

static rings rings_in(const gp_call *call, float *scratch) {
    rings r = {.args = *(const gp_ridges_args *)call->args, .width = call->in[0].width};
    size_t floats = gp_ridges_row_floats(r.width);
    memset(scratch, 0, GP_RIDGES_SCRATCH_ROWS * floats * sizeof *scratch);
    float *next = scratch + GP_RIDGES_MARGIN;
    for (int i = 0; i < 3; i++, next += 3 * floats) {
        r.samples[i] = next;
        r.strengths[i] = (char *)(next + floats);
    }
    for (int i = 0; i < 2; i++, next += 2 * floats) {
        r.dx[i] = next;
        r.dy[i] = next + floats;
    }
    return r;
}

void GP_ISA(gp_ridges_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    rings r = rings_in(call, scratch);
    bool wide = call->in[0].dtype != GP_U8;
    for (int y = y0 - 2; y < y0 && call->inputs == 1; y++)
        gp_floats_fetch(call->in, item, y, 1, GP_BORDER_NEAREST, RING_ROW(r.samples, y));
    measure_row(call, item, wide, &r, y0 - 1);
    measure_row(call, item, wide, &r, y0);
    for (int y = y0; y < y1; y++) {
        measure_row(call, item, wide, &r, y + 1);
        if (wide)
            find_ridges(true, &r, y, gp_view_row(&call->out, item, y));
        else
            find_ridges(false, &r, y, gp_view_row(&call->out, item, y));
    }
}
