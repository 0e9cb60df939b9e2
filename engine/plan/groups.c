/* Groups the outputs and the resident steps. Those of one stage that share a step are made
 * together. Stages are taken from the last to the first, since a group tells which resident values
 * are wanted of earlier ones. The time is that of visiting each group's steps once. */
#include "engine/plan/phases.h"

#include <stdlib.h>

/* `remakes` copies a group for each reader, which a deep graph could repeat without end. */
enum { MOST_REMADE_GROUPS = 1024 };

/* An output, or a resident step that something reads. Roots are joined into sets by union-find. */
typedef struct {
    int output; /* or GP_NONE */
    int step, stage;
    int parent;
    int group;
    bool makes_store; /* for the head of a set: one of its roots does */
} root;

typedef struct {
    int claimed_by; /* the root that reached it last, in the stage at hand or a later one */
    int later;      /* a root of a later stage that runs it */
    int group;      /* that makes it, for a resident step */
    int visited_by; /* the group that listed it last */
    bool is_wanted;
} step_state;

typedef struct {
    const gp_program *program;
    gp_region *region;
    bool remakes;
    step_state *steps;
    root *roots;
    int root_count;
    gp_int_list *stages; /* the roots of each */
    gp_int_list claimed; /* steps, in the stage at hand */
    gp_groups *groups;
} grouper;

bool gp_int_list_add(gp_int_list *list, int number, gp_region *region) {
    int *at = gp_region_grow(region, list->at, (size_t)list->count, sizeof *at);
    if (!at)
        return false;
    at[list->count++] = number;
    list->at = at;
    return true;
}

static int find(const grouper *g, int index) {
    while (g->roots[index].parent != index)
        index = g->roots[index].parent = g->roots[g->roots[index].parent].parent;
    return index;
}

/* The set keeps the stage of `into`. */
static void join(const grouper *g, int into, int from) {
    into = find(g, into);
    from = find(g, from);
    g->roots[from].parent = into;
    g->roots[into].makes_store |= g->roots[from].makes_store;
}

static bool add_root(grouper *g, int output, int step) {
    const gp_step *at = g->program->steps[step];
    int stage = at->stage + (output != GP_NONE && gp_step_is_resident(at));
    g->roots[g->root_count] =
        (root){output, step, stage, g->root_count, GP_NONE, output == GP_NONE};
    return gp_int_list_add(&g->stages[stage], g->root_count++, g->region);
}

/* Notes that a root needs a step, and lists it if its inputs have still to be followed. */
static bool claim(grouper *g, int index, int step) {
    step_state *state = &g->steps[step];
    if (gp_step_is_resident(g->program->steps[step])) {
        bool is_new = !state->is_wanted && !g->remakes;
        state->is_wanted = true;
        return !is_new || add_root(g, GP_NONE, step);
    }
    int other = state->claimed_by;
    if (other != GP_NONE && g->roots[other].stage == g->roots[index].stage) {
        join(g, other, index);
        return true;
    }
    state->later = other;
    state->claimed_by = index;
    return gp_int_list_add(&g->claimed, step, g->region);
}

static bool claim_inputs(grouper *g, int index, int step) {
    const gp_step *at = g->program->steps[step];
    for (int i = 0; i < at->spec.inputs; i++)
        if (!claim(g, index, at->in[i]))
            return false;
    return true;
}

static bool claim_all(grouper *g, int index) {
    int next = g->claimed.count;
    const root *start = &g->roots[index];
    if (!(start->output == GP_NONE ? claim_inputs : claim)(g, index, start->step))
        return false;
    for (; next < g->claimed.count; next++)
        if (!claim_inputs(g, index, g->claimed.at[next]))
            return false;
    return true;
}

/* Outputs that no store depends on wait for a later set that would compute the same steps. */
static void delay_outputs(grouper *g, int stage) {
    for (int i = 0; i < g->claimed.count; i++) {
        const step_state *state = &g->steps[g->claimed.at[i]];
        if (state->later == GP_NONE)
            continue;
        int own = find(g, state->claimed_by), later = find(g, state->later);
        bool may_wait = g->roots[own].stage == stage && !g->roots[own].makes_store;
        if (may_wait || g->roots[own].stage == g->roots[later].stage)
            join(g, later, own);
    }
}

static int add_group(grouper *g, int stage) {
    gp_groups *groups = g->groups;
    gp_group *at = gp_region_grow(g->region, groups->at, (size_t)groups->count, sizeof *at);
    if (!at)
        return GP_NONE;
    groups->at = at;
    at[groups->count] = (gp_group){.stage = stage};
    return groups->count++;
}

static bool make_groups(grouper *g) {
    for (int i = 0; i < g->root_count; i++) {
        const root *at = &g->roots[i];
        root *head = &g->roots[find(g, i)];
        if (head->group == GP_NONE && (head->group = add_group(g, head->stage)) == GP_NONE)
            return false;
        gp_group *group = &g->groups->at[head->group];
        if (at->output == GP_NONE)
            g->steps[at->step].group = head->group;
        if (!(at->output == GP_NONE ? gp_int_list_add(&group->stored, at->step, g->region)
                                    : gp_int_list_add(&group->outputs, at->output, g->region)))
            return false;
    }
    return true;
}

static bool list_step(grouper *g, int index, int step) {
    gp_group *group = &g->groups->at[index];
    if (g->steps[step].visited_by == index)
        return true;
    g->steps[step].visited_by = index;
    bool is_fetched = gp_step_is_resident(g->program->steps[step]);
    return gp_int_list_add(is_fetched ? &group->fetched : &group->steps, step, g->region);
}

static int ascending(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

static bool list_steps(grouper *g, int index) {
    gp_group *group = &g->groups->at[index];
    bool ok = true;
    for (int i = 0; ok && i < group->stored.count; i++)
        ok = gp_int_list_add(&group->steps, group->stored.at[i], g->region);
    for (int i = 0; ok && i < group->outputs.count; i++)
        ok = list_step(g, index, g->program->outputs[group->outputs.at[i]].step);
    for (int next = 0; ok && next < group->steps.count; next++) {
        const gp_step *step = g->program->steps[group->steps.at[next]];
        for (int i = 0; ok && i < step->spec.inputs; i++)
            ok = list_step(g, index, step->in[i]);
    }
    if (group->steps.count)
        qsort(group->steps.at, (size_t)group->steps.count, sizeof(int), ascending);
    return ok;
}

static int producer_of(grouper *g, int step) {
    step_state *state = &g->steps[step];
    if (state->group != GP_NONE && !(g->remakes && g->groups->count < MOST_REMADE_GROUPS))
        return state->group;
    state->group = add_group(g, g->program->steps[step]->stage);
    bool ok = state->group != GP_NONE &&
              gp_int_list_add(&g->groups->at[state->group].stored, step, g->region);
    return ok ? state->group : GP_NONE;
}

/* This may add groups, which moves them. */
static bool find_producers(grouper *g, int index) {
    gp_int_list fetched = g->groups->at[index].fetched;
    int *producers = g->groups->at[index].producers = GP_NEW(g->region, int, fetched.count);
    for (int i = 0; producers && i < fetched.count; i++)
        if ((producers[i] = producer_of(g, fetched.at[i])) == GP_NONE)
            return false;
    return producers != NULL;
}

static bool join_roots(grouper *g, int last_stage) {
    for (int i = 0; i < g->program->output_count; i++)
        if (!add_root(g, i, g->program->outputs[i].step))
            return false;
    for (int stage = last_stage; stage >= 0; stage--) {
        g->claimed = (gp_int_list){0};
        for (int i = 0; i < g->stages[stage].count; i++)
            if (!claim_all(g, g->stages[stage].at[i]))
                return false;
        delay_outputs(g, stage);
    }
    return true;
}

bool gp_program_group(const gp_program *program, bool remakes, gp_region *region,
                      gp_groups *groups) {
    int last_stage = 0;
    for (int s = 0; s < program->step_count; s++)
        last_stage = GP_MAX(last_stage, program->steps[s]->stage + 1);
    *groups = (gp_groups){0};
    grouper g = {.program = program,
                 .region = region,
                 .remakes = remakes,
                 .steps = GP_NEW(region, step_state, program->step_count),
                 .roots = GP_NEW(region, root, program->output_count + program->step_count),
                 .stages = GP_NEW(region, gp_int_list, last_stage + 1),
                 .groups = groups};
    if (!g.steps || !g.roots || !g.stages)
        return false;
    for (int s = 0; s < program->step_count; s++)
        g.steps[s] = (step_state){GP_NONE, GP_NONE, GP_NONE, GP_NONE};
    if (!join_roots(&g, last_stage) || !make_groups(&g))
        return false;
    for (int i = 0; i < groups->count; i++)
        if (!list_steps(&g, i) || !find_producers(&g, i))
            return false;
    return true;
}
