#include "kernels/fourier/tiles.cuh"

enum { LOADS_AT_ONCE = 5 };

GP_KERNEL(fourier_rows_forward, gp_fourier_rows_args, GP_FOURIER_THREADS, GP_TILES_AT_ONCE) {
    const gp_fourier_job &job = a.bands.job;
    if ((int)blockIdx.y >= *job.items.count)
        return;
    gp_band band = gp_band_of(a.bands);
    const gp_fourier_axis &x = job.plan.x;
    const float *image = (const float *)gp_band_image(band, a.images);
    for (int position = threadIdx.x; position < x.period; position += blockDim.x) {
        int source = gp_fourier_source(&x, position);
        float samples[GP_BAND_MOST_ROWS];
#pragma unroll
        for (int row = 0; row < GP_BAND_MOST_ROWS; row++)
            samples[row] =
                row < band.rows && source >= 0 ? image[row * a.images.pitch + source] : 0;
#pragma unroll
        for (int row = 0; row < GP_BAND_MOST_ROWS; row++)
            if (row < band.rows)
                gp_band_sample(band, x, row, position) =
                    source < 0 ? 0 : gp_fourier_signed(&x, position, samples[row]);
    }
    __syncthreads();
    gp_band_forward(band, job);
}

GP_KERNEL(fourier_rows_inverse, gp_fourier_rows_args, GP_FOURIER_THREADS, GP_TILES_AT_ONCE) {
    const gp_fourier_job &job = a.bands.job;
    if ((int)blockIdx.y >= *job.items.count)
        return;
    gp_band band = gp_band_of(a.bands);
    gp_band_inverse(band, job);
    float *image = (float *)gp_band_image(band, a.images);
    for (int position = threadIdx.x; position < job.plan.x.size; position += blockDim.x)
        for (int row = 0; row < band.rows; row++)
            image[row * a.images.pitch + position] =
                gp_band_sample(band, job.plan.x, row, position);
}

/* A thread's share of moving a tile: N neighbouring lines, at every `stride`th point. */
template <int N>
struct tile_share {
    gp_point *shared;
    int64_t start; /* of its lines in a spectrum */
    int line_bits, first, stride;

    __device__ __forceinline__ tile_share(const gp_fourier_pass_args &a) {
        int thread_bits = a.line_bits - (N - 1);
        int line = (int)(threadIdx.x & ((1U << thread_bits) - 1)) * N;
        shared = gp_shared<gp_point>() + line;
        start = gp_fourier_line_start(&a.pass, ((int64_t)blockIdx.x << a.line_bits) + line);
        line_bits = a.line_bits;
        first = (int)(threadIdx.x >> thread_bits);
        stride = (int)(blockDim.x >> thread_bits);
    }

    __device__ __forceinline__ gp_point *at(int point) const {
        return shared + (point << line_bits);
    }
};

template <int N>
GP_DEVICE void load_tile(const gp_fourier_pass_args &a, const gp_point *spectrum) {
    const tile_share<N> share(a);
    const gp_fourier_axis &axis = a.pass.axis;
    const gp_point *lines = spectrum + share.start;
    int point = share.first, in_place = a.pass.forward ? axis.size - axis.origin : axis.bins;
    const gp_point *from = lines + (point + (a.pass.forward ? axis.origin : 0)) * a.pass.point_step;
    for (; point < in_place; point += share.stride, from += share.stride * a.pass.point_step)
        gp_start_copy<N>(share.at(point), from);
#pragma unroll 1
    for (; point < axis.bins; point += share.stride) {
        int source = gp_fourier_source(&axis, point);
        if (source >= 0)
            gp_start_copy<N>(share.at(point), lines + source * a.pass.point_step);
        else
            gp_store_pack<N>(share.at(point), gp_pack<gp_point, N>{});
    }
}

template <int N>
GP_DEVICE gp_pack<gp_point, N> load_factors(const gp_point *factors) {
    if constexpr (N == 2) {
        float4 pair = __ldcg(reinterpret_cast<const float4 *>(factors));
        return {{{pair.x, pair.y}, {pair.z, pair.w}}};
    } else {
        return gp_load_pack<N>(factors);
    }
}

template <int N>
GP_DEVICE void multiply_tile(const gp_fourier_pass_args &a, const gp_point *factors) {
    const tile_share<N> share(a);
    int bins = a.pass.axis.bins;
    float sign = a.pass.conjugate ? -1.0F : 1.0F;
    int64_t step = share.stride * a.pass.point_step;
    factors += share.start + share.first * a.pass.point_step;
#pragma unroll 1
    for (int first = share.first; first < bins; first += LOADS_AT_ONCE * share.stride) {
        gp_pack<gp_point, N> loaded[LOADS_AT_ONCE] = {};
#pragma unroll
        for (int i = 0; i < LOADS_AT_ONCE; i++, factors += step)
            if (first + i * share.stride < bins)
                loaded[i] = load_factors<N>(factors);
#pragma unroll
        for (int i = 0; i < LOADS_AT_ONCE; i++) {
            int point = first + i * share.stride;
            if (point >= bins)
                break;
            gp_pack<gp_point, N> own = gp_load_pack<N>(share.at(point));
#pragma unroll
            for (int k = 0; k < N; k++)
                own.at[k] = gp_point_turn(own.at[k], loaded[i].at[k].re, sign * loaded[i].at[k].im);
            gp_store_pack<N>(share.at(point), own);
        }
    }
}

template <int N>
GP_DEVICE void store_tile(const gp_fourier_pass_args &a, gp_point *spectrum) {
    const tile_share<N> share(a);
    int count = a.pass.inverse ? a.pass.axis.size : a.pass.axis.bins;
    gp_point *to = spectrum + share.start + share.first * a.pass.point_step;
    for (int point = share.first; point < count;
         point += share.stride, to += share.stride * a.pass.point_step)
        gp_store_pack<N>(to, gp_load_pack<N>(share.at(point)));
}

/* A block has its lines to itself, and has read them whole before it writes to them. */
GP_KERNEL(fourier_pass, gp_fourier_pass_args, GP_FOURIER_THREADS, GP_TILES_AT_ONCE) {
    if ((int)blockIdx.y >= *a.items.count)
        return;
    gp_point *spectrum = (gp_point *)gp_fourier_item(&a.spectra, blockIdx.y);
    const gp_tile tile = {gp_shared<gp_point>(), a.line_bits, 1, 1 << a.line_bits};
    bool in_pairs = a.line_bits > 0;
    in_pairs ? load_tile<2>(a, spectrum) : load_tile<1>(a, spectrum);
    gp_finish_copies();
    if (a.pass.forward)
        gp_tile_transform<false>(tile, a.pass.axis, a.table);
    if (a.pass.forward && a.pass.inverse) {
        const gp_point *factors = (const gp_point *)gp_fourier_item(&a.pass.factors, blockIdx.y);
        in_pairs ? multiply_tile<2>(a, factors) : multiply_tile<1>(a, factors);
        __syncthreads();
    }
    if (a.pass.inverse)
        gp_tile_transform<true>(tile, a.pass.axis, a.table);
    in_pairs ? store_tile<2>(a, spectrum) : store_tile<1>(a, spectrum);
}
