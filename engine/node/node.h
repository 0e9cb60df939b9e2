/* A node type. Define one as `const gp_node_type gp_node_NAME = {` at the start of a line, in a
 * file of a build list's `node_sources`, and the build puts it in the registry. */
#ifndef GP_NODE_NODE_H
#define GP_NODE_NODE_H

#include "engine/node/param.h"

typedef struct gp_builder gp_builder;
typedef struct gp_value gp_value;

/* Whoever runs a graph gives each node that loads a source, and each that saves a sink. */
typedef enum { GP_NODE_COMPUTES, GP_NODE_LOADS, GP_NODE_SAVES } gp_node_role;

typedef struct {
    const char *name;
    const char *group;   /* "Files", "Filters", "Stacks and arithmetic", "Objects" or "Tables" */
    const char *summary; /* one short sentence */
    const char
        *rules; /* the exact meaning, in a Markdown paragraph; a table of two columns may follow */
    const char *equivalent; /* the SciPy, scikit-image or OpenCV function; optional */
    const char *example;    /* the node in flow style, reading an image `raw`, one channel `gray`,
 a mask `mask`, labels `objects`, their table `rows` or shifts `moves`; the tests run it */
    const gp_param *params; /* ends with a null name */
    size_t params_size;

    /* Optional: rules between parameters that need no image. Returns NULL if they hold; otherwise
     * sets `error` and returns the name of the parameter to point at ("op" for the node). */
    const char *(*check)(const void *params, gp_error *error);

    /* Works out the output from the inputs and emits the steps that make it; see builder.h. A node
     * that saves returns what is to be saved. One that loads has none. */
    const gp_value *(*lower)(gp_builder *builder, const void *params);

    /* In place of `lower`, for a node that makes a table of tables; see engine/table/op.h. A node
     * that saves may have both. */
    const struct gp_table_op *table;

    /* Optional: its time on the CPU, as a multiple of a small filter's, for `--backend auto`. That
     * is settled before any file is opened, so it is a guess from the parameters alone. */
    double (*cost)(const void *params);

    gp_node_role role;
} gp_node_type;

/* Sorted by name, then NULL. */
extern const gp_node_type *const gp_node_types[];

#endif
