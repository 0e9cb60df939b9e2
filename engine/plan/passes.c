/* Turns each group into a pass, or with rings into several.
 *
 * A step's depth is the most windows between it and one of the group's products. The steps of each
 * depth form a pass, and what a shallower pass reads of them goes through a ring. So every plane is
 * read and computed once, however thin the slabs. */
#include "engine/plan/phases.h"
#include "engine/plan/rules.h"

#include <stdlib.h>

/* What is known of a step in the group at hand. */
typedef struct {
    int depth;
    int shallowest_reader; /* its depth */
    int store;             /* from which other passes read it, or GP_NONE */
    int action, copy;      /* in pass number `pass`: that makes or fetches it; its arena copy */
    int pass;
} step_state;

typedef struct {
    gp_plan *plan;
    const gp_groups *groups;
    gp_pass_style style;
    gp_region region;
    step_state *steps;
    int *first_store; /* by group: where the stores of its `stored` steps start */
    gp_pass *pass;    /* being formed; its actions grow in `region` */
} former;

bool gp_window_slides(const gp_step_spec *spec, int input, gp_axis axis) {
    const gp_reach *reach = gp_operand_reach(&spec->in[input], axis);
    return spec->in[input].value->image.shape.size[axis] > 1 &&
           reach->before + reach->after + 1 > GP_MAX(reach->stride, 1);
}

static bool needs_volumes(const gp_step *step) {
    for (int i = 0; i < step->spec.inputs; i++)
        if (gp_reads_volumes(&step->spec, i) && step->spec.in[i].value->image.shape.z > 1)
            return true;
    return false;
}

static int pass_number(const former *f) {
    return (int)(f->pass - f->plan->passes);
}

/* The functions that add something return its position, or GP_NONE if memory runs out. */

static int add_store(former *f, const gp_step *step, bool is_ring) {
    gp_plan *plan = f->plan;
    gp_resident_store *stores =
        gp_region_grow(&plan->region, plan->stores, (size_t)plan->store_count, sizeof *stores);
    if (!stores || !step)
        return GP_NONE;
    plan->stores = stores;
    stores[plan->store_count] = (gp_resident_store){.step = step, .is_ring = is_ring};
    return plan->store_count++;
}

static int add_action(former *f, gp_action action) {
    gp_pass *pass = f->pass;
    gp_action *actions =
        gp_region_grow(&f->region, pass->actions, (size_t)pass->action_count, sizeof action);
    if (!actions || !action.step)
        return GP_NONE;
    pass->actions = actions;
    actions[pass->action_count] = action;
    return pass->action_count++;
}

static const gp_step *new_copy(former *f, int step, gp_step_role role) {
    gp_step copy = gp_step_copying(f->plan->program->steps[step], step, role);
    return gp_region_copy(&f->plan->region, &copy, sizeof copy);
}

static bool add_product(former *f, int action, int output, const gp_image *image) {
    gp_pass *pass = f->pass;
    gp_product *products = gp_region_grow(&f->plan->region, pass->products,
                                          (size_t)pass->product_count, sizeof *products);
    if (!products || action == GP_NONE)
        return false;
    pass->products = products;
    products[pass->product_count++] = (gp_product){action, output};
    pass->actions[action].is_output |= output != GP_NONE;
    bool keeps_colours_together = output != GP_NONE && image->rgb;
    pass->domain.t = GP_MAX(pass->domain.t, image->shape.t);
    pass->domain.z = GP_MAX(pass->domain.z, image->shape.z);
    pass->domain.c = GP_MAX(pass->domain.c, keeps_colours_together ? 1 : image->shape.c);
    return true;
}

static bool note_action(former *f, int step, int action) {
    step_state *state = &f->steps[step];
    state->action = action;
    state->copy = GP_NONE;
    state->pass = pass_number(f);
    return action != GP_NONE;
}

/* Fetches a value, unless this pass makes or has fetched it. */
static bool fetch(former *f, int step, int depth) {
    const step_state *state = &f->steps[step];
    bool is_made_here =
        state->depth == depth && !gp_step_is_resident(f->plan->program->steps[step]);
    if (is_made_here || state->pass == pass_number(f))
        return true;
    gp_action action = {GP_ACTION_FETCH, f->plan->stores[state->store].step, .store = state->store};
    return note_action(f, step, add_action(f, action));
}

/* The action that has a value in the arena. That takes a copy of one that was fetched. */
static int in_arena(former *f, int step) {
    step_state *state = &f->steps[step];
    if (f->pass->actions[state->action].kind != GP_ACTION_FETCH)
        return state->action;
    if (state->copy == GP_NONE)
        state->copy = add_action(f, (gp_action){GP_ACTION_COMPUTE,
                                                new_copy(f, step, GP_STEP_COMPUTE),
                                                {state->action},
                                                GP_NONE});
    return state->copy;
}

/* A store's planes lie in no order, are never copied to the host, and may be gone by the time that
 * a table's later portions are made. */
static bool can_read_stores(const gp_step *step, int input) {
    bool needs_neighbours =
        gp_reads_volumes(&step->spec, input) && step->spec.in[input].value->image.shape.z > 1;
    return !needs_neighbours && step->role != GP_STEP_HOST && step->role != GP_STEP_TABLE;
}

static bool prepare_inputs(former *f, const gp_step *step, int *in) {
    for (int i = 0; i < step->spec.inputs; i++) {
        in[i] = can_read_stores(step, i) ? f->steps[step->in[i]].action : in_arena(f, step->in[i]);
        if (in[i] == GP_NONE)
            return false;
    }
    return true;
}

static bool fill_store(former *f, gp_action action, int store) {
    action.kind = GP_ACTION_STORE;
    action.store = store;
    f->plan->stores[store].producer = pass_number(f);
    return add_product(f, add_action(f, action), GP_NONE, &action.step->spec.in[0].value->image);
}

static bool run_step(former *f, int index) {
    const gp_step *step = f->plan->program->steps[index];
    gp_action action = {.kind = step->role == GP_STEP_READ ? GP_ACTION_READ : GP_ACTION_COMPUTE,
                        .step = step,
                        .store = GP_NONE};
    if (!prepare_inputs(f, step, action.in))
        return false;
    f->pass->whole_volumes |= needs_volumes(step);
    if (gp_step_is_resident(step))
        return fill_store(f, action, f->steps[index].store);
    return note_action(f, index, add_action(f, action));
}

static bool fill_ring_if_wanted(former *f, int index) {
    step_state *state = &f->steps[index];
    if (state->shallowest_reader >= state->depth)
        return true;
    const gp_step *keep = new_copy(f, index, GP_STEP_KEEP);
    state->store = add_store(f, keep, true);
    return state->store != GP_NONE &&
           fill_store(f, (gp_action){.step = keep, .in = {state->action}}, state->store);
}

/* Reads and fetches, which come first. */
static bool add_inputs(former *f, const gp_int_list *steps, const gp_int_list *outputs, int depth) {
    const gp_program *program = f->plan->program;
    for (int s = 0; s < steps->count; s++) {
        const gp_step *step = program->steps[steps->at[s]];
        if (step->role == GP_STEP_READ && !run_step(f, steps->at[s]))
            return false;
        for (int i = 0; i < step->spec.inputs; i++)
            if (!fetch(f, step->in[i], depth))
                return false;
    }
    for (int i = 0; i < outputs->count; i++)
        if (!fetch(f, program->outputs[outputs->at[i]].step, depth))
            return false;
    return true;
}

/* All between the reads and the tables. The latter come last, as their inputs stay until the end.
 */
static bool add_computing(former *f, const gp_int_list *steps, const gp_int_list *outputs) {
    const gp_program *program = f->plan->program;
    bool ok = true;
    for (int s = 0; ok && s < steps->count; s++) {
        const gp_step *step = program->steps[steps->at[s]];
        int unused[GP_MAX_INPUTS];
        if (step->role == GP_STEP_TABLE)
            ok = prepare_inputs(f, step, unused);
        else
            ok = (step->role == GP_STEP_READ || run_step(f, steps->at[s])) &&
                 fill_ring_if_wanted(f, steps->at[s]);
    }
    for (int i = 0; ok && i < outputs->count; i++) {
        int step = program->outputs[outputs->at[i]].step;
        ok = program->steps[step]->role == GP_STEP_TABLE || in_arena(f, step) != GP_NONE;
    }
    return ok;
}

/* The axes in `inner` change fastest. Each part keeps the order t, c, z, which sums and tables rely
 * on. */
static void set_order(gp_pass *pass, unsigned inner) {
    static const gp_axis canonical[] = {GP_T, GP_C, GP_Z};
    int placed = 0;
    for (unsigned part = 0; part < 2; part++)
        for (int i = 0; i < GP_PLANE_AXES; i++)
            if ((inner >> canonical[i] & 1U) == part)
                pass->order[placed++] = canonical[i];
}

static bool runs_once(const former *f, const gp_group *group) {
    bool shared = f->plan->options.keeps_shared && !f->style.remakes && !group->outputs.count;
    for (int i = 0; i < group->stored.count; i++)
        shared &= f->plan->program->steps[group->stored.at[i]]->shared;
    return shared;
}

static bool form_pass(former *f, const gp_group *group, const gp_int_list *steps, int depth) {
    gp_plan *plan = f->plan;
    const gp_program *program = plan->program;
    gp_int_list outputs = depth ? (gp_int_list){0} : group->outputs;
    gp_pass *passes =
        gp_region_grow(&plan->region, plan->passes, (size_t)plan->pass_count, sizeof *passes);
    if (!passes)
        return false;
    plan->passes = passes;
    gp_pass *pass = f->pass = &passes[plan->pass_count++];
    *pass = (gp_pass){.fills_rings = depth > 0, .once = runs_once(f, group)};
    bool finishes_soonest = f->style.remakes && !depth && group->stored.count;
    set_order(pass, finishes_soonest ? program->steps[group->stored.at[0]]->spec.reduce : 0);

    bool ok = add_inputs(f, steps, &outputs, depth) && add_computing(f, steps, &outputs);
    for (int s = 0; ok && s < steps->count; s++)
        ok = program->steps[steps->at[s]]->role != GP_STEP_TABLE || run_step(f, steps->at[s]);
    for (int i = 0; ok && i < outputs.count; i++) {
        const gp_output *output = &program->outputs[outputs.at[i]];
        ok = add_product(f, in_arena(f, output->step), outputs.at[i], output->image);
    }
    return ok && (pass->actions = gp_region_copy(&plan->region, pass->actions,
                                                 (size_t)pass->action_count * sizeof(gp_action)));
}

/* Returns the greatest. Slabs of whole volumes have no halos along Z, so those need no rings. */
static int find_depths(former *f, const gp_group *group) {
    const gp_program *program = f->plan->program;
    bool whole_volumes = false;
    for (int s = 0; s < group->steps.count; s++) {
        whole_volumes |= needs_volumes(program->steps[group->steps.at[s]]);
        f->steps[group->steps.at[s]] = (step_state){0, INT32_MAX, GP_NONE, .pass = GP_NONE};
    }
    for (int i = 0; i < group->outputs.count; i++)
        f->steps[program->outputs[group->outputs.at[i]].step].shallowest_reader = 0;
    int deepest = 0;
    for (int s = group->steps.count - 1; s >= 0; s--) {
        const gp_step *step = program->steps[group->steps.at[s]];
        int depth = f->steps[group->steps.at[s]].depth;
        deepest = GP_MAX(deepest, depth);
        for (int i = 0; i < step->spec.inputs; i++) {
            step_state *input = &f->steps[step->in[i]];
            bool slides = gp_window_slides(&step->spec, i, GP_T) ||
                          (!whole_volumes && gp_window_slides(&step->spec, i, GP_Z));
            if (gp_step_is_resident(program->steps[step->in[i]]))
                continue;
            input->depth = GP_MAX(input->depth, depth + (f->style.rings && slides));
            input->shallowest_reader = GP_MIN(input->shallowest_reader, depth);
        }
    }
    return deepest;
}

static bool connect_stores(former *f, int index) {
    const gp_group *group = &f->groups->at[index];
    for (int i = 0; i < group->fetched.count; i++) {
        const gp_int_list *made = &f->groups->at[group->producers[i]].stored;
        int place = 0;
        while (made->at[place] != group->fetched.at[i])
            place++;
        f->steps[group->fetched.at[i]].store = f->first_store[group->producers[i]] + place;
    }
    f->first_store[index] = f->plan->store_count;
    for (int i = 0; i < group->stored.count; i++) {
        int step = group->stored.at[i];
        f->steps[step].store = add_store(f, f->plan->program->steps[step], false);
        if (f->steps[step].store == GP_NONE)
            return false;
    }
    return true;
}

static bool form_group(former *f, int index) {
    const gp_group *group = &f->groups->at[index];
    int deepest = find_depths(f, group);
    gp_int_list *by_depth = GP_NEW(&f->region, gp_int_list, deepest + 1);
    bool ok = by_depth && connect_stores(f, index);
    for (int s = 0; ok && s < group->steps.count; s++) {
        int step = group->steps.at[s];
        ok = gp_int_list_add(&by_depth[f->steps[step].depth], step, &f->region);
    }
    for (int depth = deepest; ok && depth >= 0; depth--)
        ok = form_pass(f, group, &by_depth[depth], depth);
    return ok;
}

static int by_stage(const void *left, const void *right, void *groups) {
    int a = *(const int *)left, b = *(const int *)right;
    const gp_group *at = groups;
    return at[a].stage != at[b].stage ? at[a].stage - at[b].stage : a - b;
}

bool gp_plan_form_passes(gp_plan *plan, const gp_groups *groups, gp_pass_style style) {
    former f = {.plan = plan, .groups = groups, .style = style};
    f.steps = GP_NEW(&f.region, step_state, plan->program->step_count);
    f.first_store = GP_NEW(&f.region, int, groups->count);
    int *order = GP_NEW(&f.region, int, groups->count);
    bool ok = f.steps && f.first_store && order;
    for (int s = 0; ok && s < plan->program->step_count; s++)
        f.steps[s].pass = GP_NONE;
    for (int i = 0; ok && i < groups->count; i++)
        order[i] = i;
    if (ok)
        qsort_r(order, (size_t)groups->count, sizeof *order, by_stage, groups->at);
    for (int i = 0; ok && i < groups->count; i++)
        ok = form_group(&f, order[i]);
    gp_region_free(&f.region);
    return ok;
}
