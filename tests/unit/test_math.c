#include "nodes/expression.h"
#include "tests/unit/stacks.h"

/* An expression, the same in C, and the type of its result. */
#define EXPRESSIONS(X)                                                                             \
    X(alone, "b", b, GP_F32)                                                                       \
    X(sum, "-a + 2 * b / 4 - 1e3 - c", -a + 2 * b / 4 - 1e3F - c, GP_F32)                          \
    X(swapped, ".5 - 3. / (a - b) / (c + 1)", 0.5F - 3 / (a - b) / (c + 1), GP_F32)                \
    X(slots, "(a - b) * (b - c) - (a + c) / ((a - 1) - (b * c))",                                  \
      (a - b) * (b - c) - (a + c) / ((a - 1) - (b * c)), GP_F32)                                   \
    X(numbers, "a * (1 / 3) + 2 ** 3 ** 2 - -2 ** 2", a *(1 / 3.0F) + 512 + 4, GP_F32)             \
    X(square, "-a ** 2 + 2 ** -1", -(a * a) + 0.5F, GP_F32)                                        \
    X(roots, "sqrt(abs(a)) + floor(b / 7)", sqrtf(fabsf(a)) + floorf(b / 7), GP_F32)               \
    X(logarithm, "log(a)", (float)log((double)a), GP_F32)                                          \
    X(exponential, "exp(a / 12)", (float)exp((double)(a / 12)), GP_F32)                            \
    X(power, "pow(a, floor(b / 50) / 2)", (float)pow((double)a, floorf(b / 50) / 2), GP_F32)       \
    X(extremes, "max(a, b, 400) - min(a, c)", fmaxf(fmaxf(a, b), 400) - fminf(a, c), GP_F32)       \
    X(clipped, "clip(a, b, 600)", isnan(a) || isnan(b) ? NAN : fminf(fmaxf(a, b), 600), GP_F32)    \
    X(chosen, "where(a > b, a, where(c, b, 7))", a > b ? a : c != 0 ? b : 7, GP_F32)               \
    X(fixed_choice, "where(0, 1, a) + where(1, 2, b)", a + 2, GP_F32)                              \
    X(counted, "+(a >= b) + (a != c) * 2", (float)((a >= b) + (a != c) * 2), GP_F32)               \
    X(compared, "((a <= b))", a <= b, GP_U8)                                                       \
    X(chained, "0 < a + 1 < b * 2 != c - 1 > 100",                                                 \
      0 < a + 1 && a + 1 < b * 2 && b * 2 != c - 1 && c - 1 > 100, GP_U8)                          \
    X(logical, "not a > 500 and b or a == c", (!(a > 500) && b != 0) || a == c, GP_U8)

#define DEFINE(name, text, value, dtype)                                                           \
    static float name(float a, float b, float c) {                                                 \
        (void)a, (void)b, (void)c;                                                                 \
        return (float)(value);                                                                     \
    }
EXPRESSIONS(DEFINE)

typedef struct {
    const char *text;
    float (*value)(float a, float b, float c);
    gp_dtype dtype;
} expression;

#define LIST(name, text, value, dtype) {text, name, dtype},
static const expression expressions[] = {EXPRESSIONS(LIST)};

static void check(expression e, const test_image inputs[3], gp_shape shape) {
    test_image got = test_eval(test_printf("out: {op: math, expr: \"%s\"}", e.text), inputs, 3);
    test_image want = test_image_new(shape, e.dtype);
    for (int64_t i = 0; i < test_image_samples(&want); i++) {
        gp_shape at = test_place(shape, i);
        float value = e.value((float)test_at(&inputs[0], at), (float)test_at(&inputs[1], at),
                              (float)test_at(&inputs[2], at));
        test_set(&want, i, e.dtype == GP_U8 ? 255 * value : value);
    }
    bool rounded = e.value == logarithm || e.value == exponential || e.value == power;
    test_assert_near(&got, &want, rounded ? 0x1p-23 : 0, e.text);
}

START_TEST(operations) {
    gp_shape shape = TEST_SHAPE(2, 1, 1, 33, 71);
    const test_image inputs[] = {test_stack(shape, GP_F32, 6), test_stack(shape, GP_F32, 6),
                                 test_stack(shape, GP_U8, 0)};
    check(expressions[_i], inputs, shape);
}
END_TEST

START_TEST(every_axis_broadcasts) {
    gp_shape whole = TEST_SHAPE(2, 3, 2, 9, 21), thin = whole, rest = TEST_SHAPE(1, 1, 1, 1, 1);
    thin.size[_i] = 1;
    rest.size[_i] = whole.size[_i];
    for (gp_dtype dtype = GP_U8; dtype <= GP_U32; dtype++) {
        const test_image inputs[] = {test_stack(thin, dtype, 0), test_stack(rest, dtype, 0),
                                     test_stack(TEST_SHAPE(1, 1, 1, 1, 1), dtype, 0)};
        check(expressions[1], inputs, whole);
    }
}
END_TEST

START_TEST(masks_count_as_one) {
    test_image a = test_image_new(TEST_SHAPE(1, 1, 1, 2, 2), GP_U8);
    test_set(&a, 1, 255);
    test_image out = test_eval("m: {op: math, expr: a > 9}\n"
                               "max: {op: project, in: m, over: x}\n"
                               "out: {op: math, expr: \"a * m + max(max, 0) / 2\"}",
                               &a, 1);
    static const double want[] = {0.5, 255.5, 0, 0};
    for (int i = 0; i < 4; i++)
        ck_assert_double_eq(test_get(&out, i), want[i]);
}
END_TEST

START_TEST(any_nan_can_be_chosen) {
    test_image a = test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_F32);
    *(float *)a.data = gp_bits_float(GP_NOT_CHOSEN);
    test_image out = test_eval("out: {op: math, expr: \"where(1, a, 5)\"}", &a, 1);
    ck_assert(isnan(test_get(&out, 0)));
}
END_TEST

/* Doubles at each level, and with it the results that wait. */
static const char *balanced(int levels) {
    const char *half = levels ? balanced(levels - 1) : NULL;
    return half ? test_printf("(%s-(-%s))", half, half) : "a";
}

static float times_512(float a, float b, float c) {
    (void)b, (void)c;
    return 512 * a;
}

START_TEST(long_expressions) {
    gp_shape shape = TEST_SHAPE(1, 1, 1, 20, 30);
    test_image a = test_stack(shape, GP_U8, 0);
    check((expression){balanced(9), times_512, GP_F32}, (test_image[]){a, a, a}, shape);
}
END_TEST

START_TEST(descriptions_and_mismatches) {
    const test_image inputs[] = {test_stack(TEST_SHAPE(1, 1, 1, 8, 12), GP_U8, 0),
                                 test_described_stack(),
                                 test_stack(TEST_SHAPE(1, 5, 1, 8, 12), GP_U8, 0)};
    test_image out = test_eval("out: {op: math, expr: a * b}", inputs, 2);
    test_assert_calibration(&out, inputs[1].image.calibration);
    ck_assert_str_eq(out.image.channel_names[0], "dna");
    test_assert_refused("out: {op: math, expr: a * b + c}", inputs, 3, 2, "do not broadcast");
    test_assert_refused("out: {op: math, expr: a + missing}", inputs, 1, 2, "missing");
}
END_TEST

TEST_SUITE(math, TEST_KERNELS) {
    tcase_add_loop_test(tests, operations, 0, TEST_COUNT(expressions));
    tcase_add_loop_test(tests, every_axis_broadcasts, 0, GP_AXES);
    tcase_add_test(tests, masks_count_as_one);
    tcase_add_test(tests, any_nan_can_be_chosen);
    tcase_add_test(tests, long_expressions);
    tcase_add_test(tests, descriptions_and_mismatches);
}

/* The error, or "" if there is none. */
static const char *parse(const char *text) {
    gp_region region = {0};
    gp_expression parsed;
    gp_error error;
    bool sound = gp_expression_parse(text, &region, &parsed, &error);
    gp_region_free(&region);
    return sound ? "" : test_printf("%s", error.text);
}

static void assert_error(const char *text, int column, const char *words) {
    const char *error = parse(text), *place = test_printf("column %d: ", column);
    ck_assert_msg(strstr(error, place) == error && strstr(error, words), "'%.60s' gave '%s'", text,
                  error);
}

START_TEST(errors_give_the_column_and_the_cure) {
    static const struct {
        const char *text;
        int column;
        const char *words;
    } cases[] = {
        {"", 1, "ends"},
        {"a +", 4, "ends"},
        {"(a + b", 7, "')'"},
        {"a + b)", 6, "found ')'"},
        {"a b", 3, "found 'b'"},
        {"a + == b", 5, "found '='"},
        {"a and or b", 7, "found 'or'"},
        {"(a > 1) & (b > 1)", 9, "`and`"},
        {"a || b", 3, "`or`"},
        {"!a", 1, "`not`"},
        {"a ^ 2", 3, "pow(a, b)"},
        {"a % 2", 3, "floor(a / b)"},
        {"a // 2", 3, "floor(a / b)"},
        {"a = 2", 3, "`==`"},
        {"a if b else c", 3, "where("},
        {"a[0]", 2, "`select`"},
        {"a * 0,5", 6, "decimal point"},
        {"max(a, 0,5)", 9, "decimal point"},
        {"pow(a, 1,5)", 9, "decimal point"},
        {"a * not b", 5, "brackets"},
        {"2a", 1, "2 * a"},
        {"a + 0x10", 5, "not a number"},
        {"a + 1.2.3", 5, "not a number"},
        {"a + 1e", 5, "not a number"},
        {"a + 1e39", 5, "too large"},
        {"a \xE2\x88\x92 b", 3, "ASCII"},
        {"a / mean(a)", 5, "unknown function 'mean'"},
        {"a / max(a)", 5, "`project`"},
        {"clip(a, 1)", 1, "clip(a, low, high)"},
        {"abs(a, b)", 1, "abs(a)"},
        {"1 + 2", 1, "no image"},
    };
    for (int i = 0; i < TEST_COUNT(cases); i++)
        assert_error(cases[i].text, cases[i].column, cases[i].words);
    ck_assert_str_eq(parse("max(ch1,0,ch2) + clip(nothing,0,5) + android - order"), "");
}
END_TEST

static const char *repeated(const char *text, int times) {
    char *all = test_alloc(strlen(text) * (size_t)times + 1);
    for (char *end = all; times--;)
        end = stpcpy(end, text);
    return all;
}

START_TEST(limits_are_as_stated) {
    const int deepest = GP_EXPRESSION_MAX_NESTING, longest = GP_EXPRESSION_MAX_LENGTH;
    ck_assert_str_eq(
        parse(test_printf("%sa%s", repeated("a+1<(a+1)*(", deepest), repeated(")<a+1", deepest))),
        "");
    assert_error(repeated("(", deepest + 1), deepest + 2, "nests");
    assert_error(repeated("-", deepest + 1), deepest + 2, "nests");
    ck_assert_str_eq(parse(test_printf("%sab", repeated("a+", longest / 2 - 1))), "");
    assert_error(test_printf("%sa", repeated("a+", longest / 2)), longest + 1, "characters");
    ck_assert_str_eq(parse("a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p+a"), "");
    assert_error("a+b+c+d+e+f+g+h+i+j+k+l+m+n+o+p+q", 33, "16 different images");
}
END_TEST

TEST_SUITE(expression, TEST_HOST) {
    tcase_add_test(tests, errors_give_the_column_and_the_cure);
    tcase_add_test(tests, limits_are_as_stated);
}
