#include "engine/cli/inspect.h"

#include "engine/cuda/gpu.h"
#include "engine/plan/print.h"
#include "engine/run/inputs.h"
#include "engine/run/policy.h"

#include <string.h>

static gp_status complain(const gp_log *log, const gp_error *error) {
    gp_log_say(log, GP_LOG_ERROR, "%s", error->text);
    return error->status;
}

static gp_status match(gp_batch *batch, const gp_graph *graph, const gp_run_options *options,
                       const gp_log *log) {
    gp_error error;
    bool ok =
        gp_batch_match(batch, graph, options->graph.keep, options->graph.keep_count, &error) &&
        gp_batch_check_outputs(batch, NULL, 0, &error);
    return ok ? GP_OK : complain(log, &error);
}

static void list_nodes(const gp_program *program, gp_text *out) {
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
        if (node->type->role == GP_NODE_SAVES)
            gp_text_printf(out, " -> %s", gp_save_request_of(node->params).path);
        gp_text_puts(out, "\n");
    }
}

static void list_dataset(const gp_inputs *inputs, gp_text *out) {
    gp_text_printf(out, "  %s:", gp_text_string(&inputs->name));
    for (int s = 0; s < inputs->batch->source_count; s++) {
        const gp_file_source *reader = inputs->readers[inputs->batch->sources[s].node];
        const gp_file_source *info = reader;
        gp_text_printf(out, "%s %s", s ? "," : "", info->files[0]);
        if (info->file_count > 1)
            gp_text_printf(out, " and %d more", info->file_count - 1);
    }
    gp_text_puts(out, "\n");
}

typedef struct {
    const gp_log *log;
    gp_text nodes, datasets;
    gp_text
        sound_key; /* of the last data set that fitted, so that its like are not lowered again */
} checker;

static gp_status check_dataset(checker *c, const gp_batch *batch, const gp_dataset *dataset) {
    gp_inputs inputs = {0};
    gp_text key = {0};
    gp_error error;
    gp_status status = GP_OK;
    if (!gp_inputs_open(&inputs, batch, dataset, NULL, c->log, &error)) {
        status = complain(&inputs.log, &error);
        gp_text_printf(&c->datasets, "  %s: %s\n", gp_text_string(&inputs.name), error.text);
        goto done;
    }
    list_dataset(&inputs, &c->datasets);
    gp_inputs_key(&inputs, &key);
    if (!key.failed && strcmp(key.data, gp_text_string(&c->sound_key)) == 0)
        goto done;
    gp_lower_options options = {.dumps = batch->dumps, .dump_count = batch->dump_count};
    gp_program *program =
        gp_program_lower(batch->graph, inputs.images, &options, &inputs.log, &status);
    if (program && !c->nodes.length)
        list_nodes(program, &c->nodes);
    gp_text_free(&c->sound_key);
    if (program && !key.failed)
        gp_text_puts(&c->sound_key, key.data);
    gp_program_free(program);
done:
    gp_text_free(&key);
    gp_inputs_close(&inputs);
    return status;
}

gp_status gp_inspect_check(const gp_graph *graph, const gp_arguments *arguments, const gp_log *log,
                           gp_text *out) {
    gp_batch batch = {0};
    checker c = {.log = log};
    gp_status status = match(&batch, graph, &arguments->run, log);
    for (int d = 0, count = status ? 0 : batch.dataset_count; d < count; d++) {
        gp_status own = check_dataset(&c, &batch, &batch.datasets[d]);
        status = GP_MAX(status, own);
    }
    if (!arguments->quiet) {
        gp_text_puts(out, gp_text_string(&c.nodes));
        if (batch.wildcards.count && c.datasets.length)
            gp_text_printf(out, "\n%d data set%s:\n%s", batch.dataset_count,
                           batch.dataset_count == 1 ? "" : "s", c.datasets.data);
        out->failed |= c.nodes.failed || c.datasets.failed;
    }
    gp_text_free(&c.nodes);
    gp_text_free(&c.datasets);
    gp_text_free(&c.sound_key);
    gp_batch_free(&batch);
    return status;
}

/* As a run would choose, except that a GPU that was asked for need not be there. */
static gp_plan_options plan_options(const gp_batch *batch, const gp_run_options *options) {
    gp_backend_kind kind = options->backend == GP_CHOICE_CUDA ? GP_BACKEND_CUDA : GP_BACKEND_CPU;
    size_t device_bytes = SIZE_MAX;
    gp_error ignored;
    gp_backend *gpu =
        gp_policy_wants_gpu(batch, options) ? gp_cuda_open(options->device, true, &ignored) : NULL;
    if (gpu) {
        kind = gpu->kind;
        device_bytes = gpu->free_bytes;
        gpu->close(gpu);
    }
    return gp_policy_plan(batch, options, kind, device_bytes, 1);
}

gp_status gp_inspect_plan(const gp_graph *graph, const gp_arguments *arguments, const gp_log *log,
                          gp_text *out) {
    gp_batch batch = {0};
    gp_inputs inputs = {0};
    gp_error error;
    gp_status status = match(&batch, graph, &arguments->run, log);
    if (!status && !gp_inputs_open(&inputs, &batch, &batch.datasets[0], NULL, log, &error))
        status = complain(&inputs.log, &error);
    if (!status) {
        gp_plan_options options = plan_options(&batch, &arguments->run);
        gp_plan *plan = gp_plan_create(graph, inputs.images, &options, &inputs.log, &status);
        if (plan)
            (arguments->json  ? gp_plan_json
             : arguments->dot ? gp_plan_dot
                              : gp_plan_text)(plan, out);
        gp_plan_free(plan);
    }
    gp_inputs_close(&inputs);
    gp_batch_free(&batch);
    return status;
}
