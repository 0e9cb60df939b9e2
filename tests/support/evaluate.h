/* Graphs evaluated from memory to memory, through a pipeline. No path is opened. */
#ifndef GP_TESTS_EVALUATE_H
#define GP_TESTS_EVALUATE_H

#include "engine/pipeline/pipeline.h"
#include "tests/support/harness.h"

/* All zero is the back end under test, with its defaults. */
typedef struct {
    const char *name; /* for messages */
    int threads;
    bool on_cpu, no_graph;
    gp_pipeline_options pipeline;
    const gp_node_type *const *types; /* NULL for the registry */
    const gp_cancel_flag *cancel;
} test_way;

/* An image, or if its kind says so, a table. */
typedef struct {
    test_image image;
    test_table table;
} test_output;

typedef struct {
    gp_status status;
    test_output *outputs; /* of the `save` nodes, in the graph's order */
    int output_count;
    int64_t planes_read;
    int64_t most_tiles; /* in a plan; each such plan has been through the checker */
} test_result;

/* Loads are named a, b, c ... or n0, n1 ..., and take those of `inputs`. A mask goes in as a plain
 * image and labels as uint32, as they would from files. See test_messages(). */
test_result test_evaluate(const char *text, const test_image *inputs, const test_way *way);

/* What a load of this name takes. */
const test_image *test_input_of(const char *id, const test_image *inputs);

/* The same bits in every image and every table. */
void test_assert_same(const test_result *got, const test_result *want, const char *what);

#endif
