#include "engine/formats/tiff/read/samples.h"

#include <math.h>
#include <string.h>
#include <tiff.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A loop of a fixed length is one that the compiler vectorises at -O2. */
enum { BLOCK = 64 };

enum { BIAS = 32768 };

gp_dtype gp_samples_dtype(const gp_page_format *format) {
    if (format->number != SAMPLEFORMAT_UINT || format->bits > 16)
        return GP_F32;
    return format->bits > 8 ? GP_U16 : GP_U8;
}

static bool same_type(uint32_t bits, uint32_t number, gp_dtype dtype) {
    return bits == 8 * gp_dtype_bytes(dtype) &&
           number == (dtype == GP_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
}

bool gp_samples_ready(const gp_page_format *format, gp_dtype dtype) {
    return same_type(format->bits, format->number, dtype) && gp_page_interleave(format) == 1 &&
           format->chunk_width == format->width;
}

typedef uint16_t lanes16 __attribute__((vector_size(16)));
typedef uint32_t lanes32 __attribute__((vector_size(16)));
typedef uint64_t lanes64 __attribute__((vector_size(16)));

/* Shifts, because the baseline of x86-64 has no byte shuffle. */
GP_INLINE size_t swap_vectors(uint8_t *data, size_t bytes, size_t width) {
    size_t at = 0;
#pragma GCC unroll 4
    for (; at + sizeof(lanes16) <= bytes; at += sizeof(lanes16)) {
        lanes16 v;
        memcpy(&v, data + at, sizeof v);
        v = v << 8 | v >> 8;
        if (width >= 4)
            v = (lanes16)((lanes32)v << 16 | (lanes32)v >> 16);
        if (width == 8)
            v = (lanes16)((lanes64)v << 32 | (lanes64)v >> 32);
        memcpy(data + at, &v, sizeof v);
    }
    return at;
}

static void swap_bytes(uint8_t *data, size_t bytes, size_t width) {
    size_t at = width == 2   ? swap_vectors(data, bytes, 2)
                : width == 4 ? swap_vectors(data, bytes, 4)
                : width == 8 ? swap_vectors(data, bytes, 8)
                             : 0;
    for (; at < bytes; at += width) {
        for (size_t low = at, high = at + width - 1; low < high; low++, high--) {
            uint8_t kept = data[low];
            data[low] = data[high];
            data[high] = kept;
        }
    }
}

/* Running sums of 16 bytes at a time, by doubling shifts. Returns how many samples are done. */
GP_INLINE size_t accumulate_vectors(void *row, size_t count, size_t width) {
#ifdef __SSE2__
    size_t vectors = width <= 2 ? count * width / sizeof(__m128i) : 0;
    __m128i carry = _mm_setzero_si128();
    for (__m128i *at = row, *end = at + vectors; at < end; at++) {
        __m128i v = _mm_loadu_si128(at), last;
        if (width == 1) {
            v = _mm_add_epi8(v, _mm_slli_si128(v, 1));
            v = _mm_add_epi8(v, _mm_slli_si128(v, 2));
            v = _mm_add_epi8(v, _mm_slli_si128(v, 4));
            v = _mm_add_epi8(v, _mm_slli_si128(v, 8));
            last = _mm_unpackhi_epi8(v, v);
        } else {
            v = _mm_add_epi16(v, _mm_slli_si128(v, 2));
            v = _mm_add_epi16(v, _mm_slli_si128(v, 4));
            last = v = _mm_add_epi16(v, _mm_slli_si128(v, 8));
        }
        last = _mm_shuffle_epi32(_mm_shufflehi_epi16(last, 0xFF), 0xFF);
        _mm_storeu_si128(at, width == 1 ? _mm_add_epi8(v, carry) : _mm_add_epi16(v, carry));
        carry = width == 1 ? _mm_add_epi8(carry, last) : _mm_add_epi16(carry, last);
    }
    return vectors * sizeof(__m128i) / width;
#else
    (void)row, (void)count, (void)width;
    return 0;
#endif
}

#define DEFINE_ACCUMULATE(bits)                                                                    \
    static void accumulate##bits(void *row, size_t count, size_t stride) {                         \
        uint##bits##_t *values = row;                                                              \
        size_t done = stride == 1 ? accumulate_vectors(row, count, sizeof *values) : 0;            \
        for (size_t sample = 0; sample < stride; sample++) {                                       \
            uint##bits##_t sum = done ? values[done - 1] : 0;                                      \
            for (size_t i = done + sample; i < count; i += stride)                                 \
                values[i] = sum += values[i];                                                      \
        }                                                                                          \
    }
DEFINE_ACCUMULATE(8)
DEFINE_ACCUMULATE(16)
DEFINE_ACCUMULATE(32)
DEFINE_ACCUMULATE(64)

/* The row holds the highest byte of every sample, then the next of every sample, and so on. */
static void gather_bytes(uint8_t *row, size_t row_bytes, size_t width, bool high_first,
                         uint8_t *spare) {
    size_t count = row_bytes / width;
    memcpy(spare, row, row_bytes);
    for (size_t byte = 0; byte < width; byte++) {
        const uint8_t *from = spare + byte * count;
        uint8_t *to = row + (high_first ? byte : width - 1 - byte);
        for (size_t i = 0; i < count; i++)
            to[i * width] = from[i];
    }
}

void gp_samples_restore(const gp_page_format *format, bool big_endian, uint8_t *rows, size_t count,
                        uint8_t *spare) {
    size_t row_bytes = gp_chunk_row_bytes(format), stride = gp_page_interleave(format);
    size_t width = format->bits % 8 ? 1 : GP_MAX(format->bits / 8, 1);
    bool high_first = width == 3 || HOST_BIG_ENDIAN;
    if (format->predictor == PREDICTOR_FLOATINGPOINT) {
        for (size_t y = 0; y < count; y++) {
            accumulate8(rows + y * row_bytes, row_bytes, stride);
            gather_bytes(rows + y * row_bytes, row_bytes, width, high_first, spare);
        }
        return;
    }
    if (width > 1 && big_endian != high_first)
        swap_bytes(rows, count * row_bytes, width);
    if (format->predictor != PREDICTOR_HORIZONTAL)
        return;
    void (*accumulate)(void *, size_t, size_t) = width == 1   ? accumulate8
                                                 : width == 2 ? accumulate16
                                                 : width == 4 ? accumulate32
                                                              : accumulate64;
    for (size_t y = 0; y < count; y++)
        accumulate(rows + y * row_bytes, row_bytes / width, stride);
}

/* Conversions that cannot change a value. */
#define DEFINE_COPY(name, from_type, to_type, bias)                                                \
    static void name(const void *restrict row, size_t stride, size_t count, void *restrict out) {  \
        const from_type *from = row;                                                               \
        to_type *to = out; /* NOLINT(bugprone-macro-parentheses): it is a type */                  \
        size_t i = 0;                                                                              \
        for (; stride == 1 && i + BLOCK <= count; i += BLOCK)                                      \
            for (size_t j = 0; j < BLOCK; j++)                                                     \
                to[i + j] = from[i + j] - (bias);                                                  \
        _Pragma("GCC unroll 4") for (; i < count; i++) to[i] = from[i * stride] - (bias);          \
    }
DEFINE_COPY(copy8, uint8_t, uint8_t, 0)
DEFINE_COPY(copy16, uint16_t, uint16_t, 0)
DEFINE_COPY(copy32, uint32_t, uint32_t, 0)
DEFINE_COPY(widen8, uint8_t, uint32_t, 0)
DEFINE_COPY(widen16, uint16_t, uint32_t, 0)
DEFINE_COPY(float_from_int8, int8_t, float, 0)
DEFINE_COPY(float_from_int16, int16_t, float, 0)
DEFINE_COPY(float_from_biased, uint16_t, float, BIAS)

typedef void (*copier)(const void *row, size_t stride, size_t count, void *out);

static copier exact_copier(const gp_conversion *conversion) {
    uint32_t bits = conversion->bits;
    if (same_type(bits, conversion->number, conversion->dtype))
        return bits == 8 ? copy8 : bits == 16 ? copy16 : copy32;
    if (bits != 8 && bits != 16)
        return NULL;
    if (conversion->number == SAMPLEFORMAT_UINT)
        return bits == 8 ? widen8 : widen16;
    if (conversion->number != SAMPLEFORMAT_INT || conversion->dtype != GP_F32)
        return NULL;
    if (conversion->biased)
        return float_from_biased;
    return bits == 8 ? float_from_int8 : float_from_int16;
}

static void load_words(uint32_t bits, const uint8_t *row, size_t first, size_t stride, size_t count,
                       uint64_t *words) {
    const void *aligned = row;
    for (size_t i = 0, at = first; i < count; i++, at += stride) {
        if (bits == 64) {
            words[i] = ((const uint64_t *)aligned)[at];
        } else if (bits == 32) {
            words[i] = ((const uint32_t *)aligned)[at];
        } else if (bits == 16) {
            words[i] = ((const uint16_t *)aligned)[at];
        } else {
            size_t end = (at + 1) * bits;
            uint64_t word = 0;
            for (size_t byte = at * bits / 8; byte < (end + 7) / 8; byte++)
                word = word << 8 | row[byte];
            words[i] = word >> (-end & 7) & (((uint64_t)1 << bits) - 1);
        }
    }
}

/* The floats of 16 and 24 bits. */
static double short_float(uint64_t word, int exponent_bits, int fraction_bits) {
    int top = (1 << exponent_bits) - 1, exponent = (int)(word >> fraction_bits) & top;
    uint64_t fraction = word & ((1U << fraction_bits) - 1);
    double value = fraction ? NAN : INFINITY;
    if (exponent < top) {
        uint64_t scale_bits = (uint64_t)(1023 + GP_MAX(exponent, 1) - top / 2 - fraction_bits)
                              << 52;
        memcpy(&value, &scale_bits, sizeof value);
        value *= (double)(fraction | (uint64_t)(exponent > 0) << fraction_bits);
    }
    return word >> (exponent_bits + fraction_bits) ? -value : value;
}

static double float_value(uint64_t word, uint32_t bits) {
    if (bits == 64) {
        double value;
        memcpy(&value, &word, sizeof value);
        return value;
    }
    if (bits == 32) {
        uint32_t low = (uint32_t)word;
        float value;
        memcpy(&value, &low, sizeof value);
        return value;
    }
    return bits == 16 ? short_float(word, 5, 10) : short_float(word, 7, 16);
}

static int64_t signed_value(uint64_t word, uint32_t bits) {
    return (int64_t)(word << (64 - bits)) >> (64 - bits);
}

/* An integer is exact in float32 if its set bits span no more than 24. */
static bool fits_float(uint64_t magnitude) {
    return magnitude >> 24 == 0 || magnitude >> __builtin_ctzll(magnitude) >> 24 == 0;
}

static void store_floats(gp_conversion *conversion, const uint64_t *words, size_t count,
                         float *out) {
    uint32_t bits = conversion->bits;
    bool exact = true;
    for (size_t i = 0; i < count; i++) {
        if (conversion->number == SAMPLEFORMAT_IEEEFP) {
            double value = float_value(words[i], bits);
            out[i] = (float)value;
            exact &= out[i] == value || isnan(value);
        } else if (conversion->number == SAMPLEFORMAT_INT) {
            int64_t value = signed_value(words[i], bits);
            out[i] = (float)value;
            exact &= fits_float(value < 0 ? -(uint64_t)value : (uint64_t)value);
        } else {
            out[i] = (float)words[i];
            exact &= fits_float(words[i]);
        }
    }
    conversion->changed |= !exact;
}

static bool store_labels(const gp_conversion *conversion, const uint64_t *words, size_t count,
                         uint32_t *out, gp_error *error) {
    for (size_t i = 0; i < count; i++) {
        double value = conversion->number == SAMPLEFORMAT_IEEEFP
                           ? float_value(words[i], conversion->bits)
                       : conversion->number == SAMPLEFORMAT_INT
                           ? (double)signed_value(words[i], conversion->bits)
                           : (double)words[i];
        if (!(value >= 0 && value <= UINT32_MAX) || (uint32_t)value != value)
            return gp_fail(error, GP_INVALID,
                           "the value %.10g is no label: labels are whole numbers from 0 to %u; "
                           "load the file with `kind: image`",
                           value, UINT32_MAX);
        out[i] = (uint32_t)value;
    }
    return true;
}

/* Most 32-bit integers are small and not negative: then they are labels and floats as they are. */
static bool convert_small(const uint32_t *restrict words, gp_dtype dtype, void *restrict out) {
    uint32_t all = 0;
    for (size_t i = 0; i < BLOCK; i++)
        all |= words[i];
    if (all >> 24)
        return false;
    if (dtype == GP_U32)
        memcpy(out, words, BLOCK * sizeof *words);
    else
        for (size_t i = 0; i < BLOCK; i++)
            ((float *)out)[i] = (float)(int32_t)words[i];
    return true;
}

bool gp_samples_convert(gp_conversion *conversion, const uint8_t *row, size_t sample, size_t count,
                        void *out, gp_error *error) {
    copier copy = exact_copier(conversion);
    if (copy) {
        copy(row + sample * (conversion->bits / 8), conversion->stride, count, out);
        return true;
    }
    uint64_t words[BLOCK];
    bool integers32 = conversion->bits == 32 && conversion->number != SAMPLEFORMAT_IEEEFP &&
                      conversion->stride == 1;
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t block = GP_MIN(count - done, (size_t)BLOCK);
        if (integers32 && block == BLOCK &&
            convert_small((const uint32_t *)(const void *)row + sample + done, conversion->dtype,
                          (uint32_t *)out + done))
            continue;
        load_words(conversion->bits, row, sample + done * conversion->stride, conversion->stride,
                   block, words);
        for (size_t i = 0; conversion->biased && i < block; i++)
            words[i] ^= BIAS;
        if (conversion->dtype == GP_U8)
            for (size_t i = 0; i < block; i++)
                ((uint8_t *)out)[done + i] = (uint8_t)words[i];
        else if (conversion->dtype == GP_U16)
            for (size_t i = 0; i < block; i++)
                ((uint16_t *)out)[done + i] = (uint16_t)words[i];
        else if (conversion->dtype == GP_F32)
            store_floats(conversion, words, block, (float *)out + done);
        else if (!store_labels(conversion, words, block, (uint32_t *)out + done, error))
            return false;
    }
    return true;
}
