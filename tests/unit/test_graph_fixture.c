#include "tests/unit/test_graph_fixture.h"

#include "engine/base/words.h"

#include <string.h>

#define ROW(field, what)                                                                           \
    .name = #field, .kind = GP_PARAM_##what, .offset = offsetof(probe_params, field),              \
    .help = "Help."

/* Every name in the text is a node, and a '?' is an error. */
static bool parse_names(const char *text, gp_region *region, void *field, gp_error *error) {
    probe_params *p = (probe_params *)((char *)field - offsetof(probe_params, expr));
    if (strchr(text, '?'))
        return gp_fail(error, GP_INVALID, "column %d: what?", (int)strcspn(text, "?") + 1);
    p->expr.text = text;
    p->expr.ports.at = GP_NEW(region, gp_port, strlen(text));
    ck_assert_ptr_nonnull(p->expr.ports.at);
    for (size_t length = 0; *text; text += length ? length : 1)
        if ((length = gp_name_length(text)))
            p->expr.ports.at[p->expr.ports.count++].id = gp_region_text(region, text, length);
    return true;
}

static const char *check_probe(const void *raw, gp_error *error) {
    const probe_params *p = raw;
    if (!p->box.given || !p->radius.given)
        return NULL;
    gp_fail(error, GP_INVALID, "give 'box' or 'radius', not both");
    return "radius";
}

static const char *const borders[] = {"nearest", "reflect", "mirror", NULL};
static const char *const bigs[] = {"auto", "true", "false", NULL};

static const gp_param load_params[] = {{ROW(path, PATH)}, {0}};
static const gp_param save_params[] = {{ROW(in, INPUT)}, {ROW(path, PATH)}, {0}};
static const gp_param probe_table[] = {
    {ROW(in, INPUT)},
    {ROW(also, INPUTS), .optional = true},
    {ROW(count, INT), .optional = true},
    {ROW(level, NUMBER), .optional = true, .min = -10, .max = 10},
    {ROW(invert, BOOL), .fallback = "false"},
    {ROW(border, CHOICE), .choices = borders, .fallback = "reflect"},
    {ROW(big, CHOICE), .choices = bigs, .optional = true},
    {ROW(note, TEXT), .optional = true},
    {ROW(words, TEXTS), .optional = true},
    {ROW(path, PATH), .optional = true},
    {ROW(sigma, EXTENT), .fallback = "{xy: 1, z: 0.5}", .max = 250},
    {ROW(radius, EXTENT), .optional = true, .rule = GP_LENGTH_RADIUS},
    {ROW(box, EXTENT), .optional = true, .rule = GP_LENGTH_SIZE},
    {ROW(size, EXTENT), .optional = true, .rule = GP_LENGTH_ODD_SIZE, .min = 1, .max = 101},
    {ROW(range, NUMBERS), .optional = true},
    {ROW(kernel, MATRIX), .optional = true},
    {ROW(ranges, RANGES), .optional = true},
    {ROW(colors, COLORS), .optional = true},
    {ROW(z, INDICES), .optional = true},
    {ROW(over, AXES), .optional = true},
    {ROW(sizes, SIZES), .optional = true},
    {ROW(expr, EXPR), .optional = true, .parse = parse_names},
    {0},
};

static const gp_node_type load = {"load", .params = load_params,
                                  .params_size = sizeof(probe_params)};
static const gp_node_type save = {"save", .params = save_params,
                                  .params_size = sizeof(probe_params), .role = GP_NODE_SAVES};
static const gp_node_type probe = {"probe", .params = probe_table,
                                   .params_size = sizeof(probe_params), .check = check_probe};
const gp_node_type *const fixture_types[] = {&load, &probe, &save, NULL};

const char *fixture_graph(const char *entries) {
    return test_printf("nodes:\n"
                       "  raw: {op: load, path: a.tif}\n"
                       "  p: {op: probe, in: raw, %s}\n"
                       "  out: {op: save, in: p, path: out.tif}\n",
                       entries);
}

gp_graph *fixture_parse(const char *text, const char *assignments) {
    const char *parts[8];
    gp_graph_options options = {.assignments = parts, .types = fixture_types};
    for (char *rest = *assignments ? (char *)test_printf("%s", assignments) : NULL; rest;)
        parts[options.assignment_count++] = strsep(&rest, ";");
    gp_status status = GP_FAILED;
    gp_graph *graph = gp_graph_parse("g.yaml", text, strlen(text), &options, test_log(), &status);
    ck_assert_int_eq(status, graph ? GP_OK : GP_INVALID);
    return graph;
}

gp_graph *fixture_accept(const char *text, const char *assignments) {
    gp_graph *graph = fixture_parse(text, assignments);
    const char *messages = test_messages();
    ck_assert_msg(graph && !*messages, "%.600s\ngave: %.600s", text, messages);
    gp_graph *again = fixture_parse(graph->resolved, "");
    ck_assert_msg(again, "%.600s\ngave: %.600s", graph->resolved, test_messages());
    ck_assert_str_eq(again->resolved, graph->resolved);
    gp_graph_free(again);
    return graph;
}

const char *fixture_resolved(const char *text, const char *assignments) {
    gp_graph *graph = fixture_accept(text, assignments);
    const char *resolved = test_printf("%s", graph->resolved);
    gp_graph_free(graph);
    return resolved;
}

void fixture_refuse(const char *text, const char *assignments, const char *words) {
    ck_assert_msg(!fixture_parse(text, assignments), "accepted: %.600s", text);
    const char *messages = test_messages(), *end = strchr(messages, '\n');
    ck_assert_msg(strstr(messages, words) && (!end || !end[1]),
                  "%.600s\nshould give one message with \"%s\", not: %.900s", text, words,
                  messages);
}

const probe_params *fixture_probe(const gp_graph *graph) {
    return graph->nodes[gp_graph_find(graph, "p")].params;
}
