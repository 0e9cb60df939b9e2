#include "engine/stream/tally.h"

#include <inttypes.h>
#include <string.h>

bool gp_tallies_start(gp_tallies *tallies, const gp_program *program, gp_error *error) {
    gp_region *region = &tallies->region;
    tallies->program = program;
    tallies->totals = GP_NEW(region, gp_counter, program->step_count);
    tallies->seen = GP_NEW(region, atomic_uchar *, program->step_count);
    if (!tallies->totals || !tallies->seen)
        return gp_fail_memory(error);
    for (int s = 0; s < program->step_count; s++) {
        const gp_step_spec *spec = &program->steps[s]->spec;
        if (spec->finding && !(tallies->seen[s] = GP_NEW(region, atomic_uchar,
                                                         gp_shape_planes(spec->out.shape) / 8 + 1)))
            return gp_fail_memory(error);
    }
    return true;
}

static bool first_sight(gp_tallies *tallies, const gp_step *step, gp_item at) {
    int64_t key = gp_plane_number(step->spec.out.shape, at.t, at.z, at.c);
    unsigned char bit = (unsigned char)(1U << key % 8);
    return !(atomic_fetch_or(&tallies->seen[step->value.index][key / 8], bit) & bit);
}

static bool overflow(const gp_tallies *tallies, const gp_step *step, gp_item at, gp_error *error) {
    gp_fail(error, GP_FAILED,
            "the labels at t %d, z %d, c %d do not fit in %s; keep them as uint32, which is the "
            "default",
            at.t, at.z, at.c, gp_dtype_names[step->spec.out.dtype]);
    return gp_graph_locate(tallies->program->graph, step->node, "dtype", error);
}

bool gp_tallies_add(gp_tallies *tallies, const gp_slot *slot, const gp_stream_io *io,
                    gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    for (int a = 0; pass->tally_bytes && a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const gp_step *step = action->step;
        if (!step->spec.finding || !gp_action_runs(action))
            continue;
        const uint64_t *counts = (const uint64_t *)(slot->descriptor + action->tally_at);
        const gp_item *items = (const gp_item *)(slot->descriptor + action->items_at);
        for (int i = 0; i < gp_work_items(&slot->work, a); i++) {
            if (!first_sight(tallies, step, items[i]))
                continue;
            if (step->spec.finding == GP_FINDING_OVERFLOW && counts[i])
                return overflow(tallies, step, items[i], error);
            if (step->spec.finding == GP_FINDING_CLIPPED)
                tallies->totals[step->value.index] += (int64_t)counts[i];
            if (step->spec.finding == GP_FINDING_LEVEL && io->level) {
                double level;
                memcpy(&level, &counts[i], sizeof level);
                io->level(io->context, step, items[i], level);
            }
        }
    }
    return true;
}

void gp_tallies_warn(const gp_tallies *tallies, const gp_log *log) {
    for (int s = 0; s < tallies->program->step_count; s++) {
        const gp_step *step = tallies->program->steps[s];
        int64_t clipped = tallies->totals[s];
        if (!clipped)
            continue;
        gp_error warning;
        gp_fail(&warning, GP_OK, "%" PRId64 " sample%s clipped to the range of %s", clipped,
                clipped == 1 ? " was" : "s were", gp_dtype_names[step->spec.out.dtype]);
        gp_graph_locate(tallies->program->graph, step->node, "dtype", &warning);
        gp_log_say(log, GP_LOG_WARNING, "%s", warning.text);
    }
}

void gp_tallies_free(gp_tallies *tallies) {
    gp_region_free(&tallies->region);
    *tallies = (gp_tallies){0};
}
