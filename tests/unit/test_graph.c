/* A graph's structure, its order, its parameters and its limits. */
#include "tests/unit/test_graph_fixture.h"

#include <string.h>

#define LOAD "  raw: {op: load, path: a.tif}\n"
#define SAVE "  out: {op: save, in: raw, path: out.tif}\n"

static const char *with_params(const char *params, const char *entries) {
    return test_printf("%sparams: {%s}\n", fixture_graph(entries), params);
}

static const char *ids_of(const gp_graph *graph) {
    const char *ids = "";
    for (int i = 0; i < graph->node_count; i++)
        ids = test_printf("%s%s%s", ids, i ? " " : "", graph->nodes[i].id);
    return ids;
}

static const char *keep_text(gp_text *text) {
    const char *kept = test_printf("%s", gp_text_string(text));
    gp_text_free(text);
    return kept;
}

START_TEST(the_order_finishes_branches_and_ignores_the_file) {
    const char *lines[] = {
        "  dark: {op: load, path: d.tif}\n",
        LOAD,
        "  one: {op: probe, in: raw}\n",
        "  two: {op: probe, in: one}\n",
        "  join: {op: probe, in: dark, also: [two, dark]}\n",
        "  side: {op: probe, in: raw}\n",
        "  out1: {op: save, in: join, path: 1.tif}\n",
        "  out2: {op: save, in: side, path: 2.tif}\n",
    };
    const char *first = NULL;
    for (int round = 0; round < 20; round++) {
        const char *text = "nodes:\n";
        for (int i = TEST_COUNT(lines) - 1; i >= 0; i--) {
            uint32_t pick = test_random() % (i + 1);
            const char *line = lines[pick];
            lines[pick] = lines[i];
            lines[i] = line;
            text = test_printf("%s%s", text, line);
        }
        gp_graph *graph = fixture_accept(text, "");
        ck_assert_str_eq(ids_of(graph), "raw one two dark join out1 side out2");
        const gp_node *join = &graph->nodes[4];
        const probe_params *p = join->params;
        ck_assert(join->input_count == 2 && join->inputs[0] == 3 && join->inputs[1] == 2);
        ck_assert(p->in.node == 3 && p->also.at[0].node == 2 && p->also.at[1].node == 3);
        first = first ? first : test_printf("%s", graph->resolved);
        ck_assert_str_eq(graph->resolved, first);
        gp_graph_free(graph);
    }
}
END_TEST

START_TEST(an_unused_node_is_a_warning_unless_kept) {
    const char *text = "nodes:\n" LOAD "  idle: {op: probe, in: raw}\n" SAVE;
    gp_graph *graph = fixture_parse(text, "");
    ck_assert_ptr_nonnull(strstr(test_messages(), "g.yaml:3:3: idle: it reaches no save node"));
    ck_assert(graph->nodes[0].used && !graph->nodes[gp_graph_find(graph, "idle")].used);
    ck_assert_ptr_null(strstr(graph->resolved, "idle"));
    gp_graph_free(graph);

    const char *keep[] = {"idle", "idel"};
    gp_graph_options options = {.keep = keep, .keep_count = 1, .types = fixture_types};
    gp_status status;
    graph = gp_graph_parse("g.yaml", text, strlen(text), &options, test_log(), &status);
    ck_assert_str_eq(test_messages(), "");
    ck_assert(graph->nodes[gp_graph_find(graph, "idle")].used);
    gp_graph_free(graph);

    options.keep_count = 2;
    ck_assert_ptr_null(gp_graph_parse("g.yaml", text, strlen(text), &options, test_log(), &status));
    ck_assert_ptr_nonnull(strstr(test_messages(), "no node 'idel' to dump; did you mean 'idle'?"));
}
END_TEST

START_TEST(later_errors_are_located) {
    gp_graph *graph = fixture_accept(fixture_graph("note: \u00b5\u00b5, level: 1"), "");
    const char *const cases[][2] = {{"level", "g.yaml:3:37: p: no"},
                                    {"size", "g.yaml:3:3: p: no"},
                                    {"other", "g.yaml:3:3: p: no"},
                                    {NULL, "g.yaml:3:3: p: no"}};
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        gp_error error = {GP_INVALID, "no"};
        gp_graph_locate(graph, 1, cases[i][0], &error);
        ck_assert_str_eq(error.text, cases[i][1]);
    }
    gp_graph_free(graph);
}
END_TEST

START_TEST(every_error_is_listed_in_order) {
    ck_assert_ptr_null(fixture_parse("nodes:\n"
                                     "  z: {op: lod, path: a.tif}\n"
                                     "  y: {op: probe, in: z, size: 2, sigam: 1}\n"
                                     "  x: {op: save, in: w}\n"
                                     "extra: 1\n",
                                     "k=1"));
    const char *at = test_messages();
    const char *const places[] = {"g.yaml: unknown", ":2:11: z:", ":3:31: y:", ":3:34: y:",
                                  ":4:3: x:",        ":4:21: x:", ":5:1: "};
    for (int i = 0; i < TEST_COUNT(places); i++) {
        const char *end = strchrnul(at, '\n'), *found = strstr(at, places[i]);
        ck_assert_msg(found && found < end, "no %s in %s", places[i], at);
        at = end + (*end != '\0');
    }
    ck_assert_str_eq(at, "");
}
END_TEST

static const char *const refused[][2] = {
    {"", "the file is empty"},
    {"just words", "not a graph"},
    {"description: x", "missing 'nodes:'"},
    {"node:\n" LOAD SAVE, "unknown key 'node'; did you mean 'nodes'?"},
    {"nodes:\n" LOAD SAVE "p: {op: probe}", "indent it under 'nodes:'"},
    {"nodes: {}", "'nodes' must be a map"},
    {"nodes:\n- {op: load}", "no dashes"},
    {"nodes:\n  raw:\n  op: load\n  path: a.tif\n", "'op' belongs inside a node"},
    {"version: 2\nnodes: {new: thing}", "'version' must be 1"},
    {"description: [a]\nnodes:\n" LOAD SAVE, "'description' must be text"},
    {"params: [a]\nnodes:\n  raw: {op: load, path: $a}\n" SAVE, "'params' must be a map"},
    {"nodes:\n" LOAD, "no save node"},
    {"nodes:\n" LOAD "  out: {op: svae}", "unknown op 'svae'; did you mean 'save'?"},
    {"nodes:\n  raw: {path: a.tif}\n" SAVE, "g.yaml:2:3: raw: missing 'op'"},
    {"nodes:\n  raw: load\n" SAVE, "a node must be a map"},
    {"nodes:\n  raw: {op: load}\n" SAVE, "raw: missing 'path'"},
    {"nodes:\n  raw: {op: load, pth: a.tif}\n" SAVE, "did you mean 'path'?"},
    {"nodes:\n  a-b: {op: load, path: a}\n  out: {op: save, in: a-b, path: b}", "cannot be the id"},
    {"nodes:\n" LOAD SAVE LOAD, "g.yaml:4:3: duplicate key 'raw', first given on line 2"},
    {"nodes:\n" LOAD SAVE "nodes: 1", "duplicate key 'nodes'"},
    {"nodes:\n" LOAD SAVE "  p: {op: probe, in: out}", "'out' is a save node"},
    {"nodes:\n  raw: {op: probe, in: raw}\n" SAVE, "a cycle: raw reads itself"},
    {"nodes:\n  raw: {op: probe, in: a}\n  a: {op: probe, in: b}\n  b: {op: probe, in: raw}\n" SAVE,
     "a cycle: a reads b, which reads raw, which reads a;"},
    {"nodes:\n" LOAD SAVE "---\nnodes:\n", "a second YAML document"},
    {"nodes: &a [*a]", "no anchor of that name"},
    {"nodes: !!map {}", "YAML tag"},
    {"%TAG !a! b\n---\nnodes:\n", "%TAG"},
    {"nodes:\n  a: &a {op: load, path: a}\n  raw: {<<: *a}\n" SAVE, "merge keys"},
};

START_TEST(a_wrong_structure_gets_one_message) {
    fixture_refuse(refused[_i][0], "", refused[_i][1]);
}
END_TEST

/* params, the node's entries, the command line, and what it comes to. */
static const char *const filled[][4] = {
    {"s: 2", "sigma: $s", "", "sigma: 2"},
    {"s: 2", "sigma: '${s}um'", "s=0.5", "sigma: 0.5um"},
    {"s: ", "sigma: {z: $s}", "s=3", "sigma: {z: 3}"},
    {"s: {xy: 2, z: $z}, z: 1", "sigma: $s", "z=4", "sigma: {xy: 2, z: 4}"},
    {"s: {xy: 2, z: 1}", "sigma: $s", "s=3", "sigma: 3"},
    {"s: {xy: 2, z: 1}", "sigma: $s", "s={x: 3}", "sigma: {x: 3}"},
    {"row: [1, 2]", "kernel: [$row, $row]", "", "kernel: [[1, 2], [1, 2]]"},
    {"d: data, f: $d/a.tif", "path: $f", "d=other", "path: other/a.tif"},
    {"f: a, g: b", "path: $f", "f=$g$$, x: #{w}=", "path: '$$g$$$$, x: #{w}='"},
    {"a: x, ab: y, e: ''", "note: '$a$ab-${a}b$e $$a $'", "", "note: 'xy-xb $$a $$'"},
    {"k: 2", "expr: raw - $k", "k=-1e1", "expr: raw - (-10)"},
    {"n: raw", "also: [$n]", "", "also: raw"},
};

START_TEST(parameters_are_filled_in) {
    const char *const *c = filled[_i];
    ck_assert_str_eq(fixture_resolved(with_params(c[0], c[1]), c[2]),
                     fixture_resolved(fixture_graph(c[3]), ""));
}
END_TEST

static const char *const misused[][4] = {
    {"s: ", "sigma: $s, level: $s", "", "'s' has no default; add s=VALUE"},
    {"s: ~", "sigma: $s", "", "'s' has no default"},
    {"sigma: ", "sigma: $sigma", "sigam=1", "'sigam' on the command line; did you mean 'sigma'?"},
    {"a: 1, b: 2", "", "other=1", "the graph has a and b"},
    {"s: 2", "sigma: $s", "s", "expected name=value"},
    {"s: 2", "sigma: $s", "s=1;s=2", "given twice"},
    {"s: 2", "sigma: $s", "s=", "has no value"},
    {"s: 2", "sigma: $s", "s=1,5", "not a comma, and no thousands separator (from $s)"},
    {"s: 2", "sigma: $s", "s=1, border: mirror", "'sigma' needs a number"},
    {"s: 2", "sigma: $s", "s={z: 1}", "only where the default is one"},
    {"s: {z: 2}", "sigma: $s", "s={z: 1", "s={z: 1: this { is not closed"},
    {"s: {q: 2}", "sigma: $s", "", "g.yaml:3:34: p: 'sigma' has no axis 'q'"},
    {"s: [2]", "note: a$s", "", "cannot be part of a text"},
    {"width: 2", "sigma: $widht", "", "'$widht'; did you mean 'width'?"},
    {"", "note: '${a'", "", "'${' must be followed by a name"},
    {"k: 2", "expr: raw * $k", "k=raw", "must be a number"},
    {"k: 2", "expr: $k", "k=1 + 1", "must be a number"},
    {"k: 2", "expr: raw * k", "", "write $k"},
    {"a: $b, b: $a", "note: $a", "", "depends on itself"},
    {"a-b: 1", "note: $a-b", "", "cannot name a parameter"},
};

START_TEST(a_misused_parameter_gets_one_message) {
    const char *const *c = misused[_i];
    fixture_refuse(with_params(c[0], c[1]), c[2], c[3]);
}
END_TEST

START_TEST(settings_and_description_are_published) {
    const char *text = test_printf("version: 1\ndescription: Blur by $s\n%s",
                                   with_params("s: 2, idle: 0, m: {z: [1, 2]}", "sigma: $s"));
    gp_graph *graph = fixture_parse(text, "s=3;idle=1");
    ck_assert_ptr_nonnull(strstr(test_messages(), "setting 'idle' has no effect"));
    ck_assert_str_eq(graph->description, "Blur by 3");
    ck_assert_int_eq(graph->setting_count, 3);
    ck_assert_str_eq(graph->settings[1].value, "{z: [1, 2]}");
    ck_assert_str_eq(graph->settings[2].name, "s");
    ck_assert_str_eq(graph->settings[2].value, "3");
    gp_graph_free(graph);
}
END_TEST

START_TEST(the_longest_chain_is_ordered) {
    gp_text text = {0};
    gp_text_puts(&text, "nodes:\n n0: {op: load, path: a}\n");
    int last = 0;
    for (; text.length < 255 << 10; last++)
        gp_text_printf(&text, " n%d: {op: probe,in: n%d}\n", last + 1, last);
    gp_text_printf(&text, " a: {op: save, in: n%d, path: b}\n", last);
    gp_graph *graph = fixture_parse(keep_text(&text), "");
    ck_assert_int_eq(graph->node_count, last + 2);
    for (int i = 1; i < graph->node_count; i++)
        if (graph->nodes[i].inputs[0] != i - 1)
            ck_abort_msg("node %d is out of order", i);
    gp_graph_free(graph);
}
END_TEST

static const char *nested(int depth, const char *inside) {
    return depth ? test_printf("[%s]", nested(depth - 1, inside)) : inside;
}

START_TEST(depth_is_capped) {
    fixture_resolved(with_params(test_printf("a: %s", nested(30, "1")), ""), "");
    fixture_refuse(with_params(test_printf("a: %s", nested(31, "1")), ""), "", "32 deep");
    const char *aliased = test_printf("a: &a %s, b: %s", nested(20, "1"), nested(11, "*a"));
    fixture_refuse(with_params(aliased, ""), "", "32 deep");
    const char *mentioned = test_printf("a: %s, b: [%s], c: $b", nested(20, "1"), nested(20, "$a"));
    fixture_refuse(with_params(mentioned, ""), "", "32 deep");
}
END_TEST

START_TEST(expansion_is_capped) {
    gp_text aliases = {0}, lists = {0}, texts = {0}, chain = {0}, anchors = {0};
    for (int i = 0; i < 28; i++) {
        gp_text_printf(&aliases, "p%d: &p%d [*p%d, *p%d], ", i + 1, i + 1, i, i);
        gp_text_printf(&lists, "p%d: [$p%d, $p%d], ", i + 1, i, i);
        gp_text_printf(&texts, "p%d: $p%d$p%d, ", i + 1, i, i);
    }
    for (int i = 0; i < 40; i++)
        gp_text_printf(&chain, "p%02d: $p%02d, ", i, i + 1);
    for (int i = 0; i <= 1000; i++)
        gp_text_printf(&anchors, "p%d: &p%d 1, ", i, i);
    const char *bombs[] = {keep_text(&aliases), keep_text(&lists), keep_text(&texts)};
    for (int i = 0; i < TEST_COUNT(bombs); i++)
        fixture_refuse(with_params(test_printf("p0: &p0 %060d, %s", 0, bombs[i]), ""), "",
                       "expand the graph to more than 2 MiB");
    fixture_refuse(with_params(test_printf("%s p40: 1", keep_text(&chain)), ""), "",
                   "long a chain");
    fixture_refuse(with_params(keep_text(&anchors), ""), "", "at most 1000 anchors");
}
END_TEST

START_TEST(a_flood_of_errors_is_cut_short) {
    gp_text text = {0};
    gp_text_puts(&text, "params: {a: &a {op: probe, in: n0");
    for (int i = 0; i < 5000; i++)
        gp_text_printf(&text, ", u%d: 1", i);
    gp_text_puts(&text, "}}\nnodes:\n");
    for (int i = 0; i < 4; i++)
        gp_text_printf(&text, "  n%d: *a\n", i + 1);
    gp_text_puts(&text, "  n0: {op: save, in: n0, path: a}\n");
    ck_assert_ptr_null(fixture_parse(keep_text(&text), ""));
    ck_assert_ptr_nonnull(strstr(test_messages(), "g.yaml: and 19005 more messages"));
}
END_TEST

static gp_status load(const char *path) {
    gp_status status = GP_OK;
    gp_graph_free(
        gp_graph_load(path, &(gp_graph_options){.types = fixture_types}, test_log(), &status));
    return status;
}

START_TEST(a_file_may_be_256_kib) {
    const char *text = fixture_graph("");
    int padding = (256 << 10) - (int)strlen(text);
    test_write_text("g.yaml", test_printf("%s%*s", text, padding, ""));
    ck_assert_int_eq(load("g.yaml"), GP_OK);
    test_write_text("g.yaml", test_printf("%s%*s", text, padding + 1, ""));
    ck_assert_int_eq(load("g.yaml"), GP_INVALID);
    ck_assert_ptr_nonnull(strstr(test_messages(), "g.yaml: too large"));
    ck_assert_int_eq(load("/dev/zero"), GP_INVALID);
}
END_TEST

START_TEST(an_unreadable_file_is_a_failure) {
    ck_assert_int_eq(load("absent.yaml"), GP_FAILED);
    ck_assert_ptr_nonnull(strstr(test_messages(), "absent.yaml: cannot read the graph: No such"));
    ck_assert_int_eq(load("."), GP_FAILED);
}
END_TEST

TEST_SUITE(graph, TEST_HOST) {
    tcase_add_test(tests, the_order_finishes_branches_and_ignores_the_file);
    tcase_add_test(tests, an_unused_node_is_a_warning_unless_kept);
    tcase_add_test(tests, later_errors_are_located);
    tcase_add_test(tests, every_error_is_listed_in_order);
    tcase_add_loop_test(tests, a_wrong_structure_gets_one_message, 0, TEST_COUNT(refused));
    tcase_add_loop_test(tests, parameters_are_filled_in, 0, TEST_COUNT(filled));
    tcase_add_loop_test(tests, a_misused_parameter_gets_one_message, 0, TEST_COUNT(misused));
    tcase_add_test(tests, settings_and_description_are_published);
    tcase_add_test(tests, the_longest_chain_is_ordered);
    tcase_add_test(tests, depth_is_capped);
    tcase_add_test(tests, expansion_is_capped);
    tcase_add_test(tests, a_flood_of_errors_is_cut_short);
    tcase_add_test(tests, a_file_may_be_256_kib);
    tcase_add_test(tests, an_unreadable_file_is_a_failure);
}
