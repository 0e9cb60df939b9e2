/* What the page of `--html` is to say of one run. It is gathered while the run goes on, from any
 * thread, and outlives the run. Running out of memory sets `failed`. */
#ifndef GP_REPORT_NOTES_H
#define GP_REPORT_NOTES_H

#include "engine/graph/graph.h"

#include <pthread.h>

typedef enum { GP_FIGURE_THRESHOLD, GP_FIGURE_OBJECTS } gp_figure_kind;

/* A number that a node gives for each plane or volume. */
typedef struct {
    int node;
    gp_figure_kind kind;
    int64_t items;
    double least, most, sum;
} gp_figure;

/* An output. The data sets that have the same path share one. */
typedef struct {
    const char *path;
    const char *node;   /* whose value it holds */
    const char *output; /* the node that saves it, or is dumped */
    const char *title;  /* the same for all that one node has written: "{well}.csv" */
    bool is_table, is_dump;
    int data_sets; /* that share it */
    int siblings;  /* the files that its node has written, itself among them */
} gp_noted_file;

typedef enum {
    GP_NOTED_NOT_STARTED,
    GP_NOTED_DONE,
    GP_NOTED_SKIPPED, /* by --resume */
    GP_NOTED_FAILED,
    GP_NOTED_ELSEWHERE /* it is another shard's */
} gp_noted_state;

typedef struct {
    const char *const *values; /* by wildcard */
    gp_noted_state state;
    gp_text messages;   /* see gp_message_next */
    gp_figure *figures; /* in the order of their nodes */
    int figure_count;
    int *files; /* positions among the run's */
    int file_count;
} gp_noted_set;

typedef struct {
    pthread_mutex_t lock;
    gp_region region;
    bool failed;
    const gp_graph *graph;
    const char *setting;      /* "sigma=1,size=7"; NULL outside a sweep */
    const char *const *swept; /* the value of each parameter that is swept */
    const char *const *wildcards;
    int wildcard_count;
    gp_noted_set *sets;
    int set_count;
    gp_noted_file *files;
    int file_count;
    gp_text messages; /* those that are about no one data set */
    bool is_partial;  /* it was to take only some of the data sets */
    bool has_run;
    gp_status status;
    double seconds;
    const char *backend;
} gp_noted_run;

static inline bool gp_noted_set_has_results(const gp_noted_set *set) {
    return set->state == GP_NOTED_DONE || set->state == GP_NOTED_SKIPPED;
}

void gp_notes_init(gp_noted_run *run, const gp_graph *graph);
void gp_notes_free(gp_noted_run *run);

/* `set` is NULL for the whole run. Mere notes are left out. */
void gp_notes_add_message(gp_noted_run *run, gp_noted_set *set, gp_log_level level,
                          const char *text);

/* The message at `*at`, which starts at 0 and is moved on; NULL after the last. */
const char *gp_message_next(const gp_text *messages, size_t *at, gp_log_level *level);

/* NULL if the data set has none. */
gp_figure *gp_notes_figure(const gp_noted_set *set, int node, gp_figure_kind kind);

/* Joins it with the data set's figure of that node and kind. */
void gp_notes_add_figure(gp_noted_run *run, gp_noted_set *set, gp_figure figure);

static inline gp_figure gp_figure_of(int node, gp_figure_kind kind, double value) {
    return (gp_figure){node, kind, 1, value, value, value};
}

/* A data set's figures and warnings, as its resume record keeps them. What cannot be understood is
 * passed over. */
void gp_notes_encode(const gp_noted_set *set, gp_text *out);
void gp_notes_decode(gp_noted_run *run, gp_noted_set *set, const gp_text *bytes);

#endif
