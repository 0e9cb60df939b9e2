/* A back end: somewhere to keep planes and run operations on them. It knows nothing of graphs or
 * plans. The planner sees only its traits; the stream hands it copies and lists of commands. */
#ifndef GP_BACKEND_BACKEND_H
#define GP_BACKEND_BACKEND_H

#include "engine/base/pool.h"
#include "kernels/common/op.h"

typedef struct {
    const char *name;     /* as --backend spells it */
    gp_backend_kind kind; /* which of an operation's functions it calls */
    /* It has memory of its own, and its queues return before their work is done. */
    bool is_device;
    /* It runs neighbouring steps together, strip by strip, with no buffers between them. */
    bool chains_rows;
    int32_t pitch_samples;  /* rows are padded to a multiple of this */
    int32_t most_items;     /* in one command */
    int64_t launch_samples; /* in a launch's largest buffer, when it runs best */
    int most_slots;         /* more launches in flight than this gain nothing */
    int sleeping_threads;   /* extra threads, to make up for those that wait for it */
} gp_backend_traits;

/* Both exist in every build, so that a plan for a GPU can be made without one. */
extern const gp_backend_traits gp_cpu_traits, gp_cuda_traits;

enum { GP_MOST_CHAINED = 12 };

typedef struct {
    const gp_op *op;
    gp_call call;

    /* Where `chains_rows` is set, a list of commands is one chain. */
    int chained_input[GP_MAX_INPUTS]; /* the command that makes it; -1 if it is in memory */
    int32_t halo_rows;                /* how far above and below a row it reads */
    int32_t lead_rows;                /* how far it runs ahead of the chain's last command */
    bool holds_up_others;             /* other threads will wait for it, and can help meanwhile */
    bool has_helpers; /* it is long, and threads that have no launch will come free during it */
} gp_command;

/* Commands that run one after another, again and again with other index maps. */
typedef struct {
    const gp_command *commands;
    int count;
    void *recording; /* NULL until the back end has recorded them */
} gp_command_list;

/* Rows of bytes between host memory and the back end's. */
typedef struct {
    bool to_host;
    void *host, *device;
    size_t row_bytes, rows, host_pitch, device_pitch;
} gp_copy;

/* Points in a queue's work, for timing and ordering. */
typedef enum { GP_BEGUN, GP_UPLOADED, GP_COMPUTED, GP_DOWNLOADED, GP_MILESTONES } gp_milestone;

/* Does its work in the order given. One thread at a time uses it. */
typedef struct gp_queue gp_queue;

typedef struct gp_backend gp_backend;

struct gp_backend {
    const gp_backend_traits *traits;
    char name[128];
    _Atomic size_t free_bytes; /* of a device's own memory, when it was last measured */
    _Atomic int64_t graph_launches;

    bool (*allocate)(gp_backend *backend, size_t bytes, char **memory, gp_error *error);
    void (*release)(gp_backend *backend, void *memory, size_t bytes); /* takes NULL too */
    gp_queue *(*open_queue)(gp_backend *backend, gp_pool *pool, gp_error *error);
    void (*close_queue)(gp_queue *queue); /* first waits for its work */
    void (*close)(gp_backend *backend);

    bool (*copy)(gp_queue *queue, const gp_copy *copy, gp_error *error);
    /* `bytes` is a multiple of 4. */
    bool (*fill)(gp_queue *queue, void *memory, uint8_t byte, size_t bytes, gp_error *error);
    bool (*run)(gp_queue *queue, const gp_command_list *list, gp_error *error);

    /* --- The rest is for devices only. */

    bool (*measure)(gp_backend *backend, gp_error *error); /* opening it has done so once */
    /* Waits for the work that others in this process have put on the device's default queue. */
    bool (*await_others)(gp_backend *backend, gp_error *error);
    /* All of these make the device the calling thread's own. A thread that is only borrowed notes
     * what it had before, and is given that back. */
    void *(*note_thread)(gp_backend *backend);
    void (*restore_thread)(gp_backend *backend, void *noted);

    /* Call this first on each thread that goes on to use the queue. */
    bool (*attach)(gp_queue *queue, gp_error *error);
    /* Makes copies from and to this host memory faster, until the queue closes. */
    bool (*pin)(gp_queue *queue, void *host, size_t bytes, gp_error *error);
    /* May set the list's `recording`, which lasts until the queue closes. */
    bool (*record)(gp_queue *queue, gp_command_list *list, gp_error *error);
    bool (*mark)(gp_queue *queue, gp_milestone milestone, gp_error *error);
    /* What is enqueued from now on starts only when `other` has reached its latest GP_COMPUTED. */
    bool (*follow)(gp_queue *queue, const gp_queue *other, gp_error *error);
    /* Marks GP_DOWNLOADED and sleeps until it is reached. */
    bool (*wait)(gp_queue *queue, gp_error *error);
    /* Waits with no mark. It may keep the core busy, and returns tens of microseconds sooner. */
    bool (*spin)(gp_queue *queue, gp_error *error);
    bool (*elapsed)(gp_queue *queue, gp_milestone from, gp_milestone to, double *seconds,
                    gp_error *error);
};

#endif
