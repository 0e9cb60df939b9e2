/* The 3x3 Sobel operator at the middle of three rows, each given by its middle sample. It is exact
 * for integer images, and takes differences first, so an offset in the samples costs no precision.
 */
#ifndef GP_KERNELS_SOBEL_H
#define GP_KERNELS_SOBEL_H

#include "kernels/common/sample.h"

/* Neighbouring outputs share one of these two sums. */
GP_INLINE float gp_sobel_smooth(float before, float middle, float after) {
    return (before + middle) + (middle + after);
}

GP_INLINE float gp_sobel_x(const float *above, const float *row, const float *below) {
    return gp_sobel_smooth(above[1] - above[-1], row[1] - row[-1], below[1] - below[-1]);
}

GP_INLINE float gp_sobel_y(const float *above, const float *below) {
    return gp_sobel_smooth(below[-1] - above[-1], below[0] - above[0], below[1] - above[1]);
}

#endif
