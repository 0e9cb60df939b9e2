/* For the files that are compiled once for each instruction set. */
#ifndef GP_KERNELS_VECTOR_H
#define GP_KERNELS_VECTOR_H

#include "kernels/common/types.h"

#if defined(GP_FOR_AVX512)
#define GP_ISA(name) name##_avx512
#define GP_VECTOR_BYTES 64
#elif defined(GP_FOR_AVX2)
#define GP_ISA(name) name##_avx2
#define GP_VECTOR_BYTES 32
#else
#define GP_ISA(name) name##_base
#define GP_VECTOR_BYTES 16
#endif

/* Attributes for a vector that may alias other types at any multiple of `bytes`. GCC 14 and 15
 * for aarch64 crash on the first order, and the second changes the tuned loops of x86. */
#ifdef __x86_64__
#define GP_LOOSE_VECTOR(bytes) aligned(bytes), may_alias
#else
#define GP_LOOSE_VECTOR(bytes) may_alias, aligned(bytes)
#endif

/* The widest vector of `type`, which may be loaded from and stored to any address. */
#define GP_VECTOR_OF(type) type __attribute__((vector_size(GP_VECTOR_BYTES), GP_LOOSE_VECTOR(1)))
#define GP_LANES(type) ((int)(GP_VECTOR_BYTES / sizeof(type)))

typedef GP_VECTOR_OF(uint8_t) gp_vu8;
typedef GP_VECTOR_OF(uint16_t) gp_vu16;
typedef GP_VECTOR_OF(uint32_t) gp_vu32;
typedef GP_VECTOR_OF(int32_t) gp_vi32;
typedef GP_VECTOR_OF(float) gp_vf32;

#endif
