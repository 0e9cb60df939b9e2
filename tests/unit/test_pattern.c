#include "engine/batch/pattern.h"
#include "tests/support/harness.h"

#include <string.h>

/* The wildcards' values with spaces between, "no match", or the error. */
static const char *match(const char *text, const char *path) {
    gp_region region = {0};
    gp_wildcards wildcards = {0};
    gp_pattern pattern;
    gp_error error;
    gp_substring values[GP_MOST_WILDCARDS];
    const char *result = "";
    if (!gp_pattern_parse(&pattern, text, &wildcards, &region, &error))
        result = test_printf("%s", error.text);
    else if (!gp_pattern_match(&pattern, path, false, values))
        result = "no match";
    else
        for (int w = 0; w < wildcards.count; w++)
            result = test_printf("%s%s%.*s", result, w ? " " : "", (int)values[w].length,
                                 values[w].text);
    gp_region_free(&region);
    return result;
}

static const char *repeat(const char *text, int times) {
    return times ? test_printf("%s%s", text, repeat(text, times - 1)) : "";
}

START_TEST(wildcards_take_as_little_as_they_can) {
    ck_assert_str_eq(match("{a}_{b}.tif", "x_y_z.tif"), "x y_z");
    ck_assert_str_eq(match("{row}{column}.tif", "µ01.tif"), "µ 01");
    ck_assert_str_eq(match("{a}_*_{b}/{a}.tif", "x_y_z_1_2/x_y.tif"), "x_y 1_2");
    ck_assert_str_eq(match("{{{a}}}", "{x}"), "x");
    ck_assert_str_eq(match("{a}.tif", "x/y.tif"), "no match");
    ck_assert_str_eq(match("{a}.tif", "._x.tif"), "no match");
}
END_TEST

/* Plain backtracking would try more ways here than it could finish. */
START_TEST(many_stars_neither_hang_nor_lose_a_match) {
    const char *stars = repeat("*a", 25), *name = repeat("a", 200);
    ck_assert_str_eq(match(test_printf("%sb", stars), name), "no match");
    ck_assert_str_eq(
        match(test_printf("{n}_%sb/{n}", stars), test_printf("x_%s_%sb/x_%s", name, name, name)),
        test_printf("x_%s", name));
    ck_assert_ptr_nonnull(strstr(match("{a}**********/", "x"), "nothing crosses folders"));
    ck_assert_ptr_nonnull(strstr(match(repeat("*a", 33), "x"), "at most 32"));
}
END_TEST

TEST_SUITE(pattern, TEST_HOST) {
    tcase_add_test(tests, wildcards_take_as_little_as_they_can);
    tcase_add_test(tests, many_stars_neither_hang_nor_lose_a_match);
}
