/* The order of launches. Passes that write outputs advance side by side, and each first drives the
 * passes that it reads from just far enough. So a resident plane is held only while it is needed:
 * a Z projection for its own volume, a mean dark frame for the whole run. */
#include "engine/plan/phases.h"
#include "engine/plan/rules.h"
#include "engine/plan/work.h"

#include <stdlib.h>

/* A stored plane's `entry` from when a reader is found until entries are given out. */
enum { NEEDED = 0 };

/* A slab's `launch` until it has one. */
enum { NOTHING_TO_DO = -2, UNSCHEDULED = -1 };

typedef struct {
    int64_t first_slab, last_slab; /* of the producer, that write it */
    int64_t last_read;             /* launch */
} plane_state;

typedef struct {
    int64_t launch;
    bool rings_filled;
} slab_state;

typedef struct {
    gp_work work;
    slab_state *slabs;
    int64_t next_slab;
    bool writes_outputs, fetches, reads_rings;
} pass_state;

typedef struct {
    gp_plan *plan;
    int overlap;
    gp_region region;
    pass_state *passes;
    plane_state **planes; /* by store, then by plane number */
} scheduler;

/* --- The survey: what each slab needs. */

static void note_sizes(gp_pass *pass, const gp_work *work) {
    for (int a = 0; a < pass->action_count; a++) {
        gp_action_size *size = &pass->actions[a].size;
        size->planes = GP_MAX(size->planes, (int32_t)work->actions[a].planes);
        size->items = GP_MAX(size->items, gp_work_items(work, a));
        for (int i = 0; i < gp_action_inputs(&pass->actions[a]); i++)
            size->aligned[i] &= gp_work_is_aligned(work, a, i);
    }
    for (int p = 0; p < pass->product_count; p++) {
        int a = pass->products[p].action;
        int32_t *span = &pass->actions[a].size.span[0];
        if (pass->products[p].output == GP_NONE && work->actions[a].planes)
            *span = GP_MAX(*span, (int32_t)(work->products[p].planes / work->actions[a].planes));
    }
}

static void note_stored_planes(scheduler *s, const gp_action *action, const gp_planeset *planes,
                               int64_t slab) {
    GP_EACH_PLANE (plane, planes, 1) {
        plane_state *state = &s->planes[action->store][plane];
        s->plan->stores[action->store].planes[plane].entry = NEEDED;
        if (action->kind == GP_ACTION_STORE) {
            state->first_slab = state->first_slab == GP_NONE ? slab : state->first_slab;
            state->last_slab = slab;
        }
    }
}

/* Returns whether the slab has anything to do. */
static bool note_planes(scheduler *s, const gp_work *work, int64_t slab) {
    bool any = false;
    for (int a = 0; a < work->pass->action_count; a++) {
        const gp_action *action = &work->pass->actions[a];
        int64_t planes = work->actions[a].planes;
        gp_shape shape = gp_action_shape(action);
        any |= planes > 0;
        if (action->kind == GP_ACTION_READ)
            s->plan->planes_read += planes;
        if (action->kind != GP_ACTION_FETCH && action->step->value.index != GP_NONE)
            s->plan->samples_made += (double)planes * shape.y * shape.x;
        if (action->store != GP_NONE)
            note_stored_planes(s, action, &work->actions[a], slab);
    }
    return any;
}

/* A step with state must see every plane up to the last that is needed. */
static void need_earlier_planes(gp_resident_store *store) {
    bool needed = false;
    for (int64_t plane = gp_shape_planes(store->step->spec.out.shape) - 1; plane >= 0; plane--) {
        needed |= store->planes[plane].entry == NEEDED;
        store->planes[plane].entry = needed ? NEEDED : GP_NONE;
    }
}

static void start_survey(scheduler *s, gp_pass *pass, pass_state *state) {
    for (gp_action *action = pass->actions; action < pass->actions + pass->action_count; action++) {
        state->writes_outputs |= action->is_output;
        state->fetches |= action->kind == GP_ACTION_FETCH;
        state->reads_rings |=
            action->kind == GP_ACTION_FETCH && s->plan->stores[action->store].is_ring;
        if (action->kind == GP_ACTION_STORE && gp_step_has_state(pass->actions[action->in[0]].step))
            need_earlier_planes(&s->plan->stores[action->store]);
        for (int i = 0; i < gp_action_inputs(action); i++) {
            action->size.span[i] = gp_work_span(&action->step->spec, i);
            action->size.aligned[i] = true;
        }
    }
}

static bool survey_pass(scheduler *s, int p) {
    gp_pass *pass = &s->plan->passes[p];
    pass_state *state = &s->passes[p];
    state->slabs = GP_NEW(&s->region, slab_state, pass->slab_count);
    if (!state->slabs)
        return false;
    start_survey(s, pass, state);
    for (int64_t slab = 0; slab < pass->slab_count; slab++) {
        if (!gp_work_expand(&state->work, s->plan, pass, slab))
            return false;
        note_sizes(pass, &state->work);
        bool has_work = note_planes(s, &state->work, slab);
        state->slabs[slab].launch = has_work ? UNSCHEDULED : NOTHING_TO_DO;
        pass->launch_count += has_work;
    }
    return true;
}

/* --- The order. */

static bool schedule_slab(scheduler *s, int p, int64_t slab);

static bool make_plane(scheduler *s, int store, int64_t plane) {
    int producer = s->plan->stores[store].producer;
    int64_t slab = s->planes[store][plane].last_slab;
    if (s->plan->passes[producer].fills_rings)
        return schedule_slab(s, producer, slab);
    while (s->passes[producer].next_slab <= slab)
        if (!schedule_slab(s, producer, s->passes[producer].next_slab++))
            return false;
    return true;
}

/* Schedules the launches that make what a slab fetches, and leaves the slab expanded. */
static bool make_fetched(scheduler *s, int p, int64_t slab, bool rings_only) {
    const gp_pass *pass = &s->plan->passes[p];
    gp_work *work = &s->passes[p].work;
    if (!gp_work_expand(work, s->plan, pass, slab))
        return false;
    for (int a = 0; a < pass->action_count; a++) {
        int store = pass->actions[a].store;
        if (pass->actions[a].kind != GP_ACTION_FETCH ||
            (rings_only && !s->plan->stores[store].is_ring))
            continue;
        GP_EACH_PLANE (plane, &work->actions[a], 1)
            if (!make_plane(s, store, plane))
                return false;
    }
    return true;
}

/* Rings are filled a few slabs ahead, so that their readers seldom wait. */
static bool fill_rings_ahead(scheduler *s, int p, int64_t slab) {
    int64_t last = GP_MIN(slab + s->overlap / 2, s->plan->passes[p].slab_count - 1);
    for (; slab <= last; slab++) {
        slab_state *state = &s->passes[p].slabs[slab];
        if (state->launch != UNSCHEDULED || state->rings_filled)
            continue;
        state->rings_filled = true;
        if (!make_fetched(s, p, slab, true))
            return false;
    }
    return true;
}

static void note_reads(scheduler *s, const gp_work *work, int64_t launch) {
    for (int a = 0; a < work->pass->action_count; a++)
        if (work->pass->actions[a].kind == GP_ACTION_FETCH)
            GP_EACH_PLANE (plane, &work->actions[a], 1)
                s->planes[work->pass->actions[a].store][plane].last_read = launch;
}

static bool schedule_slab(scheduler *s, int p, int64_t slab) {
    gp_plan *plan = s->plan;
    pass_state *state = &s->passes[p];
    if (state->slabs[slab].launch != UNSCHEDULED)
        return true;
    if (state->reads_rings && !fill_rings_ahead(s, p, slab))
        return false;
    if (state->fetches) {
        if (!make_fetched(s, p, slab, false))
            return false;
        note_reads(s, &state->work, plan->launch_count);
    }
    state->slabs[slab].launch = plan->launch_count;
    plan->launches[plan->launch_count++] = (gp_launch){.pass = p, .slab = slab};
    plan->once_launch_count += plan->passes[p].once;
    return true;
}

/* The slab whose pass is least far along comes first. */
static int by_progress(const void *left, const void *right, void *passes) {
    const gp_launch *a = left, *b = right;
    double a_done = (double)a->slab / (double)((const gp_pass *)passes)[a->pass].slab_count;
    double b_done = (double)b->slab / (double)((const gp_pass *)passes)[b->pass].slab_count;
    return a_done != b_done ? (a_done > b_done) - (a_done < b_done) : b->pass - a->pass;
}

static bool order_launches(scheduler *s, int64_t launch_count) {
    gp_plan *plan = s->plan;
    gp_launch *writing = GP_NEW(&s->region, gp_launch, launch_count);
    plan->launches = GP_NEW(&plan->region, gp_launch, launch_count);
    if (!writing || !plan->launches)
        return false;
    size_t count = 0;
    for (int p = 0; p < plan->pass_count; p++)
        for (int64_t slab = 0; s->passes[p].writes_outputs && slab < plan->passes[p].slab_count;
             slab++)
            if (s->passes[p].slabs[slab].launch == UNSCHEDULED)
                writing[count++] = (gp_launch){p, slab};
    qsort_r(writing, count, sizeof *writing, by_progress, plan->passes);
    for (size_t i = 0; i < count; i++)
        if (!schedule_slab(s, writing[i].pass, writing[i].slab))
            return false;
    return true;
}

/* --- The stores. */

static bool outlasts_the_run(const gp_plan *plan, const gp_resident_store *store) {
    return plan->passes[store->producer].once && !store->is_ring;
}

static int find_owner(const gp_plan *plan, int index) {
    const gp_resident_store *store = &plan->stores[index];
    for (int i = 0; store->step->spec.shares_store && i < index; i++) {
        const gp_resident_store *other = &plan->stores[i];
        if (other->step->spec.shares_store && other->step->node == store->step->node &&
            outlasts_the_run(plan, other) == outlasts_the_run(plan, store))
            return i;
    }
    return index;
}

static bool start_store(scheduler *s, int index) {
    gp_resident_store *store = &s->plan->stores[index];
    int64_t planes = gp_shape_planes(store->step->spec.out.shape);
    store->owner = find_owner(s->plan, index);
    store->planes = GP_NEW(&s->plan->region, gp_stored_plane, planes);
    s->planes[index] = GP_NEW(&s->region, plane_state, planes);
    if (!store->planes || !s->planes[index])
        return false;
    for (int64_t plane = 0; plane < planes; plane++) {
        store->planes[plane] = (gp_stored_plane){GP_NONE, GP_NONE, GP_NONE};
        s->planes[index][plane] = (plane_state){GP_NONE, GP_NONE, GP_NONE};
    }
    return true;
}

/* Returns how many of the store's planes are needed. */
static size_t list_lifetimes(scheduler *s, int index, gp_lifetime *lifetimes) {
    gp_resident_store *store = &s->plan->stores[index];
    const slab_state *slabs = s->passes[store->producer].slabs;
    size_t count = 0;
    for (int64_t plane = 0; plane < gp_shape_planes(store->step->spec.out.shape); plane++) {
        const plane_state *state = &s->planes[index][plane];
        if (store->planes[plane].entry != NEEDED)
            continue;
        int64_t made = store->planes[plane].made_by = slabs[state->last_slab].launch;
        lifetimes[count++] =
            (gp_lifetime){&store->planes[plane], slabs[state->first_slab].launch,
                          outlasts_the_run(s->plan, store) ? s->plan->launch_count
                                                           : GP_MAX(state->last_read, made)};
    }
    return count;
}

/* How many launches an entry rests before it is used again, so that they can overlap. */
static int64_t slack_of(const scheduler *s, const gp_resident_store *store) {
    const gp_plan *plan = s->plan;
    int64_t rounds = GP_MAX(plan->passes[plan->pass_count - 1].launch_count, 1);
    int64_t each = store->is_ring ? 1 : plan->keeps_volumes ? plan->launch_count / rounds : 0;
    return (s->overlap - 1) * each;
}

/* Gives out the entries of an owner, and of the stores that share its memory. */
static bool finish_store(scheduler *s, int index) {
    gp_resident_store *stores = s->plan->stores, *owner = &stores[index];
    int end = owner->step->spec.shares_store ? s->plan->store_count : index + 1, members = 0;
    for (int i = index; i < end; i++)
        members += stores[i].owner == index;
    if (!members)
        return true;
    size_t count = 0, planes = (size_t)gp_shape_planes(owner->step->spec.out.shape);
    gp_lifetime *lifetimes = calloc((size_t)members * planes, sizeof *lifetimes);
    for (int i = index; lifetimes && i < end; i++)
        if (stores[i].owner == index)
            count += list_lifetimes(s, i, lifetimes + count);
    bool ok = lifetimes && gp_store_assign_entries(owner, lifetimes, count, slack_of(s, owner));
    free(lifetimes);
    return ok;
}

static bool schedule(scheduler *s) {
    gp_plan *plan = s->plan;
    for (int i = 0; i < plan->store_count; i++)
        if (!start_store(s, i))
            return false;
    int64_t launch_count = 0;
    /* Readers first: they say which of a store's planes are wanted at all. */
    for (int p = plan->pass_count - 1; p >= 0; p--) {
        if (!survey_pass(s, p))
            return false;
        launch_count += plan->passes[p].launch_count;
    }
    if (!order_launches(s, launch_count))
        return false;
    for (int i = 0; i < plan->store_count; i++)
        if (!finish_store(s, i))
            return false;
    return true;
}

bool gp_plan_schedule(gp_plan *plan, int overlap) {
    scheduler s = {.plan = plan, .overlap = overlap};
    s.passes = GP_NEW(&s.region, pass_state, plan->pass_count);
    s.planes = GP_NEW(&s.region, plane_state *, plan->store_count);
    bool ok = s.passes && s.planes && schedule(&s);
    for (int p = 0; s.passes && p < plan->pass_count; p++)
        gp_work_free(&s.passes[p].work);
    gp_region_free(&s.region);
    return ok;
}
