#include "engine/formats/csv/cells.h"
#include "tests/support/harness.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static uint64_t random_bits(void) {
    uint64_t high = test_random();
    return high << 32 | test_random();
}

enum { MOST_NUMBERS = 100 };

static void add_numbers(gp_text *out, const double *numbers, int count) {
    gp_cell cells[MOST_NUMBERS];
    for (int i = 0; i < count; i++)
        cells[i].number = numbers[i];
    gp_csv_row(out, &(gp_schema){(gp_column[MOST_NUMBERS]){{0}}, count}, cells);
}

/* Check's assertions cost a system call each, so only a difference reaches one. */
static void expect_as_printf(double value) {
    char want[400];
    bool whole = fabs(value) < 0x1p53 && value == floor(value);
    snprintf(want, sizeof want, whole ? "%.0f\r\n" : "%.12g\r\n", value == 0 ? 0 : value);
    gp_text got = {0};
    add_numbers(&got, &value, 1);
    if (strcmp(got.data, want) != 0 || got.length != strlen(want))
        ck_abort_msg("%a gave '%s', not '%s'", value, got.data, want);
    gp_text_free(&got);
}

static void expect_around(double value) {
    expect_as_printf(value);
    expect_as_printf(-value);
    expect_as_printf(nextafter(value, 0));
    expect_as_printf(nextafter(value, DBL_MAX));
}

START_TEST(numbers_match_printf_at_the_edges) {
    for (int power = -20; power <= 20; power++) {
        const double heads[] = {1, 1.5, 9.999999999995, 9.9999999999949, 1.000000000005, 1.0000001};
        for (int i = 0; i < TEST_COUNT(heads); i++)
            expect_around(heads[i] * pow(10, power));
        expect_around(pow(10, power) - 1);
    }
    for (int power = -1074; power <= 1023; power++)
        expect_around(ldexp(1, power));
    expect_around(0);
    expect_around(DBL_MAX);
}
END_TEST

START_TEST(random_numbers_match_printf) {
    for (int i = 0; i < 100000; i++) {
        expect_as_printf(ldexp((double)random_bits(), (int)(test_random() % 130) - 124));
        expect_as_printf((double)(random_bits() >> test_random() % 64));
        expect_as_printf((double)test_random() / (1 + test_random() % 1000));
        /* Short binary fractions end in a 5, which makes exact ties. */
        expect_as_printf(-ldexp(test_random() >> test_random() % 32, -(int)(test_random() % 20)));
    }
}
END_TEST

START_TEST(text_and_numbers_share_a_row) {
    const gp_schema schema = {
        (gp_column[]){{"well", GP_COLUMN_TEXT}, {"a,b"}, {"n"}, {"drug", GP_COLUMN_TEXT}}, 4};
    gp_text out = {0};
    gp_csv_header(&out, &schema);
    gp_csv_row(&out, &schema, (gp_cell[]){{.text = "007"}, {1.5}, {2}, {.text = "=x"}});
    ck_assert_str_eq(out.data, "well,\"a,b\",n,drug\r\n007,1.5,2,'=x\r\n");
    gp_text_free(&out);
}
END_TEST

START_TEST(rows_have_commas_and_a_line_end) {
    gp_text out = {0};
    add_numbers(&out, (double[]){-0.0, 12, -2.5, NAN, -NAN, INFINITY, -INFINITY}, 7);
    add_numbers(&out, NULL, 0);
    ck_assert_str_eq(out.data, "0,12,-2.5,NaN,NaN,Inf,-Inf\r\n\r\n");
    double longest[100];
    for (int i = 0; i < TEST_COUNT(longest); i++)
        longest[i] = -1.23456789012e-300;
    gp_text_free(&out);
    add_numbers(&out, longest, TEST_COUNT(longest));
    ck_assert_uint_eq(out.length, 100 * strlen("-1.23456789012e-300,") + 1);
    gp_text_free(&out);
}
END_TEST

START_TEST(text_stays_text) {
    const char *const cases[][2] = {
        {"", ""},
        {"A01", "A01"},
        {"a,b", "\"a,b\""},
        {"5\" dish", "\"5\"\" dish\""},
        {"two\nlines", "\"two\nlines\""},
        {"=1+1", "'=1+1"},
        {"=f(1,2)", "\"'=f(1,2)\""},
        {"\t=1+1", "'\t=1+1"},
        {"\r@x", "\"'\r@x\""},
        {"\tplain", "\"\tplain\""},
        {"plain\t", "\"plain\t\""},
        {"\"\xB5", "\"\"\"µ\""},
        {"@home", "'@home"},
        {"-", "'-"},
        {"+.", "'+."},
        {"-1+2", "'-1+2"},
        {"-inf", "'-inf"},
        {"+0x1f", "'+0x1f"},
        {"-1e", "'-1e"},
        {"-12", "-12"},
        {"+.5", "+.5"},
        {"-1.5e-3", "-1.5e-3"},
        {"µ€😀", "µ€😀"},
        {"5 \xB5m", "5 µm"},
    };
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        gp_text out = {0};
        gp_csv_text(&out, cases[i][0]);
        ck_assert_str_eq(gp_text_string(&out), cases[i][1]);
        gp_text_free(&out);
    }
}
END_TEST

TEST_SUITE(csv, TEST_HOST) {
    tcase_add_test(tests, numbers_match_printf_at_the_edges);
    tcase_add_test(tests, random_numbers_match_printf);
    tcase_add_test(tests, text_and_numbers_share_a_row);
    tcase_add_test(tests, rows_have_commas_and_a_line_end);
    tcase_add_test(tests, text_stays_text);
}
