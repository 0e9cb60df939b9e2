/* The rules of engine/node/builder.h, checked: a step that broke one would give wrong results. */
#ifndef GP_PLAN_RULES_H
#define GP_PLAN_RULES_H

#include "engine/plan/program.h"

/* NULL, or what is wrong, in words that follow "a step that". */
const char *gp_step_fault(const gp_step_spec *spec);

static inline const gp_reach *gp_operand_reach(const gp_operand *operand, gp_axis axis) {
    if (axis == GP_T)
        return &operand->t;
    return axis == GP_Z ? &operand->z : &operand->c;
}

static inline bool gp_reach_is_default(const gp_reach *reach) {
    return !reach->before && !reach->after && !reach->stride && !reach->list && !reach->all;
}

/* Whether each item reads a whole volume of that input, whose slices must then be neighbours. */
static inline bool gp_reads_volumes(const gp_step_spec *spec, int input) {
    return spec->per_volume || spec->in[input].z.all;
}

#endif
