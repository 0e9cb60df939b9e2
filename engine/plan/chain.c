/* Which steps run together, strip by strip, so that their results never leave the cache. */
#include "engine/plan/phases.h"

/* Beyond this the rows in between outgrow the cache that the chain is meant to stay in. */
enum { MOST_LEAD_ROWS = 64, CANNOT_JOIN = -1 };

static bool works_by_rows(const gp_action *action) {
    const gp_step *step = action->step;
    return action->kind == GP_ACTION_COMPUTE && step->role == GP_STEP_COMPUTE &&
           step->spec.op->rows[GP_ISA_BASE] && !step->spec.per_volume;
}

/* How many rows the action must run ahead if it joins the chain that ends at `end`. */
static int32_t lead_in_chain(const gp_pass *pass, int candidate, int end) {
    const gp_action *action = &pass->actions[candidate];
    if (!works_by_rows(action) || action->is_output || action->memory.last_use > end ||
        gp_action_shape(action).y != gp_action_shape(&pass->actions[end]).y)
        return CANNOT_JOIN;
    int32_t lead = 0;
    for (const gp_action *reader = action + 1; reader <= &pass->actions[end]; reader++)
        for (int i = 0; i < gp_action_inputs(reader); i++) {
            if (reader->in[i] != candidate)
                continue;
            if (!reader->step->spec.local || !reader->size.aligned[i])
                return CANNOT_JOIN;
            lead = GP_MAX(lead, reader->chain.lead_rows + reader->step->spec.halo_y);
        }
    /* Neighbouring bands both compute the lead, and would both count its findings. */
    return lead > MOST_LEAD_ROWS || (lead && action->step->spec.finding) ? CANNOT_JOIN : lead;
}

void gp_pass_chain(const gp_plan *plan, gp_pass *pass) {
    bool wanted = plan->options.backend->chains_rows && !plan->options.no_reuse;
    /* For now a value's last use is its last reader. Placing extends it. */
    for (int a = 0; a < pass->action_count; a++)
        for (int i = 0; i < gp_action_inputs(&pass->actions[a]); i++)
            pass->actions[pass->actions[a].in[i]].memory.last_use = a;
    int end = GP_NONE;
    for (int a = pass->action_count - 1; a >= 0; a--) {
        bool has_room = wanted && end != GP_NONE && end - a < GP_MOST_CHAINED &&
                        works_by_rows(&pass->actions[end]);
        int32_t lead = has_room ? lead_in_chain(pass, a, end) : CANNOT_JOIN;
        if (lead == CANNOT_JOIN)
            end = a;
        pass->actions[a].chain = (gp_action_chain){end, GP_MAX(lead, 0)};
    }
}
