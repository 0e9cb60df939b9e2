/* A graph lowered to steps, for one set of input shapes. It knows nothing of batches or memory. */
#ifndef GP_PLAN_PROGRAM_H
#define GP_PLAN_PROGRAM_H

#include "engine/graph/graph.h"
#include "engine/node/builder.h"

typedef struct {
    gp_step_spec spec; /* `op` is NULL where the value is read from the node's file */
    gp_value value;
    int node;
    bool resident; /* its planes stay in a store from the pass that makes them to those that read */
    int stage;     /* how many resident values lie in a row on the way to it, itself excluded */
    bool shared;   /* it is the same for every data set */
    int kept_as;   /* the resident copy of this value, or -1 */
    size_t constant_offset;
} gp_step;

/* A value that goes to a file. */
typedef struct {
    int node;
    const gp_value *value;
    bool dump; /* asked for on the command line, not by the node */
} gp_output;

typedef struct {
    gp_region region;
    const gp_graph *graph;
    gp_step **steps; /* inputs first */
    int step_count;
    gp_output *sinks;
    int sink_count;
    const gp_value **node_values; /* NULL for a node that is not used */
    size_t constant_bytes;
} gp_program;

typedef struct {
    const int *dumps; /* nodes */
    int dump_count;
    const bool *shared; /* NULL, or by node: its file is the same for every data set */
    bool hoist;         /* compute once, and keep, what is shared, or broadcast over T or Z */
    bool bare; /* sinks take the values as their nodes leave them, for timing a node alone */
} gp_lower_options;

/* `sources` has, at the position of each used node that reads a file, that file's image; it is
 * copied. Every node that does not fit its inputs is logged, and then `status` is set. */
gp_program *gp_program_lower(const gp_graph *graph, const gp_image *sources,
                             const gp_lower_options *options, const gp_log *log, gp_status *status);
void gp_program_free(gp_program *program);

static inline const gp_step *gp_program_step_of(const gp_program *program, const gp_value *value) {
    return program->steps[value->index];
}

#endif
