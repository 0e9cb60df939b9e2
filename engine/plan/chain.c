/* Which steps the CPU runs together, strip by strip, so that their results never leave the cache.
 */
#include "engine/plan/phases.h"

/* Beyond this the windows outgrow the cache that the chain is meant to stay in. */
enum { MOST_LEAD_ROWS = 64 };

static bool works_by_rows(const gp_action *action) {
    const gp_step_spec *spec = &action->step->spec;
    return action->kind == GP_ACTION_COMPUTE && spec->op->rows[GP_ISA_BASE] && !spec->per_volume &&
           !spec->table;
}

/* How many rows beyond the last step's strip the action must make if it joins the chain that ends
 * at `end`; -1 if it cannot. */
static int32_t lead_in_chain(const gp_pass *pass, int candidate, int end) {
    const gp_action *action = &pass->actions[candidate];
    if (!works_by_rows(action) || action->is_output ||
        gp_action_shape(action).y != gp_action_shape(&pass->actions[end]).y)
        return -1;
    int32_t lead = 0;
    for (int a = candidate + 1; a < pass->action_count; a++) {
        const gp_action *reader = &pass->actions[a];
        const gp_step_spec *spec = &reader->step->spec;
        for (int i = 0; i < spec->inputs; i++) {
            if (reader->in[i] != candidate)
                continue;
            if (a > end || !spec->local || !reader->aligned[i])
                return -1;
            lead = GP_MAX(lead, reader->lead + spec->halo_y);
        }
    }
    /* Neighbouring bands both compute the lead, and would both count it. */
    return lead > MOST_LEAD_ROWS || (lead && action->step->spec.finding) ? -1 : lead;
}

void gp_pass_chain(const gp_plan *plan, gp_pass *pass) {
    bool wanted = plan->options.backend == GP_BACKEND_CPU && !plan->options.no_reuse;
    int end = -1;
    for (int a = pass->action_count - 1; a >= 0; a--) {
        gp_action *action = &pass->actions[a];
        bool open =
            wanted && end >= 0 && end - a < GP_MOST_CHAINED && works_by_rows(&pass->actions[end]);
        int32_t lead = open ? lead_in_chain(pass, a, end) : -1;
        if (lead < 0)
            end = a;
        action->chain_end = end;
        action->lead = GP_MAX(lead, 0);
    }
}
