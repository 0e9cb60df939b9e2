#include "kernels/projection/best.h"

#include "kernels/common/vector.h"

void GP_ISA(gp_best_pair_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_dtype sample_type = call->in[0].dtype, score_type = call->in[1].dtype;
    for (int y = y0, width = call->out.width; y < y1; y++) {
        const void *samples = gp_view_row(&call->in[0], item, y);
        const void *scores = gp_view_row(&call->in[1], item, y);
        uint64_t *restrict out = gp_view_row(&call->out, item, y);
        for (int x = 0; x < width; x++)
            out[x] = gp_best_candidate(0, gp_word_at(scores, score_type, x), score_type);
        for (int x = 0; x < width; x++)
            out[x] |= gp_word_at(samples, sample_type, x);
    }
}

void GP_ISA(gp_best_fold_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    const gp_view *in = &call->in[0];
    for (int y = y0, width = call->out.width; y < y1; y++) {
        uint64_t *restrict out = gp_view_row(&call->out, item, y);
        if (call->items.at[item].fresh)
            memcpy(out, gp_view_row(in, item, y), (size_t)width * sizeof *out);
        for (int p = 0; p < in->span && gp_view_entry(in, item, p) >= 0; p++) {
            const uint64_t *row = (const void *)gp_plane_row(in, gp_view_entry(in, item, p), y);
            for (int x = 0; x < width; x++)
                out[x] = gp_best_of(out[x], row[x]);
        }
    }
}

void GP_ISA(gp_best_take_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    gp_dtype dtype = call->out.dtype;
    for (int y = y0, width = call->out.width; y < y1; y++) {
        const uint64_t *row = gp_view_row(&call->in[0], item, y);
        void *out = gp_view_row(&call->out, item, y);
        for (int x = 0; x < width; x++)
            gp_word_put(out, dtype, x, (uint32_t)row[x]);
    }
}
