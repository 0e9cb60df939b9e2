/* Vector operations that compilers do not find by themselves. */
#ifndef GP_KERNELS_LANES_H
#define GP_KERNELS_LANES_H

#include "kernels/common/vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The top bit of each byte. */
GP_INLINE uint64_t gp_byte_signs(gp_vu8 bytes) {
#if defined(GP_FOR_AVX512)
    return _mm512_movepi8_mask((__m512i)bytes);
#elif defined(GP_FOR_AVX2)
    return (uint32_t)_mm256_movemask_epi8((__m256i)bytes);
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_epi8((__m128i)bytes);
#else
    uint64_t signs = 0;
    for (int i = 0; i < GP_VECTOR_BYTES; i++)
        signs |= (uint64_t)(bytes[i] >> 7) << i;
    return signs;
#endif
}

/* A bit for each lane of the vector at `words` that is not `word`. */
GP_INLINE unsigned gp_lanes_unlike(const uint32_t *words, uint32_t word) {
    gp_vu32 lanes = *(const gp_vu32 *)words;
#if defined(GP_FOR_AVX512)
    return _mm512_cmpneq_epi32_mask((__m512i)lanes, _mm512_set1_epi32((int)word));
#elif defined(GP_FOR_AVX2)
    return (unsigned)_mm256_movemask_ps((__m256)(lanes == word)) ^ 0xFF;
#elif defined(__x86_64__)
    return (unsigned)_mm_movemask_ps((__m128)(lanes == word)) ^ 0xF;
#else
    unsigned unlike = 0;
    for (int i = 0; i < GP_LANES(uint32_t); i++)
        unlike |= (unsigned)(lanes[i] != word) << i;
    return unlike;
#endif
}

#endif
