#include "engine/plan/print.h"

#include "engine/base/json.h"
#include "engine/plan/call.h"

#include <inttypes.h>
#include <string.h>

static const char *node_id(const gp_plan *plan, const gp_step *step) {
    return plan->program->graph->nodes[step->node].id;
}

static const char *operation(const gp_action *action) {
    return action->kind == GP_ACTION_FETCH ? "resident" : gp_step_name(action->step);
}

static void block_text(const gp_pass *pass, int index, gp_text *out) {
    const gp_block *block = &pass->blocks[index];
    gp_text_printf(out, "%s at %zu, steps %d-", gp_bytes_phrase(block->bytes).text, block->offset,
                   block->first + 1);
    gp_text_printf(out, block->last == pass->action_count ? "end" : "%d", block->last + 1);
}

static void action_text(const gp_plan *plan, const gp_pass *pass, const gp_action *action,
                        gp_text *out) {
    if (action->store >= 0)
        gp_text_printf(out, "%s in a %s %s pass %d",
                       gp_bytes_phrase(gp_store_bytes(plan, action->store)).text,
                       plan->stores[action->store].is_ring ? "ring" : "store",
                       action->kind == GP_ACTION_STORE ? "made by" : "from",
                       plan->stores[action->store].producer + 1);
    else if (action->memory.block < 0)
        gp_text_printf(out, "in strips, with step %d", action->chain.end + 1);
    else
        block_text(pass, action->memory.block, out);
    if (action->memory.scratch_block >= 0) {
        gp_text_puts(out, "; scratch ");
        block_text(pass, action->memory.scratch_block, out);
    }
    gp_text_puts(out, action->is_output ? "; written\n" : "\n");
}

static void pass_text(const gp_plan *plan, int p, gp_text *out) {
    const gp_pass *pass = &plan->passes[p];
    int ids = sizeof "node" - 1, ops = sizeof "operation" - 1;
    for (int a = 0; a < pass->action_count; a++) {
        ids = GP_MAX(ids, (int)strlen(node_id(plan, pass->actions[a].step)));
        ops = GP_MAX(ops, (int)strlen(operation(&pass->actions[a])));
    }
    gp_text_printf(out, "Pass %d of %d: %" PRId64 " launch%s of T%d Z%d C%d\n", p + 1,
                   plan->pass_count, pass->launch_count, pass->launch_count == 1 ? "" : "es",
                   pass->slab.t, pass->slab.z, pass->slab.c);
    gp_text_printf(out, "  step  %-*s  %-*s  planes  type     memory\n", ids, "node", ops,
                   "operation");
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const gp_step_spec *spec = &action->step->spec;
        gp_text_printf(out, "  %4d  %-*s  %-*s  %6d  %-7s  ", a + 1, ids,
                       node_id(plan, action->step), ops, operation(action), action->size.planes,
                       spec->table ? "table" : gp_dtype_names[spec->out.dtype]);
        action_text(plan, pass, action, out);
    }
    gp_text_puts(out, "\n");
}

static void tiles_text(gp_plan_tiles tiles, gp_text *out) {
    gp_text_printf(out,
                   "%" PRId64 " tile%s of Z%d Y%d X%d, or Z%d Y%d X%d with margins; %d at a time. "
                   "For each:\n",
                   tiles.count, tiles.count == 1 ? "" : "s", tiles.core.z, tiles.core.y,
                   tiles.core.x, tiles.window.z, tiles.window.y, tiles.window.x, tiles.runners);
}

void gp_plan_text(const gp_plan *plan, gp_text *out) {
    if (plan->tiles.count)
        tiles_text(plan->tiles, out);
    for (int p = 0; p < plan->pass_count; p++)
        pass_text(plan, p, out);
    gp_text_printf(out, "Back end: %s, %d slot%s; %" PRId64 " planes to read\n",
                   plan->options.backend->name, plan->slots, plan->slots == 1 ? "" : "s",
                   plan->planes_read);
    gp_text_printf(out, "Arena for each slot: %s (%s live at once; %s with no reuse)\n",
                   gp_bytes_phrase(plan->arena_bytes).text, gp_bytes_phrase(plan->live_bytes).text,
                   gp_bytes_phrase(plan->unshared_bytes).text);
    gp_text_printf(out, "Peak memory: %s on the host",
                   gp_bytes_phrase(gp_plan_peak(plan).host_bytes).text);
    if (plan->options.backend->is_device)
        gp_text_printf(out, ", %s on the GPU",
                       gp_bytes_phrase(gp_plan_peak(plan).device_bytes).text);
    gp_text_puts(out, "\n");
}

static void block_json(const gp_pass *pass, const char *name, int index, gp_json *json) {
    if (index == GP_NONE) {
        gp_json_verbatim(json, name, "null");
        return;
    }
    const gp_block *block = &pass->blocks[index];
    gp_json_object(json, name, GP_JSON_ONE_LINE);
    gp_json_integer(json, "offset", (int64_t)block->offset);
    gp_json_integer(json, "bytes", (int64_t)block->bytes);
    gp_json_integer(json, "first", block->first);
    gp_json_integer(json, "last", block->last);
    gp_json_end(json);
}

static void action_json(const gp_plan *plan, const gp_pass *pass, const gp_action *action,
                        gp_json *json) {
    gp_json_object(json, NULL, GP_JSON_ONE_LINE);
    gp_json_string(json, "node", node_id(plan, action->step));
    gp_json_string(json, "op", operation(action));
    gp_json_integer(json, "planes", action->size.planes);
    gp_json_array(json, "inputs", GP_JSON_ONE_LINE);
    for (int i = 0; i < gp_action_inputs(action); i++)
        gp_json_integer(json, NULL, action->in[i]);
    gp_json_end(json);
    block_json(pass, "buffer", action->memory.block, json);
    block_json(pass, "scratch", action->memory.scratch_block, json);
    gp_json_end(json);
}

static void pass_json(const gp_plan *plan, const gp_pass *pass, gp_json *json) {
    gp_json_object(json, NULL, GP_JSON_LINES);
    gp_json_integer(json, "launches", pass->launch_count);
    gp_json_object(json, "tile", GP_JSON_ONE_LINE); /* the slab, under the name that scripts know */
    gp_json_integer(json, "t", pass->slab.t);
    gp_json_integer(json, "z", pass->slab.z);
    gp_json_integer(json, "c", pass->slab.c);
    gp_json_end(json);
    gp_json_integer(json, "arena_bytes", (int64_t)pass->arena_bytes);
    gp_json_array(json, "steps", GP_JSON_LINES);
    for (int a = 0; a < pass->action_count; a++)
        action_json(plan, pass, &pass->actions[a], json);
    gp_json_end(json);
    gp_json_end(json);
}

static void size_json(const char *name, gp_zyx size, gp_json *json) {
    gp_json_object(json, name, GP_JSON_ONE_LINE);
    gp_json_integer(json, "z", size.z);
    gp_json_integer(json, "y", size.y);
    gp_json_integer(json, "x", size.x);
    gp_json_end(json);
}

static void tiles_json(gp_plan_tiles tiles, gp_json *json) {
    gp_json_object(json, "tiles", GP_JSON_ONE_LINE);
    gp_json_integer(json, "count", tiles.count);
    size_json("size", tiles.core, json);
    size_json("with_margins", tiles.window, json);
    gp_json_integer(json, "at_a_time", tiles.runners);
    gp_json_end(json);
}

void gp_plan_json(const gp_plan *plan, gp_text *out) {
    gp_json json = {out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_string(&json, "backend", plan->options.backend->name);
    gp_json_integer(&json, "slots", plan->slots);
    gp_json_integer(&json, "arena_bytes", (int64_t)plan->arena_bytes);
    gp_json_integer(&json, "live_bytes", (int64_t)plan->live_bytes);
    gp_json_integer(&json, "unshared_bytes", (int64_t)plan->unshared_bytes);
    gp_json_integer(&json, "resident_bytes", (int64_t)plan->resident_bytes);
    gp_json_integer(&json, "host_bytes", (int64_t)gp_plan_peak(plan).host_bytes);
    gp_json_integer(&json, "device_bytes", (int64_t)gp_plan_peak(plan).device_bytes);
    gp_json_integer(&json, "planes_read", plan->planes_read);
    if (plan->tiles.count)
        tiles_json(plan->tiles, &json);
    gp_json_array(&json, "passes", GP_JSON_LINES);
    for (int p = 0; p < plan->pass_count; p++)
        pass_json(plan, &plan->passes[p], &json);
    gp_json_end(&json);
    gp_json_end(&json);
    gp_text_puts(out, "\n");
}

static void pass_dot(const gp_plan *plan, int p, gp_text *out) {
    const gp_pass *pass = &plan->passes[p];
    gp_text_printf(out, "  subgraph cluster_%d {\n    label=\"pass %d\";\n", p, p + 1);
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        gp_text_printf(out, "    p%d_%d [label=\"%s: %s\\n%s\"%s];\n", p, a,
                       node_id(plan, action->step), operation(action),
                       gp_image_phrase(&action->step->spec.out).text,
                       action->is_output ? ", peripheries=2" : "");
        for (int i = 0; i < gp_action_inputs(action); i++)
            gp_text_printf(out, "    p%d_%d -> p%d_%d;\n", p, action->in[i], p, a);
    }
    gp_text_puts(out, "  }\n");
    for (int a = 0; a < pass->action_count; a++) {
        int store = pass->actions[a].store;
        if (store < 0)
            continue;
        if (pass->actions[a].kind == GP_ACTION_FETCH)
            gp_text_printf(out, "  store%d -> p%d_%d;\n", store, p, a);
        else
            gp_text_printf(out, "  store%d [shape=cylinder, label=\"%s\"];\n  p%d_%d -> store%d;\n",
                           store, gp_bytes_phrase(gp_store_bytes(plan, store)).text, p, a, store);
    }
}

void gp_plan_dot(const gp_plan *plan, gp_text *out) {
    gp_text_puts(out, "digraph plan {\n  node [shape=box];\n");
    for (int p = 0; p < plan->pass_count; p++)
        pass_dot(plan, p, out);
    gp_text_puts(out, "}\n");
}
