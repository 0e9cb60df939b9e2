/* The arithmetic of `drift` on single samples and bins. */
#ifndef GP_KERNELS_DRIFT_SAMPLES_H
#define GP_KERNELS_DRIFT_SAMPLES_H

#include "kernels/motion/drift.h"

#include <float.h>

/* Outside the frame, the nearest row. */
GP_INLINE const void *gp_drift_row_of(const gp_view *like, const void *samples, int z, int y) {
    z = GP_MIN(GP_MAX(z, 0), like->depth - 1);
    y = GP_MIN(GP_MAX(y, 0), like->height - 1);
    return (const char *)samples + z * like->plane_bytes +
           (int64_t)y * like->pitch * (int64_t)gp_dtype_bytes(like->dtype);
}

GP_INLINE bool gp_drift_counts(float sample, gp_dtype dtype) {
    return dtype != GP_F32 || fabsf(sample) <= FLT_MAX;
}

GP_INLINE float gp_drift_sample(const void *row, gp_dtype dtype, int x, float mean) {
    float sample = gp_sample_float(row, dtype, x);
    return gp_drift_counts(sample, dtype) ? sample : mean;
}

/* From -1 to 1, so that no product overflows or vanishes. */
GP_INLINE float gp_drift_centred(float sample, gp_drift_levels levels) {
    return sample * levels.scale - levels.mean * levels.scale;
}

/* --- Resampling: along y, then z, then x. */

GP_INLINE float gp_drift_taper(const gp_drift_taps *taps, int position) {
    float rise = GP_MIN((float)position - taps->low, taps->high - (float)position) * taps->slope;
    rise = GP_MIN(GP_MAX(rise, 0), 1);
    return rise * rise * (3 - 2 * rise);
}

GP_INLINE float gp_drift_weigh(const float *weights, float a, float b, float c, float d) {
    return (weights[0] * a + weights[1] * b) + (weights[2] * c + weights[3] * d);
}

GP_INLINE float gp_drift_along_y(const void *const *rows, gp_dtype dtype, const float *weights,
                                 float mean, int x) {
    return gp_drift_weigh(
        weights, gp_drift_sample(rows[0], dtype, x, mean), gp_drift_sample(rows[1], dtype, x, mean),
        gp_drift_sample(rows[2], dtype, x, mean), gp_drift_sample(rows[3], dtype, x, mean));
}

/* Slices are few and far apart, so only the two nearest are mixed. */
GP_INLINE float gp_drift_along_z(const float *weights, float near, float far) {
    return weights[0] * near + weights[1] * far;
}

/* The rows behind row `y` of resampled slice `z`: those of the near slice, then of the far one. */
GP_INLINE void gp_drift_find_rows(const gp_drift_work *work, const gp_drift_search *search, int z,
                                  int y, const void **rows) {
    const gp_drift_taps *taps = search->taps[work->side];
    for (int i = 0; i < 2 * GP_DRIFT_TAPS; i++)
        rows[i] = gp_drift_row_of(&work->in[0], search->frames[work->side].samples,
                                  z + taps[0].first + i / GP_DRIFT_TAPS,
                                  y * work->args.axes[1].step + taps[1].first + i % GP_DRIFT_TAPS);
}

GP_INLINE float *gp_drift_image_row(const gp_drift_work *work, int place, int64_t row) {
    return (float *)gp_fourier_item(&work->images, place) + row * work->images.pitch;
}

/* --- The cross spectrum, by lines: a line is all bins of one slice and one group of columns. */

typedef struct {
    const gp_complex *reference;
    gp_complex *moved;
    const float *ky, *gain_y; /* for each bin */
    const float *kx, *gain_x; /* for each lane */
    float kz, gain_z;
} gp_drift_line;

GP_INLINE int gp_drift_line_bins(const gp_drift_args *args) {
    return args->plan.y.bins * GP_FOURIER_GROUP;
}

GP_INLINE gp_drift_line gp_drift_line_at(const gp_drift_work *work, int place, int index) {
    const gp_drift_args *args = &work->args;
    int64_t start = (int64_t)index * gp_drift_line_bins(args);
    int z = args->axes[0].filter + index / args->plan.groups, y = args->axes[1].filter;
    int x = args->axes[2].filter + index % args->plan.groups * GP_DRIFT_LANES;
    gp_drift_line line = {
        (const gp_complex *)gp_fourier_item(&work->spectra[GP_DRIFT_REFERENCE], place) + start,
        (gp_complex *)gp_fourier_item(&work->spectra[GP_DRIFT_MOVED], place) + start,
        work->frequencies + y,
        work->gains + y,
        work->frequencies + x,
        work->gains + x,
        work->frequencies[z],
        work->gains[z]};
    return line;
}

/* The search for the peak divides a bin by the square root of its magnitude, which keeps uneven
 * light from drowning the texture. The later passes take the fourth root, which lets in less noise.
 */
enum { GP_DRIFT_SQUARE_ROOT = 2, GP_DRIFT_FOURTH_ROOT = 3 };

/* A weight need only be positive and roughly right, and a float's bits are roughly its logarithm.
 */
GP_INLINE gp_complex gp_drift_cross(const gp_drift_line *line, int bin, int lane, int root) {
    const uint32_t one = 0x3F800000;
    float a_re = line->reference[bin].re, a_im = line->reference[bin].im;
    float b_re = line->moved[bin].re, b_im = line->moved[bin].im;
    float re = a_re * b_re + a_im * b_im, im = a_im * b_re - a_re * b_im;
    float weight = gp_bits_float(one + (one >> root) - (gp_float_bits(re * re + im * im) >> root));
    weight *= line->gain_z * line->gain_x[lane] * line->gain_y[bin];
    gp_complex cross = {re * weight, im * weight};
    return cross;
}

/* --- The correlation */

/* The offset that a position of the period stands for. */
GP_INLINE int gp_drift_offset(const gp_drift_axis *axis, int position) {
    return 2 * position > axis->period ? position - axis->period : position;
}

/* A sum takes the rows of its stage in parts, and a part's columns in GP_DRIFT_LANES lanes. */
typedef struct {
    int32_t rows, rows_per_part, count;
} gp_drift_parts;

GP_INLINE gp_drift_parts gp_drift_parts_of(const gp_drift_args *args, gp_drift_stage stage) {
    enum { LEAST_SAMPLES = 8192, MOST_PARTS = 1024 };
    const gp_drift_axis *axes = args->axes;
    int rows = axes[0].size * axes[1].size, width = axes[2].size;
    if (stage == GP_DRIFT_PEAK) {
        rows = axes[0].period * axes[1].period;
        width = axes[2].period;
    } else if (stage == GP_DRIFT_SLOPES) {
        rows = axes[0].period * args->plan.groups;
        width = gp_drift_line_bins(args);
    }
    int each = GP_MAX(GP_CEIL_DIV(LEAST_SAMPLES, width), GP_CEIL_DIV(rows, MOST_PARTS));
    gp_drift_parts parts = {rows, each, stage == GP_DRIFT_START ? 0 : GP_CEIL_DIV(rows, each)};
    return parts;
}

#endif
