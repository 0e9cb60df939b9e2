#include "engine/formats/tiff/read/samples.h"

#include "engine/formats/shuffle.h"

#include <string.h>
#include <tiff.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

gp_sample_class gp_samples_class(const gp_page_format *format) {
    return format->number == SAMPLEFORMAT_UINT  ? GP_SAMPLES_UNSIGNED
           : format->number == SAMPLEFORMAT_INT ? GP_SAMPLES_SIGNED
                                                : GP_SAMPLES_FLOAT;
}

bool gp_samples_ready(const gp_page_format *format, gp_dtype dtype) {
    return gp_samples_are(gp_samples_class(format), format->bits, dtype) &&
           gp_page_interleave(format) == 1 && format->chunk_width == format->width;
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
    bool high_first = width == 3 || GP_HOST_BIG_ENDIAN;
    if (format->predictor == PREDICTOR_FLOATINGPOINT) {
        for (size_t y = 0; y < count; y++) {
            accumulate8(rows + y * row_bytes, row_bytes, stride);
            gather_bytes(rows + y * row_bytes, row_bytes, width, high_first, spare);
        }
        return;
    }
    if (width > 1 && big_endian != high_first)
        gp_swap_bytes(rows, count * row_bytes, width);
    if (format->predictor != PREDICTOR_HORIZONTAL)
        return;
    void (*accumulate)(void *, size_t, size_t) = width == 1   ? accumulate8
                                                 : width == 2 ? accumulate16
                                                 : width == 4 ? accumulate32
                                                              : accumulate64;
    for (size_t y = 0; y < count; y++)
        accumulate(rows + y * row_bytes, row_bytes / width, stride);
}
