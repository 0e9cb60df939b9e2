/* Passes over rows, from which the CPU code builds every window. They work on ordinals: integers as
 * wide as the samples, such that the sample wanted has the greatest ordinal. A row of ordinals in
 * scratch memory is a line, and has room for whole vectors. */
#ifndef GP_KERNELS_MORPH_ORDINALS_H
#define GP_KERNELS_MORPH_ORDINALS_H

#include "kernels/common/vector.h"
#include "kernels/morphology/morph.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { VECTOR = GP_VECTOR_BYTES, MAX_SOURCES = 5 };

typedef GP_VECTOR_OF(int16_t) vector_i16;

typedef struct {
    gp_dtype dtype;
    size_t row_bytes;
    uint32_t flip;  /* the bits of a sample that its ordinal inverts, repeated to fill the word */
    uint32_t least; /* the ordinal that stands for no sample, likewise */
} ordinal_rule;

/* Ordinals are signed, except those of one byte: that is what SSE2 has maxima for. */
static inline ordinal_rule ordinal_rule_of(const gp_view *view, bool erode) {
    uint32_t least = view->dtype == GP_U8 ? 0 : view->dtype == GP_U16 ? 0x80008000U : 0x80000000U;
    return (ordinal_rule){
        .dtype = view->dtype,
        .row_bytes = (size_t)view->width * gp_dtype_bytes(view->dtype),
        .flip = (view->dtype == GP_F32 ? 0 : least) ^ (erode ? UINT32_MAX : 0),
        .least = least,
    };
}

GP_INLINE gp_vu32 load(const char *from) {
    return *(const gp_vu32 *)from;
}

GP_INLINE void store(char *to, gp_vu32 value) {
    *(gp_vu32 *)to = value;
}

/* Keeps the compiler from loading a value once for each use. */
GP_INLINE gp_vu32 in_register(gp_vu32 value) {
#ifdef __x86_64__
    __asm__("" : "+v"(value));
#endif
    return value;
}

GP_INLINE gp_vu32 greater(gp_dtype dtype, gp_vu32 a, gp_vu32 b) {
#if defined(GP_FOR_AVX512)
#define NATIVE_MAX(lanes) (gp_vu32) _mm512_max_##lanes((__m512i)a, (__m512i)b)
#elif defined(GP_FOR_AVX2)
#define NATIVE_MAX(lanes) (gp_vu32) _mm256_max_##lanes((__m256i)a, (__m256i)b)
#elif defined(__x86_64__)
#define NATIVE_MAX(lanes) (gp_vu32) _mm_max_##lanes((__m128i)a, (__m128i)b)
#endif
#ifdef NATIVE_MAX
    if (dtype == GP_U8 || dtype == GP_U16)
        return dtype == GP_U8 ? NATIVE_MAX(epu8) : NATIVE_MAX(epi16);
#endif
#if GP_VECTOR_BYTES > 16
    return NATIVE_MAX(epi32);
#else
    gp_vu32 first = dtype == GP_U8    ? (gp_vu32)((gp_vu8)a > (gp_vu8)b)
                    : dtype == GP_U16 ? (gp_vu32)((vector_i16)a > (vector_i16)b)
                                      : (gp_vu32)((gp_vi32)a > (gp_vi32)b);
    return (a & first) | (b & ~first);
#endif
}

/* Puts the bits of floats in the order of signed integers, and back. */
GP_INLINE gp_vu32 order_floats(gp_vu32 bits) {
    return bits ^ ((gp_vu32)((gp_vi32)bits >> 31) & 0x7FFFFFFFU);
}

/* In that order this many NaNs lie beyond each infinity. Adding it wraps those above +infinity
 * round to the bottom, so that every NaN loses to every number. */
#define NANS_OF_ONE_SIGN 0x7FFFFFU

GP_INLINE gp_vu32 to_ordinals(gp_dtype dtype, uint32_t flip, gp_vu32 samples) {
    if (dtype == GP_F32)
        return (order_floats(in_register(samples)) ^ flip) + NANS_OF_ONE_SIGN;
    return samples ^ flip;
}

GP_INLINE gp_vu32 to_samples(gp_dtype dtype, uint32_t flip, gp_vu32 ordinals) {
    if (dtype == GP_F32)
        return order_floats((ordinals - NANS_OF_ONE_SIGN) ^ flip);
    return ordinals ^ flip;
}

/* The image less a maximum, or a minimum less the image. */
GP_INLINE gp_vu32 difference(gp_dtype dtype, uint32_t flip, gp_vu32 image, gp_vu32 ordinals) {
    if (dtype == GP_F32) {
        gp_vu32 signed_result = order_floats(ordinals - NANS_OF_ONE_SIGN);
        return (gp_vu32)((gp_vf32)(image ^ (flip & 0x80000000U)) - (gp_vf32)signed_result);
    }
    image ^= flip;
    if (dtype == GP_U8)
        return (gp_vu32)((gp_vu8)image - (gp_vu8)ordinals);
    if (dtype == GP_U16)
        return (gp_vu32)((gp_vu16)image - (gp_vu16)ordinals);
    return image - ordinals;
}

typedef struct {
    const char *at[MAX_SOURCES];
    int count;
} sources;

/* The greatest ordinals at one place in lines, or in rows of samples if `convert`. */
GP_INLINE gp_vu32 greatest(gp_dtype dtype, const sources *from, int count, size_t x, bool convert,
                           uint32_t flip) {
    gp_vu32 best = {0};
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        gp_vu32 ordinals =
            convert ? to_ordinals(dtype, flip, load(from->at[i] + x)) : load(from->at[i] + x);
        best = i ? greater(dtype, best, ordinals) : ordinals;
    }
    return best;
}

/* Evaluates an expression for each vector of a row that has at least one. The last may overlap the
 * one before, which does no harm to a maximum. */
#define EACH_VECTOR(x, bytes, expression)                                                          \
    do {                                                                                           \
        size_t last = (bytes)-VECTOR;                                                              \
        for (size_t x = 0; (x) < last; (x) += VECTOR)                                              \
            (expression);                                                                          \
        size_t x = last;                                                                           \
        (expression);                                                                              \
    } while (0)

/* These call a function with its first argument, or its first two, made constant. */
#define WITH_DTYPE(function, dtype, ...)                                                           \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_F32 ? function(GP_F32, __VA_ARGS__)                                           \
                         : function(GP_U32, __VA_ARGS__))
#define WITH_COUNT(function, dtype, count, ...)                                                    \
    ((count) == 1   ? WITH_DTYPE(function, dtype, 1, __VA_ARGS__)                                  \
     : (count) == 2 ? WITH_DTYPE(function, dtype, 2, __VA_ARGS__)                                  \
     : (count) == 3 ? WITH_DTYPE(function, dtype, 3, __VA_ARGS__)                                  \
     : (count) == 4 ? WITH_DTYPE(function, dtype, 4, __VA_ARGS__)                                  \
                    : WITH_DTYPE(function, dtype, MAX_SOURCES, __VA_ARGS__))

/* A copy that the compiler keeps in registers, since no store can reach it. */
GP_INLINE sources first_sources(const sources *from, int count) {
    sources copy = {.count = count};
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        copy.at[i] = from->at[i];
    return copy;
}

/* Stands in for a row that is shorter than a vector. */
typedef struct {
    char bytes[VECTOR];
} short_row;

static __attribute__((noinline)) const char *lengthen(const ordinal_rule *rule, const char *row,
                                                      short_row *copy) {
    *copy = (short_row){{0}};
    return memcpy(copy->bytes, row, rule->row_bytes);
}

GP_INLINE void gather_as(gp_dtype dtype, int count, const ordinal_rule *rule, char *to,
                         const char *line, const sources *rows) {
    sources from = first_sources(rows, count);
    uint32_t flip = rule->flip;
    size_t bytes = GP_MAX(rule->row_bytes, VECTOR);
    if (line)
        EACH_VECTOR(x, bytes,
                    store(to + x, greater(dtype, load(line + x),
                                          greatest(dtype, &from, count, x, true, flip))));
    else
        EACH_VECTOR(x, bytes, store(to + x, greatest(dtype, &from, count, x, true, flip)));
}

/* Makes `to` the greatest of some rows of samples and of `line`, which may be `to` or NULL. Like
 * `advance`, it may overwrite a whole vector of `to` even if the row is shorter. */
static void gather(const ordinal_rule *rule, char *to, const char *line, const sources *rows) {
    short_row copies[MAX_SOURCES];
    sources lengthened;
    if (rule->row_bytes < VECTOR) {
        lengthened = *rows;
        for (int i = 0; i < rows->count; i++)
            lengthened.at[i] = lengthen(rule, rows->at[i], &copies[i]);
        rows = &lengthened;
    }
    WITH_COUNT(gather_as, rule->dtype, rows->count, rule, to, line, rows);
}

GP_INLINE void advance_vector(gp_dtype dtype, char *to, char *running, gp_vu32 so_far,
                              gp_vu32 ordinals, gp_vu32 other) {
    gp_vu32 best = greater(dtype, so_far, ordinals);
    store(running, best);
    store(to, greater(dtype, best, other));
}

GP_INLINE void advance_as(gp_dtype dtype, const ordinal_rule *rule, char *to, char *running,
                          const char *so_far, const char *row, const char *other) {
    uint32_t flip = rule->flip;
    EACH_VECTOR(x, GP_MAX(rule->row_bytes, VECTOR),
                advance_vector(dtype, to + x, running + x, load(so_far + x),
                               to_ordinals(dtype, flip, load(row + x)), load(other + x)));
}

/* Makes `running` the greater of the line `so_far` and a row of samples, and `to` the greater of
 * that and the line `other`. */
static inline void advance(const ordinal_rule *rule, char *to, char *running, const char *so_far,
                           const char *row, const char *other) {
    short_row copy;
    if (rule->row_bytes < VECTOR)
        row = lengthen(rule, row, &copy);
    WITH_DTYPE(advance_as, rule->dtype, rule, to, running, so_far, row, other);
}

GP_INLINE void join_as(gp_dtype dtype, int count, char *to, const sources *lines, size_t bytes) {
    sources from = first_sources(lines, count);
    for (size_t x = 0; x < bytes; x += VECTOR)
        store(to + x, greatest(dtype, &from, count, x, false, 0));
}

/* Makes `to` the greatest of some lines, in whole vectors. Those that overlap it must start at it
 * or after it. */
static void join(const ordinal_rule *rule, char *to, const sources *lines, size_t bytes) {
    WITH_COUNT(join_as, rule->dtype, lines->count, to, lines, bytes);
}

/* The vector that starts `n` 32-bit ordinals into `low` and goes on into `high`. */
#if defined(GP_FOR_AVX512)
#define SHIFTED(low, high, n) (gp_vu32) _mm512_alignr_epi32((__m512i)(high), (__m512i)(low), n)
#elif defined(GP_FOR_AVX2)
#define MIDDLE(low, high) _mm256_permute2x128_si256((__m256i)(low), (__m256i)(high), 0x21)
#define SHIFTED(low, high, n)                                                                      \
    ((n) == 8                                                                                      \
         ? (high)                                                                                  \
         : (gp_vu32)((n) == 4 ? MIDDLE(low, high)                                                  \
                              : _mm256_alignr_epi8(MIDDLE(low, high), (__m256i)(low), 4 * (n))))
#endif

/* Makes each ordinal of a line the greatest of several from there on, in registers, if the CPU and
 * the type allow that and the window is no shorter. Returns how many bytes an ordinal then stands
 * for.
 */
static inline size_t widen(const ordinal_rule *rule, char *line, size_t bytes,
                           size_t window_bytes) {
    size_t sample_bytes = gp_dtype_bytes(rule->dtype);
#ifdef SHIFTED
    enum { WIDENED_BYTES = 16 * 4 };
    if (sample_bytes < 4 || window_bytes < WIDENED_BYTES)
        return sample_bytes;
    gp_vu32 next1 = {0}, next2 = {0}, next4 = {0}, next8 = {0};
    for (size_t x = bytes; x; x -= VECTOR) {
        gp_vu32 of1 = load(line + x - VECTOR);
        gp_vu32 of2 = greater(GP_U32, of1, SHIFTED(of1, next1, 1));
        gp_vu32 of4 = greater(GP_U32, of2, SHIFTED(of2, next2, 2));
        gp_vu32 of8 = greater(GP_U32, of4, SHIFTED(of4, next4, 4));
        store(line + x - VECTOR, greater(GP_U32, of8, SHIFTED(of8, next8, 8)));
        next1 = of1, next2 = of2, next4 = of4, next8 = of8;
    }
    return WIDENED_BYTES;
#else
    (void)line, (void)bytes, (void)window_bytes;
    return sample_bytes;
#endif
}

GP_INLINE void finish_as(gp_dtype dtype, int count, const ordinal_rule *rule, char *out,
                         const char *image, const sources *lines) {
    sources from = first_sources(lines, count);
    uint32_t flip = rule->flip;
    size_t bytes = GP_MAX(rule->row_bytes, VECTOR);
    if (image)
        EACH_VECTOR(x, bytes,
                    store(out + x, difference(dtype, flip, load(image + x),
                                              greatest(dtype, &from, count, x, false, 0))));
    else
        EACH_VECTOR(
            x, bytes,
            store(out + x, to_samples(dtype, flip, greatest(dtype, &from, count, x, false, 0))));
}

/* Writes a row of samples: the greatest of some lines, or its difference from a row of the image
 * unless that is NULL. */
static void finish(const ordinal_rule *rule, char *out, const char *image, const sources *lines) {
    short_row copy, result;
    bool is_short = rule->row_bytes < VECTOR;
    if (is_short && image)
        image = lengthen(rule, image, &copy);
    char *to = is_short ? result.bytes : out;
    WITH_COUNT(finish_as, rule->dtype, lines->count, rule, to, image, lines);
    if (is_short)
        memcpy(out, to, rule->row_bytes);
}

/* Fills whole vectors with the ordinal of no sample. */
GP_INLINE void clear(const ordinal_rule *rule, char *to, size_t bytes) {
    gp_vu32 least = (gp_vu32){0} + rule->least;
    for (size_t x = 0; x < bytes; x += VECTOR)
        store(to + x, least);
}

#endif
