#include "engine/plan/work.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t first, end;
} interval;

typedef struct {
    interval along[GP_PLANE_AXES];
} box;

static interval reach_along(const gp_reach *reach, bool all, int32_t index, int32_t size) {
    if (all)
        return (interval){0, size};
    int64_t centre = size == 1 ? 0 : index;
    if (reach->list)
        centre = reach->list[index];
    else if (reach->stride)
        centre = (int64_t)index * reach->stride + reach->shift;
    return (interval){GP_MAX(centre - reach->before, 0), GP_MIN(centre + reach->after + 1, size)};
}

/* The box of one input that an output plane or volume needs. */
static box reach_of(const gp_step_spec *spec, int input, gp_item item) {
    const gp_operand *operand = &spec->in[input];
    gp_shape in = operand->value->image.shape;
    box needed;
    needed.along[GP_T] = reach_along(&operand->t, false, item.t, in.t);
    needed.along[GP_Z] = reach_along(&operand->z, operand->z.all || spec->per_volume, item.z, in.z);
    needed.along[GP_C] = reach_along(&operand->c, operand->c.all, item.c, in.c);
    return needed;
}

static bool add_box(gp_planeset *set, gp_shape shape, const box *planes) {
    interval z = planes->along[GP_Z];
    for (int64_t t = planes->along[GP_T].first; t < planes->along[GP_T].end; t++)
        for (int64_t c = planes->along[GP_C].first; c < planes->along[GP_C].end; c++)
            if (!gp_planeset_add(set, gp_plane_number(shape, t, z.first, c),
                                 gp_plane_number(shape, t, z.end, c)))
                return false;
    return true;
}

/* A goal smaller than the pass's domain takes its proportional part of each tile. */
static box share_of_tile(const gp_pass *pass, int64_t tile, gp_shape shape) {
    box share;
    for (int i = GP_PLANE_AXES - 1; i >= 0; i--) {
        gp_axis axis = pass->order[i];
        int64_t whole = pass->domain.size[axis], step = pass->tile.size[axis];
        int64_t tiles = GP_CEIL_DIV(whole, step), first = tile % tiles * step;
        tile /= tiles;
        share.along[axis].first = GP_CEIL_DIV(first * shape.size[axis], whole);
        share.along[axis].end = GP_CEIL_DIV(GP_MIN(first + step, whole) * shape.size[axis], whole);
    }
    return share;
}

static int64_t reduced_key(const gp_step_spec *spec, gp_item plane) {
    return gp_plane_number(spec->out.shape, spec->reduce >> GP_T & 1U ? 0 : plane.t,
                           spec->reduce >> GP_Z & 1U ? 0 : plane.z,
                           spec->reduce >> GP_C & 1U ? 0 : plane.c);
}

static bool seed_sink(gp_work *work, int index, int64_t tile) {
    const gp_goal *goal = &work->pass->goals[index];
    const gp_image *image = &work->plan->program->sinks[goal->sink].value->image;
    gp_shape tiled = image->shape;
    if (image->rgb)
        tiled.c = 1;
    box share = share_of_tile(work->pass, tile, tiled);
    if (image->rgb && share.along[GP_C].first < share.along[GP_C].end)
        share.along[GP_C].end = image->shape.c;
    return add_box(&work->goals[index], image->shape, &share) &&
           gp_planeset_add_all(&work->actions[goal->action], &work->goals[index]);
}

/* Takes the tile's planes, except those whose result nothing reads. */
static bool seed_store(gp_work *work, int index, int64_t tile) {
    int a = work->pass->goals[index].action;
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    const int32_t *entries = work->plan->stores[action->store].entries;
    gp_shape in = spec->in[0].value->image.shape;
    box share = share_of_tile(work->pass, tile, in);
    for (int64_t t = share.along[GP_T].first; t < share.along[GP_T].end; t++)
        for (int64_t c = share.along[GP_C].first; c < share.along[GP_C].end; c++)
            for (int64_t z = share.along[GP_Z].first; z < share.along[GP_Z].end; z++) {
                int64_t key = gp_plane_number(in, t, z, c);
                int64_t result = reduced_key(spec, (gp_item){(int32_t)t, (int32_t)z, (int32_t)c});
                if ((!entries || entries[result] >= 0) &&
                    !(gp_planeset_add(&work->goals[index], key, key + 1) &&
                      gp_planeset_add(&work->actions[a], result, result + 1)))
                    return false;
            }
    return gp_planeset_add_all(&work->actions[action->in[0]], &work->goals[index]);
}

static int32_t planes_per_item(const gp_action *action) {
    return action->step->spec.per_volume ? gp_action_shape(action).z : 1;
}

static bool is_identity(const gp_step_spec *spec, int input) {
    const gp_operand *operand = &spec->in[input];
    const gp_reach *reaches[] = {&operand->t, &operand->z, &operand->c};
    for (int axis = 0; axis < GP_PLANE_AXES; axis++) {
        const gp_reach *r = reaches[axis];
        if (r->before || r->after || r->stride || r->list || r->all ||
            operand->value->image.shape.size[axis] != spec->out.shape.size[axis])
            return false;
    }
    return true;
}

static bool demand_inputs(gp_work *work, int a) {
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    for (int i = action->kind == GP_ACTION_STORE; i < spec->inputs; i++) {
        gp_planeset *input = &work->actions[action->in[i]];
        if (is_identity(spec, i)) {
            if (!gp_planeset_add_all(input, &work->actions[a]))
                return false;
            continue;
        }
        GP_EACH_PLANE (key, &work->actions[a], planes_per_item(action)) {
            box needed = reach_of(spec, i, gp_plane_at(spec->out.shape, key));
            if (!add_box(input, spec->in[i].value->image.shape, &needed))
                return false;
        }
    }
    return true;
}

bool gp_work_is_aligned(const gp_work *work, int action, int input) {
    const gp_action *at = &work->pass->actions[action];
    return is_identity(&at->step->spec, input) &&
           work->actions[action].planes == work->actions[at->in[input]].planes;
}

static bool start(gp_work *work, const gp_plan *plan, const gp_pass *pass) {
    int wanted = pass->action_count + pass->goal_count;
    if (wanted > work->set_count) {
        gp_work_free(work);
        work->sets = calloc((size_t)wanted, sizeof *work->sets);
        if (!work->sets)
            return false;
        work->set_count = wanted;
    }
    work->plan = plan;
    work->pass = pass;
    work->actions = work->sets;
    work->goals = work->sets + pass->action_count;
    for (int i = 0; i < wanted; i++)
        gp_planeset_clear(&work->sets[i]);
    return true;
}

bool gp_work_expand(gp_work *work, const gp_plan *plan, const gp_pass *pass, int64_t tile) {
    if (!start(work, plan, pass))
        return false;
    for (int g = 0; g < pass->goal_count; g++) {
        if (!(pass->goals[g].sink < 0 ? seed_store : seed_sink)(work, g, tile))
            return false;
        gp_planeset_settle(&work->goals[g], 1);
    }
    for (int a = pass->action_count - 1; a >= 0; a--) {
        gp_planeset_settle(&work->actions[a], planes_per_item(&pass->actions[a]));
        if (gp_action_runs(&pass->actions[a]) && !demand_inputs(work, a))
            return false;
    }
    return true;
}

void gp_work_free(gp_work *work) {
    for (int i = 0; i < work->set_count; i++)
        gp_planeset_free(&work->sets[i]);
    free(work->sets);
    *work = (gp_work){0};
}

int32_t gp_work_items(const gp_work *work, int action) {
    return (int32_t)(work->actions[action].planes / planes_per_item(&work->pass->actions[action]));
}

/* Where a plane lies in its action's buffer or store. */
static int32_t position(const gp_work *work, int a, int64_t key) {
    int store = work->pass->actions[a].store;
    return store >= 0 ? work->plan->stores[store].entries[key]
                      : (int32_t)gp_planeset_index(&work->actions[a], key);
}

static void map_input(const gp_work *work, const gp_action *action, int input, gp_item item,
                      int32_t *entries) {
    const gp_step_spec *spec = &action->step->spec;
    box needed = reach_of(spec, input, item);
    interval t = needed.along[GP_T], z = needed.along[GP_Z], c = needed.along[GP_C];
    if (t.first >= t.end || z.first >= z.end)
        return;
    for (int64_t channel = c.first; channel < c.end; channel++)
        for (int64_t slice = z.first;
             slice < (spec->per_volume || spec->in[input].z.all ? z.first + 1 : z.end); slice++)
            *entries++ = position(
                work, action->in[input],
                gp_plane_number(spec->in[input].value->image.shape, t.first, slice, channel));
}

static void describe_action(const gp_work *work, int a, char *descriptor) {
    const gp_action *action = &work->pass->actions[a];
    gp_item *items = (gp_item *)(descriptor + action->items_at);
    int32_t *out_map = (int32_t *)(descriptor + action->out_map_at);
    int32_t count = 0;
    GP_EACH_PLANE (key, &work->actions[a], planes_per_item(action)) {
        items[count] = gp_plane_at(gp_action_shape(action), key);
        out_map[count] = position(work, a, key);
        for (int i = action->kind == GP_ACTION_STORE; i < action->step->spec.inputs; i++)
            map_input(work, action, i, items[count],
                      (int32_t *)(descriptor + action->in_map_at[i]) +
                          (int64_t)count * action->span[i]);
        count++;
    }
    memcpy(descriptor + action->count_at, &count, sizeof count);
}

/* Lists under each result the planes that go into it. `fresh` counts them meanwhile. */
static void describe_intake(const gp_work *work, int goal, char *descriptor) {
    int a = work->pass->goals[goal].action;
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    gp_shape in = spec->in[0].value->image.shape;
    gp_item *items = (gp_item *)(descriptor + action->items_at);
    int32_t *map = (int32_t *)(descriptor + action->in_map_at[0]);
    GP_EACH_PLANE (key, &work->goals[goal], 1) {
        int64_t item =
            gp_planeset_index(&work->actions[a], reduced_key(spec, gp_plane_at(in, key)));
        map[item * action->span[0] + items[item].fresh++] = position(work, action->in[0], key);
    }
    /* A result starts with the plane that is at 0 on the reduced axes: its own coordinates. */
    for (int32_t i = 0; i < gp_work_items(work, a); i++)
        items[i].fresh = gp_planeset_has(&work->goals[goal],
                                         gp_plane_number(in, items[i].t, items[i].z, items[i].c));
}

void gp_work_describe(const gp_work *work, char *descriptor) {
    const gp_pass *pass = work->pass;
    memset(descriptor, 0, pass->tally_bytes);
    memset(descriptor + pass->tally_bytes, 0xFF, pass->descriptor_bytes - pass->tally_bytes);
    for (int a = 0; a < pass->action_count; a++)
        if (gp_action_runs(&pass->actions[a]))
            describe_action(work, a, descriptor);
    for (int g = 0; g < pass->goal_count; g++)
        if (pass->goals[g].sink < 0)
            describe_intake(work, g, descriptor);
}
