/* What the morphology kernels work on: 32-bit words of ordinals, such that the sample wanted has
 * the greatest ordinal. An ordinal is its sample, inverted or negated for erosion. Samples of 8 and
 * 16 bits go two to a word, since that is the narrowest maximum that GPUs have in hardware. */
#ifndef GP_KERNELS_MORPH_WORDS_CUH
#define GP_KERNELS_MORPH_WORDS_CUH

#include "kernels/common/device.cuh"
#include "kernels/common/sample.h"
#include "kernels/morphology/morph.h"

#include <type_traits>

constexpr int QUAD = GP_MORPH_QUAD;
using quad = gp_pack<uint32_t, QUAD>;

/* For __byte_perm(a, b, ...): the low halves of both, the high halves, and the middle two. */
constexpr unsigned LOW_HALVES = 0x5410, HIGH_HALVES = 0x7632, INNER_HALVES = 0x5432;
/* Two bytes of `a` widened to halves, if `b` is 0; and the four halves narrowed again. */
constexpr unsigned LOW_BYTES = 0x4140, HIGH_BYTES = 0x4342, EVEN_BYTES = 0x6420;

/* A store to global memory that the compiler does not split. */
template <class Vector>
GP_DEVICE void store_whole(Vector *to, Vector value) {
#ifdef __CUDA_ARCH__
    __stwb(to, value);
#else
    *to = value;
#endif
}

/* Some columns of a plane, whose rows repeat beyond its top and bottom. */
template <class T>
struct column_strip {
    const char *first;
    uint32_t pitch_bytes;
    int last;

    __device__ __forceinline__ column_strip(const gp_view &view, const void *plane, int x)
        : first((const char *)((const T *)plane + x)), pitch_bytes(view.pitch * sizeof(T)),
          last(view.height - 1) {
#ifdef __CUDA_ARCH__
        asm("" : "+l"(first)); /* or the compiler adds the plane's address anew for every row */
#endif
    }

    __device__ __forceinline__ const T *row(int y, int dy) const {
#if __CUDA_ARCH__ >= 900
        uint32_t nearest = __viaddmin_s32_relu(y, dy, last);
#else
        uint32_t nearest = gp_morph_clamp(y + dy, last + 1);
#endif
        return (const T *)(first + (uint64_t)nearest * pitch_bytes);
    }
};

namespace {

template <class T>
struct words {
    static constexpr bool IS_FLOAT = std::is_same_v<T, float>;
    static constexpr int SAMPLES = sizeof(T) < 4 ? 2 : 1;
    static constexpr uint32_t NONE = IS_FLOAT ? 0xFFFFFFFFU : 0; /* the ordinal of no sample */

    GP_DEVICE uint32_t flip(const gp_morph_args &args) {
        return !args.erode ? 0 : IS_FLOAT ? 0x80000000U : sizeof(T) == 1 ? 0x00FF00FFU : ~0U;
    }

    GP_DEVICE uint32_t join(uint32_t a, uint32_t b) {
        if constexpr (SAMPLES == 2)
            return __vmaxu2(a, b);
        if constexpr (!IS_FLOAT)
            return a > b ? a : b;
        float x = gp_bits_float(a), y = gp_bits_float(b);
#ifdef __CUDA_ARCH__
        return gp_float_bits(fmaxf(x, y)); /* skips NaN, and puts +0 above -0 */
#else
        return x == y ? a & b : x > y || y != y ? a : b;
#endif
    }

    GP_DEVICE uint32_t join(uint32_t a, uint32_t b, uint32_t c) {
#if __CUDA_ARCH__ >= 900
        if constexpr (SAMPLES == 2)
            return __vimax3_u16x2(a, b, c);
#endif
        return join(join(a, b), c);
    }

    /* The bits of the word at column x that are not padding. */
    GP_DEVICE uint32_t inside(int x, int width) {
        return x < 0 || x >= width ? 0 : x + SAMPLES > width ? 0xFFFFU : ~0U;
    }

    GP_DEVICE uint32_t only(uint32_t ordinals, uint32_t bits) {
        return IS_FLOAT ? ordinals | ~bits : ordinals & bits;
    }

    GP_DEVICE uint32_t load_word(const T *from) {
        if constexpr (sizeof(T) == 1)
            return __byte_perm(__ldg((const uint16_t *)from), 0, LOW_BYTES);
        return __ldg((const uint32_t *)from);
    }

    GP_DEVICE quad load_quad(const T *from) {
        if constexpr (sizeof(T) > 1) {
            uint4 all = __ldg((const uint4 *)from);
            return {{all.x, all.y, all.z, all.w}};
        }
        uint2 bytes = __ldg((const uint2 *)from);
        return {{__byte_perm(bytes.x, 0, LOW_BYTES), __byte_perm(bytes.x, 0, HIGH_BYTES),
                 __byte_perm(bytes.y, 0, LOW_BYTES), __byte_perm(bytes.y, 0, HIGH_BYTES)}};
    }

    GP_DEVICE void store_quad(T *to, const quad &q) {
        if constexpr (sizeof(T) > 1)
            store_whole((uint4 *)to, make_uint4(q.at[0], q.at[1], q.at[2], q.at[3]));
        else
            store_whole((uint2 *)to, make_uint2(__byte_perm(q.at[0], q.at[1], EVEN_BYTES),
                                                __byte_perm(q.at[2], q.at[3], EVEN_BYTES)));
    }

    /* Subtracts packed samples in one go. No real difference is negative, so a borrow between the
     * halves happens only within the padding. */
    GP_DEVICE uint32_t difference(uint32_t a, uint32_t b) {
        return IS_FLOAT ? gp_float_bits(gp_bits_float(a) - gp_bits_float(b)) : a - b;
    }
};

} // namespace

/* Writes the samples that ordinals(i) stands for, or their difference from those of the image, at
 * column x of the rows y + i * STEP that exist. */
template <class T, int COUNT, int STEP, class Ordinals>
GP_DEVICE void write_rows(const gp_morph_kernel_args &a, int x, int y, Ordinals ordinals) {
    using W = words<T>;
    int rows = x < a.out.width ? a.out.height - y : 0;
    uint32_t flip = W::flip(a.args);
    column_strip<T> out(a.out, gp_view_row(&a.out, blockIdx.y, 0), x);
    auto write = [&](auto sample) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            quad result = ordinals(i);
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                result.at[k] = sample(i, k, result.at[k]);
            T *to = (T *)out.row(y, i * STEP);
            if (i * STEP < rows)
                W::store_quad(to, result);
        }
    };
    if (rows <= 0)
        return;
    if (!a.args.subtract)
        return write([&](int, int, uint32_t ordinal) { return ordinal ^ flip; });
    column_strip<T> image(a.image, gp_view_row(&a.image, blockIdx.y, 0), x);
    quad own[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        own[i] = W::load_quad(image.row(y, i * STEP));
    write([&](int i, int k, uint32_t ordinal) {
        return W::difference(own[i].at[k] ^ flip, ordinal);
    });
}

/* A block's place: blockIdx.x counts the tiles of a plane row by row, and blockIdx.y the items. */
GP_DEVICE int tile_left(const gp_morph_kernel_args &a) {
    return (int)(blockIdx.x % (unsigned)a.tiles_across) * a.tile_width;
}

GP_DEVICE int tile_top(const gp_morph_kernel_args &a) {
    return (int)(blockIdx.x / (unsigned)a.tiles_across) * a.tile_height;
}

/* Defines morph_FUNCTION_uint8 and so on, which call `function<T>(a)`. The rest are launch bounds.
 */
#define GP_MORPH_KERNEL(name, T, function, ...)                                                    \
    GP_KERNEL(name, gp_morph_kernel_args, __VA_ARGS__) {                                           \
        if (a.out.map[blockIdx.y] >= 0)                                                            \
            function<T>(a);                                                                        \
    }
#define GP_MORPH_KERNELS(function, ...)                                                            \
    GP_MORPH_KERNEL(morph_##function##_uint8, uint8_t, function, __VA_ARGS__)                      \
    GP_MORPH_KERNEL(morph_##function##_uint16, uint16_t, function, __VA_ARGS__)                    \
    GP_MORPH_KERNEL(morph_##function##_float32, float, function, __VA_ARGS__)                      \
    GP_MORPH_KERNEL(morph_##function##_uint32, uint32_t, function, __VA_ARGS__)

#endif
