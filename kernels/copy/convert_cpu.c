#include "kernels/common/lanes.h"
#include "kernels/copy/convert.h"

GP_INLINE int convert_row(const void *in, gp_dtype from, void *out, gp_dtype to, int width,
                          bool scaled, gp_convert_args args) {
    int clipped = 0;
#pragma omp simd reduction(+ : clipped)
    for (int x = 0; x < width; x++)
        clipped += gp_convert_sample(in, from, out, to, x, scaled, &args);
    return clipped;
}

#if GP_VECTOR_BYTES > 16
#if GP_VECTOR_BYTES == 64
#define NATIVE(name) _mm512_##name
#define IN_ORDER(packed) _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed)
typedef __m512i integers;
#else
#define NATIVE(name) _mm256_##name
#define IN_ORDER(packed) _mm256_permute4x64_epi64(packed, 0xD8)
typedef __m256i integers;
#endif

/* Rounds to int16. What lies outside uint8 is still outside it. */
GP_INLINE integers stretch_vector(const uint16_t *in, float low, float rest, float scale) {
    integers samples = (integers) * (const gp_vu16 *)in, zero = {0};
    integers halves[] = {NATIVE(unpacklo_epi16)(samples, zero),
                         NATIVE(unpackhi_epi16)(samples, zero)};
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++)
        halves[i] = NATIVE(cvtps_epi32)(NATIVE(min_ps)(
            (NATIVE(cvtepi32_ps)(halves[i]) - low - rest) * scale, NATIVE(set1_ps)(256)));
    return NATIVE(packs_epi32)(halves[0], halves[1]);
}

/* The commonest conversion, from uint16 to uint8 over a range. Compilers do not find the packing
 * instructions that saturate. */
static int stretch_row(const uint16_t *in, uint8_t *out, int width, gp_convert_args args) {
    enum { HALF = GP_LANES(uint16_t) };
    float low = (float)args.low, rest = (float)(args.low - low), scale = (float)args.scale;
    int x = 0, clipped = 0;
    for (; isfinite(low) && isnormal(scale) && x + 2 * HALF <= width; x += 2 * HALF) {
        integers first = stretch_vector(in + x, low, rest, scale);
        integers second = stretch_vector(in + x + HALF, low, rest, scale);
        integers high =
            NATIVE(packus_epi16)(NATIVE(srli_epi16)(first, 8), NATIVE(srli_epi16)(second, 8));
        clipped += __builtin_popcountll(gp_byte_signs((gp_vu8)((gp_vu8)high != 0)));
        *(gp_vu8 *)(out + x) = (gp_vu8)IN_ORDER(NATIVE(packus_epi16)(first, second));
    }
    return clipped + convert_row(in + x, GP_U16, out + x, GP_U8, width - x, true, args);
}
#endif

static int dispatch_row(const gp_call *call, int item, int y, int start, int end) {
    gp_convert_args args = *(const gp_convert_args *)call->args;
    gp_dtype from = call->in[0].dtype, to = call->out.dtype;
    const void *in = (char *)gp_view_row(&call->in[0], item, y) + start * gp_dtype_bytes(from);
    void *out = (char *)gp_view_row(&call->out, item, y) + start * gp_dtype_bytes(to);
    int width = end - start;
#if GP_VECTOR_BYTES > 16
    if (from == GP_U16 && to == GP_U8 && args.scaled)
        return stretch_row(in, out, width, args);
#endif
#define FAST_PATH(FROM, TO)                                                                        \
    if (from == (FROM) && to == (TO))                                                              \
        return args.scaled ? convert_row(in, FROM, out, TO, width, true, args)                     \
                           : convert_row(in, FROM, out, TO, width, false, args);
    GP_CONVERT_PAIRS(FAST_PATH)
#undef FAST_PATH
    return convert_row(in, from, out, to, width, args.scaled, args);
}

void GP_ISA(gp_convert_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    uint64_t clipped = 0;
    gp_counted box = gp_counted_of(call->inputs > 1 ? &call->in[1] : NULL, &call->out, item);
    for (int y = y0; y < y1; y++) {
        if (box.left > 0)
            dispatch_row(call, item, y, 0, box.left);
        int count = dispatch_row(call, item, y, box.left, box.right);
        clipped += y >= box.top && y < box.bottom ? (uint64_t)count : 0;
        if (box.right < call->out.width)
            dispatch_row(call, item, y, box.right, call->out.width);
    }
    if (clipped && call->findings)
        __atomic_fetch_add(&call->findings[item], clipped, __ATOMIC_RELAXED);
}
