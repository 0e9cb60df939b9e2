/* Uses that run but are probably mistakes, and which node's numbers a node's labels have. */
#include "tests/support/dags.h"
#include "tests/unit/stacks.h"

/* Graphs read `a`, which has a pixel size but no Z step, and these. */
static const char sources[] = "nodes:\n"
                              "  a: {op: load, path: a.tif, z_step: none}\n"
                              "  stepped: {op: load, path: a.tif}\n"
                              "  soft: {op: blur, in: a, sigma: 1}\n"
                              "  planes: {op: label, in: a}\n"
                              "  volumes: {op: label, in: a, per: volume}\n";

static const char *graph_ending_in(const char *node) {
    return test_printf("%s  it: %s\n  out: {op: save, in: it, path: out.tif}\n", sources, node);
}

static const struct {
    const char *doubtful, *sound, *advice;
} doubts[] = {
    {"dilate, in: planes, size: 3", "dilate, in: a, size: 3", "`expand` or `shrink`"},
    {"tophat, in: planes, size: 3", "tophat, in: a, size: 3", "`expand` or `shrink`"},
    {"median, in: planes, size: 3", "median, in: a, size: 3", "`expand` or `shrink`"},
    {"blur, in: planes, sigma: 1", "blur, in: a, sigma: 1", "`expand` or `shrink`"},
    {"mean, in: planes, size: 3", "mean, in: a, size: 3", "`expand` or `shrink`"},
    {"convolve, in: planes, kernel: [[1]]", "convolve, in: a, kernel: [[1]]", "`expand`"},
    {"gradient, in: planes", "gradient, in: a", "`expand`"},
    {"load, path: a.tif, kind: labels", "load, path: a.tif, kind: labels, per: plane", "`per: "},
    {"project, in: planes, over: z", "project, in: volumes, over: z", "`per: volume`"},
    {"project, in: planes, over: t", "project, in: planes, over: x", "label the result"},
    {"bin, in: planes, size: {z: 2}", "bin, in: planes, size: 2, method: max", "`per: volume`"},
    {"label, in: soft", "label, in: a", "`threshold`"},
    {"split, in: soft", "split, in: a", "`threshold`"},
    {"distance, in: a, per: volume", "distance, in: stepped, per: volume", "`z_step`"},
    {"split, in: a, per: volume", "split, in: a", "`z_step`"},
    {"expand, in: volumes, distance: 2", "expand, in: planes, distance: 2", "`z_step`"},
    {"blur, in: a, sigma: 0.2nm", "blur, in: a, sigma: 0.6nm", "calibration"},
};

START_TEST(a_doubtful_use_gets_one_warning) {
    test_image stack = test_described_stack();
    test_write("a.tif", &stack);
    for (int sound = 0; sound < 2; sound++) {
        const char *node = sound ? doubts[_i].sound : doubts[_i].doubtful;
        ck_assert_int_eq(test_run(graph_ending_in(test_printf("{op: %s}", node)), ""), 0);
        const char *messages = test_messages(), *first = strstr(messages, ": it: ");
        ck_assert_msg(sound ? !first
                            : first && strstr(first, doubts[_i].advice) &&
                                  !strstr(first + 1, ": it: "),
                      "%s: %s", node, messages);
    }
}

static const char *const numberings[][2] = {
    {"expand, in: planes, distance: 2", "planes"},
    {"shrink, in: volumes, distance: 40", "volumes"},
    {"mask, in: planes, outside: volumes", "planes"},
    {"select, in: planes, t: 1", "planes"},
    {"watershed, in: volumes, seeds: planes", "planes"},
    {"merge, in: [planes, planes]", "planes"},
    {"merge, in: [planes, volumes, planes]", "it"},
    {"label, in: planes", "it"},
    {"split, in: planes", "it"},
    {"maxima, in: planes, size: 3", "it"},
    {"maxima, in: planes, prominence: 1", "it"},
};

START_TEST(labels_remember_their_numbering) {
    test_image stack = test_described_stack();
    const char *graph = test_printf(
        "nodes:\n  a: {op: load, path: a.tif}\n%s",
        strstr(graph_ending_in(test_printf("{op: %s}", numberings[_i][0])), "  planes:"));
    gp_plan *plan = test_plan(
        graph, &stack,
        &(gp_plan_options){.backend = &gp_cpu_traits, .host_budget = SIZE_MAX, .slots = 1});
    ck_assert_ptr_nonnull(plan);
    ck_assert_str_eq(plan->lowered->outputs[0].image->numbering, numberings[_i][1]);
    test_plan_free(plan);
}

START_TEST(lost_labels_are_not_sent_to_be_numbered_anew) {
    test_image labels = test_stack(TEST_SHAPE(1, 1, 1, 4, 5), GP_U32, 0);
    test_assert_refused(
        "lost: {op: math, expr: a * (a > 3)}\nout: {op: expand, in: lost, distance: 1}", &labels, 1,
        2, "use `mask`, `expand` or `shrink` on those instead");
}

TEST_SUITE(doubts, TEST_HOST) {
    tcase_add_loop_test(tests, a_doubtful_use_gets_one_warning, 0, TEST_COUNT(doubts));
    tcase_add_loop_test(tests, labels_remember_their_numbering, 0, TEST_COUNT(numberings));
    tcase_add_test(tests, lost_labels_are_not_sent_to_be_numbered_anew);
}
