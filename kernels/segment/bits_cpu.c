#include "kernels/common/lanes.h"
#include "kernels/segment/bits.h"

typedef struct {
    const char *in, *top;
    const uint64_t *mask;
    uint64_t *out;
    int width;
} bits_row;

/* Zeros or peaks among `count` samples from `first` on. */
GP_INLINE uint64_t test_word(const bits_row *row, gp_dtype dtype, bool peak, int first, int count,
                             const gp_bits_args *args) {
    const char *in = row->in + (size_t)first * gp_dtype_bytes(dtype);
    const char *top = row->top + (size_t)first * gp_dtype_bytes(dtype);
    _Alignas(64) uint8_t truth[64] = {0};
#pragma omp simd
    for (int x = 0; x < count; x++)
        truth[x] = (uint8_t) - (peak ? gp_bits_is_peak(in, top, dtype, x, args)
                                     : gp_bits_is_sought(in, dtype, x, args));
    uint64_t word = 0;
    for (int x = 0; x < 64; x += GP_VECTOR_BYTES)
        word |= gp_byte_signs(*(const gp_vu8 *)(truth + x)) << x;
    return word;
}

GP_INLINE uint64_t allowed_bits(const bits_row *row, int word) {
    return row->mask ? row->mask[word] : UINT64_MAX >> (64 - GP_MIN(row->width - word * 64, 64));
}

static void allow_row(bits_row row) {
    for (int i = 0; i * 64 < row.width; i++)
        row.out[i] = allowed_bits(&row, i);
}

GP_INLINE void pack_row(bits_row row, gp_dtype dtype, bool peak, gp_bits_args args) {
    uint64_t flip = args.test == GP_BITS_NONZERO ? UINT64_MAX : 0;
    int whole = row.width / 64, rest = row.width % 64;
    for (int i = 0; i < whole; i++) {
        uint64_t allowed = row.mask ? row.mask[i] : UINT64_MAX;
        row.out[i] =
            allowed ? allowed & (test_word(&row, dtype, peak, i * 64, 64, &args) ^ flip) : 0;
    }
    if (rest)
        row.out[whole] = allowed_bits(&row, whole) &
                         (test_word(&row, dtype, peak, whole * 64, rest, &args) ^ flip);
}

GP_INLINE void pack_any(bits_row row, gp_dtype dtype, bool peak, gp_bits_args args) {
    if (dtype == GP_U8)
        pack_row(row, GP_U8, peak, args);
    else if (dtype == GP_U16)
        pack_row(row, GP_U16, peak, args);
    else if (dtype == GP_U32)
        pack_row(row, GP_U32, peak, args);
    else
        pack_row(row, GP_F32, peak, args);
}

void GP_ISA(gp_bits_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_bits_args args = *(const gp_bits_args *)call->args;
    bool peak = args.test == GP_BITS_PEAK;
    for (int y = y0; y < y1; y++) {
        bits_row row = {
            .in = gp_view_row(&call->in[0], item, y),
            .top = gp_view_row(&call->in[peak], item, y),
            .mask = args.masked ? gp_view_row(&call->in[call->inputs - 1], item, y) : NULL,
            .out = gp_view_row(&call->out, item, y),
            .width = call->in[0].width,
        };
        if (args.test == GP_BITS_ALL)
            allow_row(row);
        else if (peak)
            pack_any(row, call->in[0].dtype, true, args);
        else
            pack_any(row, call->in[0].dtype, false, args);
    }
}
