/* Adds up what a run's data sets have done, from any thread, and tells the observer. */
#ifndef GP_RUN_PROGRESS_H
#define GP_RUN_PROGRESS_H

#include "engine/run/runtime.h"

typedef struct {
    gp_runtime *runtime;
    gp_summary *summary;
    pthread_mutex_t lock; /* over `summary` and the observer's `progress` */
} gp_tracker;

/* `part` is of one data set. */
void gp_tracker_advance(gp_tracker *tracker, int64_t planes, size_t bytes, double part);
void gp_tracker_add_output(gp_tracker *tracker, const char *path, uint64_t bytes);
void gp_tracker_add_dataset(gp_tracker *tracker, gp_status status);

#endif
