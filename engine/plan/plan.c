/* Runs the planner's phases, giving up speed step by step until the plan fits its budget. */
#include "engine/plan/call.h"
#include "engine/plan/phases.h"

#include <stdlib.h>

/* With this many slots, reading and writing overlap. */
enum { OVERLAPPING_SLOTS = 2 };

typedef struct {
    bool keeps;   /* see gp_residency */
    bool remakes; /* see gp_program_group */
    bool rings;   /* see gp_pass_style */
    bool keeps_volumes;
} strategy;

/* From the quickest to the smallest. Rings take about as much memory as the halos that they save,
 * so the last three seldom fit where the first three did not. */
static const strategy strategies[] = {
    {.keeps = true, .rings = true},
    {.rings = true},
    {.remakes = true, .rings = true},
    {.keeps = true},
    {0},
    {.remakes = true},
};

typedef struct {
    const gp_program *program;
    gp_plan_options options;
    bool out_of_memory;
    gp_plan_need least; /* of the smallest plan seen */
} search;

size_t gp_plan_host_bytes(const gp_plan *plan, int slots) {
    if (plan->options.backend->is_device)
        return (size_t)slots * (plan->staging_bytes + plan->map_bytes);
    return (size_t)slots * (plan->arena_bytes + plan->map_bytes) + plan->resident_bytes;
}

size_t gp_plan_device_bytes(const gp_plan *plan, int slots) {
    if (!plan->options.backend->is_device)
        return 0;
    return (size_t)slots * (plan->arena_bytes + plan->map_bytes) + plan->resident_bytes;
}

gp_plan_need gp_plan_peak(const gp_plan *plan) {
    size_t runners = (size_t)GP_MAX(plan->tiles.runners, 1);
    return (gp_plan_need){runners * gp_plan_host_bytes(plan, plan->slots),
                          runners * gp_plan_device_bytes(plan, plan->slots)};
}

static bool fits(const gp_plan *plan, int slots) {
    return gp_plan_host_bytes(plan, slots) <= plan->options.host_budget &&
           gp_plan_device_bytes(plan, slots) <= plan->options.device_budget;
}

static bool has_rings(const gp_plan *plan) {
    for (int i = 0; i < plan->store_count; i++)
        if (plan->stores[i].is_ring)
            return true;
    return false;
}

static bool form(gp_plan *plan, const gp_program *program, strategy how) {
    plan->options.keeps_shared &= how.keeps;
    gp_residency residency = {how.keeps, plan->options.keeps_shared, how.keeps_volumes};
    gp_region scratch = {0};
    gp_groups groups;
    plan->lowered = program;
    plan->keeps_volumes = how.keeps_volumes;
    plan->program = gp_program_with_residency(program, &residency, &plan->region);
    bool ok = plan->program && gp_program_group(plan->program, how.remakes, &scratch, &groups) &&
              gp_plan_form_passes(plan, &groups, (gp_pass_style){how.remakes, how.rings});
    gp_region_free(&scratch);
    return ok;
}

/* Each slot has room for the largest launch. Where that is large, the slots are no more than such
 * launches; and a device, which one of them fills, needs only enough to overlap their stages. */
static int useful_slots(const gp_plan *plan) {
    enum { STAGES_ON_A_DEVICE = 4 };
    int64_t launches = 0;
    bool is_large = plan->arena_bytes >= GP_LARGE_ARENA_BYTES;
    for (const gp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        launches += !is_large || 2 * pass->arena_bytes > plan->arena_bytes ? pass->launch_count : 0;
    if (is_large && plan->options.backend->is_device)
        launches = GP_MIN(launches, STAGES_ON_A_DEVICE);
    return (int)GP_MIN(plan->options.slots, launches);
}

static bool lay_out(gp_plan *plan, int overlap) {
    if (!gp_plan_schedule(plan, overlap))
        return false;
    for (gp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        gp_pass_chain(plan, pass);
        if (!gp_pass_place(plan, pass))
            return false;
        plan->arena_bytes = GP_MAX(plan->arena_bytes, pass->arena_bytes);
        plan->live_bytes = GP_MAX(plan->live_bytes, pass->live_bytes);
        plan->unshared_bytes = GP_MAX(plan->unshared_bytes, pass->unshared_bytes);
        plan->map_bytes = GP_MAX(plan->map_bytes, pass->map_bytes);
        plan->staging_bytes = GP_MAX(plan->staging_bytes, pass->staging_bytes);
        plan->repeats_halos |= gp_pass_repeats_halos(pass);
        for (int a = 0; a < pass->action_count; a++)
            plan->most_planes = GP_MAX(plan->most_planes, pass->actions[a].size.planes);
    }
    plan->resident_bytes = plan->program->constant_bytes;
    for (int i = 0; i < plan->store_count; i++) {
        int owner = plan->stores[i].owner;
        plan->stores[i].offset = owner == i ? plan->resident_bytes : plan->stores[owner].offset;
        plan->resident_bytes += GP_ROUND_UP(gp_store_bytes(plan, i), GP_ARENA_ALIGNMENT);
    }
    for (int p = 0; p < plan->pass_count; p++)
        gp_pass_place_states(plan, &plan->passes[p]);
    plan->slots = useful_slots(plan);
    return true;
}

static bool worth_shrinking(const gp_plan *plan, const gp_pass *pass) {
    bool can = !plan->options.slab_planes &&
               pass->slab_planes > (pass->whole_volumes ? pass->domain.z : 1);
    return can &&
           (2 * pass->arena_bytes >= plan->arena_bytes || plan->resident_bytes > plan->arena_bytes);
}

static bool can_shrink(const gp_plan *plan) {
    for (int p = 0; p < plan->pass_count; p++)
        if (worth_shrinking(plan, &plan->passes[p]))
            return true;
    return false;
}

/* Makes a plan whether or not it fits. With `larger`, its slabs are smaller than that plan's. */
static gp_plan *attempt(search *s, strategy how, int overlap, const gp_plan *larger) {
    gp_plan *plan = calloc(1, sizeof *plan);
    if (plan)
        plan->options = s->options;
    bool ok = plan && form(plan, s->program, how);
    for (int p = 0; ok && p < plan->pass_count; p++) {
        if (!larger) {
            ok = gp_pass_choose_slabs(plan, &plan->passes[p]);
            continue;
        }
        int64_t planes = larger->passes[p].slab_planes;
        gp_pass_cut(&plan->passes[p],
                    worth_shrinking(larger, &larger->passes[p]) ? planes * 3 / 4 : planes);
    }
    if (ok && lay_out(plan, overlap))
        return plan;
    s->out_of_memory = true;
    gp_plan_free(plan);
    return NULL;
}

static gp_plan *instead_of(gp_plan *old, gp_plan *squeezed) {
    gp_plan_free(old);
    if (squeezed)
        squeezed->is_squeezed = true;
    return squeezed;
}

/* Takes as many slots as fit. If none does, frees the plan and returns NULL. */
static gp_plan *with_slots_that_fit(search *s, gp_plan *plan) {
    while (plan->slots > 0 && !fits(plan, plan->slots))
        plan->slots--;
    if (plan->slots)
        return plan;
    size_t host = gp_plan_host_bytes(plan, 1), device = gp_plan_device_bytes(plan, 1);
    if (!s->least.host_bytes || host + device < s->least.host_bytes + s->least.device_bytes)
        s->least = (gp_plan_need){host, device};
    gp_plan_free(plan);
    return NULL;
}

/* Gives up room in the rings, then the size of the slabs, and last the second slot. */
static gp_plan *fit(search *s, strategy how) {
    int overlap = s->options.slots;
    gp_plan *plan = attempt(s, how, overlap, NULL);
    while (plan && has_rings(plan) && overlap > OVERLAPPING_SLOTS &&
           !fits(plan, GP_MIN(plan->slots, overlap))) {
        overlap = GP_MAX(overlap * 3 / 4, OVERLAPPING_SLOTS);
        plan = instead_of(plan, attempt(s, how, overlap, NULL));
    }
    while (plan && !fits(plan, GP_MIN(plan->slots, OVERLAPPING_SLOTS)) && can_shrink(plan))
        plan = instead_of(plan, attempt(s, how, overlap, plan));
    if (plan && has_rings(plan) && overlap > 1 && !fits(plan, 1))
        plan = instead_of(plan, attempt(s, how, 1, plan));
    return plan ? with_slots_that_fit(s, plan) : NULL;
}

static bool has_windows(const gp_program *program) {
    for (int s = 0; s < program->step_count; s++)
        for (int i = 0; i < program->steps[s]->spec.inputs; i++)
            if (gp_window_slides(&program->steps[s]->spec, i, GP_T) ||
                gp_window_slides(&program->steps[s]->spec, i, GP_Z))
                return true;
    return false;
}

/* Where each slab holds its windows whole, rings would only add copies. */
static gp_plan *plan_without_halos(search *s) {
    gp_plan *plan = attempt(s, (strategy){.keeps = true}, 1, NULL);
    if (plan && !plan->repeats_halos && fits(plan, GP_MIN(plan->slots, OVERLAPPING_SLOTS)))
        return with_slots_that_fit(s, plan);
    gp_plan_free(plan);
    return NULL;
}

/* Reading a volume only once is worth memory that is to spare, but no slot. Large volumes are work
 * for all threads, so one overlaps only with the next. */
static gp_plan *plan_keeping_volumes(search *s) {
    strategy how = {.keeps = true, .rings = true, .keeps_volumes = true};
    gp_plan *plan = attempt(s, how, s->options.slots, NULL);
    if (plan && plan->arena_bytes >= GP_LARGE_ARENA_BYTES && s->options.slots > OVERLAPPING_SLOTS) {
        gp_plan_free(plan);
        if ((plan = attempt(s, how, OVERLAPPING_SLOTS, NULL)))
            plan->slots = GP_MIN(plan->slots, OVERLAPPING_SLOTS);
    }
    if (plan && fits(plan, plan->slots))
        return plan;
    gp_plan_free(plan);
    return NULL;
}

static gp_plan *find_plan(search *s) {
    bool windows = has_windows(s->program);
    gp_plan *plan = gp_program_revisits_volumes(s->program) ? plan_keeping_volumes(s) : NULL;
    if (!plan && windows && !s->out_of_memory)
        plan = plan_without_halos(s);
    for (size_t i = 0; i < sizeof strategies / sizeof *strategies && !plan && !s->out_of_memory;
         i++) {
        if (!windows && !strategies[i].rings)
            break;
        plan = fit(s, strategies[i]);
        if (plan && i > 0)
            plan->is_squeezed = true;
    }
    return plan;
}

bool gp_plan_refuse(const gp_graph *graph, const gp_plan_options *options, gp_plan_need need,
                    const char *advice, gp_error *error) {
    bool on_device = need.device_bytes > options->device_budget;
    size_t needed = on_device ? need.device_bytes : need.host_bytes;
    size_t allowed = on_device ? options->device_budget : options->host_budget;
    if (!on_device) {
        needed = GP_CEIL_DIV(4 * needed, 4 - (size_t)options->table_quarters);
        allowed += options->table_bytes;
    }
    return gp_fail(
        error, GP_FAILED,
        "%s: not enough %smemory: it needs %s (%zu bytes) and %s (%zu bytes) are allowed; "
        "raise --memory%s",
        graph->path, on_device ? "GPU " : "", gp_bytes_phrase(needed).text, needed,
        gp_bytes_phrase(allowed).text, allowed, advice);
}

static void refuse(const search *s, gp_error *error) {
    const gp_program *program = s->program;
    gp_text advice = {0};
    if (s->options.slab_planes)
        gp_text_puts(&advice, ", or lower --batch");
    for (int i = 0; i < program->step_count; i++)
        if (program->steps[i]->spec.per_volume) {
            gp_text_printf(&advice, ", or crop or bin the volumes that '%s' needs whole",
                           program->graph->nodes[program->steps[i]->node].id);
            break;
        }
    gp_plan_refuse(program->graph, &s->options, s->least, gp_text_string(&advice), error);
    gp_text_free(&advice);
}

static bool suits_backend(const gp_plan *plan, gp_error *error) {
    int32_t most = plan->options.backend->most_items;
    for (const gp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++)
        for (const gp_action *action = pass->actions; action < pass->actions + pass->action_count;
             action++)
            if (action->size.planes > most) {
                gp_fail(error, GP_FAILED,
                        "%d planes are needed at once and the GPU takes %d; use %s--backend cpu",
                        action->size.planes, most,
                        plan->options.slab_planes ? "a lower --batch or " : "");
                return gp_graph_locate(plan->program->graph, action->step->node, NULL, error);
            }
    return true;
}

gp_plan *gp_plan_create(const gp_program *program, const gp_plan_options *options,
                        gp_error *error) {
    search s = {.program = program, .options = *options};
    s.options.no_reuse |= options->guard;
    s.options.need = NULL;
    gp_plan *plan = find_plan(&s);
    if (plan && suits_backend(plan, error))
        return plan;
    if (s.out_of_memory) {
        gp_fail_memory(error);
    } else if (!plan && options->need) {
        *options->need = s.least;
        error->status = GP_OK;
    } else if (!plan) {
        refuse(&s, error);
    }
    gp_plan_free(plan);
    return NULL;
}

void gp_plan_free(gp_plan *plan) {
    if (!plan)
        return;
    gp_region_free(&plan->region);
    free(plan);
}
