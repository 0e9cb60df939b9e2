#include "tests/support/checker.h"

#include "engine/plan/call.h"
#include "engine/plan/work.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

/* A plane's name: its coordinates, and for a reduction how far it has come. */
typedef struct {
    gp_item at;
    int store; /* whose it is, where several share their memory */
    int64_t taken, last_plane;
    int64_t written_by, used_by; /* in a store: the last launch to do so, plus 1 */
} name;

typedef struct {
    size_t start, end;
} extent;

typedef struct {
    const gp_plan *plan;
    const gp_pass *pass;
    int64_t launch;
    gp_work work;
    char *maps;
    name **stores, **buffers; /* by store; by action */
    bool *intact;             /* by action: nothing has been written over its buffer */
    int **delivered;          /* by output, then by plane */
    int64_t *next_row_plane;  /* by output */
    const char *fault;
} play;

static void require(play *p, bool holds, int action, const char *what) {
    if (!holds && !p->fault)
        p->fault = test_printf(
            "%s: %s", p->plan->program->graph->nodes[p->pass->actions[action].step->node].id, what);
}

static extent buffer_extent(const play *p, int a) {
    const gp_action *action = &p->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    if (action->memory.block < 0)
        return (extent){0, 0};
    size_t start = p->pass->blocks[action->memory.block].offset;
    size_t bytes =
        spec->table
            ? sizeof(gp_portion) + (size_t)action->memory.portion_rows * spec->table->raw_row_bytes
            : (size_t)(gp_plan_view(p->plan, &spec->out).plane_bytes * p->work.actions[a].planes);
    return (extent){start, start + bytes};
}

static extent scratch_extent(const play *p, int a) {
    const gp_action *action = &p->pass->actions[a];
    if (!gp_action_runs(action) || !action->size.items || !action->step->spec.op ||
        !action->step->spec.op->scratch_bytes)
        return (extent){0, 0};
    gp_call call = gp_plan_call(p->plan, p->pass, a, NULL);
    size_t bytes = action->step->spec.op->scratch_bytes(&call, p->plan->options.backend->kind);
    size_t start = bytes ? p->pass->blocks[action->memory.scratch_block].offset : 0;
    return (extent){start, start + bytes};
}

static bool overlap(extent a, extent b) {
    return GP_MAX(a.start, b.start) < GP_MIN(a.end, b.end);
}

/* Spoils every buffer under `written`, except that of `spared`. */
static void scribble(play *p, int writer, extent written, int spared) {
    require(p, written.end <= p->plan->arena_bytes, writer, "lies outside the arena");
    for (int a = 0; a < p->pass->action_count; a++)
        if (a != spared && overlap(written, buffer_extent(p, a)))
            p->intact[a] = false;
}

static name *names_of(const play *p, int a) {
    int store = p->pass->actions[a].store;
    return store >= 0 ? p->stores[p->plan->stores[store].owner] : p->buffers[a];
}

static int64_t planes_per_result(const gp_step_spec *spec) {
    return gp_shape_planes(spec->in[0].value->image.shape) / gp_shape_planes(spec->out.shape);
}

static const gp_stored_plane *stored_plane(const play *p, const gp_action *action, gp_item at) {
    int64_t plane = gp_plane_number(gp_action_shape(action), at.t, at.z, at.c);
    return &p->plan->stores[action->store].planes[plane];
}

static void expect_plane(play *p, int a, int input, int32_t index, int t, int z, int c) {
    int from = p->pass->actions[a].in[input];
    const gp_action *source = &p->pass->actions[from];
    int64_t held = source->store >= 0
                       ? p->plan->stores[p->plan->stores[source->store].owner].entry_count
                       : p->work.actions[from].planes;
    require(p, index >= 0 && index < held, a, "reads outside its input");
    if (p->fault)
        return;
    name *found = &names_of(p, from)[index];
    if (source->store >= 0) {
        found->used_by = p->launch + 1;
        require(p, found->store == source->store, a, "reads another store's plane");
        require(p, stored_plane(p, source, (gp_item){t, z, c})->made_by + 1 >= found->written_by, a,
                "does not wait for what it reads");
    }
    require(p, found->at.t == t && found->at.z == z && found->at.c == c, a,
            "reads the wrong plane");
    require(p, source->store < 0 || found->taken == planes_per_result(&source->step->spec), a,
            "reads an unfinished result");
}

static bool reaches(const gp_reach *reach, int out, int in, int size) {
    int centre = reach->list     ? reach->list[out]
                 : reach->stride ? out * reach->stride + reach->shift
                 : size == 1     ? 0
                                 : out;
    return reach->all || (in >= centre - reach->before && in <= centre + reach->after);
}

static void check_operand(play *p, int a, int input, gp_item item, const int32_t *entries) {
    const gp_step_spec *spec = &p->pass->actions[a].step->spec;
    const gp_operand *operand = &spec->in[input];
    gp_shape in = operand->value->image.shape;
    bool volumes = spec->per_volume || operand->z.all;
    int entry = 0, span = p->pass->actions[a].size.span[input];
    for (int t = 0; t < in.t; t++)
        for (int c = 0; c < in.c && reaches(&operand->t, item.t, t, in.t); c++) {
            int slices = 0;
            for (int z = 0; z < in.z && reaches(&operand->c, item.c, c, in.c); z++)
                if (spec->per_volume || reaches(&operand->z, item.z, z, in.z))
                    expect_plane(p, a, input,
                                 volumes ? entries[entry] + slices++ : entries[entry++], t, z, c);
            entry += slices > 0;
        }
    require(p, entry <= span, a, "reaches more planes than its map has room for");
    require(p, entry >= span || entries[entry] == -1, a, "has a plane that it does not reach");
}

static void accumulate(play *p, int a, gp_item item, name *result, const int32_t *entries) {
    const gp_action *action = &p->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    require(p, !item.fresh || stored_plane(p, action, item)->free_after + 1 >= result->used_by, a,
            "does not wait for its entry to be free");
    if (item.fresh)
        *result = (name){.at = item, .store = action->store, .last_plane = -1};
    result->written_by = result->used_by = p->launch + 1;
    require(p,
            result->store == action->store && result->at.t == item.t && result->at.z == item.z &&
                result->at.c == item.c,
            a, "adds to another result's sum");
    for (int k = 0; k < action->size.span[0] && entries[k] >= 0 && !p->fault; k++) {
        gp_item at = names_of(p, action->in[0])[entries[k]].at;
        expect_plane(p, a, 0, entries[k], spec->reduce >> GP_T & 1U ? at.t : item.t,
                     spec->reduce >> GP_Z & 1U ? at.z : item.z,
                     spec->reduce >> GP_C & 1U ? at.c : item.c);
        int64_t plane = gp_plane_number(spec->in[0].value->image.shape, at.t, at.z, at.c);
        require(p, plane > result->last_plane, a, "sums out of order");
        result->last_plane = plane;
        result->taken++;
    }
}

static void play_items(play *p, int a) {
    const gp_action *action = &p->pass->actions[a];
    const gp_step_spec *spec = &action->step->spec;
    gp_call call = gp_plan_call(p->plan, p->pass, a, &(gp_memory){p->maps, p->maps, p->maps});
    require(p, *call.items.count <= call.items.capacity, a, "has more items than it was sized for");
    for (int i = 0; i < *call.items.count && !p->fault; i++) {
        gp_item item = call.items.at[i];
        name *out = &names_of(p, a)[call.out.map[i]];
        for (int input = action->store >= 0; input < spec->inputs; input++)
            check_operand(p, a, input, item, &call.in[input].map[i * call.in[input].span]);
        if (action->store >= 0)
            accumulate(p, a, item, out, &call.in[0].map[i * call.in[0].span]);
        for (int z = 0; action->store < 0 && z < (spec->per_volume ? spec->out.shape.z : 1); z++)
            out[z].at = (gp_item){item.t, item.z + z, item.c};
        for (int input = 0; input < spec->inputs; input++) {
            const gp_action *source = &p->pass->actions[action->in[input]];
            if (overlap(buffer_extent(p, a), buffer_extent(p, action->in[input])))
                require(p,
                        input == 0 && spec->in_place && call.in[0].map[i] == call.out.map[i] &&
                            call.in[0].plane_bytes == call.out.plane_bytes &&
                            source->memory.block == action->memory.block,
                        a, "writes over what it reads");
        }
    }
}

static void require_inputs(play *p, int a) {
    const gp_action *action = &p->pass->actions[a];
    for (int i = 0; i < action->step->spec.inputs; i++)
        require(p, p->intact[action->in[i]], a, "reads a buffer that was reused");
}

/* A chain's steps run interleaved, so its last one writes while its first still reads. */
static void play_chain(play *p, int first, int end) {
    const gp_action *last = &p->pass->actions[end];
    for (int a = first; a <= end; a++) {
        scribble(p, a, scratch_extent(p, a), -1);
        require(p, !overlap(scratch_extent(p, a), buffer_extent(p, end)), a,
                "has scratch on its output");
        require(
            p, a == end || (p->pass->actions[a].memory.block < 0 && !p->pass->actions[a].is_output),
            a, "is inside a chain but wanted outside");
    }
    scribble(p, end, buffer_extent(p, end), first == end ? last->in[0] : -1);
    for (int a = first; a <= end; a++) {
        require_inputs(p, a);
        play_items(p, a);
        p->intact[a] = true;
    }
    scribble(p, end, buffer_extent(p, end), end);
    for (int a = first; a < end; a++)
        p->intact[a] = false;
}

static void deliver(play *p, int g) {
    gp_product product = p->pass->products[g];
    const gp_step_spec *spec = &p->pass->actions[product.action].step->spec;
    if (spec->table) { /* as for a further page */
        scribble(p, product.action, scratch_extent(p, product.action), -1);
        require_inputs(p, product.action);
    }
    require(p, p->intact[product.action], product.action, "is reused before it is written");
    GP_EACH_PLANE (plane, &p->work.products[g], 1) {
        gp_item at =
            p->buffers[product.action][gp_planeset_index(&p->work.actions[product.action], plane)]
                .at;
        require(p, gp_plane_number(spec->out.shape, at.t, at.z, at.c) == plane, product.action,
                "writes the wrong plane");
        require(p, !spec->table || plane == p->next_row_plane[product.output]++, product.action,
                "has rows out of order");
        p->delivered[product.output][plane]++;
    }
}

static void play_launch(play *p, gp_launch launch) {
    const gp_pass *pass = p->pass = &p->plan->passes[launch.pass];
    ck_assert(gp_work_expand(&p->work, p->plan, pass, launch.slab));
    gp_work_write_maps(&p->work, p->maps);
    memset(p->intact, 0, (size_t)pass->action_count * sizeof *p->intact);
    for (int a = 0; a < pass->action_count && !p->fault; a = pass->actions[a].chain.end + 1) {
        if (gp_action_runs(&pass->actions[a])) {
            play_chain(p, a, pass->actions[a].chain.end);
            continue;
        }
        scribble(p, a, buffer_extent(p, a), -1);
        p->intact[a] = true;
        name *next = p->buffers[a];
        GP_EACH_PLANE (plane, &p->work.actions[a], 1)
            next++->at = gp_plane_at(gp_action_shape(&pass->actions[a]), plane);
    }
    for (int g = 0; g < pass->product_count && !p->fault; g++)
        if (pass->products[g].output >= 0)
            deliver(p, g);
}

const char *test_plan_fault(const gp_plan *plan) {
    const gp_program *program = plan->program;
    size_t steps = (size_t)program->step_count, outputs = (size_t)program->output_count;
    play p = {.plan = plan,
              .maps = test_alloc(plan->map_bytes),
              .stores = test_alloc((size_t)plan->store_count * sizeof(name *)),
              .buffers = test_alloc(steps * sizeof(name *)),
              .intact = test_alloc(steps * sizeof(bool)),
              .delivered = test_alloc(outputs * sizeof(int *)),
              .next_row_plane = test_alloc(outputs * sizeof(int64_t))};
    for (int i = 0; i < plan->store_count; i++)
        p.stores[i] = test_alloc((size_t)plan->stores[i].entry_count * sizeof(name));
    for (size_t a = 0; a < steps; a++)
        p.buffers[a] = test_alloc((size_t)plan->most_planes * sizeof(name));
    for (size_t s = 0; s < outputs; s++)
        p.delivered[s] =
            test_alloc((size_t)gp_shape_planes(program->outputs[s].image->shape) * sizeof(int));
    for (; p.launch < plan->launch_count && !p.fault; p.launch++)
        play_launch(&p, plan->launches[p.launch]);
    gp_work_free(&p.work);
    for (size_t s = 0; s < outputs && !p.fault; s++)
        for (int64_t plane = 0; plane < gp_shape_planes(program->outputs[s].image->shape); plane++)
            if (p.delivered[s][plane] != 1)
                return test_printf("plane %d of output %zu is written %d times", (int)plane, s,
                                   p.delivered[s][plane]);
    return p.fault;
}
