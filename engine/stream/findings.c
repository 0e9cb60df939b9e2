#include "engine/stream/findings.h"

#include <inttypes.h>
#include <string.h>

bool gp_findings_start(gp_findings *findings, const gp_program *program, gp_region *region) {
    findings->program = program;
    findings->totals = GP_NEW(region, _Atomic int64_t, program->step_count);
    findings->seen = GP_NEW(region, atomic_uchar *, program->step_count);
    if (!findings->totals || !findings->seen)
        return false;
    for (int s = 0; s < program->step_count; s++) {
        const gp_step_spec *spec = &program->steps[s]->spec;
        if (spec->finding && !(findings->seen[s] = GP_NEW(
                                   region, atomic_uchar, gp_shape_planes(spec->out.shape) / 8 + 1)))
            return false;
    }
    return true;
}

static bool first_sight(gp_findings *findings, const gp_step *step, gp_item at) {
    int64_t plane = gp_plane_number(step->spec.out.shape, at.t, at.z, at.c);
    unsigned char bit = (unsigned char)(1U << plane % 8);
    return !(atomic_fetch_or(&findings->seen[step->value.index][plane / 8], bit) & bit);
}

static bool overflow(const gp_findings *findings, const gp_step *step, gp_item at,
                     gp_error *error) {
    gp_fail(error, GP_FAILED,
            "the labels at t %d, z %d, c %d do not fit in %s; keep them as uint32, which is the "
            "default",
            at.t, at.z, at.c, gp_dtype_names[step->spec.out.dtype]);
    return gp_graph_locate(findings->program->graph, step->node, "dtype", error);
}

bool gp_findings_add(gp_findings *findings, const gp_work *work, const char *maps,
                     const gp_stream_io *io, gp_error *error) {
    const gp_pass *pass = work->pass;
    for (int a = 0; pass->finding_bytes && a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const gp_step *step = action->step;
        if (!step->spec.finding || !gp_action_runs(action))
            continue;
        const uint64_t *counts = (const uint64_t *)(maps + action->maps.findings);
        const gp_item *items = (const gp_item *)(maps + action->maps.items);
        for (int i = 0; i < gp_work_items(work, a); i++) {
            if (!first_sight(findings, step, items[i]))
                continue;
            if (step->spec.finding == GP_FINDING_OVERFLOW && counts[i])
                return overflow(findings, step, items[i], error);
            if (step->spec.finding != GP_FINDING_LEVEL)
                findings->totals[step->value.index] += (int64_t)counts[i];
            if (step->spec.finding == GP_FINDING_LEVEL && io->level) {
                double level;
                memcpy(&level, &counts[i], sizeof level);
                io->level(io->context, step, items[i], level);
            }
        }
    }
    return true;
}

void gp_finding_warn(const gp_graph *graph, const gp_step *step, int64_t count,
                     const gp_stream_io *io) {
    if (!count)
        return;
    gp_error warning;
    if (step->spec.finding == GP_FINDING_ROUNDED)
        gp_fail(&warning, GP_OK,
                "float32 rounds the labels of %" PRId64 " sample%s, because they are over "
                "16777216; renumber the objects first with `filter_objects`",
                count, count == 1 ? "" : "s");
    else if (step->spec.finding == GP_FINDING_BLANK)
        gp_fail(&warning, GP_OK,
                "%" PRId64 " frame%s blank, or compared with a blank image; such a frame keeps "
                "the shift before it, and has a `correlation` of 0",
                count, count == 1 ? " is" : "s are");
    else
        gp_fail(&warning, GP_OK, "%" PRId64 " sample%s clipped to the range of %s", count,
                count == 1 ? " was" : "s were", gp_dtype_names[step->spec.out.dtype]);
    gp_graph_locate(graph, step->node, "dtype", &warning);
    gp_log_say(step->shared ? io->common_log : io->log, GP_LOG_WARNING, "%s", warning.text);
}

void gp_findings_warn(const gp_findings *findings, const gp_stream_io *io) {
    for (int s = 0; s < findings->program->step_count; s++) {
        const gp_step *step = findings->program->steps[s];
        if (io->counted && findings->totals[s])
            io->counted(io->context, step, findings->totals[s]);
        else
            gp_finding_warn(findings->program->graph, step, findings->totals[s], io);
    }
}
