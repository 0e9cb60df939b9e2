/* What several of a batch's data sets have in common: the files that they all read, and what is
 * computed of those alone. Each lasts from the first of them to the last. Any thread may use it. */
#ifndef GP_RUN_SHARES_H
#define GP_RUN_SHARES_H

#include "engine/batch/record.h"
#include "engine/pipeline/pipeline.h"

typedef struct {
    gp_file_source *file;
    gp_recorded_source recorded;
    bool is_noted; /* in the report, and ready for records */
} gp_open_source;

/* For the data sets that agree in the wildcards of one scope. */
typedef struct {
    pthread_mutex_t lock; /* over opening and noting its sources */
    gp_text name;         /* "plate=p1"; empty where it serves all */
    const gp_log *common_log;
    gp_log log;
    gp_open_source *sources; /* by node */
    gp_shared_values made;
    bool has_begun; /* so `made` is open */
} gp_common;

typedef struct {
    gp_batch *batch;
    const gp_log *log;
    pthread_mutex_t lock;
    struct gp_shared_scope *scopes;
    int scope_count;
    int *scope_of; /* by node; -1 for one that is each data set's own */
    int open_count, most_open;
} gp_shares;

/* `pending` is by data set, or NULL for all. Free it whatever the result. */
bool gp_shares_start(gp_shares *shares, gp_batch *batch, const bool *pending, const gp_log *log,
                     gp_error *error);
void gp_shares_free(gp_shares *shares);

/* What the data set shares of that node. NULL if it is its own, or too many are open at once. */
gp_common *gp_shares_find(gp_shares *shares, int dataset, int node);

/* Once a data set will not come again. */
void gp_shares_leave(gp_shares *shares, int dataset);

/* Closes what they hold of the pipeline, which may then be freed. */
void gp_shares_end_work(gp_shares *shares);

#endif
