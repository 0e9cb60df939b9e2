/* One component of the gradient, to float32. */
#ifndef GP_KERNELS_GRADIENT_H
#define GP_KERNELS_GRADIENT_H

#include "kernels/common/elementary.h"
#include "kernels/common/op.h"
#include "kernels/edges/sobel.h"

typedef enum { GP_GRADIENT_CENTRAL, GP_GRADIENT_SOBEL } gp_gradient_method;

typedef enum {
    GP_GRADIENT_MAGNITUDE,
    GP_GRADIENT_X,
    GP_GRADIENT_Y,
    GP_GRADIENT_ANGLE
} gp_gradient_component;

typedef struct {
    gp_gradient_method method;
    gp_gradient_component component;
} gp_gradient_args;

typedef struct {
    gp_view in, out;
    gp_gradient_args args;
} gp_gradient_kernel_args;

/* Each warp has GP_GRADIENT_ROWS of a tile. */
enum {
    GP_GRADIENT_THREADS = 128,
    GP_GRADIENT_ROWS = 8,
    GP_GRADIENT_WIDTH = 32 * 4,
    GP_GRADIENT_HEIGHT = GP_GRADIENT_THREADS / 32 * GP_GRADIENT_ROWS
};

/* What the difference of the neighbours at `index` is multiplied by; they are held to the image. */
GP_INLINE float gp_central_scale(int index, int size) {
    return size == 1 ? 0.0F : index == 0 || index == size - 1 ? 1.0F : 0.5F;
}

GP_INLINE float gp_central(float before, float after, float scale) {
    float slope = (after - before) * scale;
    return scale == 0 ? 0 : slope;
}

/* The length of (x, y). `any_size` brings lengths whose squares would overflow or vanish into range
 * first; integer images have none, and the others come out the same either way. */
GP_INLINE float gp_length_of(float x, float y, bool any_size) {
    float size = fabsf(x) + fabsf(y);
    float in = size > 0x1p60F ? 0x1p-80F : 1, out = size > 0x1p60F ? 0x1p80F : 1;
    in = size < 0x1p-40F ? 0x1p90F : in;
    out = size < 0x1p-40F ? 0x1p-90F : out;
    if (!any_size)
        return sqrtf(fmaf(x, x, y * y));
    return sqrtf(fmaf(x * in, x * in, (y * in) * (y * in))) * out;
}

GP_INLINE float gp_gradient_result(gp_gradient_component component, float x, float y,
                                   bool any_size) {
    if (component == GP_GRADIENT_MAGNITUDE)
        return gp_length_of(x, y, any_size);
    if (component == GP_GRADIENT_ANGLE)
        return gp_atan2f(y, x);
    return component == GP_GRADIENT_X ? x : y;
}

/* The floats in each of the three rows of a CPU thread's scratch. */
GP_INLINE size_t gp_gradient_row_floats(int width) {
    return GP_ROUND_UP((size_t)width, 16) + 16;
}

GP_ISA_DECLARE(gp_rows_fn, gp_gradient_rows);
extern const gp_op gp_op_gradient;

#endif
