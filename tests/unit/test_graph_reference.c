#include "engine/graph/reference.h"
#include "engine/graph/words.h"
#include "engine/node/node.h"
#include "tests/support/harness.h"

#include <string.h>

static void assert_has(const gp_text *text, const char *words) {
    ck_assert_msg(strstr(gp_text_string(text), words), "no \"%s\"", words);
}

static void assert_fits_a_terminal(const char *text, const char *end) {
    int width = 0;
    for (const char *at = text; at < end;) {
        uint32_t code = gp_char_next(&at);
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
    const char *const cases[][2] = {{"covnert", "did you mean 'convert'?"},
                                    {"BLUR", "did you mean 'blur'?"},
                                    {"gaussian", "did you mean 'blur'?"},
                                    {"gaussian_blur", "did you mean 'blur'?"},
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

TEST_SUITE(graph_reference, TEST_HOST) {
    tcase_add_test(tests, every_node_and_parameter_is_described);
    tcase_add_test(tests, an_unknown_node_gets_a_suggestion);
}
