#include "kernels/fourier/lines_cpu.h"

/* Blocks [first, end) of a stage. */
GP_LANES_INLINE void run_blocks(gp_point *tile, const gp_fourier_stage *stage,
                                const gp_complex *table, int first, int end, int p, int q,
                                bool inverse) {
    int radix = p * q, part = stage->part;
    const gp_complex *twiddles = table + stage->twiddles;
    for (ptrdiff_t block = first; block < end; block++)
        for (int i = 0; i < part; i++)
            gp_butterfly(tile + block * radix * part + i, part, p, q, inverse,
                         twiddles + block * (radix - 1));
}

static void run_stage(gp_point *tile, const gp_fourier_stage *stage, const gp_complex *table,
                      int first, int end, bool inverse) {
    switch (stage->radix) {
#define STAGE_CASE(p, q)                                                                           \
    case (p) * (q):                                                                                \
        inverse ? run_blocks(tile, stage, table, first, end, p, q, true)                           \
                : run_blocks(tile, stage, table, first, end, p, q, false);                         \
        break;
        GP_FOURIER_RADICES(STAGE_CASE)
    default:
        break;
    }
}

/* Each part of the first stage goes through all the others while it is in the nearest cache. */
void GP_ISA(gp_fourier_lines)(gp_point *tile, const gp_fourier_axis *axis, const gp_complex *table,
                              bool inverse) {
    if (!axis->stage_count)
        return;
    const gp_fourier_stage *outer = &axis->stages[0];
    if (!inverse)
        run_stage(tile, outer, table, 0, 1, false);
    for (int part = 0; part < outer->radix; part++)
        for (int s = 1; s < axis->stage_count; s++) {
            const gp_fourier_stage *stage = &axis->stages[inverse ? axis->stage_count - s : s];
            int blocks = stage->blocks / outer->radix;
            run_stage(tile, stage, table, part * blocks, (part + 1) * blocks, inverse);
        }
    if (inverse)
        run_stage(tile, outer, table, 0, 1, true);
}
