/* Joins the data sets' rows, from their records, into one table. */
#ifndef GP_BATCH_COLLECT_H
#define GP_BATCH_COLLECT_H

#include "engine/batch/batch.h"
#include "engine/formats/io/outfile.h"

/* Writes the rows of the data sets marked in `included` into `file`, with a leading column for each
 * wildcard. A column that only some of them have, such as a calibrated area, is empty for the rest.
 */
bool gp_collect_table(const gp_batch *batch, const gp_batch_target *target, const bool *included,
                      gp_outfile *file, gp_error *error);

#endif
