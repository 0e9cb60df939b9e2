/* Graphs give the same output in tiles as in one piece, and the plan of each tile is sound. */
#include "tests/support/dags.h"

#include <stdlib.h>
#include <string.h>

enum { DAGS = 10, DAG_NODES = 14, SIDE = 8 };

static void assert_same_in_tiles(const char *text, const test_image *inputs, int side) {
    const char *what = test_printf("in tiles of %d in\n%.1700s", side, text);
    test_result whole = test_evaluate(text, inputs, &(test_way){.on_cpu = true});
    const char *warnings = test_messages();
    ck_assert_msg(!whole.status, "%.500s %.1500s", warnings, what);
    test_result cut =
        test_evaluate(text, inputs, &(test_way){NULL, 3, .pipeline.brick_side = side});
    ck_assert_msg(!cut.status, "%.500s %.1500s", test_messages(), what);
    test_assert_same(&cut, &whole, what);
    ck_assert_int_gt(cut.most_tiles, 1);
}

START_TEST(random_graphs_give_the_same_bits) {
    test_dag dag = test_dag_random(_i, TEST_SHAPE(3, 5, 2, 27, 141), DAG_NODES);
    assert_same_in_tiles(dag.text, dag.inputs, SIDE);
}
END_TEST

/* Each with the nodes that it reads, on planes so large that a margin covers only a part. */
static const char *const far_reaching[] = {
    "out: {op: split, in: mask, size: 21, per: volume}",
    "out: {op: split, in: mask, size: 31}",
    "out: {op: skeleton, in: mask}",
    "out: {op: distance, in: mask, per: volume}",
    "tops: {op: maxima, in: soft, size: 151}, out: {op: watershed, in: a, seeds: tops}",
    "out: {op: expand, in: objects, distance: 37}",
    "out: {op: mean, in: soft, size: {y: 45, x: 7}}",
    "out: {op: tophat, in: a, size: {y: 6, x: 171}}",
    "out: {op: overlay, in: a, outlines: objects, numbers: true}",
    "out: {op: canny, in: soft, low: 1, high: 400}",
    "out: {op: project, in: soft, over: xy, method: std}",
    "out: {op: project, in: soft, over: [y, z], method: mean}",
    "out: {op: bin, in: soft, size: {y: 7, x: 3, z: 2}}",
    "out: {op: select, in: soft, y: '3:150:4', x: [280, 2, 2, 3, 130]}",
};

START_TEST(what_reaches_far_gives_the_same_bits) {
    test_image a = test_image_noise(TEST_SHAPE(1, 3, 1, 203, 331), GP_U16);
    const char *text =
        test_printf("nodes: {a: {op: load, path: a.tif}, soft: {op: blur, in: a, sigma: "
                    "{xy: 9, z: 1}}, mask: {op: threshold, in: soft, method: mean, "
                    "per: volume}, objects: {op: label, in: mask, per: plane}, %s, "
                    "saved: {op: save, in: out, path: out.tif}}",
                    far_reaching[_i]);
    assert_same_in_tiles(text, &a, 4 * SIDE);
}
END_TEST

START_TEST(clipping_is_counted_once_across_tiles) {
    test_image a = test_image_noise(TEST_SHAPE(1, 2, 1, 40, 150), GP_U8);
    const char *text =
        "nodes: {a: {op: load, path: a.tif}, b: {op: gradient, in: a}, c: {op: convert, "
        "in: b, dtype: uint8}, d: {op: dilate, in: c, size: 5}, e: {op: threshold, in: "
        "d, method: otsu, per: plane}, f: {op: save, in: e, path: f.tif}}";
    ck_assert_int_eq(test_evaluate(text, &a, &(test_way){0}).status, GP_OK);
    const char *whole = test_messages();
    ck_assert_ptr_nonnull(strstr(whole, "samples were clipped"));
    ck_assert_int_eq(test_evaluate(text, &a, &(test_way){.pipeline.brick_side = SIDE}).status,
                     GP_OK);
    ck_assert_str_eq(test_messages(), whole);
}
END_TEST

TEST_SUITE(tiles, TEST_KERNELS) {
    int dags = getenv("GPIPE_LARGE") ? 30 * DAGS : DAGS;
    tcase_add_loop_test(tests, random_graphs_give_the_same_bits, 0, dags);
    tcase_add_loop_test(tests, what_reaches_far_gives_the_same_bits, 0, TEST_COUNT(far_reaching));
    tcase_add_test(tests, clipping_is_counted_once_across_tiles);
}
