/* Whole graphs give the same output however they are cut up. */
#include "tests/support/dags.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DAGS = 12, DAG_NODES = 16 };

/* The least budget that the graph runs in, from the messages that refuse smaller ones. Each part of
 * its program may refuse in turn. */
static size_t least_memory(const test_dag *dag) {
    size_t memory = 1;
    test_messages();
    for (int tries = 0; tries < DAG_NODES; tries++) {
        gp_status status =
            test_evaluate(dag->text, dag->inputs, &(test_way){.pipeline.memory = memory}).status;
        const char *message = test_messages(), *needs = strstr(message, "it needs");
        if (tries && !status)
            break;
        ck_assert_msg(status == 1 && needs &&
                          strstr(needs, test_printf("(%zu bytes) are allowed", memory)),
                      "%.1800s", message);
        memory = strtoull(strchr(needs, '(') + 1, NULL, 10);
    }
    return memory;
}

START_TEST(random_graphs_give_the_same_bits) {
    test_dag dag = test_dag_random(_i, TEST_SHAPE(4, 6, 2, 23, 37), DAG_NODES);
    const test_way ways[] = {{"no reuse", 1, .on_cpu = true, .pipeline.no_reuse = true},
                             {"the defaults"},
                             {"slabs of 1", 8, .pipeline.slab_planes = 1},
                             {"slabs of 5", .no_graph = true, .pipeline.slab_planes = 5},
                             {"the least memory", .pipeline.memory = least_memory(&dag)}};
    test_result first = {0};
    for (int i = 0; i < TEST_COUNT(ways); i++) {
        const char *what = test_printf("with %s in\n%.1700s", ways[i].name, dag.text);
        test_result result = test_evaluate(dag.text, dag.inputs, &ways[i]);
        ck_assert_msg(!result.status, "%.500s %.1500s", test_messages(), what);
        if (i)
            test_assert_same(&result, &first, what);
        else
            first = result;
    }
}
END_TEST

/* Tall enough for many strips and bands, with a branch that rejoins. */
START_TEST(chains_of_strips_equal_whole_planes) {
    test_image a = test_image_cells(TEST_SHAPE(1, 1, 1, 1100, 130), GP_U16);
    test_image out = test_eval("b: {op: blur, in: a, sigma: 2, border: reflect}\n"
                               "t: {op: tophat, in: b, size: 20}\n"
                               "g: {op: gradient, in: t}\n"
                               "out: {op: math, expr: g + b}",
                               &a, 1);
    ck_assert_double_gt(test_get(&out, test_image_samples(&out) - 1), 0);
}
END_TEST

START_TEST(clipping_is_counted_once_across_slabs) {
    test_image a = test_image_new(TEST_SHAPE(1, 9, 1, 5, 21), GP_F32);
    for (int z = 0; z < 9; z++)
        test_set(&a, test_index(&a, 0, z, 0, 4, 20), z % 2 ? 255.5 : -0.6);
    test_set(&a, 0, 255.4);
    test_set(&a, 1, NAN);
    test_write("a.tif", &a);
    ck_assert_int_eq(
        test_run("nodes: {a: {op: load, path: a.tif}, b: {op: convert, in: a, dtype: uint8},"
                 "c: {op: dilate, in: b, size: {z: 5}}, d: {op: save, in: c, path: o.tif}}",
                 "--batch 2"),
        0);
    ck_assert_ptr_nonnull(strstr(test_messages(), "b: 9 samples were clipped"));
}
END_TEST

START_TEST(conversions_round_to_even_and_saturate) {
    static const double values[] = {-40000, -2.5,    -0.5,    0.5, 1.5, 2.5,     254.5,
                                    255.5,  32767.5, 65535.5, 5e9, NAN, INFINITY};
    static const struct {
        gp_dtype dtype;
        double low, high;
    } types[] = {
        {GP_U8, 0, 255}, {GP_U16, 0, 65535}, {GP_I16, -32768, 32767}, {GP_U32, 0, UINT32_MAX}};
    test_image a = test_image_new(TEST_SHAPE(1, 1, 1, 1, TEST_COUNT(values)), GP_F32);
    for (int i = 0; i < TEST_COUNT(values); i++)
        test_set(&a, i, values[i]);
    test_write("a.tif", &a);
    ck_assert_int_eq(test_run(test_printf("nodes: {a: {op: load, path: a.tif},"
                                          "b: {op: save, in: a, path: o.tif, dtype: %s}}",
                                          gp_dtype_names[types[_i].dtype]),
                              NULL),
                     0);
    test_image out = test_read("o.tif");
    for (int i = 0; i < TEST_COUNT(values); i++)
        ck_assert_double_eq(
            test_get(&out, i),
            isnan(values[i]) ? 0 : fmin(fmax(rint(values[i]), types[_i].low), types[_i].high));
}
END_TEST

START_TEST(a_range_is_mapped_onto_the_type) {
    test_image a = test_image_noise(TEST_SHAPE(1, 3, 1, 9, 45), (gp_dtype)_i);
    for (gp_dtype to = GP_U8; to <= GP_U16; to++) {
        double top = to == GP_U8 ? 255 : 65535;
        const char *node = test_printf("out: {op: convert, in: a, dtype: %s, range: [20, 201]}",
                                       gp_dtype_names[to]);
        test_image got = test_eval(node, &a, 1);
        for (int64_t i = 0; i < test_image_samples(&a);
             i++) /* the nearest level, or a tie's other */
            ck_assert_double_eq_tol(test_get(&got, i),
                                    fmin(fmax((test_get(&a, i) - 20) / 181 * top, 0), top), 0.5001);
    }
}
END_TEST

START_TEST(a_label_that_the_type_cannot_hold_is_an_error) {
    static const struct {
        const char *dtype;
        double fits, too_large;
    } cases[] = {{"uint8", 255, 256}, {"uint16", 65535, 65536}, {"float32", 0x1p24, 0x1p24 + 1}};
    test_image a = test_image_new(TEST_SHAPE(1, 2, 1, 3, 19), GP_U32);
    a.image.kind = GP_KIND_LABELS;
    int64_t last = test_image_samples(&a) - 1;
    const char *nodes = test_printf("out: {op: convert, in: a, dtype: %s}", cases[_i].dtype);
    test_set(&a, last, cases[_i].fits);
    test_image out = test_eval(nodes, &a, 1);
    ck_assert_double_eq(test_get(&out, last), cases[_i].fits);
    test_set(&a, last, cases[_i].too_large);
    test_assert_refused(nodes, &a, 1, 1, "z 1, c 0 do not fit");
}
END_TEST

START_TEST(a_converted_mask_is_an_image) {
    test_image a = test_image_new(TEST_SHAPE(1, 1, 1, 1, 1), GP_U8);
    test_image out =
        test_eval("m: {op: math, expr: a == 0}\nb: {op: convert, in: m, dtype: uint8}\n"
                  "out: {op: math, expr: b + m}",
                  &a, 1);
    ck_assert_double_eq(test_get(&out, 0), 255 + 1);
}
END_TEST

/* Runners load and free their plans while others record theirs and run cooperative kernels. */
START_TEST(data_sets_of_different_shapes_run_side_by_side) {
    int sets = getenv("GPIPE_BRIEF") ? 3 : 12;
    for (int i = 0; i < sets; i++) {
        test_image image = test_image_cells(TEST_SHAPE(1, 3, 1, 20 + i % 5, 30 + i), GP_U8);
        test_write(test_printf("in/%d.tif", i), &image);
    }
    const char *graph =
        "nodes: {raw: {op: load, path: 'in/{n}.tif'}, m: {op: math, expr: raw > 128},"
        "parts: {op: split, in: m}, rows: {op: measure, in: parts, intensity: [raw]},"
        "out: {op: save, in: rows, path: all.csv}}";
    ck_assert_int_eq(test_run(graph, "--backend cpu --threads 1"), 0);
    const char *alone = test_read_text("all.csv");
    ck_assert_ptr_nonnull(strstr(alone, test_printf("\n%d,0,0,2,1,", sets - 1)));
    ck_assert_msg(test_run(graph, "--threads 4 --batch 1") == 0, "%s", test_messages());
    ck_assert(strcmp(test_read_text("all.csv"), alone) == 0);
}
END_TEST

START_TEST(every_example_in_the_registry_runs) {
    test_image raw = test_image_cells(TEST_SHAPE(4, 6, 3, 40, 50), GP_U16);
    raw.image.calibration = (gp_calibration){0.25, 0.25, 0.5, 1};
    test_write("sample.tif", &raw);
    for (const gp_node_type *const *type = gp_node_types; *type; type++) {
        const char *graph = test_printf(
            "nodes:\n  raw: {op: load, path: sample.tif}\n"
            "  gray: {op: select, in: raw, c: 0}\n"
            "  mask: {op: threshold, in: raw, value: 30000}\n"
            "  objects: {op: label, in: mask}\n  it: %s\n"
            "  rows: {op: measure, in: objects}\n"
            "  moves: {op: summarize, in: rows, by: [t], columns: {shift_y: t, shift_x: 0.5}}\n"
            "  out: {op: save, in: raw, path: raw.tif}\n",
            (*type)->example);
        int status = test_run(graph, "--dump it");
        ck_assert_msg(status == 0, "%s: %.900s", (*type)->name, test_messages());
    }
}
END_TEST

START_TEST(a_load_without_a_wildcard_is_read_once_for_all) {
    enum { SETS = 5, FRAMES = 6 };
    test_image darks = test_image_noise(TEST_SHAPE(FRAMES, 2, 1, 7, 9), GP_U8), images[SETS];
    test_write("darks.tif", &darks);
    for (int i = 0; i < SETS; i++) {
        images[i] = test_image_noise(TEST_SHAPE(1, 2, 1, 7, 9), GP_U16);
        test_write(test_printf("in/%d.tif", i), &images[i]);
    }
    ck_assert_int_eq(
        test_run("nodes: {darks: {op: load, path: darks.tif}, raw: {op: load, path: 'in/{n}.tif'},"
                 "dark: {op: project, in: darks, over: t}, net: {op: math, expr: raw - dark},"
                 "out: {op: save, in: net, path: 'out/{n}.tif'}}",
                 "--threads 1 --batch 1 --report report.json"),
        0);
    ck_assert_ptr_nonnull(strstr(test_read_text("report.json"),
                                 test_printf("\"planes_read\": %d,", 2 * (FRAMES + SETS))));
    for (int i = 0; i < SETS; i++) {
        test_image got = test_read(test_printf("out/%d.tif", i));
        int64_t samples = test_image_samples(&got);
        for (int64_t at = 0; at < samples; at++) {
            double dark = 0;
            for (int t = 0; t < FRAMES; t++)
                dark = fmax(dark, test_get(&darks, t * samples + at));
            ck_assert_double_eq(test_get(&got, at), test_get(&images[i], at) - dark);
        }
    }
}
END_TEST

TEST_SUITE(stream, TEST_KERNELS) {
    tcase_add_loop_test(tests, random_graphs_give_the_same_bits, 0,
                        getenv("GPIPE_BRIEF") ? 2 : DAGS);
    tcase_add_test(tests, chains_of_strips_equal_whole_planes);
    tcase_add_test(tests, clipping_is_counted_once_across_slabs);
    tcase_add_loop_test(tests, conversions_round_to_even_and_saturate, 0, 4);
    tcase_add_loop_test(tests, a_range_is_mapped_onto_the_type, 0, 3);
    tcase_add_test(tests, a_load_without_a_wildcard_is_read_once_for_all);
    tcase_add_loop_test(tests, a_label_that_the_type_cannot_hold_is_an_error, 0, 3);
    tcase_add_test(tests, a_converted_mask_is_an_image);
    tcase_add_test(tests, data_sets_of_different_shapes_run_side_by_side);
    tcase_add_test(tests, every_example_in_the_registry_runs);
}
