/* What hysteresis on the CPU and on the GPU have in common. Both work on words of 32 samples. */
#ifndef GP_KERNELS_HYSTERESIS_H
#define GP_KERNELS_HYSTERESIS_H

#include "kernels/edges/canny.h"

/* The weak bits that are not yet known to be edges, and those that are. */
typedef struct __attribute__((aligned(8))) {
    uint32_t pending, strong;
} gp_edge_word;

/* Each item's scratch. Its words come first; then the GPU has a forest, and the CPU a stack and a
 * flag for each word. */
GP_INLINE size_t gp_hysteresis_bytes(const gp_view *mask, gp_backend_kind backend) {
    size_t words = (size_t)gp_ridge_words(mask->width) * (size_t)mask->height;
    size_t rest = backend == GP_BACKEND_CUDA ? (16 * words + 1) * sizeof(uint32_t)
                                             : words * (2 * sizeof(int32_t) + sizeof(bool));
    return GP_ROUND_UP(words * sizeof(gp_edge_word) + rest, 256);
}

GP_INLINE uint32_t gp_bits_widen(uint32_t bits) {
    return bits | bits << 1 | bits >> 1;
}

/* The lowest four bits as bytes of 0 or 255, the first lowest. */
GP_INLINE uint32_t gp_bits_bytes(uint32_t bits) {
    return ((bits & 15) * 0x204081U & 0x01010101U) * 255;
}

#endif
