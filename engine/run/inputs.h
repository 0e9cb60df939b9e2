/* The open files of one data set. */
#ifndef GP_RUN_INPUTS_H
#define GP_RUN_INPUTS_H

#include "engine/batch/batch.h"

/* Zero-initialise one, and close it whether or not it opens. It must not move in between. */
typedef struct {
    gp_region region;
    const gp_batch *batch;
    gp_file_source *const *shared;
    gp_file_source **readers; /* by node */
    gp_source **sources;      /* by node */
    gp_image *images;         /* by node */
    gp_text name;             /* of the data set; empty outside a batch */
    gp_log log;               /* puts that name before each message */
    const gp_log *outer_log;
} gp_inputs;

/* `shared` is NULL, or has by node the readers that are open already and stay so. */
bool gp_inputs_open(gp_inputs *inputs, const gp_batch *batch, const gp_dataset *dataset,
                    gp_file_source *const *shared, const gp_log *log, gp_error *error);
void gp_inputs_close(gp_inputs *inputs);

/* Everything that a plan depends on: two data sets with equal keys can share one. */
void gp_inputs_key(const gp_inputs *inputs, gp_text *key);

#endif
