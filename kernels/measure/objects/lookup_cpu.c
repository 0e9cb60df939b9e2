#include "kernels/common/vector.h"
#include "kernels/measure/objects/lookup.h"

#include <string.h>

enum { BLOCK = 16 };

typedef struct {
    const gp_lookup_entry *entries;
    uint32_t count;
    bool paints;
    uint32_t label, result; /* the last that was looked up */
} finder;

static inline void look_up(finder *f, const uint32_t *labels, char *out, int count) {
    uint32_t differences = 0, results[BLOCK];
    for (int i = 0; i < count; i++) {
        differences |= labels[i] ^ f->label;
        results[i] = f->result;
    }
    for (int i = 0; differences && i < count; i++) {
        if (labels[i] != f->label)
            f->result = gp_lookup_sample(f->entries, f->count, f->label = labels[i], f->paints);
        results[i] = f->result;
    }
    memcpy(out, results, (size_t)count * sizeof *results);
}

/* Most blocks lie within the background or within one object, and are filled as vectors. */
void GP_ISA(gp_lookup_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    finder f = {gp_view_row(&call->in[1], item, 0), (uint32_t)call->in[1].width,
                call->out.dtype == GP_F32};
    for (int y = y0; y < y1; y++) {
        const uint32_t *labels = gp_view_row(&call->in[0], item, y);
        char *out = gp_view_row(&call->out, item, y);
        int x = 0;
        for (; x + BLOCK <= call->out.width; x += BLOCK)
            look_up(&f, labels + x, out + x * sizeof *labels, BLOCK);
        look_up(&f, labels + x, out + x * sizeof *labels, call->out.width - x);
    }
}
