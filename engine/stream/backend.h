/* What the stream needs of the CPU or a GPU. */
#ifndef GP_STREAM_BACKEND_H
#define GP_STREAM_BACKEND_H

#include "engine/plan/work.h"
#include "engine/stream/order.h"
#include "engine/stream/trace.h"

/* One turn in flight. A slot is used by one thread at a time. */
typedef struct {
    int index;
    char *host;       /* the actions' upload and download offsets count from here */
    char *descriptor; /* in host memory */
    gp_work work;
    int64_t turn;             /* how many were taken before it, for this data set */
    gp_store_ticket *tickets; /* by store */
    gp_order *order;
    gp_trace *trace;
} gp_slot;

typedef struct gp_backend gp_backend;

/* A plan's memory and recorded programs on one back end. It serves any number of data sets, one
 * after another. */
typedef struct {
    gp_backend *backend;
    const gp_plan *plan;
} gp_machine;

struct gp_backend {
    gp_backend_kind kind;
    char name[128];
    size_t free_bytes; /* on the device, when it was opened */
    gp_counter graph_launches;

    gp_machine *(*load)(gp_backend *backend, const gp_plan *plan, gp_error *error);
    /* Sets the slot's `host` and `descriptor`, before its first use. */
    bool (*equip)(gp_machine *machine, gp_slot *slot, gp_error *error);
    /* From planes and descriptor in host memory to outputs and tallies there. */
    bool (*run)(gp_machine *machine, gp_slot *slot, gp_error *error);
    /* Runs a table's step again, after its cursor has changed. */
    bool (*next_page)(gp_machine *machine, gp_slot *slot, int action, gp_error *error);
    /* For benchmarks: the last turn's steps again, with no copies, and the seconds for each time.
     */
    bool (*repeat)(gp_machine *machine, gp_slot *slot, int times, double *seconds, gp_error *error);
    void (*unload)(gp_machine *machine);
    void (*close)(gp_backend *backend);
};

/* For gp_plan_options.guard: an arena starts as these bytes, and its gaps must stay so. */
enum { GP_GUARD_BYTE = 0xA5 };
bool gp_guards_intact(const gp_pass *pass, const unsigned char *arena, gp_error *error);

#endif
