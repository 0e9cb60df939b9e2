/* The expressions of the `math` node: from text, through terms, to instructions for
 * gp_op_arithmetic. */
#ifndef GP_NODES_EXPRESSION_H
#define GP_NODES_EXPRESSION_H

#include "engine/node/param.h"
#include "kernels/stacks/arithmetic.h"

typedef struct {
    gp_ports images; /* each once, in the order of their first mention; the step's inputs */
    const gp_instruction *instructions;
    int length, temporaries;
    bool is_mask; /* the outermost operation is a comparison or logical */
} gp_expression;

/* A gp_param's `parse`, for a field that is a gp_expression. */
bool gp_expression_parse(const char *text, gp_region *region, void *field, gp_error *error);

/* A value within an expression. The middle of a chained comparison has two users. */
typedef struct gp_term {
    gp_instruction place; /* where the value is; GP_FROM_NOTHING until it is stored */
    gp_operation operation;
    struct gp_term *a, *b; /* b is NULL for a function of one value, and both for a leaf */
    int users;             /* how many uses have yet to be compiled */
    int temporaries;       /* how many it takes to compute */
} gp_term;

/* Each returns NULL when memory runs out. Operations on numbers alone are done at once. */
gp_term *gp_term_number(gp_region *region, float number);
gp_term *gp_term_input(gp_region *region, int input);
gp_term *gp_term_apply(gp_region *region, gp_operation operation, gp_term *a, gp_term *b);

/* Fills in `instructions`, `length` and `temporaries`. The terms cannot be compiled again. */
bool gp_term_compile(gp_term *term, gp_region *region, gp_expression *expression, gp_error *error);

#endif
