/* The sample with the highest score, the first on a tie. A *candidate* is a GP_U64 with the order
 * of its score above the bits of its sample.
 *
 * gp_op_best_pair  Makes candidates of the samples in[0] and the scores in[1].
 * gp_op_best_fold  A reduction, which keeps the best.
 * gp_op_best_take  Gives their samples. */
#ifndef GP_KERNELS_BEST_H
#define GP_KERNELS_BEST_H

#include "kernels/common/op.h"
#include "kernels/measure/percentiles.h"
#include "kernels/stacks/typed.h"

typedef struct {
    gp_view in, score, out;
    const gp_item *items;
} gp_best_kernel_args;

enum { GP_BEST_THREADS = 256 };

/* NaN loses to everything, and the two zeros tie. */
GP_INLINE uint64_t gp_best_candidate(uint32_t sample, uint32_t score, gp_dtype score_type) {
    bool is_zero = score_type == GP_F32 && score << 1 == 0;
    uint32_t order = gp_word_ordinal(is_zero ? 0 : score, score_type);
    return (uint64_t)(gp_word_is_nan(score, score_type) ? 0 : order) << 32 | sample;
}

GP_INLINE uint64_t gp_best_of(uint64_t earlier, uint64_t later) {
    return later >> 32 > earlier >> 32 ? later : earlier;
}

GP_ISA_DECLARE(gp_rows_fn, gp_best_pair_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_best_fold_rows);
GP_ISA_DECLARE(gp_rows_fn, gp_best_take_rows);
extern const gp_op gp_op_best_pair, gp_op_best_fold, gp_op_best_take;

#endif
