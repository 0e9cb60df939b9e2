#include "kernels/common/vector.h"
#include "kernels/segment/runs.h"
#include "kernels/shapes/mask.h"

#include <string.h>

void GP_ISA(gp_mask_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    size_t bytes = gp_dtype_bytes(call->out.dtype);
    for (int y = y0; y < y1; y++) {
        const char *in = gp_view_row(&call->in[0], item, y);
        char *out = gp_view_row(&call->out, item, y);
        gp_run_cursor run = gp_runs_of_bits(gp_view_row(&call->in[1], item, y), call->out.width);
        memset(out, 0, (size_t)run.width * bytes);
        while (gp_run_next(&run))
            memcpy(out + run.begin * bytes, in + run.begin * bytes, (run.end - run.begin) * bytes);
    }
}
