/* One turn worked out in full: the planes of every action, and the descriptor that tells kernels.
 */
#ifndef GP_PLAN_WORK_H
#define GP_PLAN_WORK_H

#include "engine/plan/plan.h"
#include "engine/plan/planeset.h"

/* Zero-initialise one, and reuse it from turn to turn. */
typedef struct {
    const gp_plan *plan;
    const gp_pass *pass;
    gp_planeset *actions; /* what each action's buffer holds */
    gp_planeset *goals;   /* what is written, or what a store takes in */
    gp_planeset *sets;
    int set_count;
} gp_work;

/* False only when memory runs out. */
bool gp_work_expand(gp_work *work, const gp_plan *plan, const gp_pass *pass, int64_t tile);
void gp_work_free(gp_work *work);

int32_t gp_work_items(const gp_work *work, int action);
/* Whether item i reads plane i of that input, which has no others. */
bool gp_work_is_aligned(const gp_work *work, int action, int input);

/* Fills in the pass's `descriptor_bytes`, with tallies and cursors at zero. */
void gp_work_describe(const gp_work *work, char *descriptor);

#endif
