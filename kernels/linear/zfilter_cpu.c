#include "kernels/linear/floats.h"
#include "kernels/linear/zfilter.h"

enum {
    VECTORS = 8 /* enough to cover the latency of a multiply-add */,
    BLOCK = VECTORS * GP_FLOATS
};

GP_INLINE void sum_block(gp_dtype dtype, const gp_zfilter_tap *taps, int count, int64_t x,
                         gp_vf32 sums[VECTORS]) {
    GP_UNROLLED
    for (int i = 0; i < VECTORS; i++)
        sums[i] = gp_floats_all(-0.0F);
    for (const gp_zfilter_tap *tap = taps; tap < taps + count; tap++) {
        const char *at = (const char *)tap->row + x * (int64_t)gp_dtype_bytes(dtype);
        GP_UNROLLED
        for (int i = 0; i < VECTORS; i++)
            sums[i] = gp_floats_fma(gp_floats_all(tap->weight),
                                    gp_floats_load(at, dtype, i * GP_FLOATS), sums[i]);
    }
}

GP_INLINE void sum_planes(gp_dtype dtype, const gp_zfilter_tap *taps, int count, float divisor,
                          int64_t samples, float *out) {
    int64_t x = 0;
    for (; x + BLOCK <= samples; x += BLOCK) {
        gp_vf32 sums[VECTORS];
        sum_block(dtype, taps, count, x, sums);
        GP_UNROLLED
        for (int i = 0; i < VECTORS; i++)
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
    int64_t skipped = (int64_t)y0 * in->pitch * (int64_t)gp_dtype_bytes(in->dtype);
    gp_zfilter_tap *taps = scratch;
    int count = 0;
    for (int k = 0; k <= 2 * args->radius; k++) {
        int plane = gp_zfilter_plane(args, in, call->items.at[item], k);
        if (plane >= 0)
            taps[count++] = (gp_zfilter_tap){
                (const char *)gp_view_reached(in, item, plane) + skipped, weights[k]};
    }
    GP_FOR_DTYPE(in->dtype, sum_planes, taps, count, args->divisor, (int64_t)(y1 - y0) * in->width,
                 gp_view_row(&call->out, item, y0));
}
