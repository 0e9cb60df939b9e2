/* A graph lowered to steps, for one set of input shapes. It knows nothing of slabs or memory. */
#ifndef GP_PLAN_PROGRAM_H
#define GP_PLAN_PROGRAM_H

#include "engine/node/builder.h"
#include "engine/plan/tables.h"

typedef enum {
    GP_STEP_READ,    /* takes planes from a source */
    GP_STEP_COMPUTE, /* makes planes on the back end */
    GP_STEP_HOST,    /* makes planes on the host */
    GP_STEP_TABLE,   /* makes rows */
    GP_STEP_REDUCE,  /* folds planes into a result that stays resident */
    GP_STEP_KEEP     /* copies planes to where they stay resident; added by the planner */
} gp_step_role;

typedef struct {
    gp_step_role role;
    gp_step_spec spec;
    gp_value value;
    int in[GP_MAX_INPUTS]; /* the steps that make its operands */
    int node;
    int source; /* of a read: which of the stream's; as lowered, that is its node */
    size_t constant_offset;
    int original; /* in a program made for tiles: the step that it is made from */

    /* Filled in by gp_program_with_residency. */
    int stage;   /* how many passes must follow one another before its own can run */
    bool shared; /* it is the same for every data set; a read has this set beforehand */
} gp_step;

/* A value that goes to a sink. */
typedef struct {
    int node;
    int step; /* -1 for a table that no step makes */
    const gp_image *image;
    bool dump;  /* asked for by the caller, not by the node */
    bool probe; /* so it goes only to the data set that makes its node's value */
} gp_output;

/* A read whose source is made of a table, once that is whole. */
typedef struct {
    gp_lookup_spec spec;
    int step;
} gp_lookup;

typedef struct {
    gp_region region;
    const gp_graph *graph;
    gp_step **steps; /* inputs first */
    int step_count;
    gp_output *outputs; /* in the order of their nodes; a node's own comes before its dump, and
                           probes come last */
    int output_count;
    const gp_value **node_values; /* NULL for a node that is not used */
    const gp_lookup **lookups;    /* by node; NULL for one that has none */
    size_t constant_bytes;
} gp_program;

typedef struct {
    const int *dumps; /* further nodes whose values are outputs */
    int dump_count;
    gp_scopes scopes;
    /* Optional: emits what the caller wants to learn of a node's value, or returns NULL. Each such
     * value is a further output. */
    const gp_value *(*probe)(gp_builder *builder, const gp_value *value);
    const gp_shape *chunks; /* optional, by node: what its source decodes at once, or zeros */
    bool bare; /* outputs are the values as their nodes leave them, for timing a node alone */
} gp_lower_options;

/* `images` has, at the position of each used node that loads, its source's image, which is copied.
 * Every node that does not fit its inputs is logged, and then `status` is set. */
gp_program *gp_program_lower(const gp_graph *graph, const gp_image *images,
                             const gp_lower_options *options, const gp_log *log, gp_status *status);
void gp_program_free(gp_program *program);

/* Adds a step, numbering its value. Returns NULL if memory runs out. */
gp_step *gp_program_add(gp_program *program, gp_region *region, const gp_step *step);

/* A step that copies the value of `source`, which is step number `index`. */
gp_step gp_step_copying(const gp_step *source, int index, gp_step_role role);

const char *gp_step_name(const gp_step *step); /* of its operation */

static inline bool gp_step_is_resident(const gp_step *step) {
    return step->role == GP_STEP_REDUCE || step->role == GP_STEP_KEEP;
}

static inline bool gp_step_has_state(const gp_step *step) {
    return step->role == GP_STEP_HOST && step->spec.host->state_bytes;
}

#endif
