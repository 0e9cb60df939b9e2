#include "engine/formats/shuffle.h"

#include "kernels/common/types.h"

#include <string.h>
#ifdef __x86_64__
#include <tmmintrin.h>
#endif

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

void gp_swap_bytes(uint8_t *data, size_t bytes, size_t width) {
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

#ifdef __x86_64__
enum { VECTOR = 16, MOST_VECTORS = 8 };

/* Each vector of the result is shuffled together from `vectors` of the input. The last sample is
 * left out, so that nothing after it is read. Returns how many samples are done. */
__attribute__((target("ssse3"))) static size_t gather_vectors(uint8_t *out, const uint8_t *first,
                                                              size_t count, size_t width,
                                                              size_t vectors, bool swap) {
    uint8_t picks[MOST_VECTORS * VECTOR];
    memset(picks, 0x80, sizeof picks); /* a pick with its high bit set gives zero */
    for (size_t start = 0; start < VECTOR; start += width) {
        for (size_t byte = 0; byte < width; byte++) {
            size_t from = start * vectors + (swap ? width - 1 - byte : byte);
            picks[from / VECTOR * VECTOR + start + byte] = from % VECTOR;
        }
    }
    size_t bytes = (count - 1) * width / VECTOR * VECTOR;
    for (size_t at = 0; at < bytes; at += VECTOR) {
        __m128i all = _mm_setzero_si128();
        for (size_t i = 0; i < vectors; i++, first += VECTOR)
            all |= _mm_shuffle_epi8(_mm_loadu_si128((const void *)first),
                                    _mm_loadu_si128((const void *)(picks + i * VECTOR)));
        _mm_storeu_si128((void *)(out + at), all);
    }
    return bytes / width;
}
#endif

GP_INLINE void gather_each(uint8_t *out, const uint8_t *first, size_t count, size_t width,
                           size_t step_bytes) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, first + i * step_bytes, width);
}

void gp_pack_samples(void *out, const void *first, size_t count, size_t width, size_t step_bytes,
                     bool swap) {
    uint8_t *to = out;
    const uint8_t *from = first;
#ifdef __x86_64__
    if (count >= 4 * (size_t)VECTOR && step_bytes > width && step_bytes % width == 0 &&
        step_bytes / width <= MOST_VECTORS && __builtin_cpu_supports("ssse3")) {
        size_t done = gather_vectors(to, from, count, width, step_bytes / width, swap);
        to += done * width;
        from += done * step_bytes;
        count -= done;
    }
#endif
    if (step_bytes == width)
        memcpy(to, from, count * width);
    else if (width == 1)
        gather_each(to, from, count, 1, step_bytes);
    else if (width == 2)
        gather_each(to, from, count, 2, step_bytes);
    else if (width == 4)
        gather_each(to, from, count, 4, step_bytes);
    else
        gather_each(to, from, count, 8, step_bytes);
    if (swap && width > 1)
        gp_swap_bytes(to, count * width, width);
}

#ifdef __x86_64__
/* A vector of each row makes three of the result. Returns how many bytes of a row are done. */
__attribute__((target("ssse3"))) static size_t
interleave_vectors(uint8_t *out, const uint8_t *const *rows, size_t bytes, size_t width) {
    uint8_t picks[3][3 * VECTOR]; /* by row */
    memset(picks, 0x80, sizeof picks);
    for (size_t row = 0; row < 3; row++)
        for (size_t start = 0; start < VECTOR; start += width)
            for (size_t byte = 0; byte < width; byte++)
                picks[row][3 * start + row * width + byte] = (uint8_t)(start + byte);
    size_t at = 0;
    for (; at + VECTOR <= bytes; at += VECTOR) {
        __m128i all[3] = {{0}};
#pragma GCC unroll 3
        for (size_t row = 0; row < 3; row++) {
            __m128i samples = _mm_loadu_si128((const void *)(rows[row] + at));
#pragma GCC unroll 3
            for (size_t i = 0; i < 3; i++)
                all[i] |= _mm_shuffle_epi8(
                    samples, _mm_loadu_si128((const void *)(picks[row] + i * VECTOR)));
        }
        memcpy(out + 3 * at, all, sizeof all);
    }
    return at;
}
#endif

void gp_interleave3(uint8_t *out, const uint8_t *const *rows, size_t count, size_t width) {
    size_t at = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("ssse3"))
        at = interleave_vectors(out, rows, count * width, width);
#endif
    for (; at < count * width; at += width)
        for (size_t row = 0; row < 3; row++)
            for (size_t byte = 0; byte < width; byte++)
                out[3 * at + row * width + byte] = rows[row][at + byte];
}
