/* The data sets that a graph's paths stand for. A graph with no wildcard has one. */
#ifndef GP_BATCH_BATCH_H
#define GP_BATCH_BATCH_H

#include "engine/batch/files.h"
#include "engine/formats/format.h"
#include "engine/graph/graph.h"

typedef struct {
    const char *path;
    const char **values;    /* by wildcard; NULL for those that the pattern lacks */
    uint64_t hashes_so_far; /* the sum of the hashes of this path and those before it */
} gp_match;

/* Neighbours in a source's list. */
typedef struct {
    const gp_match *at;
    int count;
} gp_matches;

typedef struct {
    int node;
    gp_load_request request;
    gp_pattern pattern;
    int series_wildcard; /* -1 for none */
    gp_match *matches;   /* by their values, then by path */
    int match_count;
} gp_batch_source;

typedef struct {
    int node;
    bool dump;
    bool collects; /* a table that takes the rows of every data set */
    gp_write_options options;
    gp_pattern pattern;
} gp_batch_target;

typedef struct {
    const char **values; /* by wildcard */
} gp_dataset;

typedef struct {
    gp_region region;
    const gp_graph *graph;
    gp_wildcards wildcards;
    gp_batch_source *sources;
    int source_count;
    bool *shared;             /* by node: a source that is the same for every data set */
    gp_batch_target *targets; /* in the order of a program's outputs */
    int target_count;
    int *dumps; /* nodes */
    int dump_count;
    gp_dataset *datasets; /* in natural order */
    int dataset_count;
    int left_out;         /* files that `exclude` has */
    gp_read_cache *cache; /* for the files whose series are data sets */
} gp_batch;

/* Looks for the files, but opens them only to count series. Zero-initialise `batch`, and free it
 * whatever the status. Errors are logged. */
gp_status gp_batch_match(gp_batch *batch, const gp_graph *graph, const char *const *dumps,
                         int dump_count, const gp_log *log);
void gp_batch_free(gp_batch *batch);

/* Refuses an output that is an input or another output, or that an input's pattern would match on
 * a second run. `others` are further outputs, such as the report; null ones are skipped. */
bool gp_batch_check_outputs(const gp_batch *batch, const char *const *others, int other_count,
                            gp_error *error);

bool gp_source_excludes(const gp_batch_source *source, const char *path);

/* The files of one source in one data set; none if it lacks them. */
gp_matches gp_dataset_matches(const gp_dataset *dataset, const gp_batch_source *source);

/* A hash of their paths, in constant time. There must be at least one. */
uint64_t gp_matches_digest(gp_matches matches);

gp_file_source *gp_dataset_open(const gp_batch *batch, const gp_dataset *dataset,
                                const gp_batch_source *source, const gp_log *log, gp_error *error);

/* "well=A1, site=2" */
void gp_dataset_name(const gp_batch *batch, const gp_dataset *dataset, gp_text *out);

#endif
