/* Graph files as people type, paste and save them: the same result, or the cause. */
#include "tests/unit/test_graph_fixture.h"

#include <iconv.h>
#include <string.h>

static const char clean[] = "params:\n"
                            "  s: 2.5  # in \u00b5m\n"
                            "nodes:\n"
                            "  raw: {op: load, path: \"a b.tif\"}\n"
                            "  p:\n"
                            "    op: probe\n"
                            "    in: raw\n"
                            "    sigma: $s\n"
                            "    range: [0, 5]\n"
                            "  out: {op: save, in: p, path: out.tif}\n";

static const char *edited(const char *old, const char *new) {
    ck_assert_ptr_nonnull(strstr(clean, old));
    const char *text = "", *rest = clean;
    for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
        text = test_printf("%s%.*s%s", text, (int)(at - rest), rest, new);
    return test_printf("%s%s", text, rest);
}

static const char *const harmless[][2] = {
    {"\n", "\r\n"},
    {"\n", "\r"},
    {"\n", "\r\r\n"},
    {"\n", "  \t\n"},
    {"\n", "\u00a0\n"},
    {"\n", "\n\t\n"},
    {"\n", "\n\t# a comment\n"},
    {": ", ":\t"},
    {": ", ":\u00a0"},
    {": ", "\u202f: "},
    {", ", ",\u3000"},
    {"  ", "\u00a0\u00a0"},
    {"}", "\u200b}"},
    {"params", "\ufeffparams"},
    {"params", "%YAML 1.1\n---\nparams"},
    {"out.tif}\n", "out.tif}"},
    {"out.tif}\n", "out.tif,}\n---\n"},
    {"params", "\ufeff\ufeffparams"},
    {"[0, 5]", "\n    -\t0\n    -\u00a05"},
    {"2.5  # in \u00b5m", ">-\u00a0# folded\n\u00a0\u00a0\u00a0\u00a02.5\u00a0"},
    {"nodes", "description: \U0001F52C\u00a0\U0001F52C\nnodes"},
    {"\"", "'"},
    {"\"", ""},
    {"$s", "${s}"},
    {"2.5", "&s 2.5\n  t: *s"},
    {"nodes", "description: \u201cQuoted\u201d, it's\nnodes"},
};

START_TEST(it_gives_the_same_graph) {
    ck_assert_str_eq(fixture_resolved(edited(harmless[_i][0], harmless[_i][1]), ""),
                     fixture_resolved(clean, ""));
}
END_TEST

START_TEST(odd_spaces_in_a_file_name_are_kept) {
    const char *const paths[][2] = {
        {"10.00\u202fAM.tif", "10.00\u202fAM.tif"},
        {"a,\u00a0b\u00a0", "\"a,\u00a0b\u00a0\""},
        {"it's:\u00a0b", "'it''s:\u00a0b'"},
        {"a-\u00a0b", "a-\u00a0b"},
        {"a\u00a0'b'\u00a0c", "\u00a0a\u00a0'b'\u00a0c\u00a0"},
        {"a,\u00a0b c\u00a0d", "\"a,\u00a0b\n\u00a0\u00a0\u00a0c\u00a0d\""}};
    gp_graph *graph = fixture_accept(fixture_graph(test_printf("path: %s", paths[_i][1])), "");
    ck_assert_str_eq(fixture_probe(graph)->path, paths[_i][0]);
    gp_graph_free(graph);
}
END_TEST

static gp_graph *parse_utf16(const char *text, bool big_endian, int bytes_missing) {
    size_t length = strlen(text), room = 2 * length;
    char *bytes = test_alloc(room), *in = (char *)text, *out = bytes;
    iconv_t converter = iconv_open(big_endian ? "UTF-16BE" : "UTF-16LE", "UTF-8");
    ck_assert_uint_eq(iconv(converter, &in, &length, &out, &room), 0);
    iconv_close(converter);
    gp_status status;
    return gp_graph_parse("g.yaml", bytes, out - bytes - bytes_missing,
                          &(gp_graph_options){.types = fixture_types}, test_log(), &status);
}

START_TEST(utf16_gives_the_same_graph) {
    const char *text = edited(harmless[_i / 2][0], harmless[_i / 2][1]);
    gp_graph *graph = parse_utf16(test_printf("\ufeff%s", text), _i % 2, 0);
    ck_assert_msg(graph, "%s", test_messages());
    ck_assert_str_eq(graph->resolved, fixture_resolved(clean, ""));
    gp_graph_free(graph);
}
END_TEST

START_TEST(faults_in_utf16_are_explained) {
    ck_assert_ptr_null(parse_utf16(clean, _i, 0));
    ck_assert_ptr_nonnull(strstr(test_messages(), "UTF-16 with no byte-order mark"));
    for (int missing = 1; missing <= 2; missing++) {
        ck_assert_ptr_null(parse_utf16(test_printf("\ufeff%s# \U0001F52C", clean), _i, missing));
        ck_assert_ptr_nonnull(strstr(test_messages(), "as UTF-16; save it as UTF-8"));
    }
    ck_assert_ptr_null(parse_utf16(test_printf("\ufeff%s", edited("  p:", "\tp:")), _i, 0));
    ck_assert_ptr_nonnull(strstr(test_messages(), "g.yaml:5:1: a tab indents this line"));
}
END_TEST

#define PATH "\"a b.tif\""

static const char *const harmful[][3] = {
    {"\u00b5", "\xB5", "g.yaml:2:16: byte 0xB5 is not UTF-8"},
    {"2.5", "2.5\x1A", "g.yaml:2:9: the control character U+001A"},
    {"params", "```yaml\nparams", "Markdown fence"},
    {"out.tif}\n", "out.tif}\n```\n", "Markdown fence"},
    {"in: raw", "in: raw.", "did you mean 'raw'?"},
    {"in: raw", "in: \uff52aw", "only ASCII letters"},
    {"params", "II*", "this is a TIFF image"},
    {"  p:", "\tp:", "g.yaml:5:1: a tab indents this line"},
    {"    in", "\tin", "g.yaml:7:1: a tab indents this line"},
    {"    op", "  \top", "a tab indents this line"},
    {"    in", "     in", "indented more"},
    {"    in", "   in", "indentation"},
    {"  p:", "  p", "colon"},
    {"in: raw", "in raw", "is the colon missing?"},
    {"in: raw", "in:raw", "a space must follow the colon"},
    {"op: probe", "op:probe", "g.yaml:6:5: a space must follow the colon"},
    {"op: load", "op:load", "a space must follow the colon: write 'op: load'"},
    {"in: p", "in:p", "g.yaml:10:19: out: a space must follow the colon: write 'in: p'"},
    {"path: \"", "path:\"", "a space must follow the colon"},
    {"$s", "{xy:{z: 1}}", "a space must follow the colon"},
    {"in: p", "in=p", "write 'in: p'"},
    {"op: save,", "op: save", "comma"},
    {"out.tif}", "out.tif", "this { is not closed"},
    {"b.tif\"}", "b.tif\"", "g.yaml:4:8: this { is not closed"},
    {"b.tif\"}", "b.tif\"},", "spare comma"},
    {"b.tif\"}", "b.tif}", "never closed"},
    {"[0, 5]", "[0, 5", "this [ is not closed"},
    {"[0, 5]", "[0,, 5]", "doubled comma"},
    {"[0, 5]", "0, 5", "in brackets"},
    {"2.5", "2,5", "with a point, not a comma"},
    {"$s", "{xy: 2,5}", "with a point (2.5)"},
    {"$s", "{xy: 0,5um, z: 1}", "with a point (0.5um)"},
    {"$s", "{xy: ${s}}", "${name} needs quotes"},
    {"range: [0, 5]", "z: 7:", "put a value that holds a colon in quotes"},
    {"in: p", "z: 7:, in: p", "put a value that holds a colon in quotes"},
    {"in: p", "in: p, raw", "a list in brackets"},
    {"in: p", "in: clip(p, a, 2)", "put the whole value in quotes"},
    {PATH, "a, b.tif", "put the whole value in quotes"},
    {PATH, "\u201ca b.tif\u201d", "g.yaml:4:25: raw: curly quotes"},
    {PATH, "\u2018a, b.tif\u2019", "curly quotes"},
    {PATH, "\u201c{well}.tif\u201d", "curly quotes"},
    {PATH, "\"a b.tif\u201d", "never closed by a straight quote"},
    {PATH, "*.tif", "put the value in quotes"},
    {PATH, "*a", "put the value in quotes"},
    {PATH, "@a.tif", "put the value in quotes"},
    {PATH, "{well}.tif", "put the whole value in quotes"},
    {PATH, "plate/{well}.tif", "put the whole value in quotes"},
    {PATH, "{well}", "put it in quotes"},
    {"range: [0, 5]", "path: {well}_a.tif", "put the whole value in quotes"},
    {PATH, "\"C:\\temp\\new.tif\"", "backslash starts an escape"},
    {PATH, "\"C:\\Users\\me.tif\"", "backslash starts an escape"},
    {PATH, "\"C:\\data.tif\"", "backslash starts an escape"},
    {PATH, "\"runs\\01.tif\"", "backslash starts an escape"},
    {PATH, "\"runs\\Plate.tif\"", "backslash starts an escape"},
    {PATH, "C:\\data\\a.tif", "is a Windows path"},
    {PATH, "'D:/a.tif'", "is a Windows path"},
    {PATH, "data\\a.tif", "has a backslash"},
    {PATH, "~/a.tif", "only a shell expands"},
    {"in: raw", "in: r\u200baw", "'r<U+200B>aw'"},
};

START_TEST(it_gets_one_message_with_the_cause) {
    fixture_refuse(edited(harmful[_i][0], harmful[_i][1]), "", harmful[_i][2]);
}
END_TEST

START_TEST(a_file_with_a_backslash_in_its_name_can_be_read) {
    test_write_text("data\\a.tif", "");
    gp_graph *graph = fixture_accept(fixture_graph("path: data\\a.tif"), "");
    ck_assert_str_eq(fixture_probe(graph)->path, "data\\a.tif");
    gp_graph_free(graph);
}
END_TEST

TEST_SUITE(graph_typing, TEST_HOST) {
    tcase_add_loop_test(tests, it_gives_the_same_graph, 0, TEST_COUNT(harmless));
    tcase_add_loop_test(tests, odd_spaces_in_a_file_name_are_kept, 0, 6);
    tcase_add_loop_test(tests, utf16_gives_the_same_graph, 0, 2 * TEST_COUNT(harmless));
    tcase_add_loop_test(tests, faults_in_utf16_are_explained, 0, 2);
    tcase_add_loop_test(tests, it_gets_one_message_with_the_cause, 0, TEST_COUNT(harmful));
    tcase_add_test(tests, a_file_with_a_backslash_in_its_name_can_be_read);
}
