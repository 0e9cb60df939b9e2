/* The table nodes that run at the end of a batch, on what the data sets' records hold. */
#ifndef GP_RUN_POOLED_H
#define GP_RUN_POOLED_H

#include "engine/run/rounds.h"

/* It must not move while it is open. */
typedef struct {
    gp_allowance allowance;
    gp_table_store store;
    gp_table_work work; /* its tables are those of the nodes that are needed at the end */
} gp_pooled;

/* Frees the pipeline, whose memory the tables then have. Warns of the rows that joins have found no
 * match for; with `only_warns`, it makes no table. Close it whatever the result. */
bool gp_pooled_make(gp_pooled *pooled, gp_runtime *runtime, const gp_dataset_state *states,
                    bool only_warns, gp_error *error);
void gp_pooled_close(gp_pooled *pooled);

#endif
