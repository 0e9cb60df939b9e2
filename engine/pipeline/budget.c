#include "engine/pipeline/budget.h"

#include "engine/base/system.h"

/* A share of the budget may cost this much more work than all of it would. */
#define MOST_EXTRA_WORK 1.1

enum { LEAST_BYTES_FOR_TILES = 1 << 20, SLOTS_WITHOUT_TRANSFERS = 3 };

/* A graph with no table node may have shares too, but its plans keep the whole budget. */
gp_budget gp_budget_of(gp_context *context, const gp_graph *graph,
                       const gp_pipeline_options *options) {
    /* The rest is for the page cache, the threads' scratch and the driver. */
    size_t host = options->memory;
    if (!host)
        host = (options->free_bytes ? options->free_bytes : gp_free_memory()) / 5 * 4;
    bool has_tables = false, has_steps = false;
    for (const gp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        bool computes = node->used && node->type->role == GP_NODE_COMPUTES;
        has_tables |= computes && node->type->table;
        has_steps |= computes && !node->type->table;
    }
    gp_budget budget = {context, options, host, host / 8, host / 4 * 3};
    if (has_tables) {
        budget.table_quarters = has_steps ? 1 : 3;
        budget.allowance_bytes = host / 4 * (size_t)budget.table_quarters;
        budget.host_bytes -= budget.allowance_bytes;
    }
    return budget;
}

/* A device that is not there sets no limit, so that a plan for it can still be shown. */
size_t gp_budget_device_bytes(const gp_budget *budget, const gp_backend_traits *backend) {
    gp_error ignored;
    const gp_backend *device =
        backend->is_device ? gp_context_backend(budget->context, backend, &ignored) : NULL;
    size_t bytes = device ? device->free_bytes / 10 * 9 : SIZE_MAX;
    return budget->options->memory ? GP_MIN(budget->options->memory, bytes) : bytes;
}

/* Tables come and go too, but are small. */
static bool images_stay_on_device(const gp_pipeline_options *options, const gp_program *program) {
    int images = 0;
    for (int i = 0; i < program->output_count; i++)
        images += program->steps[program->outputs[i].step]->role != GP_STEP_TABLE;
    return options->loads_on_device && images <= options->device_outputs;
}

static gp_plan_options share_of(const gp_budget *budget, gp_placement placement, bool stays) {
    const gp_pipeline_options *options = budget->options;
    const gp_backend_traits *backend = placement.backend;
    int threads = gp_context_threads(budget->context) + backend->sleeping_threads;
    size_t runners = (size_t)placement.runners;
    return (gp_plan_options){
        .backend = backend,
        .host_budget = budget->host_bytes / runners,
        .device_budget = gp_budget_device_bytes(budget, backend) / runners,
        .table_bytes = budget->table_quarters ? budget->allowance_bytes : 0,
        .table_quarters = budget->table_quarters,
        .slab_planes = options->slab_planes,
        .slots = GP_MIN(GP_CEIL_DIV(threads, placement.runners),
                        stays ? SLOTS_WITHOUT_TRANSFERS : backend->most_slots),
        .keeps_shared = options->data_sets > placement.runners,
        .no_reuse = options->no_reuse,
        .stays_on_device = stays,
        .guard = options->guard,
        .keep_inputs = options->keep_inputs,
    };
}

/* Whether the plan does little more work than it would with the whole budget to itself. */
static bool share_suffices(const gp_budget *budget, const gp_program *program, const gp_plan *plan,
                           gp_plan_options options) {
    if (!plan->is_squeezed)
        return true;
    options.host_budget = budget->host_bytes;
    options.device_budget = gp_budget_device_bytes(budget, options.backend);
    options.need = NULL;
    gp_error ignored;
    gp_plan *alone = gp_plan_create(program, &options, &ignored);
    bool suffices = alone && plan->samples_made <= MOST_EXTRA_WORK * alone->samples_made &&
                    (double)plan->planes_read <= MOST_EXTRA_WORK * (double)alone->planes_read;
    gp_plan_free(alone);
    return suffices;
}

static gp_plan *plan_on_backend(const gp_budget *budget, const gp_program *program,
                                gp_placement *placement, gp_plan_need *need, gp_error *error) {
    for (;; placement->runners /= 2) {
        bool stays =
            placement->backend->is_device && images_stay_on_device(budget->options, program);
        gp_plan_options options = share_of(budget, *placement, stays);
        options.need = need;
        gp_plan *plan = gp_plan_create(program, &options, error);
        if (placement->runners == 1 || (plan && share_suffices(budget, program, plan, options)))
            return plan;
        gp_plan_free(plan);
    }
}

gp_cut_options gp_budget_cut_options(const gp_budget *budget, gp_placement placement) {
    gp_cut_options options = {share_of(budget, placement, false), budget->options->brick_side};
    options.whole.slots = GP_CEIL_DIV(gp_context_threads(budget->context), placement.runners);
    return options;
}

static bool falls_back(const gp_budget *budget, gp_placement placement) {
    return placement.backend->is_device && budget->options->may_fall_back;
}

/* `need` is left as it is unless the budget was too small. */
static bool plan_tiles(const gp_budget *budget, const gp_program *program, gp_placement placement,
                       gp_route *route, gp_plan_need *need, gp_error *error) {
    gp_cut_options options = gp_budget_cut_options(budget, placement);
    if (gp_cut_preview_make(&route->cut, program, &options, error))
        return true;
    *need = route->cut.need.host_bytes ? route->cut.need : *need;
    gp_cut_preview_free(&route->cut);
    return false;
}

/* `need` becomes that of the last back end tried. */
static bool plan_whole(const gp_budget *budget, const gp_program *program, gp_placement *placement,
                       gp_route *route, gp_plan_need *need, gp_error *error) {
    int most_runners = placement->runners;
    route->plan = plan_on_backend(budget, program, placement, need, error);
    if (route->plan || !falls_back(budget, *placement))
        return route->plan;
    *placement = (gp_placement){&gp_cpu_traits, most_runners};
    return (route->plan = plan_on_backend(budget, program, placement, need, error));
}

static size_t total_of(gp_plan_need need) {
    return need.host_bytes + need.device_bytes;
}

/* A plan in one piece comes first, even on the CPU, since only the data show whether tiles suffice.
 */
bool gp_budget_plan(const gp_budget *budget, const gp_program *program, gp_placement *placement,
                    gp_route *route, gp_error *error) {
    const gp_pipeline_options *options = budget->options;
    gp_placement alone = {placement->backend, 1};
    gp_plan_need whole = {0}, tiled = {0};
    *route = (gp_route){program};
    bool may_cut = !options->memory || options->memory >= LEAST_BYTES_FOR_TILES;
    bool must_cut = may_cut && (options->brick_side || gp_cut_is_needed(program));
    if (may_cut && !must_cut && gp_cut_saves_work(program) &&
        plan_tiles(budget, program, *placement, route, &(gp_plan_need){0}, error))
        return true;
    if (!must_cut && plan_whole(budget, program, placement, route, &whole, error))
        return true;
    if (!must_cut && error->status != GP_OK)
        return false;
    if (may_cut && plan_tiles(budget, program, *placement = alone, route, &tiled, error))
        return true;
    if (may_cut && falls_back(budget, alone) &&
        plan_tiles(budget, program, *placement = (gp_placement){&gp_cpu_traits, 1}, route, &tiled,
                   error))
        return true;
    if (must_cut || (may_cut && total_of(tiled) < total_of(whole)))
        return false;
    return (route->plan = plan_on_backend(budget, program, placement, NULL, error));
}
