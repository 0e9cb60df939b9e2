/* Vectors and rows of floats, for the CPU code of the filters. Samples are uint8, uint16 or
 * float32. */
#ifndef GP_KERNELS_FLOATS_H
#define GP_KERNELS_FLOATS_H

#include "kernels/common/sample.h"
#include "kernels/common/vector.h"

#if GP_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

enum { GP_FLOATS = GP_LANES(float) };

#define GP_UNROLLED _Pragma("GCC unroll 16")

/* Calls an inlined `function` whose first parameter is a type, with that type as a constant. */
#define GP_FOR_DTYPE(dtype, function, ...)                                                         \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
                         : function(GP_F32, __VA_ARGS__))

GP_INLINE gp_vf32 gp_floats_all(float value) {
    return value - (gp_vf32){0};
}

GP_INLINE gp_vf32 gp_floats_fma(gp_vf32 a, gp_vf32 b, gp_vf32 c) {
#if GP_VECTOR_BYTES == 64
    return _mm512_fmadd_ps(a, b, c);
#elif GP_VECTOR_BYTES == 32
    return _mm256_fmadd_ps(a, b, c);
#else
    return (gp_vf32){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                     fmaf(a[3], b[3], c[3])};
#endif
}

GP_INLINE gp_vf32 gp_floats_divided(gp_vf32 values, float divisor) {
    if (divisor == 1)
        return values;
    return values / divisor;
}

/* A vector's worth of uint8 or uint16 from `at`, each widened to 32 bits. */
GP_INLINE gp_vi32 gp_widen(const void *at, gp_dtype dtype) {
#if GP_VECTOR_BYTES == 64
    return (gp_vi32)(dtype == GP_U8 ? _mm512_cvtepu8_epi32(_mm_loadu_si128(at))
                                    : _mm512_cvtepu16_epi32(_mm256_loadu_si256(at)));
#elif GP_VECTOR_BYTES == 32
    return (gp_vi32)(dtype == GP_U8 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(at))
                                    : _mm256_cvtepu16_epi32(_mm_loadu_si128(at)));
#else
    uint16_t words[GP_FLOATS];
    const uint8_t *bytes = at;
    if (dtype == GP_U8)
        return (gp_vi32){bytes[0], bytes[1], bytes[2], bytes[3]};
    memcpy(words, at, sizeof words);
    return (gp_vi32){words[0], words[1], words[2], words[3]};
#endif
}

GP_INLINE gp_vf32 gp_floats_load(const void *row, gp_dtype dtype, int64_t x) {
    const char *at = (const char *)row + x * (int64_t)gp_dtype_bytes(dtype);
    if (dtype == GP_F32)
        return *(const gp_vf32 *)at;
    return __builtin_convertvector(gp_widen(at, dtype), gp_vf32);
}

GP_INLINE void gp_floats_store(float *at, gp_vf32 values) {
    *(gp_vf32 *)at = values;
}

GP_INLINE void gp_floats_convert(gp_dtype dtype, const void *row, int width, float *out) {
    int x = 0;
    for (; x + GP_FLOATS <= width; x += GP_FLOATS)
        gp_floats_store(out + x, gp_floats_load(row, dtype, x));
    for (; x < width; x++)
        out[x] = gp_sample_float(row, dtype, x);
}

/* Fills the `margin` samples on each side of row[0 .. width - 1]. */
GP_INLINE void gp_floats_extend(float *row, int width, int margin, gp_border border) {
    for (int i = 1; i <= margin; i++) {
        int left = gp_border_index(-i, width, border);
        int right = gp_border_index(width - 1 + i, width, border);
        row[-i] = left < 0 ? 0 : row[left];
        row[width - 1 + i] = right < 0 ? 0 : row[right];
    }
}

/* Row `y` of an item, which may lie outside it, as floats with margins. */
static inline void gp_floats_fetch(const gp_view *view, int item, int y, int margin,
                                   gp_border border, float *row) {
    int source = gp_border_index(y, view->height, border);
    if (source < 0)
        memset(row, 0, (size_t)view->width * sizeof *row);
    else
        GP_FOR_DTYPE(view->dtype, gp_floats_convert, gp_view_row(view, item, source), view->width,
                     row);
    gp_floats_extend(row, view->width, margin, border);
}

#endif
