#include "kernels/common/vector.h"
#include "kernels/segment/phases.h"
#include "kernels/shapes/summits.h"

#include <string.h>

/* The first top in `range`, or its end. */
static uint32_t next_top(const uint8_t *classes, gp_range range) {
    const uint8_t *top =
        memchr(classes + range.begin, GP_HILL_TOP, (size_t)(range.end - range.begin));
    return (uint32_t)(top ? top - classes : range.end);
}

static void take_bids(const gp_part *part) {
    gp_summits_kernel_args a = gp_summits_layout(part->call);
    const uint8_t *classes = gp_view_row(&a.classes, part->item, 0);
    memset(a.best + (size_t)part->item * a.most_hills, 0, a.most_hills * sizeof *a.best);
    for (gp_range rest = {0, a.samples}, chunk; gp_part_next_chunk(part, &rest, &chunk);)
        for (uint32_t pixel; (pixel = next_top(classes, chunk)) < chunk.end;
             chunk.begin = pixel + 1) {
            uint64_t bid = gp_summit_bid(&a, part->item, pixel);
            uint64_t *best = &a.best[gp_summit_hill(&a, part->item, pixel)];
            *best = GP_MAX(*best, bid);
        }
}

static void paint(const gp_part *part) {
    gp_summits_kernel_args a = gp_summits_layout(part->call);
    const uint8_t *classes = gp_view_row(&a.classes, part->item, 0);
    uint32_t *out = gp_view_row(&a.out, part->item, 0), count = 0;
    for (gp_range rest = {0, a.samples}, chunk; gp_part_next_chunk(part, &rest, &chunk);) {
        memset(out + chunk.begin, 0, (size_t)(chunk.end - chunk.begin) * sizeof *out);
        for (uint32_t pixel; (pixel = next_top(classes, chunk)) < chunk.end;
             chunk.begin = pixel + 1) {
            uint64_t bid = gp_summit_bid(&a, part->item, pixel);
            size_t hill = gp_summit_hill(&a, part->item, pixel);
            if (gp_summit_is_first(bid, a.best[hill]))
                a.numbers[hill] = ++count;
            if (gp_summit_is_labelled(bid, a.best[hill]))
                out[pixel] = a.numbers[hill];
        }
    }
}

void GP_ISA(gp_summits_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{take_bids, .serial = true}, {paint, .serial = true}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
