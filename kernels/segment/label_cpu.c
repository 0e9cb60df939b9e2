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

/* The phases of the rest see its bits as in[0], and the flood in their place. */
static const uint32_t *flooded_row(const gp_part *part, int row) {
    return gp_view_row(&part->call->in[GP_REST_BITS], part->item, row);
}

static uint32_t *highest_by_part(const gp_part *part) {
    const gp_call *call = part->call;
    char *after_forests =
        (char *)call->scratch + (size_t)call->items.capacity * gp_forest_bytes(call);
    return (uint32_t *)after_forests + (size_t)part->item * GP_MAX_PARTS;
}

static void find_highest(const gp_part *part) {
    const gp_call *call = part->call;
    uint32_t highest = 0;
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        gp_run_cursor run = gp_runs_of_bits(gp_view_row(&call->in[GP_REST_SEEDS], part->item, row),
                                            call->out.width);
        while (gp_run_next(&run))
            highest = GP_MAX(highest, flooded_row(part, row)[run.begin]);
    }
    highest_by_part(part)[part->index] = highest;
}

static void paint_rest(const gp_part *part) {
    const gp_call *call = part->call;
    gp_forest forest = gp_forest_of(part);
    uint32_t highest = 0;
    for (int i = 0; i < part->count; i++)
        highest = GP_MAX(highest, highest_by_part(part)[i]);
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        uint32_t *out = gp_view_row(&call->out, part->item, row);
        const uint32_t *label = forest.parent + forest.first[row];
        if (out != flooded_row(part, row))
            memcpy(out, flooded_row(part, row), (size_t)call->out.width * sizeof *out);
        for (gp_run_cursor run = gp_runs_of_row(call, part->item, row); gp_run_next(&run); label++)
            for (int x = run.begin; x < run.end; x++)
                out[x] = highest + *label;
    }
}

void GP_ISA(gp_label_rest_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {
        GP_FOREST_PHASES, {number_components, .serial = true}, {find_highest}, {paint_rest}, {0}};
    gp_call swapped = *call;
    swapped.in[0] = call->in[GP_REST_BITS];
    swapped.in[GP_REST_BITS] = call->in[0];
    gp_run_phases(&swapped, cpu, gp_lattice_of(call)->depth, phases);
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
