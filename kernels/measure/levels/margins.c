#include "kernels/measure/levels/margins.h"

static void margins_rows(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_counted kept = gp_counted_of(&call->in[1], &call->out, item);
    for (int y = y0; y < y1; y++) {
        const float *in = gp_view_row(&call->in[0], item, y);
        float *out = gp_view_row(&call->out, item, y);
        int end = y >= kept.top && y < kept.bottom ? kept.right : kept.left;
        for (int x = 0; x < kept.left; x++)
            out[x] = NAN;
        if (out != in)
            memcpy(out + kept.left, in + kept.left, (size_t)(end - kept.left) * sizeof *out);
        for (int x = end; x < call->out.width; x++)
            out[x] = NAN;
    }
}

static void margins_cuda(const gp_call *call, gp_gpu *gpu) {
    int64_t threads = (int64_t)call->out.pitch * call->out.height / GP_MARGINS_SAMPLES;
    gp_dispatch dispatch = {
        .module = "margins",
        .kernel = "blank_margins",
        .grid = {(unsigned)GP_CEIL_DIV(threads, GP_MARGINS_THREADS),
                 (unsigned)call->items.capacity},
        .block = {GP_MARGINS_THREADS},
    };
    gp_gpu_dispatch(gpu, &dispatch, &(gp_margins_kernel_args){call->in[0], call->in[1], call->out});
}

const gp_op gp_op_blank_margins = {
    .name = "blank margins",
    .rows = {margins_rows, margins_rows, margins_rows},
    .cuda = margins_cuda,
};
