/* Joins the data sets' rows, from their records, into one table. */
#ifndef GP_BATCH_COLLECT_H
#define GP_BATCH_COLLECT_H

#include "engine/batch/batch.h"
#include "engine/formats/io/outfile.h"

/* Writes the rows of data set `first`, and those that `next` leads to until -1, into `file`. Each
 * wildcard that the path lacks is a leading column. A column that only some of them have, such as a
 * calibrated area, is empty for the rest.
 */
bool gp_collect_table(const gp_batch *batch, const gp_batch_target *target, int first,
                      const int *next, gp_outfile *file, gp_error *error);

#endif
