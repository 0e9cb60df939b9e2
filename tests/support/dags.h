/* Seeded random graphs over every node in the registry. */
#ifndef GP_TESTS_DAGS_H
#define GP_TESTS_DAGS_H

#include "tests/support/evaluate.h"

enum { TEST_DAG_INPUTS = 2, TEST_DAG_MOST_NODES = 40 };

typedef struct {
    const char *text; /* loads n0.tif and n1.tif, and saves each node that nothing reads */
    test_image inputs[TEST_DAG_INPUTS];
} test_dag;

/* The first input has `shape`; the second has size 1 along some of T, Z and C. */
test_dag test_dag_random(int seed, gp_shape shape, int node_count);

/* A plan for a graph whose loads are named n0, n1 ...; NULL if it is wrong or does not fit. Free it
 * with test_plan_free, which also frees the graph and the program. */
gp_plan *test_plan(const char *text, const test_image *inputs, const gp_plan_options *options);
void test_plan_free(gp_plan *plan);

#endif
