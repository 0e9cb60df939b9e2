#include "kernels/common/vector.h"
#include "kernels/copy/copy.h"

#include <string.h>

void GP_ISA(gp_copy_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    const gp_view *in = &call->in[0], *out = &call->out;
    size_t sample_bytes = gp_dtype_bytes(out->dtype);
    size_t row_bytes = sample_bytes * (size_t)out->width;
    for (int y = y0; y < y1; y++) {
        char *to = gp_view_row(out, item, y);
        size_t filled = sample_bytes * (size_t)in->width;
        memcpy(to, gp_view_row(in, item, in->height == 1 ? 0 : y), filled);
        for (; filled < row_bytes; filled *= 2)
            memcpy(to + filled, to, GP_MIN(filled, row_bytes - filled));
    }
}
