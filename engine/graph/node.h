/* A node type. Define one as `const gp_node_type gp_node_NAME = {` at the start of a line, in a
 * file of a build list's `node_sources`, and the build puts it in the registry. */
#ifndef GP_GRAPH_NODE_H
#define GP_GRAPH_NODE_H

#include "engine/formats/reader.h"
#include "engine/formats/writer.h"
#include "engine/graph/param.h"

typedef struct gp_builder gp_builder;
typedef struct gp_value gp_value;

typedef struct {
    const char *path;            /* a pattern */
    const char *series_wildcard; /* NULL, or "{name}" when each series is a data set */
    gp_read_options options;
} gp_source_request;

typedef struct {
    const char *path; /* a pattern */
    gp_write_options options;
} gp_target_request;

typedef struct {
    const char *name;
    const char *group;      /* "Files", "Filters", "Stacks and arithmetic" or "Objects" */
    const char *summary;    /* one short sentence */
    const char *rules;      /* the exact meaning, in a Markdown paragraph */
    const char *equivalent; /* the SciPy, scikit-image or OpenCV function; optional */
    const char *example;    /* the node in flow style, reading an image `raw`, a mask `mask` or
                               labels `objects`; the tests run it */
    const gp_param *params; /* ends with a null name */
    size_t params_size;

    /* Optional: rules between parameters that need no image. Returns NULL if they hold; otherwise
     * sets `error` and returns the name of the parameter to point at ("op" for the node). */
    const char *(*check)(const void *params, gp_error *error);

    /* Works out the output from the inputs and emits the steps that make it; see plan/builder.h.
     * For a node that writes a file, it returns what is to be written. */
    const gp_value *(*lower)(gp_builder *builder, const void *params);

    /* A node that reads a file has `source` in place of `lower`; one that writes adds `target`. */
    gp_source_request (*source)(const void *params);
    gp_target_request (*target)(const void *params);
} gp_node_type;

/* Sorted by name, then NULL. */
extern const gp_node_type *const gp_node_types[];

#endif
