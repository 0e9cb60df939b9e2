/* The larger and the smaller of two floats, skipping NaN and taking -0 to be less than +0, so that
 * the extreme of many does not depend on their order. */
#ifndef GP_KERNELS_EXTREMES_H
#define GP_KERNELS_EXTREMES_H

#include "kernels/common/sample.h"

GP_INLINE float gp_larger(float a, float b) {
    float tied = gp_bits_float(gp_float_bits(a) & gp_float_bits(b));
    float known = a == a ? a : b;
    float larger = b > known ? b : known;
    return a == b ? tied : larger;
}

GP_INLINE float gp_smaller(float a, float b) {
    float tied = gp_bits_float(gp_float_bits(a) | gp_float_bits(b));
    float known = a == a ? a : b;
    float smaller = b < known ? b : known;
    return a == b ? tied : smaller;
}

#endif
