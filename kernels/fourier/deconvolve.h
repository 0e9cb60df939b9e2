/* Richardson-Lucy deconvolution. The output holds the estimate, and a convolution is four passes
 * over one spectrum: Y forward; Z forward, the product and Z inverse; Y inverse; and a pass along X
 * that ends this convolution, divides or updates, and begins the next. A plane needs only two.
 *
 * The ratio depends on the maximum of the blurred estimate, which is not known until that pass is
 * over. But blurring raises no maximum, so the pass works with a bound. Only the bands of rows in
 * which the true maximum could make a difference are left, to be done again afterwards. */
#ifndef GP_KERNELS_DECONVOLVE_H
#define GP_KERNELS_DECONVOLVE_H

#include "kernels/fourier/fourier.h"

#include <float.h>

/* in[0] is uint8, uint16 or float32. The PSF is float32, not negative, and sums to 1 over the
 * plan's gain. It is in[1] if there is one, and otherwise follows the plan's table in the
 * constants. */
typedef struct {
    gp_fourier plan; /* with the margins of the border */
    int32_t psf_size[3];
    int32_t iterations;
    int32_t psf_varies; /* between items */
} gp_deconvolve_args;

/* What a pass along X does between its transforms. */
typedef enum {
    GP_LUCY_START,       /* no inverse; sets the first estimate */
    GP_LUCY_DIVIDE,      /* the image by the blurred estimate, except in bands that it leaves */
    GP_LUCY_DIVIDE_LEFT, /* the same in those */
    GP_LUCY_UPDATE,
    GP_LUCY_FINISH /* an update with no forward transform */
} gp_lucy_phase;

typedef struct {
    gp_lucy_phase phase;
    gp_view image, estimate;
    /* For each item, the bits of this iteration's maxima, which start as zeros. */
    uint32_t *estimate_maxima, *blurred_maxima;
    uint8_t *left; /* for each band of each item */
} gp_lucy_rows;

typedef struct {
    gp_fourier_bands bands;
    gp_lucy_rows rows;
} gp_deconvolve_kernel_args;

#define GP_LUCY_FIRST_ESTIMATE 0.5F

/* Where the blurred estimate is at most this, the ratio is 0. The bound allows for round-off. */
GP_INLINE float gp_lucy_floor(const gp_lucy_rows *rows, int item) {
    return rows->phase == GP_LUCY_DIVIDE ? 2e-6F * gp_bits_float(rows->estimate_maxima[item])
                                         : 1e-6F * gp_bits_float(rows->blurred_maxima[item]);
}

GP_INLINE float gp_lucy_ratio(float sample, float blurred, float floor) {
    bool counts = (sample > 0) & !(blurred <= floor);
    float ratio = (counts ? sample : 1) / (counts ? blurred : 1);
    return counts ? ratio : 0;
}

/* Whether a lower floor could give another ratio. */
GP_INLINE bool gp_lucy_in_doubt(float sample, float blurred, float floor) {
    return (sample > 0) & (blurred > 0) & (blurred <= floor);
}

/* Round-off can make a correction negative, and denormal numbers would slow a CPU down. */
GP_INLINE float gp_lucy_update(float estimate, float correction) {
    float product = estimate * correction;
    return product < FLT_MIN ? 0 : product;
}

/* How a back end does each part of the work; `executor` is its gp_cpu or gp_gpu. */
typedef struct {
    void (*clear)(uint32_t *words, size_t count, void *executor);
    void (*forward)(const gp_fourier_job *job, const gp_view *images, void *executor);
    void (*pass)(const gp_fourier_job *job, const gp_fourier_pass *pass, void *executor);
    void (*rows)(const gp_fourier_job *job, const gp_lucy_rows *rows, void *executor);
    const int32_t *one; /* a count of one item; NULL where the capacity bounds the count */
} gp_lucy_backend;

void gp_deconvolve_run(const gp_call *call, const gp_lucy_backend *backend, void *executor);

GP_ISA_DECLARE(gp_whole_fn, gp_deconvolve_whole);
extern const gp_op gp_op_deconvolve;

#endif
