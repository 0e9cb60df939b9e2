/* Chooses batch sizes and slots, and gives up speed step by step until the plan fits its budget. */
#include "engine/plan/call.h"
#include "engine/plan/phases.h"
#include "engine/plan/work.h"

#include <inttypes.h>
#include <stdlib.h>

/* Samples in a launch's largest buffer. The GPU needs millions to fill it, and pinning more only
 * delays the start. A CPU thread should find what it read still in its cache. */
enum { GPU_LAUNCH_SAMPLES = 8 << 20, CPU_LAUNCH_SAMPLES = 1 << 20, MOST_CHOSEN_PLANES = 8192 };

typedef struct {
    bool hoist, frugal;
} strategy;

typedef struct {
    const gp_graph *graph;
    const gp_image *sources;
    gp_plan_options options;
    const gp_log *log;
    gp_status status;
    size_t least_host, least_device; /* of the smallest plan seen */
    const char *volume_node;         /* in that plan, one that needs whole volumes */
} search;

size_t gp_plan_host_bytes(const gp_plan *plan, int slots) {
    if (plan->options.backend == GP_BACKEND_CUDA)
        return (size_t)slots * (plan->staging_bytes + plan->descriptor_bytes);
    return (size_t)slots * (plan->arena_bytes + plan->descriptor_bytes) + plan->resident_bytes;
}

size_t gp_plan_device_bytes(const gp_plan *plan, int slots) {
    if (plan->options.backend != GP_BACKEND_CUDA)
        return 0;
    return (size_t)slots * (plan->arena_bytes + plan->descriptor_bytes) + plan->resident_bytes;
}

typedef struct {
    double samples, planes;
} load;

/* The largest buffer of a tile in the middle of the pass, where halos are whole. */
static bool probe(const gp_plan *plan, gp_pass *pass, int64_t batch, gp_work *work, load *largest) {
    gp_pass_cut(pass, batch);
    if (!gp_work_expand(work, plan, pass, (pass->tile_count - 1) / 2))
        return false;
    *largest = (load){0};
    for (int a = 0; a < pass->action_count; a++) {
        gp_shape shape = gp_action_shape(&pass->actions[a]);
        double planes = (double)work->actions[a].planes;
        largest->planes = GP_MAX(largest->planes, planes);
        largest->samples = GP_MAX(largest->samples, planes * shape.y * shape.x);
    }
    return true;
}

static int64_t z_halo(const gp_pass *pass) {
    int64_t halo = 0;
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const gp_reach *z = &action->step->spec.in[0].z;
        if (gp_action_runs(action) && !z->stride)
            halo += z->before + z->after;
    }
    return halo;
}

/* Enough samples to be worth a launch, and slabs several times as deep as their halo. */
static bool choose_batch(const gp_plan *plan, gp_pass *pass) {
    if (plan->options.batch) {
        gp_pass_cut(pass, plan->options.batch);
        return true;
    }
    double wanted =
        plan->options.backend == GP_BACKEND_CUDA ? GPU_LAUNCH_SAMPLES : CPU_LAUNCH_SAMPLES;
    int64_t batch = pass->whole_volumes ? pass->domain.z : GP_MIN(4 * z_halo(pass), pass->domain.z);
    gp_work work = {0};
    load largest;
    bool ok;
    for (batch = GP_MAX(batch, 1); (ok = probe(plan, pass, batch, &work, &largest)); batch *= 2)
        if (pass->tile_count == 1 || 1.5 * largest.samples > wanted ||
            2 * largest.planes > MOST_CHOSEN_PLANES)
            break;
    gp_work_free(&work);
    return ok;
}

static bool lay_out(gp_plan *plan) {
    if (!gp_plan_schedule(plan))
        return false;
    for (int p = 0; p < plan->pass_count; p++) {
        gp_pass *pass = &plan->passes[p];
        gp_pass_chain(plan, pass);
        if (!gp_pass_place(plan, pass))
            return false;
        plan->arena_bytes = GP_MAX(plan->arena_bytes, pass->arena_bytes);
        plan->live_bytes = GP_MAX(plan->live_bytes, pass->live_bytes);
        plan->unshared_bytes = GP_MAX(plan->unshared_bytes, pass->unshared_bytes);
        plan->descriptor_bytes = GP_MAX(plan->descriptor_bytes, pass->descriptor_bytes);
        plan->staging_bytes = GP_MAX(plan->staging_bytes, pass->staging_bytes);
        for (int a = 0; a < pass->action_count; a++)
            plan->most_planes = GP_MAX(plan->most_planes, pass->actions[a].planes);
    }
    plan->resident_bytes = plan->program->constant_bytes;
    for (int i = 0; i < plan->store_count; i++) {
        gp_store *store = &plan->stores[i];
        size_t plane_bytes = (size_t)gp_plan_view(plan, &store->step->spec.out).plane_bytes;
        store->offset = plan->resident_bytes;
        plan->resident_bytes +=
            GP_ROUND_UP(plane_bytes * (size_t)store->entry_count, GP_ARENA_ALIGNMENT);
    }
    return true;
}

static bool fits(const gp_plan *plan, int slots) {
    return gp_plan_host_bytes(plan, slots) <= plan->options.host_budget &&
           gp_plan_device_bytes(plan, slots) <= plan->options.device_budget;
}

static bool can_shrink(const gp_plan *plan, const gp_pass *pass) {
    return !plan->options.batch && pass->batch > (pass->whole_volumes ? pass->domain.z : 1);
}

static bool worth_shrinking(const gp_plan *plan, const gp_pass *pass) {
    return can_shrink(plan, pass) &&
           (2 * pass->arena_bytes >= plan->arena_bytes || plan->resident_bytes > plan->arena_bytes);
}

/* Plans again, from the same program; with `previous`, in smaller batches than that. */
static gp_plan *attempt(const search *s, gp_program *program, bool frugal,
                        const gp_plan *previous) {
    gp_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return NULL;
    plan->options = s->options;
    plan->program = program;
    bool ok = gp_plan_form_passes(plan, frugal);
    for (int p = 0; ok && p < plan->pass_count; p++) {
        const gp_pass *before = previous ? &previous->passes[p] : NULL;
        if (!before)
            ok = choose_batch(plan, &plan->passes[p]);
        else
            gp_pass_cut(&plan->passes[p],
                        worth_shrinking(previous, before) ? before->batch * 3 / 4 : before->batch);
    }
    if (ok && lay_out(plan))
        return plan;
    plan->program = NULL;
    gp_plan_free(plan);
    return NULL;
}

static void note_least(search *s, const gp_plan *plan) {
    size_t host = gp_plan_host_bytes(plan, 1), device = gp_plan_device_bytes(plan, 1);
    if (s->least_host && host + device >= s->least_host + s->least_device)
        return;
    s->least_host = host;
    s->least_device = device;
    s->volume_node = NULL;
    for (int i = 0; i < plan->program->step_count; i++) {
        const gp_step *step = plan->program->steps[i];
        if (step->spec.per_volume && !s->volume_node)
            s->volume_node = s->graph->nodes[step->node].id;
    }
}

static void fail(search *s, const gp_error *error) {
    gp_log_say(s->log, GP_LOG_ERROR, "%s", error->text);
    s->status = error->status;
}

/* Shrinks batches until two slots fit, for reading and writing to overlap; failing that, one. */
static gp_plan *fit_program(search *s, gp_program *program, bool frugal) {
    gp_plan *plan = attempt(s, program, frugal, NULL);
    while (plan) {
        plan->slots = (int)GP_MIN(s->options.slots, plan->turn_count);
        bool shrinks = false;
        for (int p = 0; p < plan->pass_count; p++)
            shrinks |= worth_shrinking(plan, &plan->passes[p]);
        if (fits(plan, GP_MIN(plan->slots, 2)) || !shrinks)
            break;
        gp_plan *smaller = attempt(s, program, frugal, plan);
        plan->program = NULL;
        gp_plan_free(plan);
        plan = smaller;
    }
    if (!plan) {
        gp_error error;
        gp_fail_memory(&error);
        fail(s, &error);
        gp_program_free(program);
        return NULL;
    }
    while (plan->slots > 0 && !fits(plan, plan->slots))
        plan->slots--;
    if (plan->slots)
        return plan;
    note_least(s, plan);
    gp_plan_free(plan);
    return NULL;
}

static void refuse(search *s) {
    bool on_device = s->least_device > s->options.device_budget;
    size_t needed = on_device ? s->least_device : s->least_host;
    size_t allowed = on_device ? s->options.device_budget : s->options.host_budget;
    gp_text advice = {0};
    if (s->options.batch)
        gp_text_puts(&advice, ", or lower --batch");
    if (s->volume_node)
        gp_text_printf(&advice, ", or crop or bin the volumes that '%s' needs whole",
                       s->volume_node);
    gp_error error;
    gp_fail(&error, GP_FAILED,
            "%s: not enough %smemory: it needs %s (%zu bytes) and %s (%zu bytes) are allowed; "
            "raise --memory%s",
            s->graph->path, on_device ? "GPU " : "", gp_bytes_phrase(needed).text, needed,
            gp_bytes_phrase(allowed).text, allowed, gp_text_string(&advice));
    gp_text_free(&advice);
    fail(s, &error);
}

static bool suits_backend(search *s, const gp_plan *plan) {
    for (int p = 0; s->options.backend == GP_BACKEND_CUDA && p < plan->pass_count; p++)
        for (int a = 0; a < plan->passes[p].action_count; a++) {
            const gp_action *action = &plan->passes[p].actions[a];
            if (action->planes <= GP_MAX_GPU_ITEMS)
                continue;
            if (s->options.tentative)
                return false;
            gp_error error;
            gp_fail(&error, GP_FAILED,
                    "%d planes are needed at once and the GPU takes %d; use %s--backend cpu",
                    action->planes, GP_MAX_GPU_ITEMS,
                    s->options.batch ? "a lower --batch or " : "");
            gp_graph_locate(s->graph, action->step->node, NULL, &error);
            fail(s, &error);
            return false;
        }
    return true;
}

static void errors_only(void *context, gp_log_level level, const char *text) {
    if (level == GP_LOG_ERROR)
        gp_log_say(((const search *)context)->log, level, "%s", text);
}

gp_plan *gp_plan_create(const gp_graph *graph, const gp_image *sources,
                        const gp_plan_options *options, const gp_log *log, gp_status *status) {
    static const strategy strategies[] = {{.hoist = true}, {0}, {.frugal = true}};
    search s = {.graph = graph, .sources = sources, .options = *options, .log = log};
    s.options.no_reuse |= options->guard;
    gp_log repeat_log = {errors_only, &s};
    gp_plan *plan = NULL;
    for (size_t i = 0; i < sizeof strategies / sizeof *strategies && !plan && !s.status; i++) {
        s.options.lower.hoist = strategies[i].hoist;
        gp_program *program =
            gp_program_lower(graph, sources, &s.options.lower, i ? &repeat_log : log, &s.status);
        if (program)
            plan = fit_program(&s, program, strategies[i].frugal);
    }
    if (!plan && !s.status && !options->tentative)
        refuse(&s);
    if (plan && !suits_backend(&s, plan)) {
        gp_plan_free(plan);
        plan = NULL;
    }
    *status = s.status;
    return plan;
}

void gp_plan_free(gp_plan *plan) {
    if (!plan)
        return;
    gp_program_free(plan->program);
    gp_region_free(&plan->region);
    free(plan);
}
