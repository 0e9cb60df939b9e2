#include "tests/support/dags.h"

#include "engine/base/words.h"

#include <string.h>

/* Beside each node's own example: the forms that reach across planes. */
static const char *const across_planes[] = {
    "{op: blur, in: raw, sigma: {xy: 1, z: 0.6}, border: mirror}",
    "{op: tophat, in: raw, size: {xy: 4, z: 2}}",
    "{op: dilate, in: raw, radius: {xy: 2, z: 1}}",
    "{op: median, in: raw, size: {xy: 3, z: 3}}",
    "{op: mean, in: raw, size: {x: 3, z: 5}}",
    "{op: blur, in: raw, sigma: {t: 0.5, z: 0.5}}",
    "{op: median, in: raw, size: {t: 3, z: 3}}",
    "{op: close, in: raw, size: {t: 2}}",
    "{op: project, in: raw, over: t, method: median}",
    "{op: project, in: raw, over: z, method: p20}",
    "{op: project, in: raw, over: z, method: best, score: raw}",
    "{op: math, expr: raw - 0.5 * raw}",
    "{op: math, expr: raw / (1 + abs(raw))}",
    "{op: math, expr: raw > raw}",
    "{op: project, in: raw, over: z, method: mean}",
    "{op: project, in: raw, over: t, method: std}",
    "{op: project, in: raw, over: [t, z], method: sum}",
    "{op: project, in: raw, over: c}",
    "{op: project, in: raw, over: xy, method: mean}",
    "{op: project, in: raw, over: y, method: sum}",
    "{op: project, in: raw, over: x}",
    "{op: select, in: raw, z: [4, 0, 4], t: 1}",
    "{op: select, in: raw, c: 1}",
    "{op: select, in: raw, c: [0, 1, 0]}", /* three channels, for separate_stains */
    "{op: select, in: raw, t: '0:3:2'}",
    "{op: deconvolve, in: raw, psf: bead, iterations: 2}",
    "{op: merge, in: [raw, raw]}",
    "{op: bin, in: raw, size: {z: 2}}",
    "{op: threshold, in: raw, method: otsu, per: volume}",
    "{op: threshold, in: raw, method: li, per: stack}",
    "{op: threshold, in: raw, method: triangle, per: plane}",
    "{op: label, in: mask, per: volume}",
    "{op: fill_holes, in: mask, per: volume}",
    "{op: split, in: mask, per: volume}",
    "{op: measure, in: objects, count: objects}",
    "{op: distance, in: mask, per: volume}",
    "{op: expand, in: objects, distance: 40}",
    "{op: shrink, in: objects, distance: 1.5}",
    "{op: mask, in: objects, outside: mask}",
    "{op: maxima, in: raw, prominence: 20}",
    "{op: maxima, in: raw, prominence: 5, mask: mask, per: volume}",
    "{op: measure, in: objects, intensity: [raw]}",
    "{op: stats, in: raw, per: volume}",
    "{op: stats, in: raw, per: volume, mask: mask, statistics: [median, p99, fraction, mean]}",
    "{op: threshold, in: raw, method: otsu, per: stack, mask: mask, factor: 0.9}",
    "{op: measure, in: objects, intensity: [raw], statistics: [median, p95], parent: objects}",
    "{op: filter_objects, in: objects, table: rows}",
    "{op: filter_objects, in: objects, table: rows, renumber: true, min_area: 3}",
    "{op: filter_objects, in: objects, min_area: 3, renumber: false}",
    "{op: drift, in: gray}",
    "{op: paint, in: objects, table: rows, value: label + area / 4}",
    "{op: colocalize, in: [raw, raw], masks: [mask, mask], per: volume}",
    "{op: composite, in: raw, per: volume}",
    "{op: composite, in: raw, range: [10, 200]}",
    "{op: overlay, in: raw, outlines: [objects, mask], colors: [red, cyan], per: stack}",
    "{op: overlay, in: raw, outlines: objects, numbers: true}",
};

gp_plan *test_plan(const char *text, const test_image *inputs, const gp_plan_options *options) {
    gp_status status;
    gp_graph *graph = gp_graph_parse("dag.yaml", text, strlen(text), NULL, NULL, &status);
    if (!graph)
        return NULL;
    gp_image *images = test_alloc((size_t)graph->node_count * sizeof *images);
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].type->role == GP_NODE_LOADS)
            images[n] = test_input_of(graph->nodes[n].id, inputs)->image;
    gp_error error;
    gp_program *program = gp_program_lower(graph, images, &(gp_lower_options){0}, NULL, &status);
    /* Table nodes are no part of a plan, but the steps whose tables they read are. */
    for (gp_output *o = program ? program->outputs : NULL;
         o && o < program->outputs + program->output_count; o++) {
        while (program->node_values[o->node]->index < 0)
            o->node = graph->nodes[o->node].inputs[0];
        if (o->step < 0)
            *o = (gp_output){o->node, program->node_values[o->node]->index,
                             &program->node_values[o->node]->image};
    }
    gp_plan *plan = program ? gp_plan_create(program, options, &error) : NULL;
    if (plan)
        return plan;
    gp_program_free(program);
    gp_graph_free(graph);
    return NULL;
}

void test_plan_free(gp_plan *plan) {
    if (!plan)
        return;
    gp_program *program = (gp_program *)plan->lowered;
    gp_graph *graph = (gp_graph *)program->graph;
    gp_plan_free(plan);
    gp_program_free(program);
    gp_graph_free(graph);
}

static const char *pick_form(void) {
    int types = 0;
    while (gp_node_types[types])
        types++;
    for (;;) {
        int pick = (int)(test_random() % (uint32_t)(types + TEST_COUNT(across_planes)));
        if (pick >= types)
            return across_planes[pick - types];
        if (gp_node_types[pick]->role == GP_NODE_COMPUTES)
            return gp_node_types[pick]->example;
    }
}

static const char *pick_node(int count, uint64_t *read) {
    int node = count - 1 - (int)(test_random() % (uint32_t)GP_MIN(count, 6));
    *read |= 1ULL << node;
    return test_printf("n%d", node);
}

/* The lines of node number `count`. Puts one of the last few nodes in place of each stand-in, and
 * marks it in `read`. `rows` becomes some of the rows of the form's first input, `moves` a
 * shift for each of its frames, `bead` a PSF made from its corner, and `gray` a first channel. */
static const char *wire(const char *form, int count, uint64_t *read) {
    const char *text = "", *objects = NULL, *tables = "";
    for (int length; *form; form += length) {
        length = GP_MAX((int)gp_name_length(form), 1);
        const char *word = test_printf("%.*s", length, form);
        bool is_input = form[length] != ':' && strcmp(text, "{op: ") != 0;
        if (is_input && !strcmp(word, "rows")) {
            objects = objects ? objects : pick_node(count, read);
            word = test_printf("some%d", count);
            tables = test_printf("  all%d: {op: measure, in: %s}\n"
                                 "  %s: {op: filter_rows, in: all%d, where: label != 2}\n",
                                 count, objects, word, count);
        } else if (is_input && !strcmp(word, "bead")) {
            word = test_printf("bead%d", count);
            tables = test_printf("  bit%d: {op: select, in: %s, t: 0, y: '0:3', x: '0:2'}\n"
                                 "  %s: {op: math, expr: 1 + (bit%d > 99)}\n",
                                 count, objects, word, count);
        } else if (is_input && !strcmp(word, "moves")) {
            word = test_printf("moves%d", count);
            tables = test_printf("  all%d: {op: stats, in: %s}\n"
                                 "  %s: {op: summarize, in: all%d, by: [t], columns: "
                                 "{shift_x: 1.25 - t, shift_y: t / 2, shift_z: 0.75 * t}}\n",
                                 count, objects, word, count);
        } else if (is_input && !strcmp(word, "gray")) {
            word = test_printf("gray%d", count);
            tables =
                test_printf("  %s: {op: select, in: %s, c: 0}\n", word, pick_node(count, read));
        } else if (is_input &&
                   (!strcmp(word, "objects") || !strcmp(word, "raw") || !strcmp(word, "mask"))) {
            word = objects = pick_node(count, read);
        }
        text = test_printf("%s%s", text, word);
    }
    return test_printf("%s  n%d: %s\n", tables, count, text);
}

static const char *save_line(int node, const char *ending) {
    return test_printf("  s%d: {op: save, in: n%d, path: out/n%d.%s}\n", node, node, node, ending);
}

/* The ending under which the last node can be saved; NULL if the graph does not hold together. */
static const char *fitting_ending(const test_dag *dag, const char *text, int node) {
    static const char *const endings[] = {"tif", "csv"};
    gp_plan_options options = {.backend = &gp_cpu_traits, .host_budget = SIZE_MAX, .slots = 1};
    for (int i = 0; i < TEST_COUNT(endings); i++) {
        gp_plan *plan = test_plan(test_printf("%s%s", text, save_line(node, endings[i])),
                                  dag->inputs, &options);
        bool fits = plan != NULL;
        test_plan_free(plan);
        if (fits)
            return endings[i];
    }
    return NULL;
}

test_dag test_dag_random(int seed, gp_shape shape, int node_count) {
    for (int i = 0; i < 7919 * seed; i++)
        test_random();
    gp_shape other = shape;
    for (int axis = GP_T; axis <= GP_C; axis++)
        other.size[axis] = test_random() % 2 ? 1 : shape.size[axis];
    test_dag dag = {.text =
                        "nodes:\n  n0: {op: load, path: n0.tif}\n  n1: {op: load, path: n1.tif}\n",
                    .inputs = {test_image_cells(shape, (gp_dtype)(test_random() % 3)),
                               test_image_cells(other, (gp_dtype)(test_random() % 3))}};
    const char *endings[TEST_DAG_MOST_NODES] = {"tif", "tif"};
    uint64_t read = 0;
    for (int count = TEST_DAG_INPUTS; count < node_count;) {
        uint64_t reads = read;
        const char *text = test_printf("%s%s", dag.text, wire(pick_form(), count, &reads));
        endings[count] = fitting_ending(&dag, text, count);
        if (endings[count]) {
            dag.text = text;
            read = reads;
            count++;
        }
    }
    for (int node = 0; node < node_count; node++)
        if (!(read >> node & 1U))
            dag.text = test_printf("%s%s", dag.text, save_line(node, endings[node]));
    return dag;
}
