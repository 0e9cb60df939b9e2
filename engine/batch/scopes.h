/* Works out a batch's scopes, and when each of its outputs is written. */
#ifndef GP_BATCH_SCOPES_H
#define GP_BATCH_SCOPES_H

#include "engine/batch/batch.h"

/* Once the sources are known: what each node depends on. */
bool gp_batch_find_scopes(gp_batch *batch, gp_error *error);

/* Once the targets and the data sets are known too: the targets' timing, and when each node is
 * needed. */
bool gp_batch_find_timing(gp_batch *batch, gp_error *error);

/* For a graph with table nodes: warns of values of a wildcard that those take for equal. */
bool gp_batch_check_spellings(gp_batch *batch, const gp_log *log, gp_error *error);

/* Whether the tables at the end may need this column of a gathered node. */
bool gp_batch_needs_column(const gp_batch *batch, int node, const gp_column *column);

#endif
