#include "engine/base/words.h"
#include "engine/graph/reference.h"
#include "engine/node/node.h"
#include "tests/unit/test_graph_fixture.h"

#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void assert_has(const gp_text *text, const char *words) {
    ck_assert_msg(strstr(gp_text_string(text), words), "no \"%s\"", words);
}

static void assert_fits_a_terminal(const char *text, const char *end) {
    int width = 0;
    for (const char *at = text; at < end;) {
        uint32_t code = gp_utf8_next(&at);
        width = code == '\n' ? 0 : width + 1;
        if (width > 80 || code == '`')
            ck_abort_msg("too wide, or Markdown, before \"%.40s\" in \"%.40s\"", at, text);
    }
}

START_TEST(every_node_and_parameter_is_described) {
    gp_text list = {0}, manual = {0};
    gp_reference_list(&list);
    gp_reference_markdown(&manual);
    assert_fits_a_terminal(list.data, list.data + list.length);
    for (int i = 0; gp_node_types[i]; i++) {
        const gp_node_type *type = gp_node_types[i];
        gp_text help = {0};
        gp_error error;
        ck_assert(gp_reference_node(type->name, &help, &error));
        assert_has(&list, test_printf("\n  %s ", type->name));
        assert_has(&manual, test_printf("\n### %s\n\n%s\n", type->name, type->summary));
        assert_has(&help, type->example);
        assert_fits_a_terminal(help.data, strstr(help.data, type->example));
        for (const gp_param *param = type->params; param->name; param++) {
            assert_has(&help, test_printf("\n  %s ", param->name));
            assert_has(&manual, test_printf("\n| `%s` | ", param->name));
        }
        gp_text_free(&help);
    }
    gp_text_free(&list);
    gp_text_free(&manual);
}
END_TEST

START_TEST(an_unknown_node_gets_a_suggestion) {
    const char *const cases[][2] = {
        {"covnert", "did you mean 'convert'?"},      {"BLUR", "did you mean 'blur'?"},
        {"gaussian", "did you mean 'blur'?"},        {"gaussian_blur", "did you mean 'blur'?"},
        {"median_filter", "did you mean 'median'?"}, {"binary_erosion", "did you mean 'erode'?"},
        {"thresh", "did you mean 'threshold'?"},     {"labels", "did you mean 'label'?"},
        {"qqq", "'gpipe nodes' lists them"}};
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        gp_text help = {0};
        gp_error error;
        ck_assert(!gp_reference_node(cases[i][0], &help, &error));
        ck_assert_int_eq(error.status, GP_INVALID);
        ck_assert_msg(strstr(error.text, cases[i][1]), "%s", error.text);
    }
}
END_TEST

START_TEST(a_word_with_another_meaning_is_no_typo) {
    static const char *const names[] = {"bin",
                                        "blur",
                                        "ch1",
                                        "convolve",
                                        "float32",
                                        "label",
                                        "lzw",
                                        "math",
                                        "max",
                                        "mean",
                                        "sum",
                                        "maxima",
                                        "uint16",
                                        "x",
                                        "max_area",
                                        "plane",
                                        "filter_objects",
                                        NULL};
    static const char *const words[] = {"median",   "deconvolve", "deblur",  "minima", "min",
                                        "min_area", "binarize",   "relabel", "int16",  "uint32",
                                        "float64",  "lz4",        "sub",     "match",  "filter",
                                        "ch2",      "y",          "plate"};
    for (int i = 0; i < TEST_COUNT(words); i++)
        ck_assert_msg(!gp_guess_among(words[i], names).best, "%s", words[i]);
    static const char *const ops[] = {"unconvolve", "unsharp_blur", "mean_shift", "ndimage",
                                      "binary"};
    for (int i = 0; i < TEST_COUNT(ops); i++) {
        gp_error error;
        ck_assert(!gp_reference_node(ops[i], &(gp_text){0}, &error));
        ck_assert_msg(strstr(error.text, "'gpipe nodes' lists them"), "%s", error.text);
    }
}
END_TEST

/* A graph's resolved form, and all the descriptions. */
static const char *text_with_numbers(void) {
    test_write_text("g.yaml", "nodes:\n  a: {op: load, path: a.tif}\n"
                              "  b: {op: blur, in: a, sigma: 1.625}\n"
                              "  c: {op: math, expr: b * 0.5}\n"
                              "  d: {op: save, in: c, path: d.tif}\n");
    gp_status status;
    gp_graph *graph = gp_graph_load("g.yaml", NULL, test_log(), &status);
    ck_assert_msg(graph && strstr(graph->resolved, "sigma: 1.625"), "%s", test_messages());
    gp_text all = {0};
    gp_text_puts(&all, graph->resolved);
    gp_graph_free(graph);
    gp_text_puts(&all, fixture_resolved(fixture_graph("level: 2.5, sigma: 0.25um"), ""));
    gp_error error;
    for (int i = 0; gp_node_types[i]; i++)
        ck_assert(gp_reference_node(gp_node_types[i]->name, &all, &error));
    gp_reference_markdown(&all);
    gp_reference_schema(&all);
    const char *text = test_printf("%s", gp_text_string(&all));
    gp_text_free(&all);
    return text;
}

START_TEST(a_decimal_comma_in_the_locale_changes_nothing) {
    const char *plain = text_with_numbers();
    char folder[PATH_MAX];
    ck_assert_ptr_nonnull(getcwd(folder, sizeof folder));
    setenv("LOCPATH", folder, 1);
    bool made = system("localedef -i de_DE -f ISO-8859-1 ./de_DE") == 0; // NOLINT(cert-env33-c)
    bool comma = made && setlocale(LC_ALL, "de_DE");
    unsetenv("LOCPATH");
    if (!comma) {
        fputs("SKIPPED: the test of decimal commas needs the package 'locales'\n", stderr);
        return;
    }
    const char *german = text_with_numbers(), *half = test_printf("%g", 0.5);
    setlocale(LC_ALL, "C");
    ck_assert_str_eq(half, "0,5"); /* the caller's locale was put back */
    ck_assert(!strcmp(german, plain));
}
END_TEST

TEST_SUITE(graph_reference, TEST_HOST) {
    tcase_add_test(tests, every_node_and_parameter_is_described);
    tcase_add_test(tests, an_unknown_node_gets_a_suggestion);
    tcase_add_test(tests, a_word_with_another_meaning_is_no_typo);
    tcase_add_test(tests, a_decimal_comma_in_the_locale_changes_nothing);
}
