#include "engine/run/inspect.h"

#include "engine/plan/print.h"
#include "engine/run/inputs.h"

#include <string.h>

static void list_nodes(const gp_program *program, const gp_scopes *scopes, gp_text *out) {
    const gp_graph *graph = program->graph;
    int id_width = 0, op_width = 0;
    for (const gp_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        id_width = GP_MAX(id_width, (int)strlen(node->id));
        op_width = GP_MAX(op_width, (int)strlen(node->type->name));
    }
    for (int n = 0; n < graph->node_count; n++) {
        const gp_node *node = &graph->nodes[n];
        const gp_value *value = program->node_values[n];
        gp_text_printf(out, "%-*s  %-*s  %s", id_width, node->id, op_width, node->type->name,
                       value ? gp_image_phrase(&value->image).text : "not used");
        if (value && gp_scope_of(scopes, n).is_pooled)
            gp_text_puts(out, ", pooled");
        if (node->type->role == GP_NODE_SAVES) {
            gp_text_puts(out, " -> ");
            gp_text_add_printable(out, gp_save_request_of(node->params).path);
        }
        gp_text_puts(out, "\n");
    }
}

static void list_dataset(const gp_inputs *inputs, gp_text *out) {
    const gp_batch *batch = &inputs->runtime->batch;
    gp_text_puts(out, "  ");
    gp_text_add_printable(out, gp_text_string(&inputs->name));
    gp_text_puts(out, ": ");
    if (inputs->failure.status)
        gp_text_add_printable(out, inputs->failure.text);
    for (int s = 0; !inputs->failure.status && s < batch->source_count; s++) {
        const gp_file_source *file = inputs->files[batch->sources[s].node];
        gp_text_puts(out, s ? ", " : "");
        gp_text_add_printable(out, file->files[0]);
        if (file->file_count > 1)
            gp_text_printf(out, " and %d more", file->file_count - 1);
    }
    gp_text_puts(out, "\n");
}

static gp_planned_output planned(const gp_inputs *inputs, const gp_batch_target *target) {
    ptrdiff_t index = target - inputs->runtime->batch.targets;
    return (gp_planned_output){inputs->ticket.program->outputs[index].image, &target->options};
}

/* Finds what a run would when it opens the inputs and outputs. Close `inputs` whatever the status.
 */
static gp_status check_dataset(gp_inputs *inputs, gp_runtime *runtime, const gp_dataset *dataset) {
    gp_status status = gp_inputs_open(inputs, runtime, dataset);
    if (status)
        return status;
    const gp_batch *batch = &runtime->batch;
    gp_error *error = &inputs->failure;
    for (const gp_batch_target *t = batch->targets; t < batch->targets + batch->target_count; t++) {
        if (!gp_dataset_writes(batch, dataset, t))
            continue;
        const char *path = gp_target_path(t, dataset, false, &inputs->region);
        gp_planned_output own = planned(inputs, t),
                          owner = planned(inputs, t->owner ? t->owner : t);
        bool ok =
            path ? gp_output_check(path, own.image, own.options, t->owner ? &owner : NULL, error)
                 : gp_fail_memory(error);
        if (!ok)
            return gp_log_error(&inputs->log, error);
    }
    return GP_OK;
}

static gp_status check_datasets(gp_runtime *runtime, gp_text *out) {
    const gp_batch *batch = &runtime->batch;
    gp_text datasets = {0};
    gp_status status = GP_OK;
    bool listed_nodes = false;
    for (int d = 0; d < batch->dataset_count; d++) {
        gp_inputs inputs;
        status = gp_status_worse(status, check_dataset(&inputs, runtime, &batch->datasets[d]));
        if (inputs.ticket.program && !listed_nodes)
            list_nodes(inputs.ticket.program, &batch->scopes, out);
        listed_nodes |= inputs.ticket.program != NULL;
        list_dataset(&inputs, &datasets);
        gp_inputs_close(&inputs);
        gp_shares_leave(&runtime->shares, d);
    }
    if (batch->scopes.wildcards.count)
        gp_text_printf(out, "\n%d data set%s:\n%s", batch->dataset_count,
                       batch->dataset_count == 1 ? "" : "s", gp_text_string(&datasets));
    if (batch->excluded)
        gp_text_printf(out, "\n%d file%s left out by `exclude`\n", batch->excluded,
                       batch->excluded == 1 ? "" : "s");
    if (batch->unmatched)
        gp_text_printf(out, "\n%d name%s left out by `wildcards`\n", batch->unmatched,
                       batch->unmatched == 1 ? "" : "s");
    out->failed |= datasets.failed;
    gp_text_free(&datasets);
    return status;
}

static gp_status open_and_start(gp_runtime *runtime, gp_purpose purpose, const gp_graph *graph,
                                const gp_run_options *options, const gp_observer *observer) {
    gp_status status = gp_runtime_open(runtime, purpose, graph, options, observer);
    return status ? status : gp_runtime_start(runtime, NULL);
}

gp_status gp_check_graph(const gp_graph *graph, const gp_run_options *options, const gp_log *log,
                         gp_text *out) {
    gp_runtime runtime;
    gp_observer observer = {.log = log};
    gp_status status = open_and_start(&runtime, GP_TO_CHECK, graph, options, &observer);
    if (!status)
        status = check_datasets(&runtime, out);
    gp_runtime_close(&runtime);
    return status;
}

gp_status gp_check_quietly(const gp_graph *graph, const gp_run_options *options,
                           const gp_observer *observer, bool *has_sound_sets) {
    gp_runtime runtime;
    gp_status status = open_and_start(&runtime, GP_TO_CHECK, graph, options, observer);
    int count = status ? 0 : runtime.batch.dataset_count;
    for (int d = 0; d < count && !gp_cancelled(); d++) {
        gp_inputs inputs;
        gp_status own = check_dataset(&inputs, &runtime, &runtime.batch.datasets[d]);
        *has_sound_sets |= own == GP_OK;
        status = gp_status_worse(status, own);
        gp_inputs_close(&inputs);
        gp_shares_leave(&runtime.shares, d);
    }
    gp_runtime_close(&runtime);
    return status;
}

/* JSON and Graphviz take one plan, which is that of the last part. */
static gp_status print_plans(const gp_inputs *inputs,
                             void (*print)(const gp_plan *plan, gp_text *out), gp_text *out) {
    const gp_ticket *ticket = &inputs->ticket;
    gp_error error;
    if (!ticket->plan_count) {
        gp_fail(&error, GP_INVALID,
                "%s has only tables, which need no plan; `gpipe check` lists them",
                inputs->runtime->graph->path);
        return gp_log_error(&inputs->runtime->log, &error);
    }
    bool lists_parts = print == gp_plan_text && ticket->plan_count > 1;
    for (int i = lists_parts ? 0 : ticket->plan_count - 1; i < ticket->plan_count; i++) {
        if (lists_parts)
            gp_text_printf(out, "%sPart %d of %d, %s\n", i ? "\n" : "", i + 1, ticket->plan_count,
                           i < ticket->plan_count - ticket->own_plan_count
                               ? "once for the data sets that share it"
                               : "for each data set");
        print(ticket->plans[i], out);
    }
    return GP_OK;
}

gp_status gp_plan_graph(const gp_graph *graph, const gp_run_options *options, const gp_log *log,
                        void (*print)(const gp_plan *plan, gp_text *out), gp_text *out) {
    gp_runtime runtime;
    gp_observer observer = {.log = log};
    gp_status status = open_and_start(&runtime, GP_TO_PLAN, graph, options, &observer);
    if (!status) {
        gp_inputs inputs;
        status = gp_inputs_open(&inputs, &runtime, &runtime.batch.datasets[0]);
        if (!status)
            status = gp_pipeline_plan(runtime.pipeline, runtime.placement, &inputs.ticket);
        if (!status)
            status = print_plans(&inputs, print, out);
        gp_inputs_close(&inputs);
    }
    gp_runtime_close(&runtime);
    return status;
}
