/* A graph file, parsed and checked as far as that is possible without opening an image. */
#ifndef GP_GRAPH_GRAPH_H
#define GP_GRAPH_GRAPH_H

#include "engine/base/log.h"
#include "engine/node/node.h"

/* A place in the file. Both count from 1, and columns count characters. */
typedef struct {
    int line, column;
} gp_mark;

typedef struct {
    const char *id;
    const gp_node_type *type;
    const void *params;
    gp_mark mark;
    const gp_mark *param_marks; /* by position in the table; the node's own mark where absent */
    const int *inputs;          /* the distinct nodes that it reads, all earlier in the graph */
    int input_count;
    bool used; /* it writes a file or leads to one; or the caller named it in `keep` */
} gp_node;

/* The ports of the node's first parameter, which are what a table operation reads. */
static inline gp_ports gp_table_ports(const gp_node *node) {
    return gp_param_ports(node->type->params, node->params);
}

typedef struct {
    const char *name, *value;
} gp_setting;

/* An entry of `wildcards`. */
typedef struct {
    const char *wildcard, *expression;
    gp_mark mark;
} gp_constraint;

typedef struct {
    gp_region region;
    const char *path;
    bool hides_marks, without_saves; /* as its options said */
    const void *bytes;               /* of the file, for parsing it with other assignments */
    size_t length;
    const char *description; /* may be NULL */
    gp_node *nodes;          /* inputs first, in an order that does not depend on the file's */
    int node_count;
    const gp_setting *settings; /* every parameter of the graph, with its final value */
    int setting_count;
    const gp_constraint *constraints;
    int constraint_count;
    const char *resolved; /* the used nodes as a graph file, with every parameter filled in */
} gp_graph;

typedef struct {
    const char *const *assignments; /* "name=value", from the command line */
    int assignment_count;
    const char *const *keep; /* ids that must exist and count as used, for --dump */
    int keep_count;
    const gp_node_type *const *types; /* NULL for gp_node_types */

    bool from_program;  /* there is no command line, and an assignment may be "name: YAML" too */
    bool hides_marks;   /* a program wrote the text, so lines and columns would tell nobody */
    bool without_saves; /* `keep` is all that is wanted: no node saves, and none has to */
} gp_graph_options;

/* Both log every error and warning, set `status`, and on failure return NULL. `options` may be
 * NULL. The locale plays no part. */
gp_graph *gp_graph_load(const char *path, const gp_graph_options *options, const gp_log *log,
                        gp_status *status);
gp_graph *gp_graph_parse(const char *path, const void *bytes, size_t length,
                         const gp_graph_options *options, const gp_log *log, gp_status *status);
void gp_graph_free(gp_graph *graph);

int gp_graph_find(const gp_graph *graph, const char *id); /* -1 if there is none */

/* Puts "edges.yaml:6:23: " before the message. Returns false. */
bool gp_graph_point_at(const gp_graph *graph, gp_mark mark, gp_error *error);

/* Puts "edges.yaml:6:23: smooth: " before the message, pointing at `param`, or at the node if that
 * is NULL or no name in its table. Returns false. */
bool gp_graph_locate(const gp_graph *graph, int node, const char *param, gp_error *error);

#endif
