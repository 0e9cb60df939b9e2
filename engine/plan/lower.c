/* Calls each node's `lower`, and is the builder that it emits its steps to. */
#include "engine/plan/rules.h"
#include "kernels/copy/convert.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONSTANT_ALIGNMENT = 256 };

struct gp_builder {
    gp_program *program;
    const gp_lower_options *options;
    const gp_log *log;
    int node;
    gp_status status;
    gp_table_work tables;    /* which have no rows */
    const gp_value **probes; /* by node */
};

static void report(gp_builder *builder, gp_log_level level, const char *param, const char *format,
                   va_list arguments) {
    gp_error error;
    vsnprintf(error.text, sizeof error.text, format, arguments);
    gp_graph_locate(builder->program->graph, builder->node, param, &error);
    gp_log_say(builder->log, level, "%s", error.text);
}

const gp_value *gp_reject(gp_builder *builder, const char *param, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(builder, GP_LOG_ERROR, param, format, arguments);
    va_end(arguments);
    if (builder->status == GP_OK)
        builder->status = GP_INVALID;
    return NULL;
}

void gp_warn(gp_builder *builder, const char *param, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(builder, GP_LOG_WARNING, param, format, arguments);
    va_end(arguments);
}

const gp_value *gp_out_of_memory(gp_builder *builder) {
    gp_error error;
    gp_fail_memory(&error);
    gp_log_say(builder->log, GP_LOG_ERROR, "%s", error.text);
    builder->status = error.status;
    return NULL;
}

gp_region *gp_builder_region(gp_builder *builder) {
    return &builder->program->region;
}

const gp_value *gp_input(gp_builder *builder, gp_port port) {
    return port.id ? builder->program->node_values[port.node] : NULL;
}

const gp_value *gp_redescribe(gp_builder *builder, const gp_value *value, const gp_image *image) {
    if (!value)
        return NULL;
    gp_value renamed = {.image = *image, .index = value->index};
    const gp_value *copy = gp_region_copy(gp_builder_region(builder), &renamed, sizeof renamed);
    return copy ? copy : gp_out_of_memory(builder);
}

/* Moves what the spec points to, which may be on the node's stack, into the region. */
static bool keep_spec(gp_step_spec *spec, gp_region *region) {
    if (spec->args && !(spec->args = gp_region_copy(region, spec->args, spec->args_bytes)))
        return false;
    if (spec->constants &&
        !(spec->constants = gp_region_copy(region, spec->constants, spec->constant_bytes)))
        return false;
    if (!spec->table)
        return true;
    if (!(spec->table = gp_region_copy(region, spec->table, sizeof *spec->table)))
        return false;
    spec->out.kind = GP_KIND_TABLE;
    spec->out.schema = &spec->table->schema;
    return true;
}

static const gp_value *add_step(gp_builder *builder, gp_step_role role, const gp_step_spec *spec) {
    gp_program *program = builder->program;
    gp_step step = {.role = role,
                    .spec = *spec,
                    .node = builder->node,
                    .source = builder->node,
                    .constant_offset = program->constant_bytes};
    if (role == GP_STEP_READ && builder->options->chunks)
        step.spec.slab = builder->options->chunks[builder->node];
    for (int i = 0; i < spec->inputs; i++)
        step.in[i] = spec->in[i].value->index;
    const gp_step *added = keep_spec(&step.spec, &program->region)
                               ? gp_program_add(program, &program->region, &step)
                               : NULL;
    if (!added)
        return gp_out_of_memory(builder);
    program->constant_bytes += GP_ROUND_UP(spec->constant_bytes, CONSTANT_ALIGNMENT);
    return &added->value;
}

static gp_step_role role_of(const gp_step_spec *spec) {
    if (spec->host)
        return GP_STEP_HOST;
    if (spec->table)
        return GP_STEP_TABLE;
    return spec->reduce ? GP_STEP_REDUCE : GP_STEP_COMPUTE;
}

const gp_value *gp_emit(gp_builder *builder, const gp_step_spec *step) {
    for (int i = 0; i < GP_MIN(step->inputs, GP_MAX_INPUTS); i++)
        if (!step->in[i].value)
            return NULL;
    const char *fault = gp_step_fault(step);
    if (fault)
        return gp_reject(builder, NULL, "the node made a step that %s; this is a fault in gpipe",
                         fault);
    return add_step(builder, role_of(step), step);
}

static const gp_value *add_source(gp_builder *builder, const gp_image *image) {
    gp_step_spec spec = {.out = *image};
    if (!gp_image_keep(&spec.out, gp_builder_region(builder)))
        return gp_out_of_memory(builder);
    if (image->kind == GP_KIND_TABLE)
        return gp_redescribe(builder, &(gp_value){.index = -1}, &spec.out);
    return add_step(builder, GP_STEP_READ, &spec);
}

static const gp_value *fail_with(gp_builder *builder, const gp_error *error) {
    gp_log_error(builder->log, error);
    builder->status = builder->status == GP_FAILED ? GP_FAILED : error->status;
    return NULL;
}

/* Makes sure that the builder has the table at a port. */
static bool find_table(gp_builder *builder, const char *param, gp_port port) {
    const gp_value *value = gp_input(builder, port);
    const gp_table **table = &builder->tables.tables[port.node];
    gp_error error;
    if (value->image.kind != GP_KIND_TABLE)
        return gp_reject(
            builder, param,
            "'%s' is an image, and a table is wanted; make one of it with `measure` or "
            "`stats`",
            port.id);
    if (!*table)
        *table = gp_work_read(&builder->tables, port.node, &(gp_source){value->image}, &error);
    return *table || fail_with(builder, &error);
}

const gp_value *gp_emit_table(gp_builder *builder) {
    const gp_node *node = &builder->program->graph->nodes[builder->node];
    gp_ports ports = gp_table_ports(node);
    for (int i = 0; i < ports.count; i++)
        if (!find_table(builder, node->type->params->name, ports.at[i]))
            return NULL;
    gp_error error;
    const gp_table *table = gp_work_run(&builder->tables, builder->node, &error);
    if (!table)
        return fail_with(builder, &error);
    builder->tables.tables[builder->node] = table;
    return add_source(builder, &(gp_image){.kind = GP_KIND_TABLE, .schema = &table->schema});
}

static const gp_value *add_lookup(gp_builder *builder, gp_lookup_spec spec) {
    gp_port table = spec.table;
    if (!find_table(builder, "table", table))
        return NULL;
    if (gp_scope_of(&builder->options->scopes, table.node).is_pooled)
        return gp_reject(
            builder, "table",
            "'%s' pools data sets, so it is finished only after their images; save it, "
            "and load it in a second graph",
            table.id);
    gp_lookup lookup = {spec, builder->program->step_count};
    gp_error error;
    const gp_source *source =
        gp_work_look_up(&builder->tables, builder->node, &lookup.spec, &error);
    if (!source)
        return fail_with(builder, &error);
    const gp_lookup **kept = &builder->program->lookups[builder->node];
    *kept = gp_region_copy(gp_builder_region(builder), &lookup, sizeof lookup);
    return *kept ? add_source(builder, &source->image) : gp_out_of_memory(builder);
}

const gp_value *gp_emit_entries(gp_builder *builder, const gp_value *labels, gp_port table,
                                const gp_formula *value) {
    return add_lookup(builder, (gp_lookup_spec){GP_LOOKUP_OBJECTS, table, &labels->image, value});
}

const gp_value *gp_emit_moves(gp_builder *builder, const gp_value *image, gp_port table) {
    return add_lookup(builder, (gp_lookup_spec){GP_LOOKUP_MOVES, table, &image->image});
}

static bool is_finite(const gp_program *program, const gp_step *step) {
    while (step->spec.averages)
        step = program->steps[step->in[0]];
    return step->spec.out.dtype != GP_F32 && step->spec.out.dtype != GP_F64;
}

/* Processors differ in the NaNs that they make, so computed floats are given one pattern. */
static const gp_value *with_uniform_nans(gp_builder *builder, const gp_value *value) {
    if (value->image.kind == GP_KIND_TABLE || value->image.dtype != GP_F32)
        return value;
    const gp_step *step = builder->program->steps[value->index];
    if (step->role == GP_STEP_READ || step->spec.op == &gp_op_convert || builder->options->bare ||
        is_finite(builder->program, step))
        return value;
    gp_convert_args args = {0};
    return gp_emit(builder, &(gp_step_spec){.op = &gp_op_convert,
                                            .out = value->image,
                                            .in = {{.value = value}},
                                            .inputs = 1,
                                            .args = &args,
                                            .args_bytes = sizeof args,
                                            .local = true,
                                            .in_place = true,
                                            .tiling = GP_POINTWISE});
}

static void add_output(gp_builder *builder, const gp_value *value, gp_output output) {
    gp_program *program = builder->program;
    value = with_uniform_nans(builder, value);
    if (value)
        program->outputs[program->output_count++] =
            (gp_output){builder->node, value->index, &value->image, output.dump, output.probe};
}

static bool refuses_table(gp_builder *builder, const gp_param *param, gp_port port) {
    if (param->takes_table || gp_input(builder, port)->image.kind != GP_KIND_TABLE)
        return false;
    gp_reject(builder, param->name,
              "'%s' is a table, and an image is wanted; compute with `derive`, or lead it into an "
              "image with `paint` or the `table` of `filter_objects`",
              port.id);
    return true;
}

static bool inputs_usable(gp_builder *builder, const gp_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (!builder->program->node_values[node->inputs[i]])
            return false; /* already reported */
    for (const gp_param *param = node->type->params; !node->type->table && param->name; param++) {
        gp_ports ports = gp_param_ports(param, node->params);
        for (int i = 0; i < ports.count; i++)
            if (refuses_table(builder, param, ports.at[i]))
                return false;
    }
    return true;
}

/* A parameter that the graph leaves out has the mark of its node. */
static void warn_of_unstated_per(gp_builder *builder, const gp_node *node, const gp_image *image) {
    for (int i = 0; image->kind == GP_KIND_LABELS && node->type->params[i].name; i++)
        if (image->shape.z > 1 && image->per == GP_PER_PLANE &&
            strcmp(node->type->params[i].name, "per") == 0 &&
            memcmp(&node->param_marks[i], &node->mark, sizeof node->mark) == 0)
            gp_warn(builder, NULL,
                    "these labels have %d slices, and each slice's objects count separately; add "
                    "`per: volume` if they are 3-D objects, or `per: plane` if that is right",
                    image->shape.z);
}

static const gp_value *value_of(gp_builder *builder, const gp_node *node, const gp_image *images) {
    if (node->type->role == GP_NODE_LOADS)
        return add_source(builder, &images[builder->node]);
    return node->type->lower ? node->type->lower(builder, node->params) : gp_emit_table(builder);
}

static void lower_node(gp_builder *builder, const gp_image *images) {
    const gp_node *node = &builder->program->graph->nodes[builder->node];
    if (!node->used || !inputs_usable(builder, node))
        return;
    if (node->type->role == GP_NODE_LOADS)
        warn_of_unstated_per(builder, node, &images[builder->node]);
    const gp_value *value = value_of(builder, node, images);
    if (value && value->image.kind == GP_KIND_LABELS && !value->image.numbering) {
        gp_image numbered = value->image;
        numbered.numbering = node->id;
        value = gp_redescribe(builder, value, &numbered);
    }
    if (!value) {
        if (builder->status == GP_OK)
            gp_reject(builder, NULL, "the node made no output; this is a fault in gpipe");
        return;
    }
    builder->program->node_values[builder->node] = value;
    if (node->type->role == GP_NODE_SAVES)
        add_output(builder, value, (gp_output){0});
    for (int i = 0; i < builder->options->dump_count; i++)
        if (builder->options->dumps[i] == builder->node)
            add_output(builder, value, (gp_output){.dump = true});
    if (builder->options->probe && node->type->role != GP_NODE_SAVES)
        builder->probes[builder->node] = builder->options->probe(builder, value);
}

static void lower_nodes(gp_builder *builder, const gp_image *images) {
    int count = builder->program->graph->node_count;
    for (; builder->node < count && builder->status != GP_FAILED; builder->node++)
        lower_node(builder, images);
    for (builder->node = 0; builder->node < count; builder->node++)
        if (builder->probes[builder->node])
            add_output(builder, builder->probes[builder->node],
                       (gp_output){.dump = true, .probe = true});
}

gp_program *gp_program_lower(const gp_graph *graph, const gp_image *images,
                             const gp_lower_options *options, const gp_log *log,
                             gp_status *status) {
    gp_program *program = calloc(1, sizeof *program);
    gp_builder builder = {.program = program, .options = options, .log = log};
    gp_table_store store;
    gp_allowance allowance = {SIZE_MAX / 2};
    gp_store_open(&store, &allowance);
    builder.tables =
        (gp_table_work){.graph = graph,
                        .scopes = &options->scopes,
                        .tables = GP_NEW(&store.region, const gp_table *, graph->node_count),
                        .store = &store,
                        .log = log,
                        .is_check = true};
    if (program) {
        gp_region *region = &program->region;
        program->graph = graph;
        program->node_values = GP_NEW(region, const gp_value *, graph->node_count);
        program->lookups = GP_NEW(region, const gp_lookup *, graph->node_count);
        program->outputs = GP_NEW(region, gp_output, 2 * graph->node_count + options->dump_count);
        builder.probes = GP_NEW(&store.region, const gp_value *, graph->node_count);
    }
    if (!program || !program->node_values || !program->outputs || !program->lookups ||
        !builder.tables.tables || !builder.probes)
        gp_out_of_memory(&builder);
    else
        lower_nodes(&builder, images);
    gp_store_close(&store);
    *status = builder.status;
    if (builder.status == GP_OK)
        return program;
    gp_program_free(program);
    return NULL;
}
