#include "engine/base/system.h"
#include "engine/stream/slot.h"

#include <stdlib.h>

static size_t slot_bytes(const gp_plan *plan) {
    return plan->arena_bytes + plan->map_bytes;
}

static bool open_queue(gp_slot *slot, gp_error *error) {
    gp_stream *stream = slot->stream;
    if (!slot->queue)
        slot->queue = stream->backend->open_queue(stream->backend, stream->pool, error);
    return slot->queue != NULL;
}

/* On the slot's own thread and only if it is used, so that slots start side by side. */
static bool open_slot(gp_slot *slot, gp_error *error) {
    gp_backend *backend = slot->stream->backend;
    const gp_plan *plan = slot->stream->plan;
    double start = gp_seconds();
    slot->patches = GP_NEW(&slot->region, gp_patch, plan->most_planes);
    slot->lists = GP_NEW(&slot->region, gp_command_list *, plan->pass_count);
    if (!slot->patches || !slot->lists)
        return gp_fail_memory(error);
    if (!open_queue(slot, error) ||
        !backend->allocate(backend, slot_bytes(plan), &slot->memory.arena, error))
        return false;
    slot->memory.maps = slot->memory.arena + plan->arena_bytes;
    slot->memory.resident = slot->stream->resident;
    slot->host = slot->memory.arena;
    slot->host_maps = slot->memory.maps;
    if (backend->traits->is_device) {
        if (!(slot->host = gp_pages_alloc(gp_plan_host_bytes(plan, 1))))
            return gp_fail_memory(error);
        slot->host_maps = slot->host + plan->staging_bytes;
    }
    slot->is_open = true;
    gp_trace_span(slot->stream->io->trace, GP_STAGE_START, start, gp_seconds());
    return true;
}

/* Only the first slot to fail reports: the others fail because it did. */
static bool drive_slot(void *context, int64_t index, gp_error *error) {
    gp_stream *stream = context;
    gp_slot *slot = &stream->slots[index];
    while ((slot->launch = gp_order_take(&stream->order, (int)index)) != GP_NONE)
        if (!gp_keep_going(error) || (!slot->is_open && !open_slot(slot, error)) ||
            !gp_slot_launch(slot, error))
            return !gp_order_stop(&stream->order);
    return true;
}

static bool start_host_states(gp_stream *stream, gp_region *region) {
    const gp_plan *plan = stream->plan;
    stream->host_states = GP_NEW(region, void **, plan->pass_count);
    for (int p = 0; stream->host_states && p < plan->pass_count; p++)
        for (int a = 0; a < plan->passes[p].action_count; a++) {
            const gp_step *step = plan->passes[p].actions[a].step;
            void ***states = &stream->host_states[p];
            if (!gp_step_has_state(step))
                continue;
            if (!*states && !(*states = GP_NEW(region, void *, plan->passes[p].action_count)))
                return false;
            if (!((*states)[a] = gp_region_array(region, step->spec.host->state_bytes, 1)))
                return false;
        }
    return stream->host_states != NULL;
}

static void release_host_states(gp_stream *stream) {
    for (int p = 0; stream->host_states && p < stream->plan->pass_count; p++)
        for (int a = 0; stream->host_states[p] && a < stream->plan->passes[p].action_count; a++) {
            const gp_host_op *host = stream->plan->passes[p].actions[a].step->spec.host;
            if (stream->host_states[p][a] && host->release)
                host->release(stream->host_states[p][a]);
        }
    stream->host_states = NULL;
}

bool gp_stream_run(gp_stream *stream, const gp_stream_io *io, gp_error *error) {
    gp_region region = {0};
    stream->io = io;
    stream->last_queue = NULL;
    gp_order_restart(&stream->order, stream->has_run);
    bool ok = gp_findings_start(&stream->findings, stream->plan->program, &region) &&
              start_host_states(stream, &region);
    ok = ok ? gp_pool_spawn(stream->pool, stream->plan->slots, drive_slot, stream, error)
            : gp_fail_memory(error);
    if (ok)
        gp_findings_warn(&stream->findings, io);
    release_host_states(stream);
    gp_region_free(&region);
    stream->has_run = true;
    return ok;
}

bool gp_stream_time(gp_stream *stream, int times, double *seconds, gp_error *error) {
    if (stream->plan->launch_count != 1)
        return gp_fail(error, GP_INVALID, "only a plan of one launch can be timed");
    return gp_slot_time(&stream->slots[0], times, seconds, error);
}

static bool upload_constants(gp_stream *stream, gp_error *error) {
    const gp_plan *plan = stream->plan;
    gp_backend *backend = stream->backend;
    gp_slot *first = &stream->slots[0];
    size_t bytes = plan->program->constant_bytes;
    if (!bytes && !plan->options.guard)
        return true;
    char *constants = GP_NEW(&stream->region, char, bytes);
    if (!constants)
        return gp_fail_memory(error);
    gp_plan_write_constants(plan, constants);
    gp_copy copy = {.host = constants, .device = stream->resident, .row_bytes = bytes, .rows = 1};
    if (!open_queue(first, error) ||
        (plan->options.guard &&
         !gp_guards_lay(first, stream->resident, plan->resident_bytes, error)))
        return false;
    return backend->copy(first->queue, &copy, error) &&
           (!backend->traits->is_device || backend->wait(first->queue, error));
}

static bool load(gp_stream *stream, gp_error *error) {
    const gp_plan *plan = stream->plan;
    pthread_mutex_init(&stream->enqueueing, NULL);
    if (!gp_order_init(&stream->order, plan, stream->pool, &stream->region) ||
        !(stream->slots = GP_NEW(&stream->region, gp_slot, plan->slots)))
        return gp_fail_memory(error);
    for (int i = 0; i < plan->slots; i++)
        stream->slots[i].stream = stream;
    return stream->backend->allocate(stream->backend, plan->resident_bytes, &stream->resident,
                                     error) &&
           upload_constants(stream, error);
}

gp_stream *gp_stream_create(gp_backend *backend, const gp_plan *plan, gp_pool *pool,
                            gp_error *error) {
    gp_stream *stream = malloc(sizeof *stream);
    if (!stream) {
        gp_fail_memory(error);
        return NULL;
    }
    *stream = (gp_stream){.backend = backend, .plan = plan, .pool = pool};
    if (load(stream, error))
        return stream;
    gp_stream_free(stream);
    return NULL;
}

void gp_stream_free(gp_stream *stream) {
    if (!stream)
        return;
    const gp_plan *plan = stream->plan;
    gp_backend *backend = stream->backend;
    /* All queues first: work left on one may use the resident memory. */
    for (int i = 0; stream->slots && i < plan->slots; i++)
        if (stream->slots[i].queue)
            backend->close_queue(stream->slots[i].queue);
    for (int i = 0; stream->slots && i < plan->slots; i++) {
        gp_slot *slot = &stream->slots[i];
        if (backend->traits->is_device)
            gp_pages_free(slot->host, gp_plan_host_bytes(plan, 1));
        backend->release(backend, slot->memory.arena, slot_bytes(plan));
        gp_work_free(&slot->work);
        gp_ready_rows_free(&slot->rows);
        gp_region_free(&slot->region);
    }
    backend->release(backend, stream->resident, plan->resident_bytes);
    gp_order_free(&stream->order);
    pthread_mutex_destroy(&stream->enqueueing);
    gp_region_free(&stream->region);
    free(stream);
}
