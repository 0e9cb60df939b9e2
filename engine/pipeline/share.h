/* What the nodes of one scope have made, for the data sets that agree in its wildcards. The first
 * of them to come makes it, and the others wait for that. */
#ifndef GP_PIPELINE_SHARE_H
#define GP_PIPELINE_SHARE_H

#include "engine/base/log.h"
#include "engine/stream/source.h"
#include "engine/table/table.h"

/* It must not move while it is open. */
typedef struct gp_shared_values {
    const gp_log *log; /* for messages about what it holds */
    gp_table_store store;
    const gp_table **tables; /* by node */
    gp_source **images;      /* by node; NULL for one that had no room, and is computed again */
    int parts_made;
    atomic_bool is_taken;
} gp_shared_values;

/* Close it whatever the result. */
bool gp_share_open(gp_shared_values *share, gp_allowance *allowance, int node_count,
                   const gp_log *log, gp_error *error);
void gp_share_close(gp_shared_values *share);

/* Waits, helping other threads, until no other has it. */
void gp_share_take(gp_shared_values *share, gp_pool *pool);
void gp_share_give_back(gp_shared_values *share, gp_pool *pool);

#endif
