#include "kernels/common/vector.h"
#include "kernels/shapes/stains.h"

/* Bytes look their logarithms up in `logs`. */
GP_INLINE float log_at(const void *row, gp_dtype dtype, int x, float white, const float *logs) {
    return dtype == GP_U8 ? logs[((const uint8_t *)row)[x]]
                          : gp_stains_log(gp_sample_float(row, dtype, x), white);
}

GP_INLINE void separate_rows(const gp_call *call, gp_dtype dtype, int item, int y0, int y1) {
    const gp_stains_args *args = call->args;
    float white = args->white, weights[3], logs[256];
    memcpy(weights, args->weights[call->items.at[item].c], sizeof weights);
    for (int i = 0; dtype == GP_U8 && i < 256; i++)
        logs[i] = gp_stains_log((float)i, white);
    for (int y = y0, width = call->out.width; y < y1; y++) {
        const void *red = gp_stains_row(call->in, item, 0, y);
        const void *green = gp_stains_row(call->in, item, 1, y);
        const void *blue = gp_stains_row(call->in, item, 2, y);
        float *out = gp_view_row(&call->out, item, y);
#pragma omp simd
        for (int x = 0; x < width; x++)
            out[x] = gp_stains_amount(weights, log_at(red, dtype, x, white, logs),
                                      log_at(green, dtype, x, white, logs),
                                      log_at(blue, dtype, x, white, logs));
    }
}

void GP_ISA(gp_stains_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    if (call->in[0].dtype == GP_U8)
        separate_rows(call, GP_U8, item, y0, y1);
    else if (call->in[0].dtype == GP_U16)
        separate_rows(call, GP_U16, item, y0, y1);
    else
        separate_rows(call, GP_F32, item, y0, y1);
}
