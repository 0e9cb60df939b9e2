/* The order of turns. Passes that write files advance side by side, and each first drives the
 * passes that it reads from just far enough. So a resident plane is held only while it is needed:
 * a Z projection for its own volume, a mean dark frame for the whole run. */
#include "engine/plan/phases.h"
#include "engine/plan/work.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t first_tile, last_tile; /* of the producer */
    int64_t last_turn;             /* that reads it */
} plane_life;

typedef struct {
    gp_work work;
    int64_t *turn_of; /* by tile; -1 where there is nothing to do */
    int64_t next_tile;
    bool writes_files;
} pass_state;

typedef struct {
    gp_plan *plan;
    gp_region region;
    pass_state *passes;
    plane_life **lives; /* by store, then by plane */
} scheduler;

static void note_sizes(gp_pass *pass, const gp_work *work) {
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        action->planes = GP_MAX(action->planes, (int32_t)work->actions[a].planes);
        action->items = GP_MAX(action->items, gp_work_items(work, a));
        for (int i = 0; gp_action_runs(action) && i < action->step->spec.inputs; i++)
            action->aligned[i] &= gp_work_is_aligned(work, a, i);
    }
    for (int g = 0; g < pass->goal_count; g++) {
        int a = pass->goals[g].action;
        int32_t *span = &pass->actions[a].span[0];
        if (pass->goals[g].sink < 0 && work->actions[a].planes)
            *span = GP_MAX(*span, (int32_t)(work->goals[g].planes / work->actions[a].planes));
    }
}

/* Returns whether the tile has anything to do. */
static bool note_planes(scheduler *s, const gp_work *work, int64_t tile) {
    bool any = false;
    for (int a = 0; a < work->pass->action_count; a++) {
        const gp_action *action = &work->pass->actions[a];
        any |= work->actions[a].planes > 0;
        if (action->kind == GP_ACTION_READ)
            s->plan->planes_read += work->actions[a].planes;
        if (action->store < 0)
            continue;
        GP_EACH_PLANE (key, &work->actions[a], 1) {
            plane_life *life = &s->lives[action->store][key];
            s->plan->stores[action->store].entries[key] = 0; /* needed */
            if (action->kind == GP_ACTION_STORE) {
                life->first_tile = life->first_tile < 0 ? tile : life->first_tile;
                life->last_tile = tile;
            }
        }
    }
    return any;
}

static bool survey_pass(scheduler *s, int p) {
    gp_pass *pass = &s->plan->passes[p];
    pass_state *state = &s->passes[p];
    state->turn_of = GP_NEW(&s->region, int64_t, pass->tile_count);
    if (!state->turn_of)
        return false;
    for (int a = 0; a < pass->action_count; a++) {
        gp_action *action = &pass->actions[a];
        state->writes_files |= action->is_output;
        for (int i = 0; i < action->step->spec.inputs; i++) {
            const gp_operand *operand = &action->step->spec.in[i];
            action->span[i] =
                (operand->c.all ? operand->value->image.shape.c : 1) *
                GP_MIN(operand->z.before + operand->z.after + 1, operand->value->image.shape.z);
            action->aligned[i] = true;
        }
    }
    for (int64_t tile = 0; tile < pass->tile_count; tile++) {
        if (!gp_work_expand(&state->work, s->plan, pass, tile))
            return false;
        note_sizes(pass, &state->work);
        state->turn_of[tile] = note_planes(s, &state->work, tile) ? 0 : -1;
        pass->turn_count += state->turn_of[tile] == 0;
    }
    return true;
}

static bool advance(scheduler *s, int p);

static bool await_stores(scheduler *s, int p, int64_t tile) {
    const gp_pass *pass = &s->plan->passes[p];
    gp_work *work = &s->passes[p].work;
    if (!gp_work_expand(work, s->plan, pass, tile))
        return false;
    for (int round = 0; round < 2; round++)
        for (int a = 0; a < pass->action_count; a++) {
            int store = pass->actions[a].store;
            if (pass->actions[a].kind != GP_ACTION_FETCH)
                continue;
            int producer = s->plan->stores[store].producer;
            GP_EACH_PLANE (key, &work->actions[a], 1) {
                plane_life *life = &s->lives[store][key];
                while (s->passes[producer].next_tile <= life->last_tile)
                    if (!advance(s, producer))
                        return false;
                life->last_turn = s->plan->turn_count; /* final in the second round */
            }
        }
    return true;
}

static bool advance(scheduler *s, int p) {
    gp_plan *plan = s->plan;
    pass_state *state = &s->passes[p];
    int64_t tile = state->next_tile++;
    if (state->turn_of[tile] < 0)
        return true;
    if (plan->passes[p].stage > 0 && !await_stores(s, p, tile))
        return false;
    state->turn_of[tile] = plan->turn_count;
    plan->turns[plan->turn_count++] = (gp_turn){.pass = p, .tile = tile};
    return true;
}

/* The pass that writes files and is least far along; -1 when all are done. */
static int furthest_behind(const scheduler *s) {
    int chosen = -1;
    double least = 1;
    for (int p = s->plan->pass_count - 1; p >= 0; p--) {
        double done = (double)s->passes[p].next_tile / (double)s->plan->passes[p].tile_count;
        if (s->passes[p].writes_files && done < least) {
            least = done;
            chosen = p;
        }
    }
    return chosen;
}

typedef struct {
    int64_t time; /* twice the turn, plus 1 for a release, which follows that turn's claims */
    int64_t key;
} event;

static int by_time(const void *left, const void *right) {
    const event *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->key > b->key) - (a->key < b->key);
}

static bool give_entries(scheduler *s, int index) {
    gp_store *store = &s->plan->stores[index];
    int64_t planes = gp_shape_planes(store->step->value.image.shape);
    event *events = GP_NEW(&s->region, event, 2 * planes);
    int32_t *spare = GP_NEW(&s->region, int32_t, planes);
    if (!events || !spare)
        return false;
    size_t count = 0, spare_count = 0;
    for (int64_t key = 0; key < planes; key++) {
        const plane_life *life = &s->lives[index][key];
        if (store->entries[key] < 0)
            continue;
        events[count++] = (event){2 * s->passes[store->producer].turn_of[life->first_tile], key};
        if (!s->plan->passes[store->producer].once)
            events[count++] = (event){2 * life->last_turn + 1, key};
    }
    qsort(events, count, sizeof *events, by_time);
    for (size_t i = 0; i < count; i++) {
        int32_t *entry = &store->entries[events[i].key];
        if (events[i].time % 2)
            spare[spare_count++] = *entry;
        else
            *entry = spare_count ? spare[--spare_count] : store->entry_count++;
    }
    return true;
}

static bool start_store(scheduler *s, int index) {
    gp_store *store = &s->plan->stores[index];
    size_t planes = (size_t)gp_shape_planes(store->step->value.image.shape);
    store->entries = GP_NEW(&s->plan->region, int32_t, planes);
    s->lives[index] = GP_NEW(&s->region, plane_life, planes);
    if (!store->entries || !s->lives[index])
        return false;
    memset(store->entries, 0xFF, planes * sizeof(int32_t));
    memset(s->lives[index], 0xFF, planes * sizeof(plane_life));
    return true;
}

static bool schedule(scheduler *s) {
    gp_plan *plan = s->plan;
    for (int i = 0; i < plan->store_count; i++)
        if (!start_store(s, i))
            return false;
    int64_t turns = 0;
    /* Readers first: they say which of a store's planes are wanted at all. */
    for (int p = plan->pass_count - 1; p >= 0; p--) {
        if (!survey_pass(s, p))
            return false;
        turns += plan->passes[p].turn_count;
        plan->once_turn_count += plan->passes[p].once ? plan->passes[p].turn_count : 0;
    }
    plan->turns = GP_NEW(&plan->region, gp_turn, turns);
    if (!plan->turns)
        return false;
    for (int p = furthest_behind(s); p >= 0; p = furthest_behind(s))
        if (!advance(s, p))
            return false;
    for (int i = 0; i < plan->store_count; i++)
        if (!give_entries(s, i))
            return false;
    return true;
}

bool gp_plan_schedule(gp_plan *plan) {
    scheduler s = {.plan = plan};
    s.passes = GP_NEW(&s.region, pass_state, plan->pass_count);
    s.lives = GP_NEW(&s.region, plane_life *, plan->store_count);
    bool ok = s.passes && s.lives && schedule(&s);
    for (int p = 0; s.passes && p < plan->pass_count; p++)
        gp_work_free(&s.passes[p].work);
    gp_region_free(&s.region);
    return ok;
}
