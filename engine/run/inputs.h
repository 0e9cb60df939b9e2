/* The open files of one data set, and its ticket for the pipeline. */
#ifndef GP_RUN_INPUTS_H
#define GP_RUN_INPUTS_H

#include "engine/run/runtime.h"

/* It must not move while it is open. */
typedef struct {
    gp_region region;
    gp_runtime *runtime;
    gp_common **commons;    /* by node; NULL for what this data set has to itself */
    gp_file_source **files; /* by node */
    gp_source **sources;    /* the same, as the pipeline takes them */
    gp_noted_set *noted;    /* NULL unless there is to be a page */
    gp_text name;           /* of the data set; empty outside a batch */
    gp_log log;             /* puts that name before each message */
    gp_error failure;       /* why a file could not be opened */
    gp_ticket ticket;
} gp_inputs;

/* Opens the files and lowers the graph for them. Errors are logged. Close it whatever the status.
 */
gp_status gp_inputs_open(gp_inputs *inputs, gp_runtime *runtime, const gp_dataset *dataset);
void gp_inputs_close(gp_inputs *inputs);

#endif
