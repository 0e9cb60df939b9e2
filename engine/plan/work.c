#include "engine/plan/work.h"

#include "engine/plan/rules.h"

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
    needed.along[GP_Z] = reach_along(&operand->z, gp_reads_volumes(spec, input), item.z, in.z);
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

/* A product smaller than the pass's domain takes its proportional part of each slab. */
static box share_of_slab(const gp_pass *pass, int64_t slab, gp_shape shape) {
    box share;
    for (int i = GP_PLANE_AXES - 1; i >= 0; i--) {
        gp_axis axis = pass->order[i];
        int64_t whole = pass->domain.size[axis], step = pass->slab.size[axis];
        int64_t slabs = GP_CEIL_DIV(whole, step), first = slab % slabs * step;
        slab /= slabs;
        share.along[axis].first = GP_CEIL_DIV(first * shape.size[axis], whole);
        share.along[axis].end = GP_CEIL_DIV(GP_MIN(first + step, whole) * shape.size[axis], whole);
    }
    return share;
}

static int64_t result_number(const gp_step_spec *spec, gp_item plane) {
    return gp_plane_number(spec->out.shape, spec->reduce >> GP_T & 1U ? 0 : plane.t,
                           spec->reduce >> GP_Z & 1U ? 0 : plane.z,
                           spec->reduce >> GP_C & 1U ? 0 : plane.c);
}

static bool seed_output(gp_work *work, int index, int64_t slab) {
    const gp_product *product = &work->pass->products[index];
    const gp_image *image = work->plan->program->outputs[product->output].image;
    gp_shape cut = image->shape;
    if (image->rgb)
        cut.c = 1;
    box share = share_of_slab(work->pass, slab, cut);
    if (image->rgb && share.along[GP_C].first < share.along[GP_C].end)
        share.along[GP_C].end = image->shape.c;
    return add_box(&work->products[index], image->shape, &share) &&
           gp_planeset_add_all(&work->actions[product->action], &work->products[index]);
}

/* Takes the slab's planes, except those whose result nothing reads. */
static bool seed_store(gp_work *work, int index, int64_t slab) {
    int a = work->pass->products[index].action;
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    const gp_stored_plane *stored = work->plan->stores[action->store].planes;
    gp_shape in = spec->in[0].value->image.shape;
    box share = share_of_slab(work->pass, slab, in);
    for (int64_t t = share.along[GP_T].first; t < share.along[GP_T].end; t++)
        for (int64_t c = share.along[GP_C].first; c < share.along[GP_C].end; c++)
            for (int64_t z = share.along[GP_Z].first; z < share.along[GP_Z].end; z++) {
                int64_t plane = gp_plane_number(in, t, z, c);
                int64_t result = result_number(spec, (gp_item){(int32_t)t, (int32_t)z, (int32_t)c});
                if ((!stored || stored[result].entry != GP_NONE) &&
                    !(gp_planeset_add(&work->products[index], plane, plane + 1) &&
                      gp_planeset_add(&work->actions[a], result, result + 1)))
                    return false;
            }
    return gp_planeset_add_all(&work->actions[action->in[0]], &work->products[index]);
}

static int32_t planes_per_item(const gp_action *action) {
    return action->step->spec.per_volume ? gp_action_shape(action).z : 1;
}

static bool is_identity(const gp_step_spec *spec, int input) {
    const gp_operand *operand = &spec->in[input];
    for (gp_axis axis = GP_T; axis <= GP_C; axis++)
        if (!gp_reach_is_default(gp_operand_reach(operand, axis)) ||
            operand->value->image.shape.size[axis] != spec->out.shape.size[axis])
            return false;
    return true;
}

/* What goes into a store is the slab's share of its first input, and not a matter of reach. */
static int first_reached_input(const gp_action *action) {
    return action->kind == GP_ACTION_STORE ? 1 : 0;
}

static bool demand_inputs(gp_work *work, int a) {
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    for (int i = first_reached_input(action); i < spec->inputs; i++) {
        gp_planeset *input = &work->actions[action->in[i]];
        if (is_identity(spec, i)) {
            if (!gp_planeset_add_all(input, &work->actions[a]))
                return false;
            continue;
        }
        GP_EACH_PLANE (plane, &work->actions[a], planes_per_item(action)) {
            box needed = reach_of(spec, i, gp_plane_at(spec->out.shape, plane));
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
    int wanted = pass->action_count + pass->product_count;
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
    work->products = work->sets + pass->action_count;
    for (int i = 0; i < wanted; i++)
        gp_planeset_clear(&work->sets[i]);
    return true;
}

bool gp_work_expand(gp_work *work, const gp_plan *plan, const gp_pass *pass, int64_t slab) {
    if (!start(work, plan, pass))
        return false;
    for (int g = 0; g < pass->product_count; g++) {
        if (!(pass->products[g].output == GP_NONE ? seed_store : seed_output)(work, g, slab))
            return false;
        gp_planeset_settle(&work->products[g], 1);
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
static int32_t position(const gp_work *work, int a, int64_t plane) {
    int store = work->pass->actions[a].store;
    return store != GP_NONE ? work->plan->stores[store].planes[plane].entry
                            : (int32_t)gp_planeset_index(&work->actions[a], plane);
}

int32_t gp_work_span(const gp_step_spec *spec, int input) {
    const gp_operand *operand = &spec->in[input];
    gp_shape in = operand->value->image.shape;
    return GP_MIN(operand->t.before + operand->t.after + 1, in.t) * (operand->c.all ? in.c : 1) *
           GP_MIN(operand->z.before + operand->z.after + 1, in.z);
}

static void map_input(const gp_work *work, const gp_action *action, int input, gp_item item,
                      int32_t *entries) {
    const gp_step_spec *spec = &action->step->spec;
    gp_shape shape = spec->in[input].value->image.shape;
    box needed = reach_of(spec, input, item);
    if (gp_reads_volumes(spec, input))
        needed.along[GP_Z].end = 1;
    for (int64_t t = needed.along[GP_T].first; t < needed.along[GP_T].end; t++)
        for (int64_t c = needed.along[GP_C].first; c < needed.along[GP_C].end; c++)
            for (int64_t z = needed.along[GP_Z].first; z < needed.along[GP_Z].end; z++)
                *entries++ = position(work, action->in[input], gp_plane_number(shape, t, z, c));
}

static void map_action(const gp_work *work, int a, char *maps) {
    const gp_action *action = &work->pass->actions[a];
    gp_item *items = (gp_item *)(maps + action->maps.items);
    int32_t *out_map = (int32_t *)(maps + action->maps.out);
    int32_t count = 0;
    GP_EACH_PLANE (plane, &work->actions[a], planes_per_item(action)) {
        items[count] = gp_plane_at(gp_action_shape(action), plane);
        out_map[count] = position(work, a, plane);
        for (int i = first_reached_input(action); i < action->step->spec.inputs; i++)
            map_input(work, action, i, items[count],
                      (int32_t *)(maps + action->maps.in[i]) +
                          (int64_t)count * action->size.span[i]);
        count++;
    }
    memcpy(maps + action->maps.count, &count, sizeof count);
}

/* Lists under each result of a store the planes that go into it. */
static void map_stored_planes(const gp_work *work, int product, char *maps) {
    int a = work->pass->products[product].action;
    const gp_action *action = &work->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    gp_shape in = spec->in[0].value->image.shape;
    gp_item *items = (gp_item *)(maps + action->maps.items);
    int32_t *entries = (int32_t *)(maps + action->maps.in[0]);
    /* The output map is written afterwards. Until then it counts each result's entries. */
    int32_t *listed = (int32_t *)(maps + action->maps.out);
    memset(listed, 0, (size_t)gp_work_items(work, a) * sizeof *listed);
    GP_EACH_PLANE (plane, &work->products[product], 1) {
        int64_t item =
            gp_planeset_index(&work->actions[a], result_number(spec, gp_plane_at(in, plane)));
        entries[item * action->size.span[0] + listed[item]++] =
            position(work, action->in[0], plane);
    }
    map_action(work, a, maps);
    /* A result starts with the plane that is at 0 on the reduced axes: its own coordinates. */
    for (int32_t i = 0; i < gp_work_items(work, a); i++)
        items[i].fresh = gp_planeset_has(&work->products[product],
                                         gp_plane_number(in, items[i].t, items[i].z, items[i].c));
}

void gp_work_write_maps(const gp_work *work, char *maps) {
    const gp_pass *pass = work->pass;
    memset(maps, 0, pass->finding_bytes);
    memset(maps + pass->finding_bytes, 0xFF, pass->map_bytes - pass->finding_bytes);
    for (int a = 0; a < pass->action_count; a++)
        if (pass->actions[a].kind == GP_ACTION_COMPUTE)
            map_action(work, a, maps);
    for (int g = 0; g < pass->product_count; g++)
        if (pass->products[g].output == GP_NONE)
            map_stored_planes(work, g, maps);
}
