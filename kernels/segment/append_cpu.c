#include "kernels/common/vector.h"
#include "kernels/segment/append.h"
#include "kernels/segment/phases.h"

static uint32_t *highest_by_part(const gp_part *part) {
    return (uint32_t *)part->call->scratch + (size_t)part->item * GP_MAX_PARTS;
}

static gp_range own_samples(const gp_part *part) {
    return gp_part_range(part, (int64_t)gp_item_rows(part->call) * part->call->out.width);
}

static void find_highest(const gp_part *part) {
    const uint32_t *labels = gp_view_row(&part->call->in[0], part->item, 0);
    uint32_t highest = 0;
    for (gp_range rest = own_samples(part), chunk; gp_part_next_chunk(part, &rest, &chunk);) {
#pragma omp simd reduction(max : highest)
        for (int64_t i = chunk.begin; i < chunk.end; i++)
            highest = GP_MAX(highest, labels[i]);
    }
    highest_by_part(part)[part->index] = highest;
}

static void append(const gp_part *part) {
    const uint32_t *first = gp_view_row(&part->call->in[0], part->item, 0);
    const uint32_t *second = gp_view_row(&part->call->in[1], part->item, 0);
    uint32_t *out = gp_view_row(&part->call->out, part->item, 0), highest = 0;
    for (int i = 0; i < part->count; i++)
        highest = GP_MAX(highest, highest_by_part(part)[i]);
    for (gp_range rest = own_samples(part), chunk; gp_part_next_chunk(part, &rest, &chunk);) {
#pragma omp simd
        for (int64_t i = chunk.begin; i < chunk.end; i++)
            out[i] = gp_append_label(first[i], second[i], highest);
    }
}

void GP_ISA(gp_append_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{find_highest}, {append}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
