#include "kernels/common/vector.h"
#include "kernels/segment/label.h"
#include "kernels/segment/runs.h"

#include <string.h>

/* Replaces each parent by a label. A run's parent comes before it, so it has one already. */
static void number_components(const gp_part *part) {
    gp_forest forest = gp_forest_of(part);
    gp_range rest = {1, forest.first[gp_item_rows(part->call)]}, chunk;
    uint32_t count = 0;
    while (gp_part_next_chunk(part, &rest, &chunk))
        for (uint32_t run = (uint32_t)chunk.begin, end = (uint32_t)chunk.end; run < end; run++) {
            uint32_t parent = forest.parent[run], inherited = forest.parent[parent];
            count += parent == run;
            forest.parent[run] = parent == run ? count : inherited;
        }
}

/* Writes whole vectors, past the run's end, and then a vector of zeros over the excess. That way
 * short runs take no branches. */
GP_INLINE void paint_run(uint32_t *out, int begin, int end, int width, uint32_t label) {
    if (width - end < GP_LANES(uint32_t)) {
        for (int x = begin; x < end; x++)
            out[x] = label;
        return;
    }
    gp_vu32 zeros = {0};
    for (int x = begin; x < end; x += GP_LANES(uint32_t))
        *(gp_vu32 *)(out + x) = zeros + label;
    *(gp_vu32 *)(out + end) = zeros;
}

static void paint_labels(const gp_part *part) {
    const gp_call *call = part->call;
    gp_forest forest = gp_forest_of(part);
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        uint32_t *out = gp_view_row(&call->out, part->item, row);
        const uint32_t *label = forest.parent + forest.first[row];
        gp_run_cursor run = gp_runs_of_row(call, part->item, row);
        memset(out, 0, (size_t)run.width * sizeof *out);
        while (gp_run_next(&run))
            paint_run(out, run.begin, run.end, run.width, *label++);
    }
}

static void paint_filled(const gp_part *part) {
    const gp_call *call = part->call;
    gp_forest forest = gp_forest_of(part);
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        uint8_t *out = gp_view_row(&call->out, part->item, row);
        const uint32_t *root = forest.parent + forest.first[row];
        gp_run_cursor run = gp_runs_of_row(call, part->item, row);
        memset(out, 255, (size_t)run.width);
        while (gp_run_next(&run))
            if (*root++ == 0)
                memset(out + run.begin, 0, (size_t)(run.end - run.begin));
    }
}

void GP_ISA(gp_label_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {
        GP_FOREST_PHASES, {number_components, .serial = true}, {paint_labels}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}

void GP_ISA(gp_fill_holes_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {GP_FOREST_PHASES,
                                      {GP_ISA(gp_runs_link_border)},
                                      {GP_ISA(gp_runs_flatten), .serial = true},
                                      {paint_filled},
                                      {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
