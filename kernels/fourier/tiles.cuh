/* Transforms of a tile of lines in shared memory. Neighbouring threads take neighbouring lines, so
 * they read the same twiddles and different banks. Every thread of the block must make each call.
 *
 * A kernel along X is launched by gp_fourier_band_dispatch. Going forward, it fills
 * gp_band_sample for every position of the period, waits at a barrier, and calls gp_band_forward.
 * After gp_band_inverse, it may read any of them. */
#ifndef GP_KERNELS_FOURIER_TILES_CUH
#define GP_KERNELS_FOURIER_TILES_CUH

#include "kernels/common/device.cuh"
#include "kernels/fourier/fourier.h"

typedef float gp_lanes;
#define GP_LANES_INLINE GP_DEVICE
#define GP_LANES_UNROLL _Pragma("unroll")

GP_DEVICE float gp_lanes_of(float value) {
    return value;
}

GP_DEVICE float gp_lanes_fma(float a, float b, float c) {
    return fmaf(a, b, c);
}

GP_DEVICE gp_complex gp_load_twiddle(const gp_complex *twiddle) {
    float2 both = __ldg(reinterpret_cast<const float2 *>(twiddle));
    return {both.x, both.y};
}

#include "kernels/fourier/butterflies.inc"

/* Starts to copy N bins to shared memory, holding no registers while they are on their way. */
template <int N>
GP_DEVICE void gp_start_copy(gp_point *shared, const gp_point *global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    unsigned to = (unsigned)__cvta_generic_to_shared(shared);
    size_t from = __cvta_generic_to_global(global);
    if (N == 2)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(to), "l"(from) : "memory");
#else
    gp_store_pack<N>(shared, gp_load_pack<N>(global));
#endif
}

/* Waits for the copies and the stores of the whole block. */
GP_DEVICE void gp_finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

enum {
    GP_TILES_AT_ONCE = 3, /* on a multiprocessor, so that some compute while others wait */
    GP_BAND_MOST_ROWS = 8
};

struct gp_tile {
    gp_point *bins;
    int line_bits;
    int line_step, point_step;
};

/* No two butterflies of a stage share a bin, so only stages need barriers between them. */
template <int P, int Q, bool INVERSE>
GP_DEVICE void gp_tile_stage(const gp_tile &tile, const gp_fourier_stage &stage,
                             const gp_complex *table) {
    constexpr int radix = P * Q;
    gp_point *line = tile.bins + (threadIdx.x & ((1U << tile.line_bits) - 1)) * tile.line_step;
    int count = stage.blocks * stage.part, stride = (int)(blockDim.x >> tile.line_bits);
    const gp_complex *twiddles = table + stage.twiddles;
#pragma unroll 1
    for (int i = (int)(threadIdx.x >> tile.line_bits); i < count; i += stride) {
        int skipped = (int)__umulhi(2U * i, stage.reciprocal) * (radix - 1);
        gp_butterfly(line + (i + skipped * stage.part) * tile.point_step,
                     stage.part * tile.point_step, P, Q, INVERSE, twiddles + skipped);
    }
}

/* A barrier must lie between filling the tile and this, which leaves it ready to be read. */
template <bool INVERSE>
GP_DEVICE void gp_tile_transform(const gp_tile &tile, const gp_fourier_axis &axis,
                                 const gp_complex *table) {
#pragma unroll 1
    for (int s = 0; s < axis.stage_count; s++) {
        const gp_fourier_stage stage = axis.stages[INVERSE ? axis.stage_count - 1 - s : s];
        switch (stage.radix) {
#define GP_STAGE_CASE(p, q)                                                                        \
    case (p) * (q):                                                                                \
        gp_tile_stage<p, q, INVERSE>(tile, stage, table);                                          \
        break;
            GP_FOURIER_RADICES(GP_STAGE_CASE)
#undef GP_STAGE_CASE
        }
        __syncthreads();
    }
}

/* A block's rows of one plane of item blockIdx.y. A row's first half is the real part of its line,
 * and its second half the imaginary part. */
struct gp_band {
    gp_tile tile;
    int z, y, rows;
    gp_point *spectrum; /* at the first bin of row y */
};

GP_DEVICE gp_band gp_band_of(const gp_fourier_bands &bands) {
    const gp_fourier &plan = bands.job.plan;
    int z = (int)(blockIdx.x / (unsigned)bands.plane_bands);
    int y = (int)(blockIdx.x - z * bands.plane_bands) << bands.row_bits;
    gp_point *spectrum = (gp_point *)gp_fourier_item(&bands.job.spectra, blockIdx.y);
    return {{gp_shared<gp_point>(), bands.row_bits, gp_fourier_band_pitch(&plan), 1},
            z,
            y,
            GP_MIN(1 << bands.row_bits, plan.y.size - y),
            spectrum + gp_fourier_index(&plan, z, y, 0)};
}

GP_DEVICE float &gp_band_sample(const gp_band &band, const gp_fourier_axis &x, int row,
                                int position) {
    float *line = reinterpret_cast<float *>(band.tile.bins + row * band.tile.line_step);
    return line[position < x.bins ? 2 * position : 2 * (position - x.bins) + 1];
}

/* The band's first row in a view of images. */
GP_DEVICE void *gp_band_image(const gp_band &band, const gp_view &images) {
    return (char *)gp_fourier_item(&images, blockIdx.y) + band.z * images.plane_bytes +
           (int64_t)band.y * images.pitch * (int64_t)gp_dtype_bytes(images.dtype);
}

/* Calls move(shared, global, x) for every pair of bins. Eight threads take rows half a band apart,
 * which lie in different banks. */
template <class Move>
GP_DEVICE void gp_band_pairs(const gp_band &band, const gp_fourier &plan, Move move) {
    int bits = band.tile.line_bits, turn = (int)(threadIdx.x >> 2) & ((1 << bits) - 1);
    int row = (turn >> 1) + (turn & 1) * (1 << bits >> 1), within = (int)(threadIdx.x & 3) * 2;
    int stride = (int)(blockDim.x >> (2 + bits)) * GP_FOURIER_GROUP;
    if (row >= band.rows)
        return;
    gp_point *shared = band.tile.bins + row * band.tile.line_step + within;
    gp_point *global = band.spectrum + row * GP_FOURIER_GROUP + within;
    for (int x = (int)(threadIdx.x >> (2 + bits)) * GP_FOURIER_GROUP;
         x < plan.groups * GP_FOURIER_GROUP; x += stride)
        move(shared + x, global + x * plan.y.bins, x + within);
}

GP_DEVICE void gp_band_forward(const gp_band &band, const gp_fourier_job &job) {
    gp_tile_transform<false>(band.tile, job.plan.x, job.table);
    int bins = job.plan.x.bins;
    gp_band_pairs(band, job.plan, [=](const gp_point *shared, gp_point *global, int x) {
        float4 pair = *reinterpret_cast<const float4 *>(shared);
        /* nvcc would split a plain store into two halves. */
        __stwb(reinterpret_cast<float4 *>(global),
               make_float4(x < bins ? pair.x : 0, x < bins ? pair.y : 0, x + 1 < bins ? pair.z : 0,
                           x + 1 < bins ? pair.w : 0));
    });
}

GP_DEVICE void gp_band_inverse(const gp_band &band, const gp_fourier_job &job) {
    gp_band_pairs(band, job.plan, [](gp_point *shared, const gp_point *global, int) {
        gp_start_copy<2>(shared, global);
    });
    gp_finish_copies();
    gp_tile_transform<true>(band.tile, job.plan.x, job.table);
}

#endif
