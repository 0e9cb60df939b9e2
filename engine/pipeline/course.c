/* Takes one data set through the parts of its program. Between them, tables and images that a later
 * part reads wait in a share. An image with no room there is computed again by its readers. */
#include "engine/base/system.h"
#include "engine/cpu/cpu.h"
#include "engine/pipeline/cache.h"
#include "engine/stream/memory.h"
#include "engine/table/gather.h"

/* A stream's sources form three arrays, one after another, each indexed by node. */
enum { OF_LOADS, OF_HELD_IMAGES, OF_LOOKUPS, SOURCE_RUNS };

typedef struct {
    gp_pipeline *pipeline;
    gp_ticket *ticket;
    const gp_program *program;
    const gp_parts *parts;
    const gp_stream_io *io; /* NULL while it is only planned */
    gp_error *error;
    gp_region region;
    gp_source **sources;
    int *holder; /* by step: 1 + a node whose held image is that step's, or 0 */
} course;

/* Where one of an excerpt's outputs goes, if that is a share. */
typedef struct {
    int node;
    gp_gatherer gatherer;
    gp_array_sink array;
} keeper;

/* One part under way. */
typedef struct {
    const gp_program_part *part;
    gp_shared_values *share;
    gp_table_work tables;
    gp_region region;
    gp_excerpt excerpt;
    gp_sink **sinks; /* by output of the excerpt */
    keeper *keepers; /* for its first outputs */
    int keeper_count;
} leg;

static gp_pool *pool_of(const course *c) {
    return gp_context_pool(c->pipeline->budget.context);
}

static gp_source **source_of(const course *c, int run, int node) {
    return &c->sources[run * c->program->graph->node_count + node];
}

static bool is_wanted(const course *c, int output) {
    return !c->ticket->unwanted || !c->ticket->unwanted[output];
}

static bool make_tables(const course *c, leg *l) {
    for (const int *n = l->part->nodes.at; n < l->part->nodes.at + l->part->nodes.count; n++) {
        gp_node_role role = c->program->graph->nodes[*n].type->role;
        if (c->program->node_values[*n]->index >= 0 || role == GP_NODE_SAVES)
            continue;
        const gp_table *table = role == GP_NODE_LOADS
                                    ? gp_work_read(&l->tables, *n, c->io->sources[*n], c->error)
                                    : gp_work_run(&l->tables, *n, c->error);
        if (!(l->share->tables[*n] = c->ticket->tables[*n] = table))
            return false;
        if (table->matches && !l->tables.scopes->wildcards.count)
            gp_work_warn_of_matches(&l->tables, *n, table->matches);
    }
    return true;
}

static void add_output(leg *l, gp_output output, gp_sink *sink) {
    l->sinks[l->excerpt.output_count] = sink;
    l->excerpt.outputs[l->excerpt.output_count++] = output;
}

/* Reading a long movie again costs little more than a copy, and holding it would make a data set's
 * memory grow with its frames. */
static bool is_read_again(const leg *l, const gp_step *step, double bytes) {
    enum { MOST_HELD_MOVIE_BYTES = 16 << 20 };
    return l->part->is_own && step->role == GP_STEP_READ && step->spec.out.shape.t > 1 &&
           bytes > MOST_HELD_MOVIE_BYTES;
}

/* Adds the output that takes a node's value into the share, if it is a table or has room. */
static bool keep(const course *c, leg *l, int node) {
    int step = c->program->node_values[node]->index;
    const gp_image *image = &c->program->steps[step]->spec.out;
    keeper *k = &l->keepers[l->keeper_count];
    gp_sink *sink = &k->gatherer.sink;
    if (image->kind != GP_KIND_TABLE) {
        double bytes = (double)gp_image_plane_bytes(image) * (double)gp_shape_planes(image->shape);
        void *samples = NULL;
        if (c->holder[step] || 4 * bytes > (double)c->pipeline->allowance.limit ||
            is_read_again(l, c->program->steps[step], bytes) ||
            (c->io && !(samples = gp_store_spare(&l->share->store, (size_t)bytes))))
            return true;
        k->array = gp_array_sink_of(image, gp_array_packed(image, samples));
        sink = &k->array.sink;
    }
    k->node = node;
    l->keeper_count++;
    add_output(l, (gp_output){node, step, image, true}, sink);
    return !c->io || image->kind != GP_KIND_TABLE ||
           gp_gatherer_open(&k->gatherer, &l->share->store, image->schema, c->error);
}

/* An output that is not streamed is written from a table. */
static bool is_streamed(const course *c, const leg *l, const gp_output *output) {
    int maker = gp_output_table_node(c->program, output);
    return output->step >= 0 &&
           (maker == GP_NONE || &c->parts->at[c->parts->part_of[maker]] == l->part);
}

static bool list_outputs(const course *c, leg *l) {
    const gp_program_part *part = l->part;
    int most = part->nodes.count + part->outputs.count, to_keep = 0;
    for (int i = 0; i < part->nodes.count; i++)
        to_keep += c->parts->is_read_later[part->nodes.at[i]];
    l->excerpt.outputs = GP_NEW(&l->region, gp_output, most);
    l->sinks = GP_NEW(&l->region, gp_sink *, most);
    l->keepers = GP_NEW(&l->region, keeper, to_keep);
    if (!l->excerpt.outputs || !l->sinks || !l->keepers)
        return gp_fail_memory(c->error);
    for (const int *n = part->nodes.at; n < part->nodes.at + part->nodes.count; n++)
        if (c->parts->is_read_later[*n] && c->program->node_values[*n]->index >= 0 &&
            !keep(c, l, *n))
            return false;
    for (const int *o = part->outputs.at; o < part->outputs.at + part->outputs.count; o++)
        if (is_wanted(c, *o) && is_streamed(c, l, &c->program->outputs[*o]))
            add_output(l, c->program->outputs[*o], c->io ? c->io->sinks[*o] : NULL);
    return true;
}

static bool add_read(const course *c, leg *l, int index) {
    const gp_step *step = c->program->steps[index];
    const gp_scopes *scopes = l->tables.scopes;
    const gp_lookup *lookup = c->program->lookups[step->node];
    int node = c->holder[index] ? c->holder[index] - 1 : step->node;
    int run = c->holder[index] ? OF_HELD_IMAGES : lookup ? OF_LOOKUPS : OF_LOADS;
    gp_source **source = source_of(c, run, node);
    if (c->io && run == OF_LOADS)
        *source = c->io->sources[node];
    if (c->io && run == OF_LOOKUPS && !*source &&
        !(*source = gp_work_look_up(&l->tables, node, &lookup->spec, c->error)))
        return false;
    l->excerpt.reads[l->excerpt.read_count++] = (gp_excerpt_read){
        .step = index,
        .source = (int)(source - c->sources),
        .width = (c->io && run == OF_LOOKUPS ? &(*source)->image : &step->spec.out)->shape.x,
        .shared = l->part->depends && !gp_scope_of(scopes, step->node).depends};
    return true;
}

/* Follows the outputs back to what is read. */
static bool list_reads(const course *c, leg *l) {
    int steps = c->program->step_count;
    bool *is_reached = GP_NEW(&l->region, bool, steps);
    l->excerpt.reads = GP_NEW(&l->region, gp_excerpt_read, steps);
    if (!is_reached || !l->excerpt.reads)
        return gp_fail_memory(c->error);
    for (int i = 0; i < l->excerpt.output_count; i++)
        is_reached[l->excerpt.outputs[i].step] = true;
    for (int s = steps - 1; s >= 0; s--) {
        const gp_step *step = c->program->steps[s];
        bool is_read = c->holder[s] || step->role == GP_STEP_READ;
        if (is_reached[s] && is_read && !add_read(c, l, s))
            return false;
        for (int i = 0; is_reached[s] && !is_read && i < step->spec.inputs; i++)
            is_reached[step->in[i]] = true;
    }
    return true;
}

static void put_stream_back(const course *c, bool reusable) {
    gp_ticket *ticket = c->ticket;
    if (ticket->stream)
        gp_loaded_give_back(&c->pipeline->loaded, ticket->plan, ticket->stream, reusable);
    ticket->stream = NULL;
}

static gp_stream_io io_of(const course *c, const leg *l) {
    const gp_ticket *ticket = c->ticket;
    gp_stream_io io = *c->io;
    io.sources = c->sources;
    io.sinks = l->sinks;
    io.log = l->share->log;
    io.common_log = ticket->common_log;
    io.weight = l->part->is_own ? 1 / (double)GP_MAX(ticket->own_part_count, 1) : 0;
    return io;
}

static bool cut(const course *c, const leg *l, const gp_program *program, gp_placement placement) {
    const gp_budget *budget = &c->pipeline->budget;
    gp_stream_io io = io_of(c, l);
    gp_cut_options options = gp_budget_cut_options(budget, placement);
    options.pool = pool_of(c);
    put_stream_back(c, true);
    gp_loaded_clear(&c->pipeline->loaded);
    return (options.backend = gp_context_backend(budget->context, placement.backend, c->error)) &&
           (options.cpu = gp_context_backend(budget->context, &gp_cpu_traits, c->error)) &&
           gp_isa_choose(&options.isa, c->error) && gp_cut_run(program, &options, &io, c->error);
}

static bool stream(const course *c, const leg *l, const gp_plan *plan) {
    gp_ticket *ticket = c->ticket;
    gp_stream_io io = io_of(c, l);
    double start = gp_seconds();
    put_stream_back(c, true);
    ticket->plan = plan;
    ticket->stream = gp_loaded_take(&c->pipeline->loaded, &c->pipeline->budget, plan,
                                    ticket->placement.runners * ticket->plan_count +
                                        c->pipeline->options.spare_plans,
                                    c->error);
    gp_trace_span(io.trace, GP_STAGE_START, start, gp_seconds());
    if (ticket->stream && gp_stream_run(ticket->stream, &io, c->error))
        return true;
    put_stream_back(c, false);
    return false;
}

static bool share_kept(const course *c, leg *l, keeper *k) {
    const gp_image *image = l->excerpt.outputs[k - l->keepers].image;
    if (image->kind != GP_KIND_TABLE) {
        gp_array_source source = gp_array_source_of(image, k->array.array);
        return (l->share->images[k->node] =
                    gp_store_copy(&l->share->store, &source, sizeof source, c->error));
    }
    const gp_table *bare = gp_gatherer_finish(&k->gatherer, c->error);
    return bare &&
           (l->share->tables[k->node] = gp_work_adopt(&l->tables, k->node, bare, image, c->error));
}

/* Makes what a part has left in its share known to the later ones. */
static void learn(const course *c, const gp_program_part *part, const gp_shared_values *share) {
    for (const int *n = part->nodes.at; n < part->nodes.at + part->nodes.count; n++) {
        c->ticket->tables[*n] = share->tables[*n];
        if ((*source_of(c, OF_HELD_IMAGES, *n) = share->images[*n]))
            c->holder[c->program->node_values[*n]->index] = *n + 1;
    }
}

static bool write_tables(const course *c, leg *l) {
    for (const int *o = l->part->outputs.at; o < l->part->outputs.at + l->part->outputs.count;
         o++) {
        const gp_output *output = &c->program->outputs[*o];
        if (!c->io->sinks[*o] || is_streamed(c, l, output))
            continue;
        double start = gp_seconds();
        int maker = gp_output_table_node(c->program, output);
        const gp_table *table = c->ticket->tables[maker == GP_NONE ? output->node : maker];
        if (maker != GP_NONE)
            table = table->bare;
        else if (c->program->graph->nodes[output->node].type->role == GP_NODE_SAVES)
            table = gp_work_run(&l->tables, output->node, c->error);
        if (!table || !gp_table_write(table, c->io->sinks[*o], pool_of(c), c->error))
            return false;
        gp_trace_span(c->io->trace, GP_STAGE_WRITE, start, gp_seconds());
    }
    return true;
}

static leg start_leg(const course *c, const gp_program_part *part, gp_shared_values *share) {
    return (leg){part,
                 share,
                 {.graph = c->program->graph,
                  .scopes = &c->pipeline->options.lower.scopes,
                  .values = c->ticket->values,
                  .tables = c->ticket->tables,
                  .store = share ? &share->store : NULL,
                  .pool = pool_of(c),
                  .log = share ? share->log : NULL}};
}

static bool run_steps(const course *c, leg *l) {
    if (!list_outputs(c, l) || !list_reads(c, l))
        return false;
    if (!l->excerpt.output_count)
        return true;
    gp_placement placement = c->ticket->placement;
    const gp_route *route =
        gp_cache_plan(c->pipeline, c->ticket->cache, &l->excerpt, &placement, c->error);
    bool ok =
        route && (route->plan ? stream(c, l, route->plan) : cut(c, l, route->program, placement));
    for (keeper *k = l->keepers; ok && k < l->keepers + l->keeper_count; k++)
        ok = share_kept(c, l, k);
    return ok;
}

static bool run_part(const course *c, const gp_program_part *part, gp_shared_values *share) {
    leg l = start_leg(c, part, share);
    double start = gp_seconds();
    bool ok = make_tables(c, &l);
    gp_trace_span(c->io->trace, GP_STAGE_COMPUTE, start, gp_seconds());
    ok = ok && run_steps(c, &l);
    if (ok)
        learn(c, part, share);
    ok = ok && write_tables(c, &l);
    for (int i = 0; i < l.keeper_count; i++)
        gp_sink_close(l.sinks[i]);
    gp_region_free(&l.region);
    return ok;
}

static bool run_shared_part(const course *c, const gp_program_part *part, gp_shared_values *share,
                            int position) {
    gp_share_take(share, pool_of(c));
    bool ok = share->parts_made > position || run_part(c, part, share);
    if (ok) {
        share->parts_made = GP_MAX(share->parts_made, position + 1);
        learn(c, part, share);
    }
    gp_share_give_back(share, pool_of(c));
    return ok;
}

static bool start(course *c, gp_pipeline *pipeline, gp_ticket *ticket, gp_error *error) {
    *c = (course){pipeline, ticket, ticket->program, &ticket->cache->parts, .error = error};
    c->sources = GP_NEW(&c->region, gp_source *, SOURCE_RUNS * pipeline->graph->node_count);
    c->holder = GP_NEW(&c->region, int, ticket->program->step_count);
    return (c->sources && c->holder) || gp_fail_memory(error);
}

bool gp_course_run(gp_pipeline *pipeline, gp_ticket *ticket, const gp_stream_io *io,
                   gp_error *error) {
    course c;
    int nodes = pipeline->graph->node_count;
    bool ok = start(&c, pipeline, ticket, error) &&
              gp_share_open(&ticket->own, &pipeline->allowance, nodes, ticket->log, error) &&
              ((ticket->tables = GP_NEW(&ticket->region, const gp_table *, nodes)) ||
               gp_fail_memory(error));
    c.io = io;
    for (int p = 0, position = 0; ok && p < c.parts->count; p++) {
        const gp_program_part *part = &c.parts->at[p];
        gp_shared_values *share =
            part->is_own || !ticket->shares ? NULL : ticket->shares[part->nodes.at[0]];
        position = p && part[-1].depends == part->depends ? position + 1 : 0;
        ok = share ? run_shared_part(&c, part, share, position) : run_part(&c, part, &ticket->own);
    }
    gp_region_free(&c.region);
    return ok;
}

static bool add_plan(const course *c, const gp_program_part *part, const gp_plan *plan) {
    gp_ticket *ticket = c->ticket;
    const gp_plan **plans = (const gp_plan **)gp_region_grow(
        &ticket->region, (void *)ticket->plans, (size_t)ticket->plan_count, sizeof(gp_plan *));
    if (!plans)
        return gp_fail_memory(c->error);
    ticket->plans = plans;
    ticket->plan = plans[ticket->plan_count++] = plan;
    ticket->own_plan_count += part->is_own;
    return true;
}

static bool plan_part(const course *c, const gp_program_part *part) {
    gp_ticket *ticket = c->ticket;
    leg l = start_leg(c, part, NULL);
    bool ok = list_outputs(c, &l) && list_reads(c, &l);
    if (ok && l.excerpt.output_count) {
        const gp_route *route =
            gp_cache_plan(c->pipeline, ticket->cache, &l.excerpt, &ticket->placement, c->error);
        ok = route && (!route->plan || add_plan(c, part, route->plan));
        for (int i = 0; ok && i < route->cut.count; i++)
            ok = add_plan(c, part, route->cut.plans[i]);
        ticket->own_part_count += part->is_own;
        ticket->is_cut |= route && !route->plan;
    }
    for (int i = 0; i < l.keeper_count; i++)
        if (l.excerpt.outputs[i].image->kind != GP_KIND_TABLE)
            c->holder[l.excerpt.outputs[i].step] = l.keepers[i].node + 1;
    gp_region_free(&l.region);
    return ok;
}

bool gp_course_plan(gp_pipeline *pipeline, gp_ticket *ticket, gp_error *error) {
    course c;
    ticket->plans = NULL;
    ticket->is_cut = false;
    ticket->plan_count = ticket->own_plan_count = ticket->own_part_count = 0;
    bool ok = start(&c, pipeline, ticket, error);
    for (int p = 0; ok && p < c.parts->count; p++)
        ok = plan_part(&c, &c.parts->at[p]);
    gp_region_free(&c.region);
    return ok;
}
