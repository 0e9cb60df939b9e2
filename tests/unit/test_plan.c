#include "tests/support/checker.h"
#include "tests/support/dags.h"

#include <stdio.h>
#include <string.h>

enum { DAGS = 60, DAG_NODES = 22 };

static gp_plan_options unlimited(const gp_backend_traits *backend, int slab_planes) {
    return (gp_plan_options){.backend = backend,
                             .host_budget = SIZE_MAX,
                             .device_budget = SIZE_MAX,
                             .slab_planes = slab_planes,
                             .slots = 2};
}

static void assert_sound(const gp_plan *plan, const char *text) {
    ck_assert_msg(plan, "no plan for %.1500s", text);
    const char *fault = test_plan_fault(plan);
    ck_assert_msg(!fault, "%s, with slabs of %d, in %.1800s", fault, (int)plan->options.slab_planes,
                  text);
}

static gp_plan *plan_nodes(const char *nodes, gp_shape shape, gp_plan_options options) {
    test_image input = {.image = {.shape = shape, .dtype = GP_U16}};
    const char *text = test_printf("nodes: {n0: {op: load, path: a.tif}, %s}", nodes);
    gp_plan *plan = test_plan(text, &input, &options);
    assert_sound(plan, text);
    return plan;
}

START_TEST(random_plans_are_sound_and_tight) {
    const gp_backend_traits *backend = _i ? &gp_cuda_traits : &gp_cpu_traits;
    double ratios = 0;
    for (int seed = 0; seed < DAGS; seed++) {
        test_dag dag = test_dag_random(seed % 3, TEST_SHAPE(4, 7, 2, 40, 50), DAG_NODES);
        gp_plan_options options = unlimited(backend, (int[]){0, 1, 3, 7, 16}[seed % 5]);
        options.slots = 1 + seed % 7;
        gp_plan *plan = test_plan(dag.text, dag.inputs, &options);
        assert_sound(plan, dag.text);
        ck_assert_uint_le(plan->live_bytes, plan->arena_bytes);
        ratios += (double)plan->arena_bytes / (double)plan->live_bytes;
        /* Then under ever tighter budgets, down to the one that is refused. */
        for (options.slab_planes = 0; plan; plan = test_plan(dag.text, dag.inputs, &options)) {
            assert_sound(plan, dag.text);
            size_t host = gp_plan_host_bytes(plan, plan->slots);
            size_t device = gp_plan_device_bytes(plan, plan->slots);
            ck_assert(host <= options.host_budget && device <= options.device_budget);
            options.host_budget = options.device_budget = GP_MAX(host, device) / 3 * 2;
            test_plan_free(plan);
        }
    }
    printf("arena over live bytes, mean of %d random graphs, %s: %.4f\n", DAGS, backend->name,
           ratios / DAGS);
    fflush(stdout);
    ck_assert_double_le(ratios / DAGS, 1.10);
}
END_TEST

static const char delta_f[] = "base: {op: project, in: n0, over: z, method: mean},"
                              "d: {op: math, expr: n0 - base}, out: {op: save, in: d, path: o.tif}";

START_TEST(the_checker_sees_broken_plans) {
    gp_plan *plan = plan_nodes(delta_f, TEST_SHAPE(4, 6, 1, 8, 8),
                               unlimited(&gp_cuda_traits, _i == 5 ? 1 : 12));
    gp_pass *pass = &plan->passes[plan->pass_count - 1];
    if (_i == 0)
        for (int b = 0; b < pass->block_count; b++)
            pass->blocks[b].offset = 0;
    if (_i == 1)
        plan->stores[0].planes[1].entry = plan->stores[0].planes[0].entry;
    if (_i == 2)
        plan->launches[0] = plan->launches[plan->launch_count - 1];
    if (_i == 3)
        plan->launch_count--;
    if (_i == 4)
        plan->stores[0].planes[1].made_by = GP_NONE;
    for (int plane = 0; _i == 5 && plane < 4; plane++)
        plan->stores[0].planes[plane].free_after = GP_NONE;
    ck_assert_ptr_nonnull(test_plan_fault(plan));
    test_plan_free(plan);
}
END_TEST

START_TEST(memory_does_not_grow_with_the_pages) {
    size_t bytes[2];
    for (int i = 0; i < 2; i++) {
        gp_plan *plan = plan_nodes(delta_f, TEST_SHAPE(i ? 300 : 10, 6, 1, 64, 64),
                                   unlimited(&gp_cpu_traits, 4));
        ck_assert_int_gt(plan->pass_count, 1);
        bytes[i] = gp_plan_host_bytes(plan, plan->slots);
        test_plan_free(plan);
    }
    ck_assert_uint_eq(bytes[0], bytes[1]);
}
END_TEST

START_TEST(pages_that_nothing_needs_are_not_read) {
    gp_plan *plan =
        plan_nodes("p: {op: project, in: n0, over: z}, s: {op: select, in: p, t: [7, 2],"
                   "c: 1}, out: {op: save, in: s, path: o.tif}",
                   TEST_SHAPE(9, 5, 3, 8, 8), unlimited(&gp_cpu_traits, 0));
    ck_assert_int_eq(plan->planes_read, 2 * 5);
    test_plan_free(plan);
}
END_TEST

START_TEST(what_is_broadcast_is_computed_once) {
    gp_plan *plan = plan_nodes("s: {op: select, in: n0, t: 0}, b: {op: blur, in: s, sigma: 9},"
                               "d: {op: math, expr: n0 / b}, out: {op: save, in: d, path: o.tif}",
                               TEST_SHAPE(50, 1, 1, 8, 8), unlimited(&gp_cpu_traits, 1));
    ck_assert_int_eq(plan->planes_read, 50 + 1);
    test_plan_free(plan);
}
END_TEST

START_TEST(volumes_are_read_once_if_there_is_room_to_keep_them) {
    const char *nodes =
        "b: {op: blur, in: n0, sigma: {xy: 2, z: 1}},"
        "m: {op: threshold, in: b, method: otsu, per: volume},"
        "l: {op: label, in: m, per: volume},"
        "r: {op: measure, in: l, intensity: [n0]}, out: {op: save, in: r, path: o.csv}";
    gp_plan_options options = unlimited(_i ? &gp_cuda_traits : &gp_cpu_traits, 0);
    size_t bytes[2];
    for (int i = 0; i < 2; i++) {
        gp_plan *plan = plan_nodes(nodes, TEST_SHAPE(i ? 30 : 10, 40, 1, 512, 512), options);
        ck_assert_int_eq(plan->planes_read, (i ? 30 : 10) * 40);
        bytes[i] = (_i ? gp_plan_device_bytes : gp_plan_host_bytes)(plan, plan->slots);
        test_plan_free(plan);
    }
    ck_assert_uint_eq(bytes[0], bytes[1]);
    options.host_budget = options.device_budget = bytes[0] - 1;
    gp_plan *plan = plan_nodes(nodes, TEST_SHAPE(10, 40, 1, 512, 512), options);
    ck_assert_int_gt(plan->planes_read, 10 * 40);
    test_plan_free(plan);
}
END_TEST

START_TEST(a_projection_over_time_of_a_deep_volume_fits_a_small_budget) {
    gp_plan_options options = unlimited(&gp_cpu_traits, 0);
    options.host_budget = (size_t)10 * 256 * 256 * sizeof(double);
    test_plan_free(plan_nodes("p: {op: project, in: n0, over: t, method: mean},"
                              "out: {op: save, in: p, path: o.tif}",
                              TEST_SHAPE(20, 100, 1, 256, 256), options));
}
END_TEST

/* Windows in a row, one beside a branch, and one on channels that lie apart in the file. */
static const char *const windows[] = {
    "w: {op: blur, in: n0, sigma: {xy: 2, z: 10}}",
    "b: {op: blur, in: n0, sigma: {xy: 1, z: 2}}, w: {op: tophat, in: b, size: {xy: 9, z: 7}}",
    "m: {op: median, in: n0, size: {z: 9}}, w: {op: math, expr: n0 - m}",
    "b: {op: dilate, in: n0, size: {z: 9}}, x: {op: select, in: b, c: 0},"
    "y: {op: select, in: b, c: 1}, w: {op: math, expr: x - y}"};

START_TEST(windows_make_each_plane_once_in_any_budget_that_holds_them) {
    const char *nodes = test_printf("%s, out: {op: save, in: w, path: o.tif}", windows[_i / 2]);
    gp_shape shape = TEST_SHAPE(1, 200, 2, 256, 256);
    gp_plan_options options = unlimited(_i % 2 ? &gp_cuda_traits : &gp_cpu_traits, 400);
    gp_plan *whole = plan_nodes(nodes, shape, options);
    options.slab_planes = 0;
    options.slots = 8;
    for (size_t mib = 16; mib <= 1024; mib *= 4) {
        options.host_budget = options.device_budget = mib << 20;
        gp_plan *plan = plan_nodes(nodes, shape, options);
        ck_assert_int_eq(plan->planes_read, 400);
        ck_assert_double_eq(plan->samples_made, whole->samples_made);
        test_plan_free(plan);
    }
    test_plan_free(whole);
}
END_TEST

START_TEST(a_ring_does_not_grow_with_the_stack) {
    const char *nodes = test_printf("%s, t: {op: threshold, in: w, method: otsu, per: stack},"
                                    "out: {op: save, in: t, path: o.tif}",
                                    windows[_i]);
    size_t bytes[2];
    for (int i = 0; i < 2; i++) {
        gp_plan *plan =
            plan_nodes(nodes, TEST_SHAPE(1, i ? 600 : 200, 2, 8, 8), unlimited(&gp_cpu_traits, 4));
        bytes[i] = gp_plan_host_bytes(plan, plan->slots);
        test_plan_free(plan);
    }
    ck_assert_uint_eq(bytes[0], bytes[1]);
}
END_TEST

START_TEST(a_chain_of_reductions_takes_work_in_step_with_its_length) {
    double work[2];
    for (int i = 0; i < 2; i++) {
        const char *nodes = "x0: {op: math, expr: n0 + 0}";
        int length = i ? 160 : 40;
        for (int k = 0; k < length; k++)
            nodes = test_printf("%s, p%d: {op: project, in: x%d, over: z},"
                                "x%d: {op: math, expr: x%d - p%d}",
                                nodes, k, k, k + 1, k, k);
        gp_plan *plan =
            plan_nodes(test_printf("%s, s: {op: save, in: x%d, path: o.tif}", nodes, length),
                       TEST_SHAPE(1, 5, 1, 4, 4), unlimited(&gp_cpu_traits, 0));
        work[i] = plan->samples_made;
        test_plan_free(plan);
    }
    ck_assert_double_lt(work[1], 4.5 * work[0]);
}
END_TEST

START_TEST(a_volume_too_deep_for_the_gpu_is_left_to_the_cpu) {
    const char *text = "nodes: {a: {op: load, path: a.tif}, b: {op: label, in: a, per: volume},"
                       "c: {op: save, in: b, path: o.tif}}";
    gp_status status;
    gp_graph *graph = gp_graph_parse("g.yaml", text, strlen(text), NULL, NULL, &status);
    ck_assert_ptr_nonnull(graph);
    gp_image images[3] = {{.shape = TEST_SHAPE(1, GP_MAX_GPU_ITEMS + 1, 1, 2, 2)}};
    gp_plan_options options = unlimited(&gp_cuda_traits, 0);
    gp_program *program = gp_program_lower(graph, images, &(gp_lower_options){0}, NULL, &status);
    gp_error error;
    ck_assert_ptr_null(gp_plan_create(program, &options, &error));
    ck_assert_int_eq(error.status, GP_FAILED);
    ck_assert_ptr_nonnull(strstr(error.text, "--backend cpu"));
    gp_program_free(program);
    gp_graph_free(graph);
}
END_TEST

TEST_SUITE(plan, TEST_HOST) {
    tcase_add_loop_test(tests, random_plans_are_sound_and_tight, 0, 2);
    tcase_add_loop_test(tests, the_checker_sees_broken_plans, 0, 6);
    tcase_add_test(tests, a_volume_too_deep_for_the_gpu_is_left_to_the_cpu);
    tcase_add_loop_test(tests, windows_make_each_plane_once_in_any_budget_that_holds_them, 0,
                        2 * TEST_COUNT(windows));
    tcase_add_loop_test(tests, a_ring_does_not_grow_with_the_stack, 0, TEST_COUNT(windows));
    tcase_add_test(tests, a_chain_of_reductions_takes_work_in_step_with_its_length);
    tcase_add_test(tests, memory_does_not_grow_with_the_pages);
    tcase_add_test(tests, pages_that_nothing_needs_are_not_read);
    tcase_add_test(tests, what_is_broadcast_is_computed_once);
    tcase_add_loop_test(tests, volumes_are_read_once_if_there_is_room_to_keep_them, 0, 2);
    tcase_add_test(tests, a_projection_over_time_of_a_deep_volume_fits_a_small_budget);
}
