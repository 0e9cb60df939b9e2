/* For kernels in which each thread takes 32 pixels of a bit mask (see bits.h), in raster order,
 * and blockIdx.y is the item. */
#ifndef GP_KERNELS_WORDS_CUH
#define GP_KERNELS_WORDS_CUH

#include "kernels/common/device.cuh"

struct gp_word {
    const uint32_t *at;
    uint32_t bits;
    int row, column; /* the column counts words */
    uint32_t pair;   /* half the first pixel's offset in the output */
    int room;        /* of its pixels, how many the output's pitch holds; 0 past the last row */
};

GP_DEVICE int gp_words_per_row(const gp_view &out) {
    return (out.width + 31U) / 32;
}

GP_DEVICE gp_word gp_own_word(const gp_view &in, const gp_view &out, int rows) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x, per_row = gp_words_per_row(out);
    gp_word word = {};
    word.row = index / per_row;
    word.column = index % per_row;
    if (word.row < rows) {
        word.at = (const uint32_t *)gp_view_row(&in, blockIdx.y, word.row) + word.column;
        word.bits = *word.at;
        word.pair = (uint32_t)word.row * (out.pitch / 2) + word.column * 16;
        word.room = min(out.pitch - word.column * 32, 32);
    }
    return word;
}

GP_DEVICE int gp_top_bit(uint32_t bits) {
    return 31 - __clz(bits);
}

/* Bits 0 to `bit`. */
GP_DEVICE uint32_t gp_bits_through(int bit) {
    return ~0U >> (31 - bit);
}

/* Writes the 4-byte samples of a warp's words with coalesced stores. All lanes call
 * `quad(lane, bits, first)` together, for pixels `first` to `first + 3` of that lane's word. */
template <class T, class Quad>
GP_DEVICE void gp_paint_words(T *out, const gp_word &word, Quad quad) {
    int first = threadIdx.x % 8 * 4;
#pragma unroll
    for (int repeat = 0; repeat < 8; repeat++) {
        int lane = repeat * 4 + threadIdx.x % 32 / 8;
        uint32_t pair = __shfl_sync(GP_ALL_LANES, word.pair, lane);
        int room = __shfl_sync(GP_ALL_LANES, word.room, lane);
        gp_pack<T, 4> samples = quad(lane, __shfl_sync(GP_ALL_LANES, word.bits, lane), first);
        if (first < room)
            gp_store_pack(out + (size_t)pair * 2 + first, samples);
    }
}

#endif
