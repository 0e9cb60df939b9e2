#include "engine/plan/phases.h"

#include <string.h>

/* Frugal plans copy a pass for each reader, which deep graphs could repeat without end. */
enum { MOST_COPIED_PASSES = 1024 };

/* A pass being formed: which steps are its goals, and which it touches. */
typedef struct {
    int stage; /* -1 once merged into another */
    bool makes_store;
    bool *sinks, *stored; /* by sink; by step */
    bool *touched;        /* by step, the resident ones that it only reads included */
} draft;

typedef struct {
    gp_plan *plan;
    gp_region region;
    draft *drafts;
    int count;
} forming;

/* Returns the draft's position, or -1. Give a sink or, with `sink` -1, a resident step. */
static int add_draft(forming *f, int sink, int step) {
    const gp_program *program = f->plan->program;
    draft d = {.stage = program->steps[step]->stage,
               .makes_store = sink < 0,
               .sinks = GP_NEW(&f->region, bool, program->sink_count),
               .stored = GP_NEW(&f->region, bool, program->step_count),
               .touched = GP_NEW(&f->region, bool, program->step_count)};
    draft *drafts = gp_region_grow(&f->region, f->drafts, (size_t)f->count, sizeof d);
    if (!d.sinks || !d.stored || !d.touched || !drafts)
        return -1;
    *(sink < 0 ? &d.stored[step] : &d.sinks[sink]) = true;
    d.touched[step] = true;
    for (int s = step; s >= 0; s--) {
        const gp_step *at = program->steps[s];
        if (d.touched[s] && (!at->resident || d.stored[s]))
            for (int i = 0; i < at->spec.inputs; i++)
                d.touched[at->spec.in[i].value->index] = true;
    }
    f->drafts = drafts;
    drafts[f->count] = d;
    return f->count++;
}

static bool share_a_step(const gp_program *program, const draft *a, const draft *b) {
    for (int s = 0; s < program->step_count; s++)
        if (a->touched[s] && b->touched[s] && !program->steps[s]->resident)
            return true;
    return false;
}

static void absorb(const gp_program *program, draft *into, draft *from) {
    for (int s = 0; s < program->step_count; s++) {
        into->touched[s] |= from->touched[s];
        into->stored[s] |= from->stored[s];
    }
    for (int s = 0; s < program->sink_count; s++)
        into->sinks[s] |= from->sinks[s];
    into->makes_store |= from->makes_store;
    from->stage = -1;
}

/* Joins drafts of one stage that share work. With `delay`, a draft that only writes files may also
 * wait for a later one that would compute the same steps. */
static void merge_drafts(forming *f, bool delay) {
    const gp_program *program = f->plan->program;
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < f->count; i++)
            for (int j = 0; j < f->count && f->drafts[i].stage >= 0; j++) {
                draft *into = &f->drafts[i], *from = &f->drafts[j];
                bool may = from->stage == into->stage ||
                           (delay && from->stage < into->stage && !from->makes_store);
                if (i != j && from->stage >= 0 && may && share_a_step(program, into, from)) {
                    absorb(program, into, from);
                    changed = true;
                }
            }
    }
}

static bool fetches(const gp_program *program, const draft *d, int step) {
    return d->touched[step] && program->steps[step]->resident && !d->stored[step];
}

static int find_producer(const forming *f, int step) {
    for (int i = 0; i < f->count; i++)
        if (f->drafts[i].stage >= 0 && f->drafts[i].stored[step])
            return i;
    return -1;
}

/* The store of a step that a draft makes, added if it is new; -1 if memory runs out. `producer`
 * holds the draft's position until the passes are numbered. */
static int store_of(gp_plan *plan, int step, int producer) {
    for (int i = 0; i < plan->store_count; i++)
        if (plan->stores[i].producer == producer && plan->stores[i].step->value.index == step)
            return i;
    gp_store *stores =
        gp_region_grow(&plan->region, plan->stores, (size_t)plan->store_count, sizeof *stores);
    if (!stores)
        return -1;
    plan->stores = stores;
    stores[plan->store_count] =
        (gp_store){.step = plan->program->steps[step], .producer = producer};
    return plan->store_count++;
}

static gp_action_kind kind_of(const draft *d, const gp_step *step) {
    if (!step->spec.op)
        return GP_ACTION_READ;
    if (!step->resident)
        return GP_ACTION_COMPUTE;
    return d->stored[step->value.index] ? GP_ACTION_STORE : GP_ACTION_FETCH;
}

/* Tables come last because their inputs stay until the end anyway. */
static int rank_of(const gp_action *action) {
    return !gp_action_runs(action) ? 0 : action->step->spec.table ? 2 : 1;
}

static void list_actions(const gp_program *program, const draft *d, gp_pass *pass, int *action_of) {
    for (int rank = 0; rank < 3; rank++)
        for (int s = 0; s < program->step_count; s++) {
            const gp_step *step = program->steps[s];
            gp_action action = {.kind = kind_of(d, step), .step = step, .store = -1};
            if (!d->touched[s] || rank_of(&action) != rank)
                continue;
            for (int i = 0; gp_action_runs(&action) && i < step->spec.inputs; i++)
                action.in[i] = action_of[step->spec.in[i].value->index];
            action_of[s] = pass->action_count;
            pass->actions[pass->action_count++] = action;
        }
}

static void add_goal(gp_pass *pass, int action, int sink, const gp_image *tiled) {
    pass->goals[pass->goal_count++] = (gp_goal){.action = action, .sink = sink};
    pass->actions[action].is_output |= sink >= 0;
    pass->domain.t = GP_MAX(pass->domain.t, tiled->shape.t);
    pass->domain.z = GP_MAX(pass->domain.z, tiled->shape.z);
    pass->domain.c = GP_MAX(pass->domain.c, sink >= 0 && tiled->rgb ? 1 : tiled->shape.c);
}

static bool needs_volumes(const gp_action *action) {
    const gp_step_spec *spec = &action->step->spec;
    for (int i = 0; gp_action_runs(action) && i < spec->inputs; i++)
        if ((spec->per_volume || spec->in[i].z.all) && spec->in[i].value->image.shape.z > 1)
            return true;
    return false;
}

/* The axes in `inner` go last. Each group keeps the order t, c, z, on which sums and tables rely.
 */
static void set_order(gp_pass *pass, unsigned inner) {
    static const gp_axis canonical[] = {GP_T, GP_C, GP_Z};
    int placed = 0;
    for (unsigned group = 0; group < 2; group++)
        for (int i = 0; i < GP_PLANE_AXES; i++)
            if ((inner >> canonical[i] & 1U) == group)
                pass->order[placed++] = canonical[i];
}

static bool fill_pass(forming *f, int index, bool frugal, gp_pass *pass) {
    gp_plan *plan = f->plan;
    const gp_program *program = plan->program;
    const draft d = f->drafts[index];
    int touched = 0;
    for (int s = 0; s < program->step_count; s++)
        touched += d.touched[s];
    int *action_of = GP_NEW(&f->region, int, program->step_count);
    *pass = (gp_pass){.stage = d.stage,
                      .actions = GP_NEW(&plan->region, gp_action, touched),
                      .goals = GP_NEW(&plan->region, gp_goal, touched + program->sink_count)};
    if (!action_of || !pass->actions || !pass->goals)
        return false;
    list_actions(program, &d, pass, action_of);
    for (int s = 0; s < program->sink_count; s++)
        if (d.sinks[s])
            add_goal(pass, action_of[program->sinks[s].value->index], s,
                     &program->sinks[s].value->image);
    unsigned reduced = 0;
    pass->once = pass->goal_count == 0;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        int step = action->step->value.index, producer = index;
        pass->whole_volumes |= needs_volumes(action);
        pass->once &= action->step->shared;
        if (action->kind == GP_ACTION_STORE) {
            add_goal(pass, a, -1, &action->step->spec.in[0].value->image);
            reduced = action->step->spec.reduce;
        } else if (action->kind == GP_ACTION_FETCH) {
            producer = frugal && f->count < MOST_COPIED_PASSES ? -1 : find_producer(f, step);
            if (producer < 0)
                producer = add_draft(f, -1, step);
        } else {
            continue;
        }
        action->store = producer < 0 ? -1 : store_of(plan, step, producer);
        if (action->store < 0)
            return false;
    }
    set_order(pass, frugal ? reduced : 0);
    return true;
}

static bool draft_all(forming *f, bool frugal) {
    const gp_program *program = f->plan->program;
    for (int s = 0; s < program->sink_count; s++)
        if (add_draft(f, s, program->sinks[s].value->index) < 0)
            return false;
    for (int i = 0; !frugal && i < f->count; i++)
        for (int s = 0; s < program->step_count; s++)
            if (fetches(program, &f->drafts[i], s) && find_producer(f, s) < 0 &&
                add_draft(f, -1, s) < 0)
                return false;
    merge_drafts(f, false);
    merge_drafts(f, true);
    return true;
}

/* Puts the passes in the order of their stages, so that a store is made before it is read. */
static bool number_passes(forming *f, const gp_pass *by_draft) {
    gp_plan *plan = f->plan;
    int *pass_of = GP_NEW(&f->region, int, f->count);
    plan->passes = GP_NEW(&plan->region, gp_pass, f->count);
    if (!pass_of || !plan->passes)
        return false;
    int last_stage = 0;
    for (int stage = 0; stage <= last_stage; stage++)
        for (int i = 0; i < f->count; i++) {
            last_stage = GP_MAX(last_stage, f->drafts[i].stage);
            if (f->drafts[i].stage == stage) {
                pass_of[i] = plan->pass_count;
                plan->passes[plan->pass_count++] = by_draft[i];
            }
        }
    for (int i = 0; i < plan->store_count; i++)
        plan->stores[i].producer = pass_of[plan->stores[i].producer];
    return true;
}

bool gp_plan_form_passes(gp_plan *plan, bool frugal) {
    forming f = {.plan = plan};
    gp_pass *by_draft = NULL;
    bool ok = draft_all(&f, frugal);
    for (int i = 0; ok && i < f.count; i++) {
        by_draft = gp_region_grow(&f.region, by_draft, (size_t)i, sizeof *by_draft);
        ok = by_draft && (f.drafts[i].stage < 0 || fill_pass(&f, i, frugal, &by_draft[i]));
    }
    ok = ok && by_draft && number_passes(&f, by_draft);
    gp_region_free(&f.region);
    return ok;
}

void gp_pass_cut(gp_pass *pass, int64_t batch) {
    pass->batch = batch;
    pass->tile_count = 1;
    int64_t left = pass->whole_volumes ? GP_MAX(1, batch / pass->domain.z) : batch;
    for (int i = GP_PLANE_AXES - 1; i >= 0; i--) {
        gp_axis axis = pass->order[i];
        int32_t size = pass->domain.size[axis];
        if (axis == GP_Z && pass->whole_volumes) {
            pass->tile.z = size;
            continue;
        }
        pass->tile.size[axis] = (int32_t)GP_MIN(left, size);
        left = GP_MAX(1, left / size);
        pass->tile_count *= GP_CEIL_DIV((int64_t)size, pass->tile.size[axis]);
    }
}
