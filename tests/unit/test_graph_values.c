/* Every kind of node parameter. */
#include "tests/unit/test_graph_fixture.h"

#include <math.h>

START_TEST(absent_parameters_have_their_marks_or_defaults) {
    gp_graph *graph = fixture_accept(fixture_graph(""), "");
    const probe_params *p = fixture_probe(graph);
    ck_assert(p->count == -1 && isnan(p->level) && p->big == -1 && !p->invert);
    ck_assert(!p->also.count && !p->note && !p->path && !p->size.given && !p->range.rows);
    ck_assert(!p->z.given && !p->over && !p->sizes[GP_Z] && !p->expr.ports.count);
    ck_assert_int_eq(p->border, 1);
    ck_assert(p->sigma.given && !p->sigma.plain && p->sigma.y.value == 1 &&
              p->sigma.z.value == 0.5);
    gp_graph_free(graph);
}
END_TEST

static void assert_every_kind(const probe_params *p) {
    ck_assert(p->also.count == 2 && p->also.at[1].node == 0);
    ck_assert(p->count == 5000000000 && p->level == -0.001 && p->invert && p->border == 2);
    ck_assert_str_eq(p->note, "a \"b\" $5 $x");
    ck_assert_str_eq(p->path, "{well}/{{x}}_*.tif");
    ck_assert(p->words.count == 2 && !p->words.plain);
    ck_assert_str_eq(p->words.at[1], "b, $c");
    ck_assert(p->sigma.x.physical && p->sigma.x.value == 0.2 && !p->sigma.y.given);
    ck_assert(p->sigma.z.given && !p->sigma.z.physical && p->sigma.z.value == 0.1);
    ck_assert(p->box.plain && p->box.x.value == 4 && p->box.y.value == 4 && !p->box.z.given);
    ck_assert(p->range.rows == 1 && p->range.columns == 2 && p->range.at[1] == 1e300);
    ck_assert(p->kernel.rows == 2 && p->kernel.columns == 3 && p->kernel.at[3] == 4);
    ck_assert(p->ranges.rows == 2 && p->ranges.columns == 2 && p->ranges.at[3] == -4);
    ck_assert(p->colors.count == 2 && p->colors.at[0] == 0xFF8000 && p->colors.at[1] == 0x00AB0C);
    ck_assert(!p->z.list && p->z.start == 1 && p->z.stop == 9 && p->z.step == 2);
    ck_assert_uint_eq(p->over, 1U << GP_T | 1U << GP_Y | 1U << GP_X);
    ck_assert(p->sizes[GP_T] == 0 && p->sizes[GP_Z] == 5 && p->sizes[GP_C] == 2);
    ck_assert(p->expr.ports.count == 2 && p->expr.ports.at[1].node == 0);
}

START_TEST(every_kind_is_read_and_survives_resolving) {
    gp_graph *graph = fixture_accept(
        fixture_graph("also: [raw, raw], count: 5e9, level: -1e-3, invert: true, border: mirror, "
                      "note: 'a \"b\" $5 $$x', path: '{well}/{{x}}_*.tif', "
                      "sigma: {x: 200nm, z: .1}, box: 4, range: [0, 1e300], "
                      "kernel: [[1, 2, 3], [4, 5, 6]], z: 1:9:2, over: [xy, t], "
                      "ranges: [[1, 2], [3, -4]], colors: [Orange, '#00aB0c'], "
                      "sizes: {z: 5, c: 2}, expr: raw - raw, words: [a, 'b, $$c']"),
        "");
    assert_every_kind(fixture_probe(graph));
    ck_assert_int_eq(graph->nodes[1].input_count, 1);
    gp_graph *again = fixture_accept(graph->resolved, "");
    assert_every_kind(fixture_probe(again));
    gp_graph_free(again);
    gp_graph_free(graph);
}
END_TEST

START_TEST(indices_keep_their_order_and_open_ends) {
    gp_graph *list = fixture_accept(fixture_graph("z: [2, 0]"), "");
    gp_graph *open = fixture_accept(fixture_graph("z: '7:'"), "");
    const gp_indices *z = &fixture_probe(list)->z;
    ck_assert(z->given && z->count == 2 && z->list[0] == 2 && z->list[1] == 0);
    z = &fixture_probe(open)->z;
    ck_assert(z->given && !z->list && z->start == 7 && z->stop == -1 && z->step == 1);
    gp_graph_free(list);
    gp_graph_free(open);
}
END_TEST

static const char *const same[][2] = {
    {"level: 0.001", "level: 1E-3"},
    {"level: 2", "level: ' +2.0e0 '"},
    {"count: 10", "count: 010"},
    {"invert: true", "invert: Yes"},
    {"", "invert: OFF"},
    {"", "border: Reflect, sigma: {z: 0.5, y: 1, x: 1}"},
    {"big: false", "big: no"},
    {"sigma: 0.5um", "sigma: 0.5 \u00b5m"},
    {"sigma: 0.5um", "sigma: 0.5\u00a0\u03bcm"},
    {"sigma: 0.3um", "sigma: 300 nm"},
    {"sigma: 500um", "sigma: 0.5mm"},
    {"size: 3", "size: 3 px"},
    {"z: [3]", "z: 3"},
    {"z: '0:5:1'", "z: ':5'"},
    {"over: xy", "over: [Y, X]"},
    {"also: [raw]", "also: raw"},
    {"range: [0, 5]", "range: [0,5]"},
    {"expr: raw*(raw+1)", "expr: ' raw\u00a0* ( raw + 1 )'"},
};

START_TEST(spellings_of_a_value_agree) {
    ck_assert_str_eq(fixture_resolved(fixture_graph(same[_i][0]), ""),
                     fixture_resolved(fixture_graph(same[_i][1]), ""));
}
END_TEST

static const char *const refused[][2] = {
    {"sigam: 2", "g.yaml:3:27: p: unknown parameter 'sigam'; did you mean 'sigma'?"},
    {"Sigma: 2", "did you mean 'sigma'?"},
    {"colour: 2", "probe takes in, also, count"},
    {"level: 11", "g.yaml:3:34: p: 'level' needs a number from -10 to 10, not '11'"},
    {"level: nan", "needs a number"},
    {"level: 0x1", "needs a number"},
    {"range: [0, 1e999]", "needs a number"},
    {"level: 2um", "no unit"},
    {"level: 1/3", "arithmetic"},
    {"level: \u22121", "dash"},
    {"level: [1]", "not a list"},
    {"level: ", "'level' has no value"},
    {"count: 1.5", "a whole number"},
    {"count: -1", "at least 0"},
    {"count: 1e30", "from 0 to"},
    {"count: 1 000", "thousands separator"},
    {"invert: 2", "true or false"},
    {"border: miror", "must be nearest, reflect or mirror, not 'miror'; did you mean 'mirror'?"},
    {"sigma: -1", "from 0 to 250"},
    {"sigma: -1um", "not negative"},
    {"sigma: 1e308mm", "finite"},
    {"sigma: 2cm", "the units are"},
    {"sigma: [1, 2]", "{xy: 5, z: 3}"},
    {"sigma: {}", "an empty map"},
    {"sigma: {t: 1}", "no axis 't'"},
    {"sigma: {xy: 1, y: 2}", "either xy, or x and y"},
    {"radius: 1.5", "a whole number"},
    {"box: 0", "at least 1"},
    {"box: 1e10", "to 2147483647"},
    {"size: {z: 4}", "an odd number from 1 to 101"},
    {"range: 5", "in brackets"},
    {"kernel: [1, 2, 1]", "rows of numbers"},
    {"kernel: [[1, 2], [3]]", "has 1 numbers, but the first has 2"},
    {"kernel: [[0,5, 1, 0,5]]", "'0,5' in 'kernel' may be one number or two"},
    {"z: -1", "at least 0"},
    {"z: []", "an empty list"},
    {"z: '3:3'", "empty"},
    {"z: '-3:'", "none is negative"},
    {"z: '1:5:0'", "step"},
    {"z: '1:2:3:4'", "start:stop"},
    {"z: 1-4", "a range is start:stop"},
    {"over: q", "t, z, c, y and x"},
    {"over: [z, z]", "twice"},
    {"sizes: {x: 1}", "no axis 'x'"},
    {"sizes: {z: 0}", "at least 1"},
    {"also: []", "needs the id of a node"},
    {"also: [raw, rwa]", "there is no node 'rwa'; did you mean 'raw'?"},
    {"also: a.tif", "not a file"},
    {"expr: 'raw ?'", "in 'raw ?': column 5: what?"},
    {"expr: raw + other", "there is no node 'other'"},
    {"box: 3, radius: 1", "g.yaml:3:35: p: give 'box' or 'radius', not both"},
    {"box: 3, radius: -1", "'radius' needs"},
};

START_TEST(a_wrong_value_gets_one_message) {
    fixture_refuse(fixture_graph(refused[_i][0]), "", refused[_i][1]);
}
END_TEST

TEST_SUITE(graph_values, TEST_HOST) {
    tcase_add_test(tests, absent_parameters_have_their_marks_or_defaults);
    tcase_add_test(tests, every_kind_is_read_and_survives_resolving);
    tcase_add_test(tests, indices_keep_their_order_and_open_ends);
    tcase_add_loop_test(tests, spellings_of_a_value_agree, 0, TEST_COUNT(same));
    tcase_add_loop_test(tests, a_wrong_value_gets_one_message, 0, TEST_COUNT(refused));
}
