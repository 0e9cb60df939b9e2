/* A pipeline's loaded plans, which hold its memory. Those not in use wait for another data set of
 * their shapes, until their room is needed. Any thread may call these. */
#ifndef GP_PIPELINE_LOADED_H
#define GP_PIPELINE_LOADED_H

#include "engine/pipeline/budget.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    struct gp_idle_stream *idle; /* the one used last comes first */
    int count;                   /* these and the bytes include those in use */
    size_t host_bytes, device_bytes;
} gp_loaded_plans;

void gp_loaded_init(gp_loaded_plans *loaded);
void gp_loaded_free(gp_loaded_plans *loaded);

/* An idle stream of the plan, or a new one, of at most `runners` in all. */
gp_stream *gp_loaded_take(gp_loaded_plans *loaded, const gp_budget *budget, const gp_plan *plan,
                          int runners, gp_error *error);

/* Without `reusable`, as after a failure, it is unloaded. */
void gp_loaded_give_back(gp_loaded_plans *loaded, const gp_plan *plan, gp_stream *stream,
                         bool reusable);

/* Unloads the plan's idle streams, before the plan is freed. */
void gp_loaded_forget(gp_loaded_plans *loaded, const gp_plan *plan);

/* Unloads all idle streams, to leave the budget to work that loads its own. */
void gp_loaded_clear(gp_loaded_plans *loaded);

#endif
