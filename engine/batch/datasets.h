/* Finds the files that a batch's sources match, and pairs them into data sets. batch.h has what can
 * be asked of those. */
#ifndef GP_BATCH_DATASETS_H
#define GP_BATCH_DATASETS_H

#include "engine/batch/batch.h"

/* Once the sources are known. Errors are logged. */
gp_status gp_batch_find_datasets(gp_batch *batch, const gp_log *log);

#endif
