/* What only C can do to the library, and its threads for the sanitizers. See also tests/python. */
#include "engine/api/gpipe.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <string.h>

enum { SIDE = 300, THREADS = 6 };

static const char text[] = "params: {size: 3}\n"
                           "nodes:\n"
                           "  raw: {op: load, path: raw.tif}\n"
                           "  wide: {op: dilate, in: raw, size: $size}\n"
                           "  rows: {op: stats, in: wide, statistics: [sum]}\n";

static const uint8_t dot[SIDE][SIDE] = {[9][9] = 1};

static gpipe_graph *new_graph(const char *parameter) {
    return gpipe_graph_new(NULL, text, strlen(text), (const char *[]){parameter, NULL});
}

static gpipe_image image_of_dot(int rows) {
    return (gpipe_image){sizeof(gpipe_image), (void *)dot, GPIPE_UINT8, 2, "yx", {rows, SIDE}};
}

static gpipe_run *new_run(gpipe_graph *graph, const gpipe_image *image) {
    gpipe_run *run = gpipe_run_new(graph);
    gpipe_set(run, "memory", "1M");
    gpipe_bind_image(run, "raw", image);
    gpipe_want(run, "wide", NULL);
    gpipe_want(run, "rows", NULL);
    return run;
}

static double sum_of(gpipe_run *run) {
    gpipe_column column = {sizeof column};
    gpipe_wait(run, -1);
    for (int i = 0; gpipe_get_column(run, "rows", i, &column); i++)
        if (strcmp(column.name, "sum") == 0)
            return column.numbers[0];
    return -1;
}

START_TEST(a_run_outlives_its_graph_and_samples_their_run) {
    gpipe_graph *graph = new_graph("size: {x: 5, y: 3}");
    gpipe_image image = image_of_dot(SIDE), wide = {sizeof wide}, again = {sizeof again};
    gpipe_run *run = new_run(graph, &image);
    gpipe_graph_free(graph);
    ck_assert(!gpipe_take_image(run, "wide", &wide));
    ck_assert_double_eq(sum_of(run), 15);
    ck_assert(!gpipe_error(run) && !gpipe_warning(run, 0) && gpipe_progress(run) == 1);
    ck_assert(gpipe_take_image(run, "wide", &wide) && gpipe_take_image(run, "wide", &again));
    ck_assert(!again.data && !gpipe_take_image(run, "rows", &again));
    gpipe_run_free(run);
    ck_assert_int_eq(((uint8_t *)wide.data)[10 * wide.strides[3] + 11], 1);
    gpipe_free(wide.data);
}
END_TEST

START_TEST(numbers_outlive_their_run_once_taken) {
    gpipe_graph *graph = new_graph(NULL);
    gpipe_image image = image_of_dot(SIDE);
    gpipe_run *run = new_run(graph, &image);
    gpipe_column column = {sizeof column};
    ck_assert(!gpipe_take_numbers(run, "rows", 0));
    ck_assert_int_eq(gpipe_wait(run, -1), GPIPE_OK);
    int sum = 0;
    while (gpipe_get_column(run, "rows", sum, &column) && strcmp(column.name, "sum") != 0)
        sum++;
    double *numbers = gpipe_take_numbers(run, "rows", sum);
    ck_assert(gpipe_get_column(run, "rows", sum, &column) && !column.numbers && column.rows == 1);
    ck_assert(!gpipe_take_numbers(run, "rows", sum) && !gpipe_take_numbers(run, "rows", -1));
    ck_assert(!gpipe_take_numbers(run, "rows", sum + 1) && !gpipe_take_numbers(run, "wide", 0));
    gpipe_run_free(run);
    gpipe_graph_free(graph);
    ck_assert_double_eq(numbers[0], 9);
    gpipe_free(numbers);
}
END_TEST

static void assert_refused(gpipe_graph *graph, const gpipe_image *image, gpipe_status status,
                           const char *words) {
    gpipe_run *run = new_run(graph, image);
    ck_assert_int_eq(gpipe_wait(run, -1), status);
    ck_assert_msg(strstr(gpipe_error(run), words), "%s", gpipe_error(run));
    ck_assert_double_eq(sum_of(run), -1);
    gpipe_run_free(run);
    gpipe_graph_free(graph);
}

START_TEST(waiting_reports_whatever_went_wrong_before) {
    gpipe_image image = image_of_dot(SIDE);
    assert_refused(NULL, &image, GPIPE_FAILED, "out of memory");
    assert_refused(gpipe_graph_new("absent.yaml", NULL, 0, NULL), &image, GPIPE_FAILED, "absent");
    assert_refused(gpipe_graph_new(NULL, NULL, 9, NULL), &image, GPIPE_INVALID, "empty");
    assert_refused(new_graph("size"), &image, GPIPE_INVALID, "expected name=value");
    assert_refused(new_graph(NULL), NULL, GPIPE_INVALID, "`size`");
    image.data = NULL;
    assert_refused(new_graph(NULL), &image, GPIPE_INVALID, "no data");
    image.axes = NULL;
    assert_refused(new_graph(NULL), &image, GPIPE_INVALID, "axes");
    image.type = 0;
    assert_refused(new_graph(NULL), &image, GPIPE_INVALID, "type");
}
END_TEST

START_TEST(structs_of_other_releases) {
    struct {
        gpipe_image image;
        int64_t later;
    } longer = {image_of_dot(SIDE)};
    gpipe_graph *graph = new_graph(NULL);
    const size_t sizes[] = {sizeof longer, offsetof(gpipe_image, strides)};
    for (int i = 0; i < TEST_COUNT(sizes); i++) {
        longer.image.size = sizes[i];
        longer.image.on_gpu = i;
        gpipe_run *run = new_run(graph, &longer.image);
        ck_assert_double_eq(sum_of(run), 9);
        gpipe_image wide = {offsetof(gpipe_image, shape), .shape = {7}};
        ck_assert(gpipe_take_image(run, "wide", &wide) && wide.shape[0] == 7);
        gpipe_free(wide.data);
        gpipe_run_free(run);
    }
    longer.image.size = sizeof longer;
    longer.later = 1;
    assert_refused(graph, &longer.image, GPIPE_INVALID, "later gpipe");
}
END_TEST

/* Returns NULL if a sum was wrong. Every third run is given up at once. */
static void *run_many(void *graph) {
    bool ok = true;
    for (int i = 0; i < 30; i++) {
        gpipe_image image = image_of_dot(i % 2 ? SIDE : 20 + i);
        gpipe_run *run = new_run(graph, &image);
        gpipe_set(run, "threads", i % 5 ? "3" : "2");
        gpipe_wait(run, 0);
        ok &= i % 3 == 0 || sum_of(run) == 9;
        gpipe_run_free(run);
    }
    return ok ? graph : NULL;
}

START_TEST(threads_share_a_graph_and_a_budget) {
    gpipe_graph *graph = new_graph(NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many, graph), 0);
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        ck_assert_ptr_nonnull(result);
    }
    gpipe_graph_free(graph);
}
END_TEST

TEST_SUITE(library, TEST_HOST) {
    tcase_add_test(tests, a_run_outlives_its_graph_and_samples_their_run);
    tcase_add_test(tests, numbers_outlive_their_run_once_taken);
    tcase_add_test(tests, waiting_reports_whatever_went_wrong_before);
    tcase_add_test(tests, structs_of_other_releases);
    tcase_add_test(tests, threads_share_a_graph_and_a_budget);
}
