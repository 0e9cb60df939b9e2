#include "engine/cpu/cpu.h"
#include "engine/node/node.h"
#include "tests/support/dags.h"

#include <math.h>
#include <string.h>

/* `ranges` has a pair for each channel. */
static test_image mixed(const test_image *in, const gp_color *colors, const double *ranges) {
    gp_shape shape = in->image.shape;
    int area = shape.y * shape.x;
    test_image want = test_image_new(TEST_SHAPE(shape.t, shape.z, 3, shape.y, shape.x), GP_U8);
    for (int i = 0; i < test_image_samples(&want); i++) {
        double sum = 0;
        for (int c = 0; c < shape.c; c++) {
            double sample = test_get(in, (i / area / 3 * shape.c + c) * area + i % area);
            double low = ranges[2 * c], gain = 255 / (ranges[2 * c + 1] - low);
            double grey = floor(fmin(fmax((sample - low) * gain, 0), 255) + 0.5);
            sum += grey * (colors[c] >> (16 - 8 * (i / area % 3)) & 255);
        }
        test_set(&want, i, fmin(rint(sum / 255), 255));
    }
    return want;
}

static const gp_shape shapes[] = {{.size = {1, 1, 1, 1, 1}},
                                  {.size = {2, 3, 3, 9, 33}},
                                  {.size = {1, 1, 2, 35, 2051}},
                                  {.size = {1, 2, 40, 11, 7}}};

START_TEST(channels_are_added_and_clipped) {
    gp_shape shape = shapes[_i / 3];
    test_image in = test_image_noise(shape, (gp_dtype)(_i % 3));
    for (int i = 1; in.image.dtype == GP_F32 && i < GP_MIN(shape.x, 4); i++)
        test_set(&in, i, (double[]){0, NAN, INFINITY, -INFINITY}[i]);
    gp_color colors[40];
    double ranges[2 * 40];
    const char *color_list = "", *range_list = "";
    int top = (int[]){255, 65535, 900}[_i % 3];
    for (int c = 0; c < shape.c; c++) {
        bool inverted = c % 3 == 2;
        colors[c] = (gp_color)(test_random() & (shape.c > 3 ? 0x1F0F07 : 0xFFFFFF));
        ranges[2 * c + inverted] = (int)(test_random() % (top / 3)) - 20.5;
        ranges[2 * c + !inverted] = top - (int)(test_random() % (top / 3));
        color_list = test_printf("%s'#%06X', ", color_list, colors[c]);
        range_list = test_printf("%s[%g, %g], ", range_list, ranges[2 * c], ranges[2 * c + 1]);
    }
    test_image want = mixed(&in, colors, ranges);
    test_image got = test_eval(test_printf("out: {op: composite, in: a, colors: [%s], range: [%s]}",
                                           color_list, range_list),
                               &in, 1);
    ck_assert(got.image.rgb);
    test_assert_close(&got, &want, 0, "the sum");
}
END_TEST

START_TEST(each_channel_is_stretched_as_by_overlay) {
    const char *per = (const char *[]){"plane", "volume", "stack"}[_i % 3];
    test_image in = test_image_cells(TEST_SHAPE(_i % 3 ? 2 : 1, 2, 3, 12, 21), (gp_dtype)(_i % 3));
    in.image.rgb = _i >= 3;
    const char *grey = test_printf("no: {op: math, expr: a > 1e9}\n"
                                   "out: {op: overlay, in: a, outlines: no, per: %s}",
                                   per);
    if (!in.image.rgb)
        grey = test_printf("one: {op: select, in: a, c: 1}\nno: {op: math, expr: one > 1e9}\n"
                           "out: {op: overlay, in: one, outlines: no, per: %s}",
                           per);
    test_image want = test_eval(grey, &in, 1);
    test_image got =
        test_eval(test_printf("out: {op: composite, in: a, per: %s%s}", per,
                              in.image.rgb ? "" : ", colors: ['#000000', white, '#000000']"),
                  &in, 1);
    test_assert_close(&got, &want, 0, per);
}
END_TEST

enum { NONE = GP_NO_COLOR };

static const struct {
    int channels;
    bool rgba;
    const gp_color *own;
    gp_color want[8];
} defaults[] = {
    {1, false, NULL, {0xFFFFFF}},
    {1, false, (const gp_color[]){0x102030}, {0x102030}},
    {8,
     false,
     NULL,
     {0x00FF00, 0xFF00FF, 0x0000FF, 0xFF8000, 0x00FFFF, 0xFF0000, 0xFFFF00, 0x00FF00}},
    {3, false, (const gp_color[]){NONE, 0x00FF00, NONE}, {0xFF00FF, 0x00FF00, 0x0000FF}},
    {4, true, NULL, {0xFF0000, 0x00FF00, 0x0000FF, 0}},
};

START_TEST(colours_are_the_files_or_the_palettes) {
    int count = defaults[_i].channels;
    test_image in = test_image_new(TEST_SHAPE(1, 1, count, 1, count), GP_U8);
    in.image.channel_colors = defaults[_i].own;
    in.image.opaque_rgba = defaults[_i].rgba;
    double ranges[2 * 8] = {0};
    for (int c = 0; c < count; c++)
        test_set(&in, c * count + c, ranges[2 * c + 1] = 9);
    test_image want = mixed(&in, defaults[_i].want, ranges);
    test_image got = test_eval("out: {op: composite, in: a, range: [0, 9]}", &in, 1);
    test_assert_close(&got, &want, 0, "the colours");
}
END_TEST

/* What may come between `composite` and `overlay`. Each leaves these samples as they are. */
static const struct {
    const char *node;
    bool stays_stretched;
} between[] = {
    {"{op: select, in: dim, z: [1, 0]}", true},
    {"{op: bin, in: dim, size: 1}", true},
    {"{op: bin, in: dim, size: 1, method: max}", true},
    {"{op: project, in: dim, over: c, method: max}", false},
    {"{op: project, in: dim, over: z, method: mean}", true},
    {"{op: project, in: dim, over: z, method: max}", true},
    {"{op: median, in: dim, size: {y: 3}}", true},
    {"{op: convert, in: dim, dtype: uint16}", true},
    {"{op: mask, in: dim, outside: b}", true},
    {"{op: overlay, in: dim, outlines: b}", true},
    {"{op: composite, in: dim}", true},
    {"{op: bin, in: dim, size: 1, method: sum}", false},
    {"{op: math, expr: dim * 1}", false},
};

START_TEST(a_picture_is_not_stretched_again) {
    test_image in[] = {test_image_new(TEST_SHAPE(1, 2, 1, 1, 50), GP_U8),
                       test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8)};
    for (int i = 0; i < 2 * 50; i++)
        test_set(&in[0], i, 20 + i % 50);
    test_image got = test_eval(test_printf("dim: {op: composite, in: a, range: [0, 255]}\n"
                                           "next: %s\nout: {op: overlay, in: next, outlines: b}",
                                           between[_i].node),
                               in, 2);
    bool stays = between[_i].stays_stretched;
    test_image want = test_image_new(got.image.shape, GP_U8);
    for (int i = 0; i < test_image_samples(&want); i++)
        test_set(&want, i, stays ? 20 + i % 50 : rint(i % 50 * 255.0 / 49));
    test_assert_close(&got, &want, stays ? 0 : 1, between[_i].node);
}
END_TEST

START_TEST(colours_follow_their_channels_through_every_node) {
    static const gp_color colors[] = {0x102030, 0x405060};
    test_image in = test_image_cells(TEST_SHAPE(2, 2, 2, 24, 24), GP_U8);
    in.image.channel_colors = colors;
    in.image.calibration = (gp_calibration){1, 1, 1, 1};
    gp_plan_options options = {.backend = &gp_cpu_traits, .host_budget = SIZE_MAX, .slots = 1};
    int checked = 0;
    for (const gp_node_type *const *type = gp_node_types; *type; type++) {
        if ((*type)->role != GP_NODE_COMPUTES)
            continue;
        gp_plan *plan = test_plan(
            test_printf("nodes:\n  n0: {op: load, path: a.tif}\n  raw: {op: merge, in: n0}\n"
                        "  mask: {op: threshold, in: raw, value: 99}\n"
                        "  objects: {op: label, in: mask}\n  rows: {op: measure, in: objects}\n"
                        "  each: {op: stats, in: raw}\n  moves: {op: summarize, in: each, by: [t], "
                        "columns: {shift_x: t, shift_y: t}}\n"
                        "  tried: %s\n  out: {op: save, in: tried, path: b.tif}\n",
                        (*type)->example),
            &in, &options);
        const gp_image *out = plan ? plan->lowered->outputs[0].image : NULL;
        if (out && out->shape.c == 2) {
            ck_assert_msg(out->channel_colors &&
                              !memcmp(out->channel_colors, colors, sizeof colors),
                          "%s loses the colours", (*type)->name);
            checked++;
        }
        test_plan_free(plan);
    }
    ck_assert_int_ge(checked, 25);
}
END_TEST

static const char *const mistakes[][2] = {
    {"colors: [red, green]", "'colors' has 2, but 'a' has 3 channels"},
    {"colors: red", "`select` the channels"},
    {"colors: [red, green, grey]", "did you mean 'gray'?"},
    {"colors: [red, green, '#12345']", "orange, gray or \"#rrggbb\""},
    {"colors: [red, green, '#1234567']", "is no colour"},
    {"colors: [red, green, ff8000]", "write \"#ff8000\""},
    {"colors: 'red,green,blue'", "a list needs brackets"},
    {"colors: []", "needs a colour"},
    {"colors: [[255, 0, 0]]", "needs a colour"},
    {"range: [[0, 9], [0, 9]]", "'range' has 2 pairs, but 'a' has 3 channels"},
    {"range: [5, 5]", "two different numbers"},
    {"range: [[0, 9], [1, 2, 3], [0, 9]]", "two different numbers"},
    {"range: [[0, 9], 4]", "a list of numbers in brackets"},
    {"range: 9", "a list of numbers in brackets"},
};

START_TEST(mistakes_are_refused) {
    test_image in = test_image_cells(TEST_SHAPE(1, 1, 3, 8, 9), GP_U8);
    test_assert_refused(test_printf("out: {op: composite, in: a, %s}", mistakes[_i][0]), &in, 1, 2,
                        mistakes[_i][1]);
}
END_TEST

#define LOADED "nodes:\n  a: {op: load, path: a.tif}\n"
#define SAVED "  out: {op: save, in: p, path: p.png}\n"
#define BLOCK_STYLE LOADED "  p:\n    op: composite\n    in: a\n"

static const char *const unquoted[] = {
    BLOCK_STYLE "    colors: #ff8000\n" SAVED,
    BLOCK_STYLE "    colors: [#ff8000]\n" SAVED,
    BLOCK_STYLE "    colors: [red,#FF8000]\n    per: plane\n" SAVED,
    BLOCK_STYLE "    colors: [red, #ff8000,\n      blue]\n" SAVED,
    LOADED "  p:\n    op: composite\n    colors:\n      - #ff8000\n    in: a\n" SAVED,
    LOADED "  p: {op: composite, in: a, colors: #ff8000}\n" SAVED,
    LOADED "  p: {op: composite, in: a, colors: [red, #ff8000]}\n" SAVED,
    LOADED "  p: {op: composite, in: a, colors: [#ff8000]}",
    LOADED "  p: {op: composite, in: a, colors: #ff8000\n  }\n" SAVED,
    "version: 1\nparams:\n  tint: #ff8000\n" LOADED
    "  p: {op: composite, in: a, colors: $tint}\n" SAVED,
};

START_TEST(an_unquoted_colour_is_explained) {
    ck_assert_int_eq(test_run(unquoted[_i], ""), 2);
    const char *said = test_messages();
    ck_assert_msg(strstr(said, "put the colour in quotes"), "%s", said);
}
END_TEST

START_TEST(a_comment_may_look_like_a_colour) {
    test_image in = test_image_cells(TEST_SHAPE(1, 1, 2, 8, 9), GP_U8);
    test_write("a.tif", &in);
    ck_assert_int_eq(test_run("nodes: #123456\n  a: {op: load, #facade\n    path: a.tif}\n"
                              "  p: {op: composite, colors: [red, \"#ff8000\"], #ff0000 before\n"
                              "    in: a}\n" SAVED,
                              ""),
                     0);
}
END_TEST

TEST_SUITE(composite, TEST_KERNELS) {
    tcase_add_loop_test(tests, channels_are_added_and_clipped, 0, 3 * TEST_COUNT(shapes));
    tcase_add_loop_test(tests, each_channel_is_stretched_as_by_overlay, 0, 4);
    tcase_add_loop_test(tests, colours_are_the_files_or_the_palettes, 0, TEST_COUNT(defaults));
    tcase_add_loop_test(tests, a_picture_is_not_stretched_again, 0, TEST_COUNT(between));
}

TEST_SUITE(colors, TEST_HOST) {
    tcase_add_test(tests, colours_follow_their_channels_through_every_node);
    tcase_add_loop_test(tests, mistakes_are_refused, 0, TEST_COUNT(mistakes));
    tcase_add_loop_test(tests, an_unquoted_colour_is_explained, 0, TEST_COUNT(unquoted));
    tcase_add_test(tests, a_comment_may_look_like_a_colour);
}
