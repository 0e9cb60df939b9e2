#include "kernels/linear/taps.h"
#include "kernels/linear/zfilter.h"

GP_INLINE void sum_planes(gp_dtype dtype, const gp_tap *taps, int count, float divisor,
                          int64_t samples, float *out) {
    enum { BLOCK = GP_TAP_VECTORS * GP_FLOATS };
    int64_t x = 0;
    for (; x + BLOCK <= samples; x += BLOCK) {
        gp_vf32 sums[GP_TAP_VECTORS];
        gp_taps_sum(dtype, taps, count, x, sums);
        GP_UNROLLED
        for (int i = 0; i < GP_TAP_VECTORS; i++)
            gp_floats_store(out + x + i * GP_FLOATS, gp_floats_divided(sums[i], divisor));
    }
    for (; x < samples; x++) {
        float sum = -0.0F;
        for (int k = 0; k < count; k++)
            sum = fmaf(taps[k].weight, gp_sample_float(taps[k].row, dtype, x), sum);
        out[x] = sum / divisor;
    }
}

void GP_ISA(gp_zfilter_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    const gp_view *in = &call->in[0];
    const gp_zfilter_args *args = call->args;
    const float *weights = call->constants;
    const char *first = gp_view_row(in, item, y0);
    gp_tap *taps = scratch;
    int count = 0;
    for (int k = 0; k <= 2 * args->radius; k++) {
        int plane = gp_zfilter_plane(args, in->depth, call->items.at[item].z, k);
        if (plane >= 0)
            taps[count++] = (gp_tap){first + plane * in->plane_bytes, weights[k]};
    }
    GP_FOR_DTYPE(in->dtype, sum_planes, taps, count, args->divisor, (int64_t)(y1 - y0) * in->width,
                 gp_view_row(&call->out, item, y0));
}
