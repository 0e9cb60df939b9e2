#include "engine/plan/print.h"

#include "engine/plan/call.h"

#include <inttypes.h>
#include <string.h>

static const char *node_id(const gp_plan *plan, const gp_step *step) {
    return plan->program->graph->nodes[step->node].id;
}

static const char *operation(const gp_action *action) {
    if (action->kind == GP_ACTION_READ)
        return "read";
    return action->kind == GP_ACTION_FETCH ? "resident" : action->step->spec.op->name;
}

static const char *backend_name(const gp_plan *plan) {
    return plan->options.backend == GP_BACKEND_CUDA ? "cuda" : "cpu";
}

static size_t store_bytes(const gp_plan *plan, const gp_store *store) {
    return (size_t)gp_plan_view(plan, &store->step->spec.out).plane_bytes *
           (size_t)store->entry_count;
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
        gp_text_printf(out, "%s in a store %s pass %d",
                       gp_bytes_phrase(store_bytes(plan, &plan->stores[action->store])).text,
                       action->kind == GP_ACTION_STORE ? "made by" : "from",
                       plan->stores[action->store].producer + 1);
    else if (action->block < 0)
        gp_text_printf(out, "in strips, with step %d", action->chain_end + 1);
    else
        block_text(pass, action->block, out);
    if (action->scratch_block >= 0) {
        gp_text_puts(out, "; scratch ");
        block_text(pass, action->scratch_block, out);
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
                   plan->pass_count, pass->turn_count, pass->turn_count == 1 ? "" : "es",
                   pass->tile.t, pass->tile.z, pass->tile.c);
    gp_text_printf(out, "  step  %-*s  %-*s  planes  type     memory\n", ids, "node", ops,
                   "operation");
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        const gp_step_spec *spec = &action->step->spec;
        gp_text_printf(out, "  %4d  %-*s  %-*s  %6d  %-7s  ", a + 1, ids,
                       node_id(plan, action->step), ops, operation(action), action->planes,
                       spec->table ? "table" : gp_dtype_names[spec->out.dtype]);
        action_text(plan, pass, action, out);
    }
    gp_text_puts(out, "\n");
}

void gp_plan_text(const gp_plan *plan, gp_text *out) {
    for (int p = 0; p < plan->pass_count; p++)
        pass_text(plan, p, out);
    gp_text_printf(out, "Back end: %s, %d slot%s; %" PRId64 " pages to read\n", backend_name(plan),
                   plan->slots, plan->slots == 1 ? "" : "s", plan->planes_read);
    gp_text_printf(out, "Arena for each slot: %s (%s live at once; %s with no reuse)\n",
                   gp_bytes_phrase(plan->arena_bytes).text, gp_bytes_phrase(plan->live_bytes).text,
                   gp_bytes_phrase(plan->unshared_bytes).text);
    gp_text_printf(out, "Peak memory: %s on the host",
                   gp_bytes_phrase(gp_plan_host_bytes(plan, plan->slots)).text);
    if (plan->options.backend == GP_BACKEND_CUDA)
        gp_text_printf(out, ", %s on the GPU",
                       gp_bytes_phrase(gp_plan_device_bytes(plan, plan->slots)).text);
    gp_text_puts(out, "\n");
}

static void block_json(const gp_pass *pass, const char *name, int index, gp_text *out) {
    gp_text_printf(out, ", \"%s\": ", name);
    if (index < 0) {
        gp_text_puts(out, "null");
        return;
    }
    const gp_block *block = &pass->blocks[index];
    gp_text_printf(out, "{\"offset\": %zu, \"bytes\": %zu, \"first\": %d, \"last\": %d}",
                   block->offset, block->bytes, block->first, block->last);
}

static void pass_json(const gp_plan *plan, const gp_pass *pass, gp_text *out) {
    gp_text_printf(out,
                   "    {\"launches\": %" PRId64 ", \"tile\": {\"t\": %d, \"z\": %d, \"c\": %d}, "
                   "\"arena_bytes\": %zu, \"steps\": [",
                   pass->turn_count, pass->tile.t, pass->tile.z, pass->tile.c, pass->arena_bytes);
    for (int a = 0; a < pass->action_count; a++) {
        const gp_action *action = &pass->actions[a];
        gp_text_printf(
            out, "%s\n      {\"node\": \"%s\", \"op\": \"%s\", \"planes\": %d, \"inputs\": [",
            a ? "," : "", node_id(plan, action->step), operation(action), action->planes);
        for (int i = 0; gp_action_runs(action) && i < action->step->spec.inputs; i++)
            gp_text_printf(out, "%s%d", i ? ", " : "", action->in[i]);
        gp_text_puts(out, "]");
        block_json(pass, "buffer", action->block, out);
        block_json(pass, "scratch", action->scratch_block, out);
        gp_text_puts(out, "}");
    }
    gp_text_puts(out, "\n    ]}");
}

void gp_plan_json(const gp_plan *plan, gp_text *out) {
    gp_text_printf(
        out,
        "{\n  \"backend\": \"%s\",\n  \"slots\": %d,\n  \"arena_bytes\": %zu,\n"
        "  \"live_bytes\": %zu,\n  \"unshared_bytes\": %zu,\n  \"resident_bytes\": %zu,\n"
        "  \"host_bytes\": %zu,\n  \"device_bytes\": %zu,\n  \"planes_read\": %" PRId64
        ",\n  \"passes\": [\n",
        backend_name(plan), plan->slots, plan->arena_bytes, plan->live_bytes, plan->unshared_bytes,
        plan->resident_bytes, gp_plan_host_bytes(plan, plan->slots),
        gp_plan_device_bytes(plan, plan->slots), plan->planes_read);
    for (int p = 0; p < plan->pass_count; p++) {
        gp_text_puts(out, p ? ",\n" : "");
        pass_json(plan, &plan->passes[p], out);
    }
    gp_text_puts(out, "\n  ]\n}\n");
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
        for (int i = 0; gp_action_runs(action) && i < action->step->spec.inputs; i++)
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
                           store, gp_bytes_phrase(store_bytes(plan, &plan->stores[store])).text, p,
                           a, store);
    }
}

void gp_plan_dot(const gp_plan *plan, gp_text *out) {
    gp_text_puts(out, "digraph plan {\n  node [shape=box];\n");
    for (int p = 0; p < plan->pass_count; p++)
        pass_dot(plan, p, out);
    gp_text_puts(out, "}\n");
}
