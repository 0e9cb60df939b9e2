/* All the arithmetic of a transform, for both compilers. Define first the type `gp_lanes` (a float,
 * or a vector of them), gp_lanes_of(float), gp_lanes_fma, gp_load_twiddle, GP_LANES_INLINE for
 * functions and GP_LANES_UNROLL for loops. */
#ifndef GP_KERNELS_FOURIER_BUTTERFLIES_INC
#define GP_KERNELS_FOURIER_BUTTERFLIES_INC

#include "kernels/fourier/fourier.h"

/* Each radix, as the product of two that have butterflies of their own. */
#define GP_FOURIER_RADICES(X)                                                                      \
    X(2, 1) X(3, 1) X(4, 1) X(5, 1) X(2, 3) X(2, 4) X(3, 3) X(2, 5) X(4, 3) X(4, 4)

enum { GP_FOURIER_MAX_RADIX = 16 };

/* A point along the lines that are transformed together: one bin of each. */
typedef struct __attribute__((aligned(2 * sizeof(float)), may_alias)) {
    gp_lanes re, im;
} gp_point;

GP_LANES_INLINE gp_point gp_point_of(gp_lanes re, gp_lanes im) {
    gp_point bins = {re, im};
    return bins;
}

GP_LANES_INLINE gp_point gp_point_add(gp_point a, gp_point b) {
    return gp_point_of(a.re + b.re, a.im + b.im);
}

GP_LANES_INLINE gp_point gp_point_subtract(gp_point a, gp_point b) {
    return gp_point_of(a.re - b.re, a.im - b.im);
}

GP_LANES_INLINE gp_point gp_point_multiply(gp_point a, gp_point b) {
    return gp_point_of(gp_lanes_fma(a.re, b.re, -(a.im * b.im)),
                       gp_lanes_fma(a.re, b.im, a.im * b.re));
}

GP_LANES_INLINE gp_point gp_point_turn(gp_point a, float re, float im) {
    return gp_point_multiply(a, gp_point_of(gp_lanes_of(re), gp_lanes_of(im)));
}

/* a + weight * b */
GP_LANES_INLINE gp_point gp_point_add_scaled(gp_point a, float weight, gp_point b) {
    return gp_point_of(gp_lanes_fma(gp_lanes_of(weight), b.re, a.re),
                       gp_lanes_fma(gp_lanes_of(weight), b.im, a.im));
}

GP_LANES_INLINE gp_point gp_point_times_minus_i(gp_point a) {
    return gp_point_of(a.im, -a.re);
}

/* Between two of these, a forward transform is an inverse one. */
GP_LANES_INLINE gp_point gp_point_swap(gp_point a) {
    return gp_point_of(a.im, a.re);
}

GP_LANES_INLINE void gp_dft2(gp_point *v) {
    gp_point first = v[0];
    v[0] = gp_point_add(first, v[1]);
    v[1] = gp_point_subtract(first, v[1]);
}

GP_LANES_INLINE void gp_dft3(gp_point *v) {
    const float sin60 = 0.866025404F;
    gp_point sum = gp_point_add(v[1], v[2]), even = gp_point_add_scaled(v[0], -0.5F, sum);
    gp_point odd = gp_point_times_minus_i(gp_point_subtract(v[1], v[2]));
    v[0] = gp_point_add(v[0], sum);
    v[1] = gp_point_add_scaled(even, sin60, odd);
    v[2] = gp_point_add_scaled(even, -sin60, odd);
}

GP_LANES_INLINE void gp_dft4(gp_point *v) {
    gp_point sum02 = gp_point_add(v[0], v[2]), even = gp_point_subtract(v[0], v[2]);
    gp_point sum13 = gp_point_add(v[1], v[3]);
    gp_point odd = gp_point_times_minus_i(gp_point_subtract(v[1], v[3]));
    v[0] = gp_point_add(sum02, sum13);
    v[1] = gp_point_add(even, odd);
    v[2] = gp_point_subtract(sum02, sum13);
    v[3] = gp_point_subtract(even, odd);
}

/* The odd parts are kept divided by sin 72, which the last fused products put back. */
GP_LANES_INLINE void gp_dft5(gp_point *v) {
    const float half_cosine_gap = 0.559016994F, sin72 = 0.951056516F, sine_ratio = 0.618033989F;
    gp_point sum14 = gp_point_add(v[1], v[4]), sum23 = gp_point_add(v[2], v[3]);
    gp_point odd14 = gp_point_times_minus_i(gp_point_subtract(v[1], v[4]));
    gp_point odd32 = gp_point_times_minus_i(gp_point_subtract(v[3], v[2]));
    gp_point sum = gp_point_add(sum14, sum23), gap = gp_point_subtract(sum14, sum23);
    gp_point middle = gp_point_add_scaled(v[0], -0.25F, sum);
    gp_point even1 = gp_point_add_scaled(middle, half_cosine_gap, gap);
    gp_point even2 = gp_point_add_scaled(middle, -half_cosine_gap, gap);
    gp_point odd1 = gp_point_add_scaled(odd14, -sine_ratio, odd32);
    gp_point odd2 = gp_point_add_scaled(odd32, sine_ratio, odd14);
    v[0] = gp_point_add(v[0], sum);
    v[1] = gp_point_add_scaled(even1, sin72, odd1);
    v[2] = gp_point_add_scaled(even2, sin72, odd2);
    v[3] = gp_point_add_scaled(even2, -sin72, odd2);
    v[4] = gp_point_add_scaled(even1, -sin72, odd1);
}

GP_LANES_INLINE void gp_dft_small(gp_point *v, int count) {
    if (count == 2)
        gp_dft2(v);
    else if (count == 3)
        gp_dft3(v);
    else if (count == 4)
        gp_dft4(v);
    else if (count == 5)
        gp_dft5(v);
}

/* a * exp(-2 pi i k / n), for the k that the butterflies of 8, 9 and 16 need. */
GP_LANES_INLINE gp_point gp_point_inner_turn(gp_point a, int k, int n) {
    const float c9[] = {1, 0.766044443F, 0.173648178F, -0.5F, -0.939692621F};
    const float s9[] = {0, 0.642787610F, 0.984807753F, 0.866025404F, 0.342020143F};
    const float c16[] = {1, 0.923879533F, 0.707106781F, 0.382683432F, 0};
    if (k == 0)
        return a;
    int sixteenths = k * 16 / n, within = sixteenths % 4;
    float re = n == 9 ? c9[k] : c16[within], im = n == 9 ? -s9[k] : -c16[4 - within];
    if (n == 9 || within)
        a = gp_point_turn(a, re, im);
    if (n == 9 || sixteenths < 4)
        return a;
    return sixteenths < 8 ? gp_point_times_minus_i(a) : gp_point_of(-a.re, -a.im);
}

/* The transform of p * q bins. Where p and q share no factor, Good's order needs no twiddles. */
GP_LANES_INLINE void gp_dft(gp_point *v, int p, int q) {
    int n = p * q;
    bool coprime = q % p != 0;
    gp_point grid[4][5], line[5];
    GP_LANES_UNROLL
    for (int b = 0; b < q; b++) {
        GP_LANES_UNROLL
        for (int a = 0; a < p; a++)
            line[a] = v[coprime ? (q * a + p * b) % n : q * a + b];
        gp_dft_small(line, p);
        GP_LANES_UNROLL
        for (int k = 0; k < p; k++)
            grid[k][b] = coprime ? line[k] : gp_point_inner_turn(line[k], k * b, n);
    }
    GP_LANES_UNROLL
    for (int k = 0; k < p; k++)
        gp_dft_small(grid[k], q);
    GP_LANES_UNROLL
    for (int k = 0; k < n; k++)
        v[k] = grid[k % p][coprime ? k % q : k / p];
}

/* Bin j of a butterfly, times its twiddle. */
GP_LANES_INLINE gp_point gp_twiddled(gp_point bin, int j, const gp_complex *twiddles) {
    if (j == 0)
        return bin;
    gp_complex twiddle = gp_load_twiddle(twiddles + j - 1);
    return gp_point_turn(bin, twiddle.re, twiddle.im);
}

/* One butterfly of a stage, in place, on bins that lie `step` apart. */
GP_LANES_INLINE void gp_butterfly(gp_point *at, int step, int p, int q, bool inverse,
                                  const gp_complex *twiddles) {
    gp_point v[GP_FOURIER_MAX_RADIX], *next = at;
    GP_LANES_UNROLL
    for (int j = 0; j < p * q; j++, next += step)
        v[j] = inverse ? gp_point_swap(*next) : gp_twiddled(*next, j, twiddles);
    if (q == 1)
        gp_dft_small(v, p);
    else
        gp_dft(v, p, q);
    GP_LANES_UNROLL
    for (int j = 0; j < p * q; j++, at += step)
        *at = inverse ? gp_point_swap(gp_twiddled(v[j], j, twiddles)) : v[j];
}

#endif
