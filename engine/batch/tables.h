/* A sink for a data set's part of a collected table, which goes into its resume record. */
#ifndef GP_BATCH_TABLES_H
#define GP_BATCH_TABLES_H

#include "engine/batch/record.h"

/* `id` is the node that saves the table. It and the record must outlive the sink. */
gp_sink *gp_record_sink_open(gp_record_writer *record, const char *id, const gp_schema *schema,
                             gp_error *error);

#endif
