/* Each thread walks down eight columns and writes a byte of each row's weak and strong bits. It
 * works out the strengths of the two columns beside them itself, so threads share nothing. */
#include "kernels/edges/canny.h"
#include "kernels/edges/sobel.cuh"

constexpr int N = 8, WITH_SIDES = N + 2;

struct slopes {
    float dx[WITH_SIDES], dy[WITH_SIDES];
};

/* An integer's bytes, placed in the low bits of the float 2^23, give that integer plus 2^23. Only
 * differences of samples are used, so the offset need never be removed. */
template <class T, int COUNT>
GP_DEVICE float offset_sample(const gp_pack<T, COUNT> &pack, int i) {
    if constexpr (sizeof(T) == sizeof(float)) {
        return pack.at[i];
    } else {
        constexpr int EACH = 4 / sizeof(T);
        uint32_t word = 0, first = i % EACH * sizeof(T);
        memcpy(&word, &pack.at[i / EACH * EACH], GP_MIN(sizeof pack, sizeof word));
        uint32_t selector = sizeof(T) == 1 ? 0x7440 + first : 0x7410 + 0x11 * first;
        return gp_bits_float(__byte_perm(word, 0x4B000000, selector));
    }
}

/* Gives the Sobel slopes of successive rows, loading one row ahead. */
template <class T>
struct sobel_source {
    const gp_view &view;
    const T *plane;
    int x;
    gp_row_segment<T, N, 2> ahead;
    float above[N + 4], row[N + 4];

    __device__ __forceinline__ void take(int next_y, float *out) {
        ahead.unpack(x, view.width, out, [](auto pack, int i) { return offset_sample(pack, i); });
        ahead.load(plane, view, x, next_y);
    }

    __device__ __forceinline__ void start(int y) {
        ahead.load(plane, view, x, y - 1);
        take(y, above);
        take(y + 1, row);
    }

    __device__ __forceinline__ slopes next(int y) {
        float below[N + 4];
        take(y + 2, below);
        slopes s;
#pragma unroll
        for (int i = 0; i < WITH_SIDES; i++) {
            s.dx[i] = gp_sobel_x(above + i + 1, row + i + 1, below + i + 1);
            s.dy[i] = gp_sobel_y(above + i + 1, below + i + 1);
        }
#pragma unroll
        for (int i = 0; i < N + 4; i++) {
            above[i] = row[i];
            row[i] = below[i];
        }
        return s;
    }
};

struct given_source {
    const gp_view &dx, &dy;
    int x;

    __device__ __forceinline__ void start(int) {
    }

    __device__ __forceinline__ void read(const gp_view &view, int y, float *out) const {
        gp_row_segment<float, N, 1> piece;
        piece.load((const float *)gp_view_row(&view, blockIdx.y, 0), view, x, y);
        piece.unpack(x, view.width, out, [](auto pack, int i) { return pack.at[i]; });
    }

    __device__ __forceinline__ slopes next(int y) const {
        slopes s;
        read(dx, y, s.dx);
        read(dy, y, s.dy);
        return s;
    }
};

template <class Strength>
struct measured {
    slopes s;
    Strength at[WITH_SIDES];
};

/* Both squares are exact, so fusing one of them changes nothing. Outside the image it is 0. */
template <bool SQUARED, class Strength>
GP_DEVICE void measure(const gp_view &in, int x, int y, measured<Strength> &m) {
#pragma unroll
    for (int i = 0; i < WITH_SIDES; i++) {
        Strength u = m.s.dx[i], v = m.s.dy[i];
        if constexpr (sizeof u == sizeof(float))
            m.at[i] = SQUARED ? fmaf(u, u, v * v) : fabsf(u) + fabsf(v);
        else
            m.at[i] = SQUARED ? fma(u, u, v * v) : fabs(u) + fabs(v);
    }
    m.at[0] = x ? m.at[0] : 0;
    int inside = (unsigned)y < (unsigned)in.height ? in.width - x : -1;
    if (inside > N)
        return;
#pragma unroll
    for (int i = 0; i < WITH_SIDES; i++)
        m.at[i] = i <= inside ? m.at[i] : 0;
}

/* The sign of a fused multiply-add is exact. */
GP_DEVICE bool is_peak(const double *above, const double *row, const double *below, float dx,
                       float dy) {
    bool level = fmaf(fabsf(dx), GP_TAN_LEVEL, -fabsf(dy)) > 0;
    bool steep = fmaf(fabsf(dx), -GP_TAN_STEEP, fabsf(dy)) > 0;
    bool rising = (int32_t)(gp_float_bits(dx) ^ gp_float_bits(dy)) < 0;
    double m = *row;
    bool across = (m > row[-1]) & (m >= row[1]), down = (m > above[0]) & (m >= below[0]);
    bool falls = (m > above[-1]) & (m > below[1]), rises = (m > above[1]) & (m > below[-1]);
    bool diagonal = (rising & rises) | (!rising & falls);
    return (level & across) | (steep & down) | (!level & !steep & diagonal);
}

/* For strengths that are small whole numbers: what one must be over to be a peak. A GPU compares at
 * half the speed at which it adds, and this takes half as many comparisons as is_peak. */
GP_DEVICE float rival_of(const float *above, const float *row, const float *below, float dx,
                         float dy) {
    float diagonal = dx * dy < 0 ? fmaxf(above[1], below[-1]) : fmaxf(above[-1], below[1]);
    float upright =
        fmaf(fabsf(dx), -GP_TAN_STEEP, fabsf(dy)) > 0 ? fmaxf(above[0], below[0] - 1) : diagonal;
    return fmaf(fabsf(dx), GP_TAN_LEVEL, -fabsf(dy)) > 0 ? fmaxf(row[-1], row[1] - 1) : upright;
}

GP_DEVICE uint32_t shift_in_sign(uint32_t bits, float value) {
    return __funnelshift_l(gp_float_bits(value), bits, 1);
}

template <bool SQUARED, class Strength, class Source>
GP_DEVICE void find_ridges(const gp_ridges_kernel_args &a, Source source, int x, int y0,
                           Strength low, Strength high) {
    uint8_t *out = (uint8_t *)gp_view_row(&a.out, blockIdx.y, 0) + x / 32 * 8 + x % 32 / 8;
    int y1 = min(y0 + GP_RIDGES_ROWS, a.in.height);
    measured<Strength> above, row = {}, below = {};
    source.start(y0 - 1);
#pragma unroll 3
    for (int y = y0 - 2; y < y1; y++) {
        above = row;
        row = below;
        below.s = source.next(y + 1);
        measure<SQUARED>(a.in, x, y + 1, below);
        if (y < y0)
            continue;
        uint32_t weak = 0, strong = 0;
#pragma unroll
        for (int i = N; i >= 1; i--) {
            const Strength *up = above.at + i, *own = row.at + i, *down = below.at + i;
            if constexpr (sizeof(Strength) == sizeof(float)) {
                float rival = rival_of(up, own, down, row.s.dx[i], row.s.dy[i]);
                weak = shift_in_sign(weak, fmaxf(rival, low) - *own);
                strong = shift_in_sign(strong, high - *own);
            } else {
                if (is_peak(up, own, down, row.s.dx[i], row.s.dy[i]) & (*own > low))
                    weak |= 1 << (i - 1);
                if (*own > high)
                    strong |= 1 << (i - 1);
            }
        }
        uint8_t *word = gp_below(out, y, a.out.pitch * 4);
        word[0] = weak;
        word[4] = strong & weak;
    }
}

/* `source_at(x)` makes the source of a thread's slopes. */
template <class Strength, class Maker>
GP_DEVICE void find_in_tile(const gp_ridges_kernel_args &a, Strength low, Strength high,
                            Maker source_at) {
    gp_corner corner = gp_tile_corner(a.in.width, GP_RIDGES_WIDTH, GP_RIDGES_HEIGHT);
    int x = corner.x + threadIdx.x % 32 * N, y = corner.y + threadIdx.x / 32 * GP_RIDGES_ROWS;
    if (a.out.map[blockIdx.y] < 0 || x >= 32 * gp_ridge_words(a.in.width) || y >= a.in.height)
        return;
    /* The threads that finish a row's last word from beyond the image find no strength. */
    auto source = source_at(x < a.in.width ? x : 0);
    if (a.args.squared)
        find_ridges<true>(a, source, x, y, low, high);
    else
        find_ridges<false>(a, source, x, y, low, high);
}

template <class T, class Strength>
GP_DEVICE void find_in_image(const gp_ridges_kernel_args &a, Strength low, Strength high) {
    find_in_tile(a, low, high, [&](int x) {
        return sobel_source<T>{a.in, (const T *)gp_view_row(&a.in, blockIdx.y, 0), x};
    });
}

GP_KERNEL(ridges_uint8, gp_ridges_kernel_args, GP_RIDGES_THREADS, 3) {
    find_in_image<uint8_t>(a, gp_whole_threshold(a.args.low), gp_whole_threshold(a.args.high));
}

GP_KERNEL(ridges_uint16, gp_ridges_kernel_args, GP_RIDGES_THREADS, 3) {
    find_in_image<uint16_t>(a, a.args.low, a.args.high);
}

GP_KERNEL(ridges_float32, gp_ridges_kernel_args, GP_RIDGES_THREADS, 3) {
    find_in_image<float>(a, a.args.low, a.args.high);
}

GP_KERNEL(ridges_given, gp_ridges_kernel_args, GP_RIDGES_THREADS, 3) {
    find_in_tile(a, a.args.low, a.args.high, [&](int x) { return given_source{a.in, a.dy, x}; });
}
