/* Single samples, by rules that the CPU and the GPU share. With a constant `dtype` the choice
 * between types compiles away, so one inlined function serves as a template for all of them. */
#ifndef GP_KERNELS_SAMPLE_H
#define GP_KERNELS_SAMPLE_H

#include "kernels/common/types.h"

#include <math.h>
#include <string.h>

GP_INLINE uint32_t gp_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GP_INLINE float gp_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* For the types of images and labels. */
GP_INLINE float gp_sample_float(const void *row, gp_dtype dtype, int64_t x) {
    switch (dtype) {
    case GP_U8:
        return (float)((const uint8_t *)row)[x];
    case GP_U16:
        return (float)((const uint16_t *)row)[x];
    case GP_U32:
        return (float)((const uint32_t *)row)[x];
    default:
        return ((const float *)row)[x];
    }
}

typedef enum {
    GP_BORDER_NEAREST,
    GP_BORDER_REFLECT,
    GP_BORDER_MIRROR,
    GP_BORDER_CONSTANT
} gp_border;

/* The index in [0, size) that SciPy reads for `index`, however far outside; -1 for the constant. */
GP_INLINE int gp_border_index(int index, int size, gp_border border) {
    if (index >= 0 && index < size)
        return index;
    if (border == GP_BORDER_CONSTANT)
        return -1;
    if (border == GP_BORDER_NEAREST || size == 1)
        return index < 0 ? 0 : size - 1;
    int repeats_edge = border == GP_BORDER_REFLECT;
    int period = 2 * (size - 1 + repeats_edge);
    int phase = (index % period + period) % period;
    return phase < size ? phase : period - repeats_edge - phase;
}

#endif
