#include "kernels/common/vector.h"
#include "kernels/measure/levels/confine.h"

/* A row goes through a buffer of words, so that each loop knows one type and is vectorised. */
enum { CHUNK = 1024 };

#define BY_DTYPE(function, dtype, ...)                                                             \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_U32 ? function(GP_U32, __VA_ARGS__)                                           \
                         : function(GP_F32, __VA_ARGS__))

GP_INLINE void load(gp_dtype dtype, const void *row, int64_t x, int count, bool as_floats,
                    uint32_t *restrict words) {
    for (int i = 0; as_floats && i < count; i++)
        words[i] = gp_confined_word(gp_word_at(row, dtype, x + i), dtype, GP_F32);
    for (int i = 0; !as_floats && i < count; i++)
        words[i] = gp_word_at(row, dtype, x + i);
}

GP_INLINE void blank(gp_dtype dtype, const void *mask, int64_t x, int count, uint32_t outside,
                     uint32_t *restrict words) {
    for (int i = 0; i < count; i++) {
        uint32_t kept = (uint32_t)gp_word_is_zero(gp_word_at(mask, dtype, x + i), dtype) - 1;
        words[i] = (words[i] & kept) | (outside & ~kept);
    }
}

GP_INLINE void store(gp_dtype dtype, void *row, int64_t x, int count,
                     const uint32_t *restrict words) {
    for (int i = 0; i < count; i++)
        gp_word_put(row, dtype, x + i, words[i]);
}

void GP_ISA(gp_confine_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_confine_kernel_args a = gp_confine_kernel_args_of(call);
    uint32_t words[CHUNK];
    for (int y = y0; y < y1; y++) {
        const void *in = gp_view_row(&a.in, item, y), *mask = gp_view_row(&a.mask, item, y);
        void *out = gp_view_row(&a.out, item, y);
        for (int64_t x = 0; x < a.out.width; x += CHUNK) {
            int count = (int)GP_MIN(a.out.width - x, CHUNK);
            if (a.has_samples)
                BY_DTYPE(load, a.in.dtype, in, x, count, a.out.dtype == GP_F32, words);
            else
                for (int i = 0; i < count; i++)
                    words[i] = a.args.inside;
            BY_DTYPE(blank, a.mask.dtype, mask, x, count, a.args.outside, words);
            BY_DTYPE(store, a.out.dtype, out, x, count, words);
        }
    }
}
