/* The data sets that a graph's paths stand for. A graph with no wildcard has one. */
#ifndef GP_BATCH_BATCH_H
#define GP_BATCH_BATCH_H

#include "engine/batch/constraints.h"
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

/* What a node loads in place of its own path: another, or a source that has no file. */
typedef struct {
    const char *path;
    gp_file_source *source; /* closing it must leave it open */
} gp_binding;

typedef struct {
    int node;
    gp_file_source *bound; /* NULL for files */
    gp_load_request request;
    gp_pattern pattern;
    int series_wildcard; /* -1 for none */
    gp_match *matches;   /* by their values, then by path */
    int match_count;
} gp_batch_source;

typedef enum {
    GP_WITH_DATA_SET, /* by the first of those that have its path */
    GP_AS_IT_IS,      /* a step's table, whose lines are collected from the records */
    GP_AT_END         /* any other table that takes several data sets, or none */
} gp_timing;

typedef struct gp_batch_target {
    int node;
    bool dump;
    const struct gp_batch_target *owner; /* of a part, if the same data sets write both */
    gp_timing timing;
    const int *firsts; /* gp_batch_firsts for the wildcards of its path */
    gp_write_options options;
    gp_pattern pattern;
} gp_batch_target;

typedef struct {
    const char **values; /* by wildcard */
    int guessed_series;  /* 0, unless a file could not be opened to count them */
} gp_dataset;

typedef struct {
    gp_region region;
    const gp_graph *graph;

    /* Each may be set beforehand. */
    const char *folder;         /* goes before each output's name */
    const char *record_folder;  /* in place of one beside the outputs */
    const gp_binding *bindings; /* by node; all zero for one that is not bound */

    gp_scopes scopes;
    regex_t *constraints[GP_MOST_WILDCARDS]; /* NULL for a wildcard that has none */
    gp_batch_source *sources;
    int source_count;
    gp_batch_target *targets; /* in the order of a program's outputs */
    int target_count;
    int *dumps; /* nodes */
    int dump_count;
    gp_dataset *datasets; /* in natural order */
    int dataset_count;
    bool is_partial;         /* so its collected tables have other names */
    int excluded, unmatched; /* files that `exclude` has left out; names that `wildcards` has */
    gp_paths named_at_end;   /* the columns that the table nodes which run then speak of */
    struct gp_grouping *groupings; /* see gp_batch_firsts */
    gp_read_cache *cache;          /* for the files whose series are data sets */
} gp_batch;

/* Looks for the files, but opens them only to count series. Zero-initialise `batch`, and free it
 * whatever the status. Errors are logged. */
gp_status gp_batch_match(gp_batch *batch, const gp_graph *graph, const char *const *dumps,
                         int dump_count, const gp_log *log);
void gp_batch_free(gp_batch *batch);

/* Keeps the data sets that match: each choice is NAME=VALUE,VALUE... */
bool gp_batch_keep_only(gp_batch *batch, const char *const *choices, int count, gp_error *error);

/* By data set: the first that has the same values of these wildcards. For one thread at a time. */
const int *gp_batch_firsts(gp_batch *batch, unsigned wildcards, gp_error *error);

static inline bool gp_dataset_writes(const gp_batch *batch, const gp_dataset *dataset,
                                     const gp_batch_target *target) {
    ptrdiff_t d = dataset - batch->datasets;
    return target->timing == GP_WITH_DATA_SET && target->firsts[d] == d;
}

/* With `partial`, NAME.partial.csv for NAME.csv. NULL if memory runs out. */
char *gp_target_path(const gp_batch_target *target, const gp_dataset *dataset, bool partial,
                     gp_region *region);

/* Refuses an output that is an input or another output, that holds one or lies in one, or that an
 * input's pattern would match on a second run. `others` are further outputs, such as the report;
 * null ones are skipped. */
bool gp_batch_check_outputs(gp_batch *batch, const char *const *others, int other_count,
                            gp_error *error);

bool gp_source_excludes(const gp_batch_source *source, const char *path);

/* The files of one source in one data set; none if it lacks them. */
gp_matches gp_dataset_matches(const gp_dataset *dataset, const gp_batch_source *source);

/* A hash of their paths, in constant time. There must be at least one. */
uint64_t gp_matches_digest(gp_matches matches);

gp_file_source *gp_dataset_open(const gp_batch *batch, const gp_dataset *dataset,
                                const gp_batch_source *source, const gp_log *log, gp_error *error);

#define GP_EVERY_WILDCARD (~0U)

/* "well=A1, site=2" */
void gp_dataset_name(const gp_batch *batch, const gp_dataset *dataset, unsigned wildcards,
                     gp_text *out);

#endif
