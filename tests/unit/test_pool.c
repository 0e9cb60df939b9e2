/* Loops of more tasks than a thread takes at once. */
#include "engine/base/pool.h"
#include "tests/support/harness.h"

enum { TASKS = 50021, THREADS = 5 };

typedef struct {
    _Atomic int runs[TASKS];
    int64_t first_to_fail;
} tally;

static bool count_run(void *context, int64_t index, gp_error *error) {
    tally *t = context;
    t->runs[index]++;
    return index < t->first_to_fail || gp_fail(error, GP_FAILED, "task %d", (int)index);
}

static const int64_t first_failures[] = {TASKS, TASKS - 1, 20011, 1, 0};

START_TEST(each_task_runs_once_up_to_the_lowest_that_fails) {
    static tally t;
    t = (tally){.first_to_fail = first_failures[_i]};
    gp_error error;
    gp_pool *pool = gp_pool_create(THREADS, &error);
    bool ok = gp_pool_for(pool, TASKS, count_run, &t, &error);
    gp_pool_destroy(pool);
    ck_assert(ok == (t.first_to_fail == TASKS));
    if (!ok)
        ck_assert_str_eq(error.text, test_printf("task %d", (int)t.first_to_fail));
    int missed = 0, beyond = 0;
    for (int i = 0; i < TASKS; i++) {
        missed += i <= t.first_to_fail && t.runs[i] != 1;
        beyond += i > t.first_to_fail ? t.runs[i] : 0;
    }
    ck_assert_int_eq(missed, 0);
    ck_assert_int_lt(beyond, THREADS);
}
END_TEST

TEST_SUITE(pool, TEST_HOST) {
    tcase_add_loop_test(tests, each_task_runs_once_up_to_the_lowest_that_fails, 0,
                        TEST_COUNT(first_failures));
}
