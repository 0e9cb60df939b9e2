#include "kernels/common/vector.h"
#include "kernels/measure/levels/threshold.h"

GP_INLINE void cut_row(gp_cut cut, const void *in, gp_dtype dtype, uint8_t *out, int width) {
#pragma omp simd
    for (int x = 0; x < width; x++)
        out[x] = gp_cut_sample(cut, in, dtype, x);
}

GP_INLINE void cut_rows(const gp_threshold_kernel_args *a, gp_dtype dtype, int item, int y0,
                        int y1) {
    gp_cut cut = gp_cut_of(a, dtype, item);
    for (int y = y0; y < y1; y++) {
        const void *in = gp_view_row(&a->in, item, y);
        uint8_t *out = gp_view_row(&a->out, item, y);
        if (cut.invert)
            cut_row((gp_cut){cut.word, true}, in, dtype, out, a->out.width);
        else
            cut_row((gp_cut){cut.word, false}, in, dtype, out, a->out.width);
    }
}

void GP_ISA(gp_threshold_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_threshold_kernel_args a = gp_threshold_kernel_args_of(call);
    if (a.in.dtype == GP_U8)
        cut_rows(&a, GP_U8, item, y0, y1);
    else if (a.in.dtype == GP_U16)
        cut_rows(&a, GP_U16, item, y0, y1);
    else if (a.in.dtype == GP_U32)
        cut_rows(&a, GP_U32, item, y0, y1);
    else
        cut_rows(&a, GP_F32, item, y0, y1);
}
