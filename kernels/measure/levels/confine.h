/* Chooses between two values by a mask of any type, which is the last input. Where that is zero the
 * output is `outside`. Elsewhere, a NaN included, it is the sample of in[0], in the same type or as
 * a float; or `inside`, if the mask is the only input. */
#ifndef GP_KERNELS_CONFINE_H
#define GP_KERNELS_CONFINE_H

#include "kernels/common/op.h"
#include "kernels/stacks/typed.h"

typedef struct {
    uint32_t inside, outside; /* words of the output's type, as in typed.h */
} gp_confine_args;

typedef struct {
    gp_view in, mask, out;
    bool has_samples;
    gp_confine_args args;
} gp_confine_kernel_args;

enum { GP_CONFINE_THREADS = 256, GP_CONFINE_SAMPLES = 8 /* for each thread */ };

GP_INLINE bool gp_word_is_zero(uint32_t word, gp_dtype dtype) {
    return (dtype == GP_F32 ? word & 0x7FFFFFFF : word) == 0;
}

GP_INLINE uint32_t gp_confined_word(uint32_t word, gp_dtype from, gp_dtype to) {
    return from == to ? word : gp_float_bits((float)word);
}

GP_INLINE gp_confine_kernel_args gp_confine_kernel_args_of(const gp_call *call) {
    gp_confine_kernel_args kernel_args = {call->in[0], call->in[call->inputs - 1], call->out,
                                          call->inputs > 1, *(const gp_confine_args *)call->args};
    return kernel_args;
}

GP_ISA_DECLARE(gp_rows_fn, gp_confine_rows);
extern const gp_op gp_op_confine;

#endif
