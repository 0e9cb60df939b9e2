/* The transform of a vector of lines that lie side by side in a thread's scratch. */
#ifndef GP_KERNELS_FOURIER_LINES_CPU_H
#define GP_KERNELS_FOURIER_LINES_CPU_H

#include "kernels/fourier/cpu.h"

#ifdef __FMA__
#include <immintrin.h>
#endif

typedef float gp_lanes __attribute__((vector_size(GP_VECTOR_BYTES)));

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define GP_SANITIZED 1
#elif defined(__has_feature)
#define GP_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define GP_SANITIZED 0
#endif

/* With a sanitizer's checks, twenty unrolled butterflies would take half a minute to compile. */
#if GP_SANITIZED || !defined(__OPTIMIZE__)
#define GP_LANES_INLINE static inline
#define GP_LANES_UNROLL
#else
#define GP_LANES_INLINE GP_INLINE
#define GP_LANES_UNROLL _Pragma("GCC unroll 16")
#endif

GP_INLINE gp_lanes gp_lanes_of(float value) {
    return value - (gp_lanes){0}; /* a sum would lose the sign of a zero */
}

#if defined(GP_FOR_AVX512)
#define gp_lanes_fma _mm512_fmadd_ps
#elif defined(GP_FOR_AVX2)
#define gp_lanes_fma _mm256_fmadd_ps
#else
/* Where fmaf is a call and no instruction, inlining would only make the code longer. */
#ifndef __FP_FAST_FMAF
__attribute__((noinline))
#endif
static gp_lanes
gp_lanes_fma(gp_lanes a, gp_lanes b, gp_lanes c) {
    return (gp_lanes){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                      fmaf(a[3], b[3], c[3])};
}
#endif

GP_INLINE gp_complex gp_load_twiddle(const gp_complex *twiddle) {
    return *twiddle;
}

#include "kernels/fourier/butterflies.inc"

void GP_ISA(gp_fourier_lines)(gp_point *tile, const gp_fourier_axis *axis, const gp_complex *table,
                              bool inverse);

#endif
