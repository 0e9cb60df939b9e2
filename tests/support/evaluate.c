#include "tests/support/evaluate.h"

#include "engine/cpu/cpu.h"
#include "engine/stream/memory.h"
#include "tests/support/checker.h"
#include "tests/support/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const test_image *test_input_of(const char *id, const test_image *inputs) {
    return &inputs[id[1] ? id[1] - '0' : id[0] - 'a'];
}

static gp_source *source_of(const test_image *input) {
    test_image image = *input;
    bool labels = input->image.kind == GP_KIND_LABELS;
    if (labels && input->image.dtype != GP_U32) {
        image.image.dtype = GP_U32;
        image.data = test_image_new(input->image.shape, GP_U32).data;
        for (int64_t i = 0; i < test_image_samples(input); i++)
            test_set(&image, i, test_get(input, i));
    }
    image.image.kind = labels ? GP_KIND_LABELS : GP_KIND_IMAGE;
    image.image.per = labels && image.image.shape.z > 1 ? image.image.per : GP_PER_PLANE;
    gp_array_source *source = test_alloc(sizeof *source);
    *source = gp_array_source_of(&image.image, gp_array_packed(&image.image, image.data));
    return &source->source;
}

static gp_sink *sink_for(const gp_image *image, test_output *output) {
    if (image->kind == GP_KIND_TABLE) {
        gp_table_sink *sink = test_alloc(sizeof *sink);
        *sink = gp_table_sink_of(image->schema);
        output->image.image.kind = GP_KIND_TABLE;
        return &sink->sink;
    }
    output->image = test_image_new(image->shape, image->dtype);
    output->image.image = *image;
    ck_assert(gp_image_keep(&output->image.image, &test_state.region));
    gp_array_sink *sink = test_alloc(sizeof *sink);
    *sink = gp_array_sink_of(image, gp_array_packed(image, output->image.data));
    return &sink->sink;
}

static test_table table_of(const gp_rows *rows) {
    test_table table = {.column_count = rows->schema->count, .row_count = (int)rows->count};
    size_t cells = (size_t)table.column_count * (size_t)table.row_count;
    table.columns = test_alloc((size_t)table.column_count * sizeof *table.columns);
    table.cells = test_alloc(cells * sizeof *table.cells);
    for (int i = 0; i < table.column_count; i++)
        table.columns[i] = test_printf("%s", rows->schema->columns[i].name);
    for (size_t i = 0; i < cells; i++)
        table.cells[i] = rows->cells[i].number;
    return table;
}

typedef struct {
    _Atomic int64_t planes;
    test_result *result;
} listener;

static void count_planes(void *context, int64_t planes, size_t bytes, double part) {
    (void)bytes, (void)part;
    ((listener *)context)->planes += planes;
}

static void check_plan(void *context, const gp_plan *plan) {
    test_result *result = ((listener *)context)->result;
    const char *fault = test_plan_fault(plan);
    ck_assert_msg(!fault, "%s, in a plan of %d tiles", fault, (int)plan->tiles.count);
    result->most_tiles = GP_MAX(result->most_tiles, plan->tiles.count);
}

static void run_planned(gp_pipeline *pipeline, gp_ticket *ticket, gp_source *const *sources,
                        const test_way *way, test_result *result) {
    int count = result->output_count = ticket->program->output_count;
    gp_sink **sinks = test_alloc((size_t)count * sizeof(gp_sink *));
    result->outputs = test_alloc((size_t)count * sizeof *result->outputs);
    for (int i = 0; i < count; i++)
        sinks[i] = sink_for(ticket->program->outputs[i].image, &result->outputs[i]);
    listener heard = {.result = result};
    gp_stream_io io = {sources, sinks, .context = &heard, .progress = count_planes,
                       .planned = check_plan};
    gp_error error;
    if (!gp_pipeline_run(pipeline, ticket, &io, way->cancel, &error))
        result->status = gp_log_error(test_log(), &error);
    result->planes_read = heard.planes;
    for (int i = 0; i < count; i++) {
        if (sinks[i]->append)
            result->outputs[i].table = table_of(&((gp_table_sink *)sinks[i])->rows);
        gp_sink_close(sinks[i]);
    }
}

static test_result evaluate(const gp_graph *graph, const test_image *inputs, const test_way *way) {
    bool on_gpu = test_state.on_gpu && !way->on_cpu;
    gp_source **sources = test_alloc((size_t)graph->node_count * sizeof(gp_source *));
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].type->role == GP_NODE_LOADS)
            sources[n] = source_of(test_input_of(graph->nodes[n].id, inputs));
    gp_error error;
    gp_context *context = gp_context_create(
        &(gp_context_options){way->threads, on_gpu, .no_graph = way->no_graph}, &error);
    gp_pipeline *pipeline =
        context ? gp_pipeline_create(context, graph, &way->pipeline, &error) : NULL;
    ck_assert_msg(pipeline, "%s", error.text);
    gp_ticket ticket = {test_log(), test_log()};
    test_result result = {gp_pipeline_lower(pipeline, sources, &ticket)};
    if (!result.status)
        result.status = gp_pipeline_plan(
            pipeline, (gp_placement){on_gpu ? &gp_cuda_traits : &gp_cpu_traits, 1}, &ticket);
    if (!result.status)
        run_planned(pipeline, &ticket, sources, way, &result);
    gp_pipeline_release(pipeline, &ticket);
    gp_pipeline_free(pipeline);
    gp_context_free(context);
    return result;
}

test_result test_evaluate(const char *text, const test_image *inputs, const test_way *way) {
    test_result result = {0};
    test_hold_gpu();
    gp_graph *graph =
        gp_graph_parse("graph.yaml", text, strlen(text), &(gp_graph_options){.types = way->types},
                       test_log(), &result.status);
    if (graph)
        result = evaluate(graph, inputs, way);
    gp_graph_free(graph);
    return result;
}

static void assert_same_table(const test_table *got, const test_table *want, const char *what) {
    ck_assert_msg(got->row_count == want->row_count, "%d rows, not %d: %.1800s", got->row_count,
                  want->row_count, what);
    for (int i = 0; i < want->row_count * want->column_count; i++) {
        double a = got->cells[i], b = want->cells[i];
        if (a != b && !(isnan(a) && isnan(b)))
            ck_abort_msg("%s of row %d is %.17g, not %.17g: %.1800s",
                         want->columns[i % want->column_count], i / want->column_count, a, b, what);
    }
}

static void assert_same_image(const test_image *got, const test_image *want, const char *what) {
    size_t bytes = (size_t)test_image_samples(want) * gp_dtype_bytes(want->image.dtype);
    if (test_image_samples(got) != test_image_samples(want) ||
        memcmp(got->data, want->data, bytes) != 0) {
        test_assert_close(got, want, 0, what);
        ck_abort_msg("%.1800s: the signs of zeros or the patterns of NaNs differ", what);
    }
}

void test_assert_same(const test_result *got, const test_result *want, const char *what) {
    ck_assert_int_eq(got->output_count, want->output_count);
    for (int i = 0; i < want->output_count; i++)
        if (want->outputs[i].image.image.kind == GP_KIND_TABLE)
            assert_same_table(&got->outputs[i].table, &want->outputs[i].table, what);
        else
            assert_same_image(&got->outputs[i].image, &want->outputs[i].image, what);
}

static const char *wrap(const char *nodes, int input_count, const char *path) {
    const char *graph = "nodes:\n";
    for (int i = 0; i < input_count; i++)
        graph = test_printf("%s  %c: {op: load, path: %c.tif}\n", graph, 'a' + i, 'a' + i);
    for (int length; *nodes; nodes += length + (nodes[length] == '\n')) {
        nodes += strspn(nodes, " ");
        length = (int)strcspn(nodes, "\n");
        graph = test_printf("%s  %.*s\n", graph, length, nodes);
    }
    return test_printf("%s  saved: {op: save, in: out, path: %s}\n", graph, path);
}

static test_result succeed(const char *graph, const test_image *inputs, test_way way) {
    test_result result = test_evaluate(graph, inputs, &way);
    if (result.status)
        ck_abort_msg("%s: status %d: %.900s\n%.900s", way.name, result.status, test_messages(),
                     graph);
    return result;
}

static void expect_again(const char *graph, const test_image *inputs, test_way way,
                         const test_result *first) {
    test_result again = succeed(graph, inputs, way);
    test_assert_same(&again, first, test_printf("%s against the first run: %s", way.name, graph));
}

/* The messages left are those of the first run. */
static test_output evaluate_every_way(const char *graph, const test_image *inputs) {
    test_result first = succeed(graph, inputs, (test_way){"one thread", 1, .pipeline.guard = true});
    const char *messages = test_messages();
    if (!test_state.on_gpu || !getenv("GPIPE_BRIEF")) /* under a sanitizer, one run on the GPU */
        expect_again(graph, inputs, (test_way){"slabs of 2", 3, .pipeline.slab_planes = 2}, &first);
    if (!test_state.on_gpu)
        expect_again(graph, inputs, (test_way){"tiles", 2, .pipeline.brick_side = 16}, &first);
    if (test_state.on_gpu)
        expect_again(graph, inputs, (test_way){"the CPU", .on_cpu = true, .pipeline.guard = true},
                     &first);
    for (gp_isa isa = GP_ISA_BASE; !test_state.on_gpu && isa < gp_isa_best(); isa++) {
        setenv("GPIPE_ISA", gp_isa_names[isa], 1);
        expect_again(graph, inputs, (test_way){gp_isa_names[isa], 1, .pipeline.guard = true},
                     &first);
        unsetenv("GPIPE_ISA");
    }
    test_messages();
    gp_text_puts(&test_state.messages, messages);
    return first.outputs[0];
}

test_image test_eval(const char *nodes, const test_image *inputs, int input_count) {
    return evaluate_every_way(wrap(nodes, input_count, "out.tif"), inputs).image;
}

test_table test_eval_table(const char *nodes, const test_image *inputs, int input_count) {
    return evaluate_every_way(wrap(nodes, input_count, "out.csv"), inputs).table;
}

double test_cell(const test_table *table, int row, const char *column) {
    for (int i = 0; row < table->row_count && i < table->column_count; i++)
        if (strcmp(table->columns[i], column) == 0)
            return table->cells[row * table->column_count + i];
    ck_abort_msg("the table has no '%s' in row %d", column, row);
    return NAN;
}

void test_assert_refused(const char *nodes, const test_image *inputs, int input_count, int status,
                         const char *words) {
    test_messages();
    int got =
        (int)test_evaluate(wrap(nodes, input_count, "out.tif"), inputs, &(test_way){0}).status;
    const char *messages = test_messages();
    ck_assert_msg(got == status && strstr(messages, words),
                  "%.900s: wanted %d and '%s'; got %d: %.900s", nodes, status, words, got,
                  messages);
}
