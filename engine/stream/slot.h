/* What the files of this folder share: a stream, and its launches in flight. */
#ifndef GP_STREAM_SLOT_H
#define GP_STREAM_SLOT_H

#include "engine/plan/call.h"
#include "engine/plan/work.h"
#include "engine/stream/findings.h"
#include "engine/stream/order.h"
#include "engine/stream/rows.h"

/* In a longer pass, copies cost less than dispatching its kernels one by one. */
enum { GP_MOST_BORROWING_ACTIONS = 12 };

/* The memory and the queue of one launch in flight. One thread at a time uses it. */
typedef struct {
    gp_stream *stream;
    gp_queue *queue;
    gp_memory memory;       /* on the back end */
    char *host, *host_maps; /* the same as `memory`, unless the back end is a device */
    bool is_open, tried_pinning;
    gp_region region;
    gp_command_list **lists; /* by pass, then by the action that starts one; made on first use */
    gp_patch *patches;
    char *lent[2 * GP_MOST_BORROWING_ACTIONS];
    bool borrows; /* this launch has some of `memory.lent`, so no recording serves it */
    gp_ready_rows rows;

    int64_t launch; /* its position in the plan */
    gp_work work;
    const gp_launch *mapped; /* whose index maps are on the device, and are as they were sent */
} gp_slot;

struct gp_stream {
    gp_region region;
    gp_backend *backend;
    const gp_plan *plan;
    gp_pool *pool;
    char *resident;
    gp_slot *slots;
    bool has_run; /* so the passes that run once are done */

    /* For the data set in hand. */
    const gp_stream_io *io;
    gp_order order;
    gp_findings findings;
    void ***host_states; /* by pass, then by action; NULL for a pass that has none */

    pthread_mutex_t enqueueing; /* over `last_queue` */
    const gp_queue *last_queue; /* on a device: that of the launch enqueued last */
};

static inline int gp_slot_index(const gp_slot *slot) {
    return (int)(slot - slot->stream->slots);
}

static inline bool gp_slot_is_on_device(const gp_slot *slot) {
    return slot->stream->backend->traits->is_device;
}

/* NULL for a store, and for an output that is dropped. */
static inline gp_sink *gp_slot_sink(const gp_slot *slot, gp_product product) {
    return product.output == GP_NONE ? NULL : slot->stream->io->sinks[product.output];
}

/* --- launch.c: from the sources to the sinks. */

bool gp_slot_launch(gp_slot *slot, gp_error *error);

/* Lists in the slot's patches where the `wanted` planes of an action's buffer are, and counts them.
 */
int gp_slot_list_patches(gp_slot *slot, int action, const gp_planeset *wanted, char *buffer,
                         size_t pitch_bytes);

/* --- compute.c: from planes and index maps in host memory to outputs and findings there. */

bool gp_slot_compute(gp_slot *slot, gp_error *error);
/* Runs a table's step again, after its cursor has changed. */
bool gp_slot_next_portion(gp_slot *slot, int action, gp_error *error);
bool gp_slot_time(gp_slot *slot, int times, double *seconds, gp_error *error);

/* --- transfer.c: copies between a slot's host memory and a device, or within the device. All only
 * enqueue. They stay outside the recorded graph, so that a short slab moves no more than it must.
 */

bool gp_upload_maps(gp_slot *slot, gp_error *error);
bool gp_upload_sources(gp_slot *slot, gp_error *error);
bool gp_download_outputs(gp_slot *slot, gp_error *error); /* of a table, only its gp_portion */
bool gp_download_portion(gp_slot *slot, int action, gp_error *error);
bool gp_download_raw_rows(gp_slot *slot, int action, gp_error *error); /* once that has arrived */
bool gp_transfer_for_host_step(gp_slot *slot, int action, bool to_host, gp_error *error);

/* --- borrow.c: kernels that work in a source's or a sink's own array, with no copy. */

/* Fills in the slot's `memory.lent` and `borrows`, for its launch. */
void gp_slot_borrow(gp_slot *slot);

/* Whether the `wanted` planes of an action's buffer are just where the array has them. */
bool gp_slot_is_in_array(const gp_slot *slot, int action, const gp_planeset *wanted,
                         const struct gp_array *array);

/* --- guards.c: for gp_plan_options.guard. Memory starts as a pattern, which the gaps between the
 * blocks must keep. */

bool gp_guards_lay(gp_slot *slot, void *memory, size_t bytes, gp_error *error);
bool gp_guards_check(gp_slot *slot, gp_error *error);

#endif
