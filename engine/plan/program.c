#include "engine/plan/program.h"

#include "kernels/copy/convert.h"
#include "kernels/copy/copy.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeping a broadcast value costs a pass, which fewer repeats than this would not repay. */
enum { HOIST_REPEATS = 4 };

/* A shared value larger than this is streamed again for each data set. */
enum { MOST_SHARED_BYTES = 256 << 20 };

struct gp_builder {
    gp_program *program;
    const gp_lower_options *options;
    const gp_log *log;
    int node;
    gp_status status;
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

static bool is_shared(const gp_builder *builder, const gp_step_spec *spec) {
    const gp_lower_options *options = builder->options;
    bool shared = options->hoist && options->shared && (spec->op || options->shared[builder->node]);
    for (int i = 0; i < spec->inputs; i++)
        shared &= gp_program_step_of(builder->program, spec->in[i].value)->shared;
    return shared;
}

static const gp_value *add_step(gp_builder *builder, const gp_step_spec *spec, bool resident) {
    gp_program *program = builder->program;
    gp_region *region = &program->region;
    gp_step *step = GP_NEW(region, gp_step, 1);
    gp_step **steps =
        gp_region_grow(region, program->steps, (size_t)program->step_count, sizeof(gp_step *));
    if (!step || !steps)
        return gp_out_of_memory(builder);
    *step = (gp_step){
        .spec = *spec,
        .value = {.image = spec->out, .index = program->step_count},
        .node = builder->node,
        .resident = resident,
        .shared = is_shared(builder, spec),
        .kept_as = -1,
        .constant_offset = program->constant_bytes,
    };
    if ((spec->args && !(step->spec.args = gp_region_copy(region, spec->args, spec->args_bytes))) ||
        (spec->constants &&
         !(step->spec.constants = gp_region_copy(region, spec->constants, spec->constant_bytes))) ||
        (spec->table &&
         !(step->spec.table = gp_region_copy(region, spec->table, sizeof(gp_table_spec)))))
        return gp_out_of_memory(builder);
    for (int i = 0; i < spec->inputs; i++) {
        const gp_step *input = gp_program_step_of(program, spec->in[i].value);
        step->stage = GP_MAX(step->stage, input->stage + input->resident);
    }
    program->constant_bytes += GP_ROUND_UP(spec->constant_bytes, 256);
    program->steps = steps;
    steps[program->step_count++] = step;
    return &step->value;
}

static const gp_value *add_copy(gp_builder *builder, const gp_value *value, bool resident) {
    gp_step_spec spec = {.op = &gp_op_copy,
                         .out = value->image,
                         .in = {{.value = value}},
                         .inputs = 1,
                         .local = true};
    return add_step(builder, &spec, resident);
}

static bool is_resident(const gp_builder *builder, const gp_value *value) {
    return gp_program_step_of(builder->program, value)->resident;
}

static const gp_value *kept(gp_builder *builder, const gp_value *value) {
    gp_step *step = builder->program->steps[value->index];
    if (step->kept_as < 0) {
        const gp_value *copy = add_copy(builder, value, true);
        if (!copy)
            return NULL;
        step->kept_as = copy->index;
    }
    return gp_redescribe(builder, &builder->program->steps[step->kept_as]->value, &value->image);
}

static bool repeats(const gp_reach *reach, int32_t in_size, int32_t out_size) {
    return in_size == 1 && out_size >= HOIST_REPEATS && !reach->stride && !reach->list;
}

static bool worth_keeping(const gp_builder *builder, const gp_step_spec *spec,
                          const gp_operand *operand) {
    const gp_image *image = &operand->value->image;
    gp_shape in = image->shape, out = spec->out.shape;
    if (repeats(&operand->t, in.t, out.t) ||
        (!spec->per_volume && repeats(&operand->z, in.z, out.z)))
        return true;
    return gp_program_step_of(builder->program, operand->value)->shared &&
           !is_shared(builder, spec) &&
           gp_image_plane_bytes(image) <= (size_t)(MOST_SHARED_BYTES / gp_shape_planes(in));
}

/* The value that a step should really read for one of its operands. */
static const gp_value *route(gp_builder *builder, const gp_step_spec *spec,
                             const gp_operand *operand) {
    const gp_value *value = operand->value;
    if (builder->options->hoist && !is_resident(builder, value) &&
        worth_keeping(builder, spec, operand))
        value = kept(builder, value);
    if (!value || !is_resident(builder, value))
        return value;
    /* A store's planes lie in no order, and may be gone before a table's later pages are made. */
    bool run = spec->per_volume || operand->z.all || operand->z.before || operand->z.after;
    return spec->table || (run && value->image.shape.z > 1) ? add_copy(builder, value, false)
                                                            : value;
}

const gp_value *gp_emit(gp_builder *builder, const gp_step_spec *step) {
    gp_step_spec spec = *step;
    for (int i = 0; i < spec.inputs; i++)
        if (!step->in[i].value)
            return NULL;
    for (int i = 0; i < spec.inputs; i++)
        if (!(spec.in[i].value = route(builder, step, &step->in[i])))
            return NULL;
    if (spec.table) {
        spec.out.kind = GP_KIND_TABLE;
        spec.out.schema =
            gp_region_copy(gp_builder_region(builder), &spec.table->schema, sizeof(gp_schema));
        if (!spec.out.schema)
            return gp_out_of_memory(builder);
    }
    return add_step(builder, &spec, spec.reduce != 0);
}

static const gp_value *add_source(gp_builder *builder, const gp_image *image) {
    gp_step_spec spec = {.out = *image};
    if (!gp_image_keep(&spec.out, gp_builder_region(builder)))
        return gp_out_of_memory(builder);
    return add_step(builder, &spec, false);
}

/* Processors differ in the NaNs that they make, so computed floats are given one pattern. */
static const gp_value *uniform_nans(gp_builder *builder, const gp_value *value) {
    const gp_op *op = gp_program_step_of(builder->program, value)->spec.op;
    if (value->image.kind == GP_KIND_TABLE || value->image.dtype != GP_F32 || !op ||
        op == &gp_op_convert || builder->options->bare)
        return value;
    gp_convert_args args = {0};
    gp_step_spec spec = {.op = &gp_op_convert,
                         .out = value->image,
                         .in = {{.value = value}},
                         .inputs = 1,
                         .args = &args,
                         .args_bytes = sizeof args,
                         .local = true,
                         .in_place = true};
    return add_step(builder, &spec, false);
}

static void add_sink(gp_builder *builder, const gp_value *value, bool dump) {
    gp_program *program = builder->program;
    value = uniform_nans(builder, value);
    if (value && is_resident(builder, value))
        value = add_copy(builder, value, false);
    if (value)
        program->sinks[program->sink_count++] = (gp_output){builder->node, value, dump};
}

static bool inputs_usable(gp_builder *builder, const gp_node *node) {
    const gp_program *program = builder->program;
    for (int i = 0; i < node->input_count; i++) {
        const gp_value *input = program->node_values[node->inputs[i]];
        if (!input)
            return false; /* already reported */
        if (input->image.kind == GP_KIND_TABLE && node->type->role != GP_NODE_SAVES) {
            gp_reject(builder, NULL, "'%s' is a table, which can only be written to a file",
                      program->graph->nodes[node->inputs[i]].id);
            return false;
        }
    }
    return true;
}

static void lower_node(gp_builder *builder, const gp_image *sources) {
    const gp_node *node = &builder->program->graph->nodes[builder->node];
    if (!node->used || !inputs_usable(builder, node))
        return;
    const gp_value *value = node->type->role == GP_NODE_LOADS
                                ? add_source(builder, &sources[builder->node])
                                : node->type->lower(builder, node->params);
    if (!value) {
        if (builder->status == GP_OK)
            gp_reject(builder, NULL, "the node made no output; this is a fault in gpipe");
        return;
    }
    builder->program->node_values[builder->node] = value;
    if (node->type->role == GP_NODE_SAVES)
        add_sink(builder, value, false);
    for (int i = 0; i < builder->options->dump_count; i++)
        if (builder->options->dumps[i] == builder->node)
            add_sink(builder, value, true);
}

gp_program *gp_program_lower(const gp_graph *graph, const gp_image *sources,
                             const gp_lower_options *options, const gp_log *log,
                             gp_status *status) {
    gp_program *program = calloc(1, sizeof *program);
    gp_builder builder = {.program = program, .options = options, .log = log};
    if (program) {
        program->graph = graph;
        program->node_values = GP_NEW(&program->region, const gp_value *, graph->node_count);
        program->sinks =
            GP_NEW(&program->region, gp_output, graph->node_count + options->dump_count);
    }
    if (!program || !program->node_values || !program->sinks)
        gp_out_of_memory(&builder);
    else
        for (; builder.node < graph->node_count && builder.status != GP_FAILED; builder.node++)
            lower_node(&builder, sources);
    *status = builder.status;
    if (builder.status == GP_OK)
        return program;
    gp_program_free(program);
    return NULL;
}

void gp_program_free(gp_program *program) {
    if (!program)
        return;
    gp_region_free(&program->region);
    free(program);
}
