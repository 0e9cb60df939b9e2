/* What the files of this folder share: the insides of the public handles. */
#ifndef GP_API_HANDLES_H
#define GP_API_HANDLES_H

#include "engine/api/arrays.h"
#include "engine/api/columns.h"
#include "engine/api/kept.h"
#include "engine/run/run.h"

#include <sys/types.h>

/* Gathers a log from any thread. */
typedef struct {
    pthread_mutex_t lock;
    gp_text errors;   /* a line each */
    gp_text warnings; /* each with its terminator */
    int warning_count;
} gp_messages;

struct gpipe_graph {
    atomic_int users;
    gp_region region;
    gp_graph_options options;
    gp_graph *graph; /* with no node used; NULL if it is faulty */
    gp_status status;
    gp_messages messages;
};

/* What is bound to a load. */
typedef struct gp_given {
    struct gp_given *next;
    const gp_node *node;
    gp_binding binding;
    gp_given_array *array; /* one of these two, unless it is a path */
    gp_given_table *table;
} gp_given;

typedef struct gp_wanted {
    struct gp_wanted *next;
    const char *id;
    bool has_into;
    gpipe_image into;

    /* Once received. */
    gp_image image; /* of a table, only the kind */
    void *samples;  /* until they are taken */
    gp_array_sink host_sink;
    gp_gpu_sink gpu_sink;
    gp_column_sink table;
} gp_wanted;

struct gpipe_run {
    gp_caller caller;
    gpipe_graph *graph;
    gp_region region;
    gp_run_options options;
    bool names_device;
    gp_given *given;
    gp_wanted *wanted;
    gp_gpu_link gpu;

    gp_messages messages;
    gp_log log;
    gp_status status;
    const char **warnings; /* once it has ended */

    gp_kept *kept;
    double input_bytes; /* negative unless all that it reads and makes is in memory */
    bool loads_on_gpu;  /* all its images come from there */
    int gpu_outputs;
    double result_bytes;
    bool has_started, has_thread;
    pid_t process;
    pthread_t thread;
    pthread_cond_t ended; /* with the lock of the messages */
    atomic_bool has_ended;
    gp_cancel_flag cancel;
    _Atomic double fraction;
};

/* --- messages.c */

gp_log gp_messages_open(gp_messages *messages);
void gp_messages_close(gp_messages *messages);
const char *gp_messages_error(const gp_messages *messages);

/* --- graph.c */

/* The graph as a run needs it: with these nodes for outputs or, given none, with its saves. */
gp_graph *gp_graph_variant(const gpipe_graph *graph, const char *const *outputs, int count,
                           const gp_log *log, gp_status *status);

/* --- results.c */

gp_sink *gp_run_receive(gp_caller *caller, int node, const gp_image *image, gp_error *error);
gp_wanted *gp_run_wanted(const gpipe_run *run, const char *id); /* NULL if it is not */
void gp_wanted_free(gp_wanted *wanted);

#endif
