/* The mask of the samples of in[0] that are above a level, or not above it; a NaN is neither. The
 * level is the double in in[1], or without that the one in the arguments. */
#ifndef GP_KERNELS_THRESHOLD_H
#define GP_KERNELS_THRESHOLD_H

#include "kernels/common/op.h"
#include "kernels/measure/moments.h"

typedef struct {
    double level;
    bool invert;
} gp_threshold_args;

typedef struct {
    gp_view in, levels, out; /* `levels` has no data if there are none */
    gp_threshold_args args;
} gp_threshold_kernel_args;

enum { GP_THRESHOLD_THREADS = 256, GP_THRESHOLD_SAMPLES = 16 /* for each thread */ };

/* The same comparison within the samples' own type. */
typedef struct {
    uint32_t word;
    bool invert;
} gp_cut;

GP_INLINE gp_cut gp_cut_of(const gp_threshold_kernel_args *a, gp_dtype dtype, int item) {
    double level =
        a->levels.data ? *(const double *)gp_view_row(&a->levels, item, 0) : a->args.level;
    gp_cut cut = {0, a->args.invert};
    if (dtype == GP_F32) {
        uint32_t ordinal = gp_word_ordinal(gp_float_bits((float)level), GP_F32);
        cut.word = gp_ordinal_word(ordinal - ((double)(float)level > level), GP_F32);
        return cut;
    }
    uint32_t top = UINT32_MAX >> (32 - 8 * gp_dtype_bytes(dtype));
    cut.word = level < 0 || level >= top ? top : (uint32_t)level;
    cut.invert ^= level < 0; /* all are above it, as none is above the top */
    return cut;
}

GP_INLINE uint8_t gp_cut_sample(gp_cut cut, const void *row, gp_dtype dtype, int64_t x) {
    if (dtype == GP_F32) {
        float sample = ((const float *)row)[x], level = gp_bits_float(cut.word);
        return (cut.invert ? sample <= level : sample > level) ? 255 : 0;
    }
    bool above = dtype == GP_U8    ? ((const uint8_t *)row)[x] > (uint8_t)cut.word
                 : dtype == GP_U16 ? ((const uint16_t *)row)[x] > (uint16_t)cut.word
                                   : ((const uint32_t *)row)[x] > cut.word;
    return above != cut.invert ? 255 : 0;
}

GP_INLINE gp_threshold_kernel_args gp_threshold_kernel_args_of(const gp_call *call) {
    gp_threshold_kernel_args kernel_args = {call->in[0], call->in[call->inputs - 1], call->out,
                                            *(const gp_threshold_args *)call->args};
    if (call->inputs == 1)
        kernel_args.levels.data = NULL;
    return kernel_args;
}

GP_ISA_DECLARE(gp_rows_fn, gp_threshold_rows);
extern const gp_op gp_op_threshold;

#endif
