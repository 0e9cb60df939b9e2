/* What the library keeps between runs, for the whole process: contexts, the pipelines that were
 * used last, and the account of memory that runs side by side share. A forked child starts with
 * none. */
#ifndef GP_API_KEPT_H
#define GP_API_KEPT_H

#include "engine/pipeline/pipeline.h"

/* A graph for one choice of outputs and options, with its pipeline. One run at a time has it. */
typedef struct gp_kept {
    /* For the run to fill in. */
    gp_graph *graph;
    gp_text warnings; /* of parsing it, each with its terminator */
    double
        quick_bytes; /* the inputs of its last run, if that took next to no time; else negative */
    gp_backend *gpu; /* that its last run has used, if any */

    /* Of the machine, when it was taken. */
    int threads;
    size_t free_bytes;

    struct gp_kept *next;
    const void *owner;
    gp_text key;
    size_t memory; /* those with the same share that budget */
    struct gp_kept_context *context;
    gp_context_options options; /* of that */
    gp_pipeline *pipeline;
    int *dumps;
    size_t planned_free_bytes, device_free_bytes;
    bool is_taken, is_admitted;
    uint64_t turn;     /* while it waits to be admitted; else 0 */
    gp_demand demand;  /* the largest of its last run */
    gp_plan_need held; /* while it is not admitted */
} gp_kept;

/* An idle one with this owner and key, or a new one. NULL if memory runs out. */
gp_kept *gp_kept_take(const void *owner, const char *key, size_t memory);

/* Those that hold too much, or have no graph, are freed. */
void gp_kept_give_back(gp_kept *kept);

/* Frees all of an owner's, none of which may be taken. */
void gp_kept_forget(const void *owner);

/* As in gp_caller. */
gp_context *gp_kept_context(gp_kept *kept, const gp_context_options *options, gp_error *error);
gp_pipeline *gp_kept_pipeline(gp_kept *kept, const gp_pipeline_options *options, gp_error *error);

/* The first call of a run waits until the others have left room for the demand. */
bool gp_kept_admit(gp_kept *kept, gp_demand demand, gp_error *error);

/* Admits it with the demand of its last run, if that takes no waiting. */
bool gp_kept_admit_again(gp_kept *kept);

#endif
