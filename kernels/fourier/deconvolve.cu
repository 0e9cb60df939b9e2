#include "kernels/common/block.cuh"
#include "kernels/fourier/deconvolve.h"
#include "kernels/fourier/tiles.cuh"

/* A thread takes the two samples that share a bin, in every row of the band, so that it has many
 * loads on their way at once. Where one does not exist, it reads a neighbour and ignores it. */
struct column {
    int first, second;
    bool has_second;
    float2 samples[GP_BAND_MOST_ROWS];
};

/* These are read once, and should not push the twiddles out of the cache. */
template <class T>
GP_DEVICE void load_samples(column &own, const void *first_row, int pitch, int rows) {
    const T *samples = static_cast<const T *>(first_row);
#pragma unroll
    for (int row = 0; row < GP_BAND_MOST_ROWS; row++) {
        int start = GP_MIN(row, rows - 1) * pitch;
        own.samples[row] = make_float2(__ldcs(samples + (start + own.first)),
                                       __ldcs(samples + (start + own.second)));
    }
}

GP_DEVICE column column_at(const gp_fourier_axis &x, int bin) {
    bool has_second = bin + x.bins < x.size;
    return {bin, has_second ? bin + x.bins : bin, has_second, {}};
}

/* Turns the blurred band into the ratio. Returns this thread's highest blurred sample. */
GP_DEVICE float divide_band(const gp_band &band, const gp_fourier_axis &x, const gp_lucy_rows &rows,
                            bool &in_doubt) {
    const void *image = gp_band_image(band, rows.image);
    float floor = gp_lucy_floor(&rows, blockIdx.y), highest = 0;
#pragma unroll 1
    for (int bin = threadIdx.x; bin < GP_MIN(x.bins, x.size); bin += blockDim.x) {
        column own = column_at(x, bin);
        if (rows.image.dtype == GP_U8)
            load_samples<uint8_t>(own, image, rows.image.pitch, band.rows);
        else if (rows.image.dtype == GP_U16)
            load_samples<uint16_t>(own, image, rows.image.pitch, band.rows);
        else
            load_samples<float>(own, image, rows.image.pitch, band.rows);
#pragma unroll
        for (int row = 0; row < GP_BAND_MOST_ROWS; row++) {
            if (row >= band.rows)
                break;
            gp_point &at = band.tile.bins[row * band.tile.line_step + bin];
            gp_point blurred = at;
            float2 sample = own.samples[row];
            blurred.im = own.has_second ? blurred.im : 0;
            highest = fmaxf(highest, fmaxf(blurred.re, blurred.im));
            in_doubt |= gp_lucy_in_doubt(sample.x, blurred.re, floor);
            in_doubt |= gp_lucy_in_doubt(sample.y, blurred.im, floor);
            at = gp_point_of(gp_lucy_ratio(sample.x, blurred.re, floor),
                             gp_lucy_ratio(sample.y, blurred.im, floor));
        }
    }
    return highest;
}

/* Turns the band of corrections into the new estimate. Returns this thread's highest sample. */
GP_DEVICE float update_band(const gp_band &band, const gp_fourier_axis &x,
                            const gp_lucy_rows &rows) {
    float *estimate = (float *)gp_band_image(band, rows.estimate);
    bool starts = rows.phase == GP_LUCY_START;
    float highest = 0;
#pragma unroll 1
    for (int bin = threadIdx.x; bin < GP_MIN(x.bins, x.size); bin += blockDim.x) {
        column own = column_at(x, bin);
        if (!starts)
            load_samples<float>(own, estimate, rows.estimate.pitch, band.rows);
#pragma unroll
        for (int row = 0; row < GP_BAND_MOST_ROWS; row++) {
            if (row >= band.rows)
                break;
            gp_point &at = band.tile.bins[row * band.tile.line_step + bin];
            gp_point updated = {GP_LUCY_FIRST_ESTIMATE, GP_LUCY_FIRST_ESTIMATE};
            if (!starts) {
                gp_point correction = at;
                updated = gp_point_of(gp_lucy_update(own.samples[row].x, correction.re),
                                      gp_lucy_update(own.samples[row].y, correction.im));
            }
            at = updated;
            estimate[row * rows.estimate.pitch + own.first] = updated.re;
            if (own.has_second)
                estimate[row * rows.estimate.pitch + own.second] = updated.im;
            highest = fmaxf(highest, fmaxf(updated.re, own.has_second ? updated.im : 0));
        }
    }
    return highest;
}

/* Reads only the samples, and writes only the padding. */
GP_DEVICE void pad_band(const gp_band &band, const gp_fourier_axis &x) {
    int bits = band.tile.line_bits, row = (int)(threadIdx.x & ((1U << bits) - 1));
    if (row >= band.rows)
        return;
#pragma unroll 1
    for (int at = x.size + (int)(threadIdx.x >> bits); at < x.period; at += blockDim.x >> bits) {
        int source = gp_fourier_source(&x, at);
        gp_band_sample(band, x, row, at) =
            source < 0 ? 0 : gp_fourier_signed(&x, at, gp_band_sample(band, x, row, source));
    }
}

/* Every branch round a barrier here is taken by the whole block. */
GP_KERNEL(deconvolve_rows, gp_deconvolve_kernel_args, GP_FOURIER_THREADS, GP_TILES_AT_ONCE) {
    const gp_fourier_job &job = a.bands.job;
    gp_lucy_phase phase = a.rows.phase;
    uint8_t *left = a.rows.left + ((int64_t)blockIdx.y * gridDim.x + blockIdx.x);
    if ((int)blockIdx.y >= *job.items.count || (phase == GP_LUCY_DIVIDE_LEFT && !*left))
        return;
    gp_band band = gp_band_of(a.bands);
    if (phase != GP_LUCY_START)
        gp_band_inverse(band, job);

    bool divides = phase == GP_LUCY_DIVIDE || phase == GP_LUCY_DIVIDE_LEFT, in_doubt = false;
    float highest = divides ? divide_band(band, job.plan.x, a.rows, in_doubt)
                            : update_band(band, job.plan.x, a.rows);
    if (phase == GP_LUCY_FINISH)
        return;
    in_doubt = __syncthreads_or(in_doubt);
    pad_band(band, job.plan.x);
    /* The barriers of this also put the padding before the transform. */
    uint32_t highest_bits = gp_block_max(highest > 0 ? gp_float_bits(highest) : 0);
    if (threadIdx.x == 0 && phase != GP_LUCY_DIVIDE_LEFT)
        atomicMax((divides ? a.rows.blurred_maxima : a.rows.estimate_maxima) + blockIdx.y,
                  highest_bits);
    if (threadIdx.x == 0 && phase == GP_LUCY_DIVIDE)
        *left = in_doubt;
    if (phase != GP_LUCY_DIVIDE || !in_doubt)
        gp_band_forward(band, job);
}
