/* Host steps and windows along T, through nodes that exist only here. */
#include "kernels/copy/copy.h"
#include "nodes/common.h"
#include "tests/support/dags.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_port in;
    int64_t n;
} probe_params;

static const gp_param params[] = {
    GP_PARAM_IN(probe_params, "A uint16 image."),
    {.name = "n", .kind = GP_PARAM_INT, .offset = offsetof(probe_params, n), .fallback = "0"},
    {0}};

static int64_t plane_samples(const gp_call *call) {
    return (int64_t)call->out.height * call->out.width;
}

/* The sum of all planes so far. It fails at the frame that `n` names, unless that is 0. */
static bool accumulate(const gp_call *call, void *state, gp_error *error) {
    uint16_t **sums = state;
    if (!*sums && !(*sums = calloc((size_t)plane_samples(call), sizeof **sums)))
        return gp_fail_memory(error);
    for (int item = 0; item < *call->items.count; item++) {
        int64_t fails_at = *(const int64_t *)call->args;
        if (fails_at && call->items.at[item].t == fails_at)
            return gp_fail(error, GP_FAILED, "frame %d is bad", (int)fails_at);
        const uint16_t *in = gp_view_row(&call->in[0], item, 0);
        uint16_t *out = gp_view_row(&call->out, item, 0);
        for (int64_t i = 0; i < plane_samples(call); i++)
            out[i] = (*sums)[i] += in[i];
    }
    return true;
}

static void free_sums(void *state) {
    free(*(uint16_t **)state);
}

/* The sum over the window, with each plane weighted by its place in the map. */
static bool weigh(const gp_call *call, void *state, gp_error *error) {
    (void)state, (void)error;
    const gp_view *in = &call->in[0];
    for (int item = 0; item < *call->items.count; item++) {
        uint16_t *out = gp_view_row(&call->out, item, 0);
        memset(out, 0, (size_t)call->out.plane_bytes);
        for (int k = 0; k < in->span && gp_view_entry(in, item, k) >= 0; k++)
            for (int64_t i = 0; i < plane_samples(call); i++)
                out[i] += (k + 1) * ((const uint16_t *)gp_view_reached(in, item, k))[i];
    }
    return true;
}

static gp_step_spec step_of(gp_builder *builder, const probe_params *p) {
    const gp_value *in = gp_input(builder, p->in);
    return (gp_step_spec){
        .out = in->image, .in = {{in}}, .inputs = 1, .args = &p->n, .args_bytes = sizeof p->n};
}

static const gp_value *accumulate_lower(gp_builder *builder, const void *raw) {
    static const gp_host_op op = {"accumulate", sizeof(uint16_t *), accumulate, free_sums};
    gp_step_spec step = step_of(builder, raw);
    step.host = &op;
    return gp_emit(builder, &step);
}

static const gp_value *weigh_lower(gp_builder *builder, const void *raw) {
    static const gp_host_op op = {"weigh", .run = weigh};
    gp_step_spec step = step_of(builder, raw);
    step.host = &op;
    step.in[0].t = (gp_reach){.before = 2, .after = 1};
    step.in[0].z = (gp_reach){.before = 1};
    return gp_emit(builder, &step);
}

/* Breaks the rule that `n` chooses. */
static const gp_value *broken_lower(gp_builder *builder, const void *raw) {
    gp_step_spec step = step_of(builder, raw);
    int64_t rule = ((const probe_params *)raw)->n;
    step.op = rule == 0 ? NULL : &gp_op_copy;
    step.in[0].c.before = rule == 1;
    step.in[0].t.all = rule == 2;
    step.out.shape.z += rule == 3;
    step.reduce = rule == 4 ? 1U << GP_T : 0;
    return gp_emit(builder, &step);
}

static const gp_node_type *const *types_with_probes(void) {
    static const gp_node_type probes[] = {
        {"accumulate", .params = params, sizeof(probe_params), .lower = accumulate_lower},
        {"weigh", .params = params, sizeof(probe_params), .lower = weigh_lower},
        {"broken", .params = params, sizeof(probe_params), .lower = broken_lower}};
    const gp_node_type **types = test_alloc(256 * sizeof(gp_node_type *)), **next = types;
    for (int i = 0; i < TEST_COUNT(probes); i++)
        *next++ = &probes[i];
    for (const gp_node_type *const *type = gp_node_types; *type; type++)
        *next++ = *type;
    return types;
}

/* Between steps on the back end, so that the pass is cut in two. */
static test_result between_steps(const char *nodes, const test_image *input, int slab_planes) {
    const char *text = test_printf("nodes: {a: {op: load, path: a.tif},"
                                   "before: {op: select, in: a, x: '1:'}, %s,"
                                   "after: {op: select, in: it, y: '1:'},"
                                   "out: {op: save, in: after, path: o.tif}}",
                                   nodes);
    test_way way = {.threads = 4, .types = types_with_probes()};
    way.pipeline.slab_planes = slab_planes;
    way.pipeline.guard = slab_planes % 2;
    return test_evaluate(text, input, &way);
}

static const int slab_sizes[] = {0, 1, 2, 5, 12};

static uint16_t at(const test_image *image, int t, int z, int y, int x) {
    return (uint16_t)test_get(image, test_index(image, t, z, 0, y, x));
}

START_TEST(a_step_with_state_sees_each_plane_once_and_in_order) {
    test_image a = test_image_noise(TEST_SHAPE(9, 3, 1, 4, 19), GP_U16);
    test_result result = between_steps("sums: {op: accumulate, in: before},"
                                       "it: {op: select, in: sums, t: [6, 2, 6]}",
                                       &a, slab_sizes[_i]);
    ck_assert_msg(!result.status, "%s", test_messages());
    ck_assert_int_eq(result.planes_read, 7 * 3);
    for (int t = 0; t < 3; t++)
        for (int z = 0; z < 3; z++) {
            uint16_t sum = 0;
            for (int plane = 0; plane <= (t == 1 ? 2 : 6) * 3 + z; plane++)
                sum += at(&a, plane / 3, plane % 3, 3, 18);
            ck_assert_int_eq(at(&result.outputs[0].image, t, z, 2, 17), sum);
        }
}
END_TEST

START_TEST(a_host_step_can_fail) {
    test_image a = test_image_noise(TEST_SHAPE(9, 1, 1, 4, 19), GP_U16);
    ck_assert_int_eq(between_steps("it: {op: accumulate, in: before, n: 5}", &a, 1).status, 1);
    ck_assert_ptr_nonnull(strstr(test_messages(), "it: frame 5 is bad"));
}
END_TEST

START_TEST(a_window_along_t_and_z_reads_each_plane_once) {
    test_image a = test_image_noise(TEST_SHAPE(11, 4, 1, 4, 19), GP_U16);
    test_result result = between_steps("it: {op: weigh, in: before}", &a, slab_sizes[_i]);
    ck_assert_msg(!result.status, "%s", test_messages());
    ck_assert_int_eq(result.planes_read, 11 * 4);
    for (int t = 0; t < 11; t++)
        for (int z = 0; z < 4; z++) {
            uint16_t sum = 0, weight = 1;
            for (int from_t = GP_MAX(t - 2, 0); from_t <= GP_MIN(t + 1, 10); from_t++)
                for (int from_z = GP_MAX(z - 1, 0); from_z <= z; from_z++)
                    sum += weight++ * at(&a, from_t, from_z, 3, 18);
            ck_assert_int_eq(at(&result.outputs[0].image, t, z, 2, 17), sum);
        }
}
END_TEST

START_TEST(a_step_that_breaks_a_rule_is_refused) {
    static const char *const faults[] = {"no operation", "window along C", "all of T",
                                         "another size", "planes that it reduces"};
    test_image a = test_image_noise(TEST_SHAPE(2, 2, 2, 4, 4), GP_U16);
    const char *node = test_printf("it: {op: broken, in: before, n: %d}", _i);
    ck_assert_int_eq(between_steps(node, &a, 0).status, GP_INVALID);
    ck_assert_ptr_nonnull(strstr(test_messages(), faults[_i]));
}
END_TEST

TEST_SUITE(host_steps, TEST_KERNELS) {
    tcase_add_loop_test(tests, a_step_with_state_sees_each_plane_once_and_in_order, 0,
                        TEST_COUNT(slab_sizes));
    tcase_add_test(tests, a_host_step_can_fail);
    tcase_add_loop_test(tests, a_window_along_t_and_z_reads_each_plane_once, 0,
                        TEST_COUNT(slab_sizes));
    tcase_add_loop_test(tests, a_step_that_breaks_a_rule_is_refused, 0, 5);
}
