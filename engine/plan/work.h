/* One launch worked out in full: the planes of every action, and the index maps that tell the
 * kernels. */
#ifndef GP_PLAN_WORK_H
#define GP_PLAN_WORK_H

#include "engine/plan/plan.h"
#include "engine/plan/planeset.h"

/* Zero-initialise one, and reuse it from launch to launch. */
typedef struct {
    const gp_plan *plan;
    const gp_pass *pass;
    gp_planeset *actions;  /* what each action's buffer holds */
    gp_planeset *products; /* what is written, or what goes into a store */
    gp_planeset *sets;     /* the memory of both */
    int set_count;
} gp_work;

/* False only when memory runs out. */
bool gp_work_expand(gp_work *work, const gp_plan *plan, const gp_pass *pass, int64_t slab);
void gp_work_free(gp_work *work);

int32_t gp_work_items(const gp_work *work, int action);
/* Whether item i reads plane i of that input, which has no others. */
bool gp_work_is_aligned(const gp_work *work, int action, int input);
/* The most map entries that one item has for an input, unless that is being reduced. */
int32_t gp_work_span(const gp_step_spec *spec, int input);

/* Fills in the pass's `map_bytes`, with findings and cursors at zero. */
void gp_work_write_maps(const gp_work *work, char *maps);

#endif
