/* The moments of long spans of 8- and 16-bit samples, by x86's paired 16-bit multiply-add. That is
 * signed, so samples are taken from the middle of the 16-bit range and moved back afterwards. */
#ifndef GP_KERNELS_MOMENTS_SIMD_H
#define GP_KERNELS_MOMENTS_SIMD_H

#include "kernels/common/vector.h"
#include "kernels/measure/moments.h"

#ifdef __x86_64__
#include <immintrin.h>

#if defined(GP_FOR_AVX512)
#define GP_PAIRED(name, a, b) _mm512_##name##_epi16((__m512i)(a), (__m512i)(b))
#elif defined(GP_FOR_AVX2)
#define GP_PAIRED(name, a, b) _mm256_##name##_epi16((__m256i)(a), (__m256i)(b))
#else
#define GP_PAIRED(name, a, b) _mm_##name##_epi16((__m128i)(a), (__m128i)(b))
#endif

typedef GP_VECTOR_OF(uint64_t) gp_lane_sums;

typedef struct {
    gp_vu16 least, greatest;
    gp_vi32 sum;
    gp_lane_sums squares,
        upper; /* `squares` adds two as one 64-bit word; `upper` only the high one */
} gp_lane_moments;

GP_INLINE void gp_lanes_add(gp_lane_moments *lanes, gp_vu16 samples) {
    gp_vu16 centred = samples ^ 0x8000, ones = (gp_vu16){0} + 1;
    gp_lane_sums squares = (gp_lane_sums)GP_PAIRED(madd, centred, centred);
    lanes->least = (gp_vu16)GP_PAIRED(min, lanes->least, centred);
    lanes->greatest = (gp_vu16)GP_PAIRED(max, lanes->greatest, centred);
    lanes->sum += (gp_vi32)GP_PAIRED(madd, centred, ones);
    lanes->squares += squares;
    lanes->upper += squares >> 32;
}

GP_INLINE void gp_lanes_commit(gp_lane_moments lanes, uint64_t count, uint64_t *sums,
                               uint32_t *maxima) {
    gp_lane_sums halves = lanes.squares - (lanes.upper << 32) + lanes.upper;
    uint64_t sum = 0, squares = 0;
    for (int i = 0; i < GP_LANES(uint64_t); i++)
        squares += halves[i];
    for (int i = 0; i < GP_LANES(int32_t); i++)
        sum += (uint64_t)(int64_t)lanes.sum[i];
    for (int i = 0; i < GP_LANES(uint16_t); i++) {
        maxima[GP_LEAST] = GP_MAX(maxima[GP_LEAST], ~(lanes.least[i] ^ 0x8000U));
        maxima[GP_GREATEST] = GP_MAX(maxima[GP_GREATEST], lanes.greatest[i] ^ 0x8000U);
    }
    squares += (sum << 16) + (count << 30);
    sums[GP_SUM_LOW] += sum + (count << 15);
    sums[GP_SQUARES] += squares & GP_LIMB_MASK;
    sums[GP_SQUARES + 1] += squares >> GP_LIMB_BITS;
}

/* Returns how many of the first samples it has added. */
GP_INLINE int64_t gp_gather_vectors(const void *samples, gp_dtype dtype, int64_t count,
                                    uint64_t *sums, uint32_t *maxima) {
    enum { FEWEST = 256, CHUNK = 8192 /* vectors, which a lane's 32-bit sum holds */ };
    const gp_vu16 *vectors = samples;
    int64_t each = dtype == GP_U8 ? GP_LANES(uint8_t) : GP_LANES(uint16_t);
    int64_t whole = count < FEWEST ? 0 : count / each;
    for (int64_t first = 0; first < whole; first += CHUNK) {
        int64_t end = GP_MIN(first + CHUNK, whole);
        gp_lane_moments lanes = {.least = (gp_vu16){0} + 0x7FFF, .greatest = (gp_vu16){0} + 0x8000};
        for (int64_t i = first; i < end; i++) {
            gp_lanes_add(&lanes, vectors[i] & (uint16_t)(dtype == GP_U8 ? 0xFF : 0xFFFF));
            if (dtype == GP_U8)
                gp_lanes_add(&lanes, vectors[i] >> 8);
        }
        gp_lanes_commit(lanes, (uint64_t)((end - first) * each), sums, maxima);
    }
    return whole * each;
}
#else
#define gp_gather_vectors(samples, dtype, count, sums, maxima) 0
#endif

#endif
