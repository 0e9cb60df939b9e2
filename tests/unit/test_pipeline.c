/* Sources and sinks in memory, plans that are kept, and what a thread carries. */
#include "engine/base/json.h"
#include "engine/base/system.h"
#include "engine/stream/memory.h"
#include "tests/support/evaluate.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>

static gp_error error;

START_TEST(an_array_serves_any_rectangle_with_any_strides) {
    test_image a = test_image_noise(TEST_SHAPE(2, 1, 3, 6, 7), GP_U16);
    gp_image flipped = {TEST_SHAPE(2, 4, 3, 7, 6), GP_U16};
    gp_array array = gp_array_packed(&a.image, (uint16_t *)a.data + 6);
    array.stride_bytes[GP_Z] = 0;
    array.stride_bytes[GP_X] = array.stride_bytes[GP_Y];
    array.stride_bytes[GP_Y] = -2;
    gp_array_source source = gp_array_source_of(&flipped, array);
    uint16_t got[3][5] = {{0}};
    gp_patch patch = {1, 3, 2, 2, 1, 3, 4, got, sizeof got[0]};
    ck_assert(source.source.read(&source.source, &patch, 1, NULL, &error));
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 5; x++)
            ck_assert_double_eq(got[y][x],
                                x < 4 ? test_get(&a, test_index(&a, 1, 0, 2, 1 + x, 4 - y)) : 0);
}
END_TEST

START_TEST(a_table_in_memory_keeps_its_own_texts) {
    const gp_schema schema = {(gp_column[]){{"well", GP_COLUMN_TEXT}, {"n"}}, 2};
    gp_table_sink table = gp_table_sink_of(&schema);
    char well[] = "A1";
    for (int i = 0; i < 3; i++, well[1]++)
        ck_assert(table.sink.append(
            &table.sink, &(gp_rows){&schema, (gp_cell[]){{.text = well}, {i}}, 1}, &error));
    ck_assert_int_eq(table.rows.count, 3);
    ck_assert_str_eq(table.rows.cells[2].text, "A2");
    ck_assert_double_eq(table.rows.cells[5].number, 2);
    gp_sink_close(&table.sink);
}
END_TEST

static gp_text events;

typedef struct {
    gp_sink sink;
    char name;
    const char *fails; /* the event that does, or NULL */
} scripted_sink;

static bool note_event(gp_sink *sink, const char *event, gp_error *failure) {
    const scripted_sink *own = (scripted_sink *)sink;
    gp_text_printf(&events, "%s %c, ", event, own->name);
    return !own->fails || strcmp(own->fails, event) != 0 || gp_fail(failure, GP_FAILED, "no");
}

static bool finish(gp_sink *sink, gp_error *failure) {
    return note_event(sink, "finish", failure);
}

static bool commit(gp_sink *sink, gp_error *failure) {
    return note_event(sink, "commit", failure);
}

static void retract(gp_sink *sink) {
    note_event(sink, "retract", &error);
}

/* Of the three, p is like a pipe. */
START_TEST(sinks_commit_together_or_not_at_all) {
    static const struct {
        int sink;
        const char *fails, *then;
    } cases[] = {{0, NULL, "commit p, commit a, commit b, "},
                 {2, "finish", ""},
                 {1, "commit", "commit p, "},
                 {2, "commit", "commit p, commit a, commit b, retract a, "}};
    scripted_sink own[] = {{{.finish = finish, commit, retract}, 'a'},
                           {{.finish = finish, commit}, 'p'},
                           {{.finish = finish, commit, retract}, 'b'}};
    own[cases[_i].sink].fails = cases[_i].fails;
    gp_sink *sinks[] = {&own[0].sink, NULL, &own[1].sink, &own[2].sink};
    ck_assert(gp_sinks_commit(sinks, TEST_COUNT(own) + 1, &error) == !cases[_i].fails);
    ck_assert_str_eq(events.data, test_printf("finish a, finish p, finish b, %s", cases[_i].then));
    gp_text_free(&events);
}
END_TEST

typedef struct {
    const gp_plan *plan;
    const gp_stream *stream;
} kept;

static kept run_shape(gp_pipeline *pipeline, gp_shape shape) {
    test_image a = test_image_noise(shape, GP_U8);
    gp_array_source source = gp_array_source_of(&a.image, gp_array_packed(&a.image, a.data));
    gp_source *sources[3] = {&source.source};
    gp_sink *dropped = NULL;
    gp_ticket ticket = {test_log(), test_log()};
    ck_assert(!gp_pipeline_lower(pipeline, sources, &ticket) &&
              !gp_pipeline_plan(pipeline, (gp_placement){&gp_cpu_traits, 2}, &ticket) &&
              gp_pipeline_run(pipeline, &ticket, &(gp_stream_io){sources, &dropped}, NULL, &error));
    kept found = {ticket.plan, ticket.stream};
    gp_pipeline_release(pipeline, &ticket);
    ck_assert_ptr_nonnull(strstr(test_messages(), "warning: "));
    return found;
}

START_TEST(a_pipeline_keeps_plans_and_repeats_their_warnings) {
    const char *text = "nodes: {a: {op: load, path: a.tif}, b: {op: project, in: a, over: t},"
                       "c: {op: save, in: b, path: o.tif}}";
    gp_status status;
    gp_graph *graph = gp_graph_parse("g.yaml", text, strlen(text), NULL, NULL, &status);
    gp_context *context = gp_context_create(&(gp_context_options){2}, &error);
    gp_pipeline *pipeline = gp_pipeline_create(context, graph, &(gp_pipeline_options){0}, &error);
    kept first = run_shape(pipeline, TEST_SHAPE(1, 3, 1, 5, 5));
    kept other = run_shape(pipeline, TEST_SHAPE(1, 3, 1, 5, 6));
    kept again = run_shape(pipeline, TEST_SHAPE(1, 3, 1, 5, 5));
    ck_assert(first.plan != other.plan && again.plan == first.plan && again.stream == first.stream);
    for (int width = 7; width < 40; width++) /* more shapes than are kept */
        run_shape(pipeline, TEST_SHAPE(1, 3, 1, 5, width));
    gp_pipeline_free(pipeline);
    gp_context_free(context);
    gp_graph_free(graph);
}
END_TEST

static gp_cancel_flag cancel;
static double cancelled_at;

static void *cancel_soon(void *unused) {
    poll(NULL, 0, 100);
    cancelled_at = gp_seconds();
    cancel = true;
    return unused;
}

/* All is one launch, of several seconds. */
START_TEST(cancelling_is_noticed_within_a_launch) {
    static const char *const slow[] = {
        "b: {op: median, in: a, size: {xy: 31, z: 9}}, m: {op: math, expr: b > 0},"
        "c: {op: label, in: m, per: volume}",
        "m: {op: math, expr: a > 400}, b: {op: distance, in: m, per: volume},"
        "d: {op: math, expr: b + a}, s: {op: label, in: m, per: volume},"
        "w: {op: watershed, in: d, seeds: s}, c: {op: split, in: w, per: volume}"};
    test_image a = test_image_noise(TEST_SHAPE(1, 128, 1, 256, 256), GP_F32);
    pthread_t thread;
    cancel = false;
    pthread_create(&thread, NULL, cancel_soon, NULL);
    const char *text = test_printf(
        "nodes: {a: {op: load, path: a.tif}, %s, out: {op: save, in: c, path: o.tif}}", slow[_i]);
    test_result result = test_evaluate(text, &a, &(test_way){.threads = 1, .cancel = &cancel});
    double ended_at = gp_seconds();
    pthread_join(thread, NULL);
    ck_assert_str_eq(test_messages(), "interrupted\n");
    ck_assert_int_eq(result.status, GP_FAILED);
    ck_assert_double_lt(ended_at - cancelled_at, 1);
}
END_TEST

START_TEST(json_nests_on_lines_or_on_one) {
    gp_text out = {0};
    gp_json json = {&out};
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_array(&json, "none", GP_JSON_LINES);
    gp_json_end(&json);
    gp_json_array(&json, "a\"", GP_JSON_ONE_LINE);
    gp_json_number(&json, NULL, 0.1);
    gp_json_object(&json, NULL, GP_JSON_LINES);
    gp_json_integer(&json, "n", INT64_MAX);
    gp_json_string(&json, "s", "\xB5\n");
    gp_json_end(&json);
    gp_json_end(&json);
    gp_json_bool(&json, "b", true);
    gp_json_end(&json);
    ck_assert_str_eq(out.data,
                     "{\n  \"none\": [],\n  \"a\\\"\": [0.1, {\"n\": 9223372036854775807, "
                     "\"s\": \"\\u00b5\\u000a\"}],\n  \"b\": true\n}");
    gp_text_free(&out);
}
END_TEST

TEST_SUITE(pipeline, TEST_HOST) {
    tcase_add_test(tests, an_array_serves_any_rectangle_with_any_strides);
    tcase_add_test(tests, a_table_in_memory_keeps_its_own_texts);
    tcase_add_loop_test(tests, sinks_commit_together_or_not_at_all, 0, 4);
    tcase_add_test(tests, a_pipeline_keeps_plans_and_repeats_their_warnings);
    tcase_add_loop_test(tests, cancelling_is_noticed_within_a_launch, 0, 2);
    tcase_add_test(tests, json_nests_on_lines_or_on_one);
}
