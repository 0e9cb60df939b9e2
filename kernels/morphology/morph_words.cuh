/* What the morphology kernels work on: 32-bit words of keys, such that the sample wanted has the
 * greatest key. A key is its sample, inverted or negated for erosion. Samples of 8 and 16 bits go
 * two to a word, since that is the narrowest maximum that GPUs have in hardware. */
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

template <class T>
struct words {
    static constexpr bool IS_FLOAT = std::is_same_v<T, float>;
    static constexpr int SAMPLES = sizeof(T) < 4 ? 2 : 1;
    static constexpr uint32_t NONE = IS_FLOAT ? 0xFFFFFFFFU : 0; /* the key of no sample */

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

    GP_DEVICE uint32_t only(uint32_t keys, uint32_t bits) {
        return IS_FLOAT ? keys | ~bits : keys & bits;
    }

    GP_DEVICE uint32_t load_word(const T *from) {
        if constexpr (sizeof(T) == 1)
            return __byte_perm(__ldg((const uint16_t *)from), 0, 0x4140);
        return __ldg((const uint32_t *)from);
    }

    GP_DEVICE quad load_quad(const T *from) {
        if constexpr (sizeof(T) > 1)
            return gp_load<QUAD>((const uint32_t *)from);
        auto bytes = gp_load<2>((const uint32_t *)from);
        return {{__byte_perm(bytes.at[0], 0, 0x4140), __byte_perm(bytes.at[0], 0, 0x4342),
                 __byte_perm(bytes.at[1], 0, 0x4140), __byte_perm(bytes.at[1], 0, 0x4342)}};
    }

    GP_DEVICE void store_quad(T *to, const quad &q) {
        if constexpr (sizeof(T) > 1)
            gp_store((uint32_t *)to, q);
        else
            gp_store<2>((uint32_t *)to, {{__byte_perm(q.at[0], q.at[1], 0x6420),
                                          __byte_perm(q.at[2], q.at[3], 0x6420)}});
    }

    /* Stores the samples that `keys` stand for, or their difference from those of the image. That
     * is never negative, so only padding can borrow, and only from padding. */
    GP_DEVICE void finish(const gp_morph_args &args, T *to, quad keys, const quad &image) {
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            uint32_t own = image.at[i] ^ flip(args), &key = keys.at[i];
            if (!args.subtract)
                key ^= flip(args);
            else
                key = IS_FLOAT ? gp_float_bits(gp_bits_float(own) - gp_bits_float(key)) : own - key;
        }
        store_quad(to, keys);
    }

    /* What finish() needs of the image at an offset in the item's plane. */
    GP_DEVICE quad load_image(const gp_morph_launch &a, int item, int64_t offset) {
        if (!a.args.subtract)
            return {};
        return load_quad((const T *)gp_view_row(&a.image, item, 0) + offset);
    }
};

/* A block's place: blockIdx.x counts the tiles of a plane row by row, and blockIdx.y the items. */
GP_DEVICE int tile_left(const gp_morph_launch &a) {
    return (int)(blockIdx.x % (unsigned)a.tiles_across) * a.tile_width;
}

GP_DEVICE int tile_top(const gp_morph_launch &a) {
    return (int)(blockIdx.x / (unsigned)a.tiles_across) * a.tile_height;
}

/* Defines morph_FUNCTION_uint8 and so on, which call `function<T>(a)`. The rest are launch bounds.
 */
#define GP_MORPH_KERNEL(name, T, function, ...)                                                    \
    GP_KERNEL(name, gp_morph_launch, __VA_ARGS__) {                                                \
        if (a.out.map[blockIdx.y] >= 0)                                                            \
            function<T>(a);                                                                        \
    }
#define GP_MORPH_KERNELS(function, ...)                                                            \
    GP_MORPH_KERNEL(morph_##function##_uint8, uint8_t, function, __VA_ARGS__)                      \
    GP_MORPH_KERNEL(morph_##function##_uint16, uint16_t, function, __VA_ARGS__)                    \
    GP_MORPH_KERNEL(morph_##function##_float32, float, function, __VA_ARGS__)                      \
    GP_MORPH_KERNEL(morph_##function##_uint32, uint32_t, function, __VA_ARGS__)

#endif
