/* Outputs that appear together: those of one data set, or a batch's collected tables. Until they
 * are closed, committing them can be undone. */
#ifndef GP_RUN_OUTPUTS_H
#define GP_RUN_OUTPUTS_H

#include "engine/run/progress.h"

/* Zero-initialise one. */
typedef struct {
    gp_region region;
    gp_sink *
        *sinks;   /* by target of the batch, then by probe; NULL for one that is not among them */
    char **paths; /* NULL for one that is no file */
    int count;
    bool committed;
} gp_outputs;

bool gp_outputs_init(gp_outputs *outputs, int count, gp_error *error);

/* Once their sinks are committed: notes them in the summary and the report. */
void gp_outputs_note(gp_outputs *outputs, gp_tracker *tracker);

/* Puts back what they replaced, if they are committed. */
void gp_outputs_retract(gp_outputs *outputs);

void gp_outputs_close(gp_outputs *outputs);

#endif
