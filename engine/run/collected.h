/* A batch's collected tables. */
#ifndef GP_RUN_COLLECTED_H
#define GP_RUN_COLLECTED_H

#include "engine/run/outputs.h"

/* Before the work, so that a path that cannot be written costs none. */
bool gp_collected_open(gp_outputs *tables, const gp_runtime *runtime, gp_error *error);

/* Writes and commits them, with the rows of the data sets marked in `included`. */
bool gp_collected_write(gp_outputs *tables, gp_tracker *tracker, const bool *included,
                        gp_error *error);

/* Warns of each that an earlier run has left, and this one has not replaced. */
void gp_collected_warn_if_stale(const gp_outputs *tables, const gp_log *log);

#endif
