#include "kernels/common/vector.h"
#include "kernels/copy/convert.h"

GP_INLINE int convert_row(const void *in, gp_dtype from, void *out, gp_dtype to, int width,
                          bool scaled, gp_convert_args args) {
    int clipped = 0;
#pragma omp simd reduction(+ : clipped)
    for (int x = 0; x < width; x++)
        clipped += gp_convert_sample(in, from, out, to, x, scaled, &args);
    return clipped;
}

static int dispatch_row(const gp_call *call, int item, int y, int start, int end) {
    gp_convert_args args = *(const gp_convert_args *)call->args;
    gp_dtype from = call->in[0].dtype, to = call->out.dtype;
    const void *in = (char *)gp_view_row(&call->in[0], item, y) + start * gp_dtype_bytes(from);
    void *out = (char *)gp_view_row(&call->out, item, y) + start * gp_dtype_bytes(to);
    int width = end - start;
#define FAST_PATH(FROM, TO)                                                                        \
    if (from == (FROM) && to == (TO))                                                              \
        return args.scaled ? convert_row(in, FROM, out, TO, width, true, args)                     \
                           : convert_row(in, FROM, out, TO, width, false, args);
    GP_CONVERT_PAIRS(FAST_PATH)
#undef FAST_PATH
    return convert_row(in, from, out, to, width, args.scaled, args);
}

void GP_ISA(gp_convert_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    uint64_t clipped = 0;
    gp_counted box = gp_counted_of(call->inputs > 1 ? &call->in[1] : NULL, &call->out, item);
    for (int y = y0; y < y1; y++) {
        if (box.left > 0)
            dispatch_row(call, item, y, 0, box.left);
        int count = dispatch_row(call, item, y, box.left, box.right);
        clipped += y >= box.top && y < box.bottom ? (uint64_t)count : 0;
        if (box.right < call->out.width)
            dispatch_row(call, item, y, box.right, call->out.width);
    }
    if (clipped && call->findings)
        __atomic_fetch_add(&call->findings[item], clipped, __ATOMIC_RELAXED);
}
