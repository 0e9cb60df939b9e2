#include "tests/unit/stacks.h"

#include <stdlib.h>
#include <string.h>

/* `indices` spells out what `text` selects: for each axis that it names, a digit or a letter from
 * 'a' (10) onwards for each index. */
typedef struct {
    const char *text, *indices[GP_AXES];
} selection;

static const selection selections[] = {
    {"c: 1", {[GP_C] = "1"}},
    {"t: \"0:3:2\", z: \"1:4\"", {[GP_T] = "02", [GP_Z] = "123"}},
    {"c: [2, 0], z: [3, 0, 0, 4, 1], t: [1, 1]", {[GP_T] = "11", [GP_Z] = "30041", [GP_C] = "20"}},
    {"y: \"2:\", x: \"16:\"", {[GP_Y] = "234", [GP_X] = "ghijklmnopqrstuvwxyz"}},
    {"x: \"3:22\"", {[GP_X] = "3456789abcdefghijkl"}},
    {"y: \"::2\", x: \"1::11\", z: \"1::3\"", {[GP_Z] = "14", [GP_Y] = "024", [GP_X] = "1cny"}},
    {"y: [4, 0, 1], x: [35, 2, 2, 7]", {[GP_Y] = "401", [GP_X] = "z227"}},
    {"y: [4, 3, 2, 1, 0], x: [9, 6, 3]", {[GP_Y] = "43210", [GP_X] = "963"}},
    {"t: 2, z: 4, c: 2, y: 4, x: 35", {"2", "4", "2", "4", "z"}},
    {"z: \":\"", {0}},
};

START_TEST(indices_lists_and_ranges) {
    test_image in = test_stack(TEST_SHAPE(3, 5, 3, 5, 36), _i, 20);
    for (const selection *s = selections; s < selections + TEST_COUNT(selections); s++) {
        gp_shape shape = in.image.shape;
        for (int axis = 0; axis < GP_AXES; axis++)
            if (s->indices[axis])
                shape.size[axis] = (int32_t)strlen(s->indices[axis]);
        test_image want = test_image_new(shape, in.image.dtype);
        for (int64_t i = 0; i < test_image_samples(&want); i++) {
            gp_shape at = test_place(shape, i);
            for (int axis = 0; axis < GP_AXES; axis++)
                if (s->indices[axis])
                    at.size[axis] =
                        (int32_t)strtol((char[]){s->indices[axis][at.size[axis]], 0}, NULL, 36);
            test_set(&want, i, test_at(&in, at));
        }
        test_image got = test_eval(test_printf("out: {op: select, in: a, %s}", s->text), &in, 1);
        test_assert_near(&got, &want, 0, s->text);
    }
}
END_TEST

START_TEST(descriptions_follow_the_indices) {
    test_image in = test_described_stack();
    test_image even = test_eval(
        "out: {op: select, in: a, t: \"::2\", z: [5, 2], c: [2, 0], y: \"1:\", x: \"::4\"}", &in,
        1);
    test_assert_calibration(&even, (gp_calibration){1, 0.5, 6, 16});
    ck_assert_str_eq(even.image.channel_names[0], "tubulin");
    ck_assert_str_eq(even.image.channel_names[1], "dna");
    test_image uneven = test_eval("out: {op: select, in: a, z: [0, 1, 3]}", &in, 1);
    test_assert_calibration(&uneven, (gp_calibration){0.25, 0.5, 0, 8});
    uneven = test_eval("out: {op: select, in: a, t: [0, 0], x: [0, 1, 3]}", &in, 1);
    test_assert_calibration(&uneven, (gp_calibration){0, 0, 2, 0});
    ck_assert(test_keeps_mask("{op: select, in: m, z: 1}"));
}
END_TEST

START_TEST(colours_stay_only_in_their_places) {
    test_image in = test_stack(TEST_SHAPE(1, 1, 3, 4, 4), GP_U8, 0);
    in.image.rgb = true;
    ck_assert(test_eval("out: {op: select, in: a, x: \"1:\"}", &in, 1).image.rgb);
    ck_assert(!test_eval("out: {op: select, in: a, c: [0, 0, 1]}", &in, 1).image.rgb);
    ck_assert(!test_eval("out: {op: select, in: a, c: 1}", &in, 1).image.rgb);
    ck_assert(!test_eval("out: {op: merge, in: [a, a]}", &in, 1).image.rgb);
}
END_TEST

START_TEST(indices_outside_the_image_are_refused) {
    static const char *const cases[][2] = {
        {"c: 3", "index 3"},          {"z: [0, 6]", "index 6"}, {"x: \"5:14\"", "index 13"},
        {"t: \"4:\"", "from 0 to 3"}, {"y: \"3:3\"", "'y'"},    {"y: -1", "at least 0"},
    };
    test_image in = test_described_stack();
    for (int i = 0; i < TEST_COUNT(cases); i++)
        test_assert_refused(test_printf("out: {op: select, in: a, %s}", cases[i][0]), &in, 1, 2,
                            cases[i][1]);
    in = test_stack(TEST_SHAPE(1, 8, 1, 1, 4), GP_U8, 0);
    test_assert_refused("out: {op: select, in: a, t: 4}", &in, 1, 2, "`axes: t`");
    test_assert_refused("out: {op: select, in: a, y: 4}", &in, 1, 2, "only row");
}
END_TEST

START_TEST(channels_go_by_name_unless_that_is_an_index) {
    static const char *const names[] = {"2", "488 nm", "Cy5, far: red"};
    static const char *const cases[][2] = {{"488 nm", "1"},
                                           {"'Cy5, far: red'", "2"},
                                           {"'2'", "2"},
                                           {"['Cy5, far: red', 0, 488 nm]", "[2, 0, 1]"}};
    test_image in = test_described_stack();
    in.image.channel_names = names;
    for (int i = 0; i < TEST_COUNT(cases); i++) {
        test_image got =
            test_eval(test_printf("out: {op: select, in: a, c: %s}", cases[i][0]), &in, 1);
        test_image want =
            test_eval(test_printf("out: {op: select, in: a, c: %s}", cases[i][1]), &in, 1);
        test_assert_close(&got, &want, 0, cases[i][0]);
    }
    const char *node = "out: {op: select, in: a, c: GFP}";
    test_assert_refused(node, &in, 1, 2, "'2' (0), '488 nm' (1), 'Cy5, far: red' (2)");
    test_assert_refused("out: {op: select, in: a, c: '0,2'}", &in, 1, 2, "a list in brackets");
    test_assert_refused("out: {op: select, in: a, t: GFP}", &in, 1, 2, "a whole number");
    in.image.channel_names = (const char *const[]){"GFP", "", "GFP"};
    test_assert_refused(node, &in, 1, 2, "several channels named 'GFP'");
    in.image.channel_names = NULL;
    test_assert_refused(node, &in, 1, 2, "`channels: ");
}
END_TEST

/* `order` has a letter for each input of the merge. */
static void check_merge(const test_image *inputs, int count, const char *order, gp_shape shape,
                        gp_dtype dtype) {
    const char *list = "";
    for (const char *id = order; *id; id++)
        list = test_printf("%s%s%c", list, *list ? ", " : "", *id);
    test_image want = test_image_new(shape, dtype);
    for (int64_t i = 0; i < test_image_samples(&want); i++) {
        gp_shape at = test_place(shape, i);
        const char *id = order;
        while (at.c >= inputs[*id - 'a'].image.shape.c)
            at.c -= inputs[*id++ - 'a'].image.shape.c;
        test_set(&want, i, test_at(&inputs[*id - 'a'], at));
    }
    test_image got = test_eval(test_printf("out: {op: merge, in: [%s]}", list), inputs, count);
    test_assert_near(&got, &want, 0, order);
}

START_TEST(merge_broadcasts_and_widens) {
    const test_image inputs[] = {
        test_stack(TEST_SHAPE(2, 3, 2, 5, 19), GP_U8, 0),
        test_stack(TEST_SHAPE(1, 3, 1, 1, 19), GP_U16, 0),
        test_stack(TEST_SHAPE(2, 1, 3, 5, 1), GP_F32, 9),
        test_stack(TEST_SHAPE(1, 1, 1, 5, 19), GP_U32, 0),
    };
    check_merge(inputs, 1, "a", inputs[0].image.shape, GP_U8);
    check_merge(inputs, 1, "aa", TEST_SHAPE(2, 3, 4, 5, 19), GP_U8);
    check_merge(inputs, 2, "ba", TEST_SHAPE(2, 3, 3, 5, 19), GP_U16);
    check_merge(inputs, 3, "bcb", TEST_SHAPE(2, 3, 5, 5, 19), GP_F32);
    check_merge(inputs, 4, "dd", TEST_SHAPE(1, 1, 2, 5, 19), GP_U32);
    check_merge(inputs, 4, "da", TEST_SHAPE(2, 3, 3, 5, 19), GP_F32);
    check_merge(inputs, 2, "abbabbbaabababbbbab", TEST_SHAPE(2, 3, 26, 5, 19), GP_U16);
}
END_TEST

START_TEST(merge_describes_its_result) {
    const test_image inputs[] = {test_stack(TEST_SHAPE(1, 1, 1, 8, 12), GP_U8, 0),
                                 test_described_stack(),
                                 test_stack(TEST_SHAPE(1, 1, 1, 8, 11), GP_U8, 0)};
    test_image out = test_eval("out: {op: merge, in: [a, b]}", inputs, 2);
    test_assert_calibration(&out, inputs[1].image.calibration);
    ck_assert_str_eq(out.image.channel_names[0], "");
    ck_assert_str_eq(out.image.channel_names[3], "tubulin");
    ck_assert(test_keeps_mask("{op: merge, in: [m, m]}"));
    ck_assert(!test_keeps_mask("{op: merge, in: [m, a]}"));
    test_assert_refused("out: {op: merge, in: [a, b, c]}", inputs, 3, 2, "do not broadcast");
}
END_TEST

TEST_SUITE(select, TEST_KERNELS) {
    tcase_add_loop_test(tests, indices_lists_and_ranges, 0, TEST_TYPES);
    tcase_add_test(tests, descriptions_follow_the_indices);
    tcase_add_test(tests, colours_stay_only_in_their_places);
    tcase_add_test(tests, channels_go_by_name_unless_that_is_an_index);
    tcase_add_test(tests, indices_outside_the_image_are_refused);
}

TEST_SUITE(merge, TEST_KERNELS) {
    tcase_add_test(tests, merge_broadcasts_and_widens);
    tcase_add_test(tests, merge_describes_its_result);
}
