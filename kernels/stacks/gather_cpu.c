#include "kernels/common/vector.h"
#include "kernels/stacks/gather.h"
#include "kernels/stacks/typed.h"

GP_INLINE void pick_columns(const void *in, void *out, gp_dtype dtype, int width,
                            gp_gather_axis axis, const int32_t *lists) {
    for (int x = 0; x < width; x++)
        gp_word_put(out, dtype, x, gp_word_at(in, dtype, gp_gather_index(axis, lists, x)));
}

void GP_ISA(gp_gather_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    const gp_gather_args *args = call->args;
    const gp_view *source = gp_gather_source(call->in, item);
    size_t bytes = gp_dtype_bytes(call->out.dtype);
    int width = call->out.width;
    for (int y = y0; y < y1; y++) {
        const char *in = gp_view_row(source, item, gp_gather_index(args->y, call->constants, y));
        void *out = gp_view_row(&call->out, item, y);
        if (args->x.step == 1)
            memcpy(out, in + bytes * (size_t)args->x.start, bytes * (size_t)width);
        else if (bytes == 1)
            pick_columns(in, out, GP_U8, width, args->x, call->constants);
        else if (bytes == 2)
            pick_columns(in, out, GP_U16, width, args->x, call->constants);
        else
            pick_columns(in, out, GP_U32, width, args->x, call->constants);
    }
}
