/* A batch's collected and pooled tables. Those with no wildcard in their paths appear together, and
 * last; the others, which may be thousands, one by one. */
#ifndef GP_RUN_COLLECTED_H
#define GP_RUN_COLLECTED_H

#include "engine/run/pooled.h"

/* Before the work, so that a path that cannot be written costs none. */
bool gp_collected_open(gp_outputs *tables, const gp_runtime *runtime, gp_error *error);

/* Writes and commits them, with the rows of the data sets that are done. */
bool gp_collected_write(gp_outputs *tables, gp_tracker *tracker, const gp_dataset_state *states,
                        const gp_table_work *pooled, gp_error *error);

/* Warns of each that an earlier run has left, and this one has not replaced. */
void gp_collected_warn_if_stale(const gp_outputs *tables, const gp_log *log);

#endif
