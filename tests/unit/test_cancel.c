/* Operations on a stand-in for the CPU back end, which cancels the run at a chosen moment. */
#include "kernels/segment/distance.h"
#include "kernels/segment/flood.h"
#include "kernels/segment/label.h"
#include "tests/support/harness.h"

#include <limits.h>
#include <setjmp.h>
#include <string.h>

enum { SIDE = 512, RUBBISH = 0xA5 };

static int asked, cancel_at;
static void *thread_scratch;
static jmp_buf way_out;

static bool is_cancelled(void) {
    return ++asked > cancel_at;
}

static int one_thread(const gp_cpu *cpu) {
    (void)cpu;
    return 1;
}

static void run_tasks(gp_cpu *cpu, int64_t count, gp_cpu_task *task, void *context) {
    (void)cpu;
    for (int64_t i = 0; i < count; i++)
        task(context, i, thread_scratch);
    if (asked > cancel_at)
        longjmp(way_out, 1);
}

static gp_view plane_of(gp_dtype dtype, int width, int byte) {
    static const int32_t first_plane = 0;
    size_t bytes = gp_dtype_bytes(dtype) * width * SIDE;
    return (gp_view){memset(test_alloc(bytes), byte, bytes),
                     &first_plane,
                     (int64_t)bytes,
                     1,
                     width,
                     SIDE,
                     width,
                     1,
                     dtype};
}

/* The scratch starts as rubbish, so a phase that read what an earlier one skipped would crash. */
static bool finishes(const gp_op *op, const gp_call *call, int answers) {
    memset(call->scratch, RUBBISH, op->scratch_bytes(call, GP_BACKEND_CPU));
    memset(call->out.data, RUBBISH, (size_t)call->out.plane_bytes);
    asked = 0;
    cancel_at = answers;
    if (setjmp(way_out))
        return false;
    op->whole[GP_ISA_BASE](call, &(gp_cpu){run_tasks, one_thread, is_cancelled});
    return true;
}

static const struct {
    const gp_op *op;
    gp_dtype out;
} ops[] = {
    {&gp_op_label, GP_U32},
    {&gp_op_fill_holes, GP_U8},
    {&gp_op_flood, GP_U32},
    {&gp_op_distance_sweep, GP_F32},
};

START_TEST(an_operation_asks_often_and_may_stop_at_any_point) {
    static const int32_t one = 1;
    static const gp_flood_args flood = {{.depth = 1}};
    static const gp_sweep_args sweep = {{.depth = 1}, .weight = 1};
    const gp_op *op = ops[_i].op;
    bool distance = op == &gp_op_distance_sweep;
    gp_call call = {
        .items = {&one, &(gp_item){0}, 1},
        .out = plane_of(ops[_i].out, SIDE, 0),
        .in = {distance ? plane_of(GP_F32, SIDE, 0x41) : plane_of(GP_U64, SIDE / 64, 0xFF),
               plane_of(GP_U8, SIDE, 0), plane_of(GP_U32, SIDE, 0)},
        .args = distance ? (const void *)&sweep : &flood,
    };
    *(uint32_t *)call.in[GP_FLOOD_SEEDS].data = 1;
    call.scratch = test_alloc(op->scratch_bytes(&call, GP_BACKEND_CPU) + 1);
    thread_scratch =
        op->thread_scratch_bytes ? test_alloc(op->thread_scratch_bytes(&call, SIDE)) : NULL;

    ck_assert(finishes(op, &call, INT_MAX));
    int chances = asked;
    ck_assert_int_ge(chances, SIDE / 16);
    for (int answers = 0; answers < chances; answers++) {
        ck_assert(!finishes(op, &call, answers));
        ck_assert_int_le(asked, answers + 4); /* it only leaves the loops that it is in */
    }
}
END_TEST

TEST_SUITE(cancel, TEST_HOST) {
    tcase_add_loop_test(tests, an_operation_asks_often_and_may_stop_at_any_point, 0,
                        TEST_COUNT(ops));
}
