#include "engine/stream/stream.h"

#include "engine/base/system.h"
#include "engine/stream/rows.h"
#include "engine/stream/tally.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_slot slot;
    gp_patch *planes;
    gp_text cells;
    gp_turn turn;
    int64_t place; /* of this turn among those of its pass */
    int64_t planes_read;
    size_t bytes_read;
} lane;

typedef struct {
    int64_t taken;
    gp_counter committed; /* turns whose rows are written */
} pass_progress;

struct gp_stream {
    gp_region region;
    gp_backend *backend;
    const gp_plan *plan;
    gp_machine *machine;
    lane *lanes;
    bool has_run; /* so the passes that run once are done */

    const gp_stream_io *io;
    gp_order order;
    gp_tallies tallies;
    pthread_mutex_t lock; /* over the handing out of turns */
    int64_t next_turn, turns_taken;
    gp_store_ticket *issued;
    pass_progress *passes;
};

static bool take_turn(gp_stream *stream, lane *own) {
    const gp_plan *plan = stream->plan;
    pthread_mutex_lock(&stream->lock);
    while (stream->has_run && stream->next_turn < plan->turn_count &&
           plan->passes[plan->turns[stream->next_turn].pass].once)
        stream->next_turn++;
    bool any = stream->next_turn < plan->turn_count && !stream->order.stopped;
    if (any) {
        own->turn = plan->turns[stream->next_turn++];
        own->slot.turn = stream->turns_taken++;
        int p = own->turn.pass;
        own->place = stream->passes[p].taken++;
        for (int a = 0; plan->store_count && a < plan->passes[p].action_count; a++) {
            const gp_action *action = &plan->passes[p].actions[a];
            if (action->store < 0)
                continue;
            gp_store_ticket *issued = &stream->issued[action->store];
            own->slot.tickets[action->store] = *issued;
            ++*(action->kind == GP_ACTION_STORE ? &issued->writes : &issued->reads);
        }
    }
    pthread_mutex_unlock(&stream->lock);
    return any;
}

/* Lists where the `wanted` planes of an action's buffer are in host memory. */
static int list_planes(lane *own, int a, const gp_planeset *wanted, size_t offset) {
    const gp_work *work = &own->slot.work;
    const gp_image *image = &work->pass->actions[a].step->spec.out;
    int count = 0;
    GP_EACH_PLANE (key, wanted, 1) {
        gp_item at = gp_plane_at(image->shape, key);
        size_t index = (size_t)gp_planeset_index(&work->actions[a], key);
        own->planes[count++] = gp_patch_of_plane(
            image, at.t, at.z, at.c, own->slot.host + offset + index * gp_image_plane_bytes(image));
    }
    return count;
}

static bool read_planes(gp_stream *stream, lane *own, gp_error *error) {
    const gp_stream_io *io = stream->io;
    const gp_work *work = &own->slot.work;
    own->planes_read = 0;
    own->bytes_read = 0;
    for (int a = 0; a < work->pass->action_count; a++) {
        const gp_action *action = &work->pass->actions[a];
        if (action->kind != GP_ACTION_READ || !work->actions[a].planes)
            continue;
        double start = gp_seconds();
        gp_source *reader = io->sources[action->step->node];
        int count = list_planes(own, a, &work->actions[a], action->upload_offset);
        gp_pool_mark_io(true);
        bool ok = reader->read(reader, own->planes, count, io->pool, error);
        gp_pool_mark_io(false);
        if (!ok)
            return false;
        own->planes_read += count;
        own->bytes_read += (size_t)count * gp_image_plane_bytes(&action->step->spec.out);
        gp_trace_span(io->trace, reader->compressed ? GP_STAGE_DECODE : GP_STAGE_READ, start,
                      gp_seconds());
    }
    return true;
}

static bool write_planes(gp_stream *stream, lane *own, gp_error *error) {
    const gp_stream_io *io = stream->io;
    const gp_work *work = &own->slot.work;
    for (int g = 0; g < work->pass->goal_count; g++) {
        gp_goal goal = work->pass->goals[g];
        if (goal.sink < 0 || !io->sinks[goal.sink] || !io->sinks[goal.sink]->write ||
            !work->goals[g].planes)
            continue;
        double start = gp_seconds();
        int count = list_planes(own, goal.action, &work->goals[g],
                                work->pass->actions[goal.action].download_offset);
        if (!io->sinks[goal.sink]->write(io->sinks[goal.sink], own->planes, count, io->pool, error))
            return false;
        gp_trace_span(io->trace, GP_STAGE_WRITE, start, gp_seconds());
    }
    return true;
}

static bool hand_over_rows(gp_stream *stream, lane *own, int a, const gp_rows *rows,
                           gp_error *error) {
    const gp_pass *pass = own->slot.work.pass;
    for (int g = 0; g < pass->goal_count; g++) {
        gp_sink *sink = pass->goals[g].action == a ? stream->io->sinks[pass->goals[g].sink] : NULL;
        if (sink && !sink->append(sink, rows, stream->io->pool, error))
            return false;
    }
    return true;
}

static bool write_table(gp_stream *stream, lane *own, int a, gp_counter *committed,
                        gp_error *error) {
    gp_slot *slot = &own->slot;
    const gp_action *table = &slot->work.pass->actions[a];
    const gp_portion *page = (const gp_portion *)(slot->host + table->download_offset);
    for (;;) {
        gp_raw_rows raw = {&table->step->spec,
                           (const gp_item *)(slot->descriptor + table->items_at),
                           (const char *)(page + 1), (int64_t)page->rows};
        for (gp_rows rows; raw.count;)
            if (!gp_raw_rows_convert(&raw, &own->cells, &rows, error) ||
                !gp_order_await(&stream->order, committed, own->place, error) ||
                !hand_over_rows(stream, own, a, &rows, error))
                return false;
        if (!page->next)
            return true;
        memcpy(slot->descriptor + table->cursor_at, &page->next, sizeof page->next);
        if (!stream->backend->next_page(stream->machine, slot, a, error))
            return false;
    }
}

static bool write_tables(gp_stream *stream, lane *own, gp_error *error) {
    const gp_work *work = &own->slot.work;
    const gp_pass *pass = work->pass;
    gp_counter *committed = &stream->passes[pass - stream->plan->passes].committed;
    int a = pass->action_count;
    if (!pass->actions[a - 1].step->spec.table)
        return true;
    for (; pass->actions[a - 1].step->spec.table; a--)
        if (work->actions[a - 1].planes && !write_table(stream, own, a - 1, committed, error))
            return false;
    if (!gp_order_await(&stream->order, committed, own->place, error))
        return false;
    gp_order_advance(&stream->order, committed);
    return true;
}

static bool equip(gp_stream *stream, gp_slot *slot, gp_error *error) {
    double start = gp_seconds();
    bool ok = stream->backend->equip(stream->machine, slot, error);
    gp_trace_span(slot->trace, GP_STAGE_START, start, gp_seconds());
    return ok;
}

static bool run_turn(gp_stream *stream, lane *own, gp_error *error) {
    const gp_stream_io *io = stream->io;
    gp_slot *slot = &own->slot;
    gp_turn turn = own->turn;
    int64_t turns =
        stream->plan->turn_count - (stream->has_run ? stream->plan->once_turn_count : 0);
    if (!slot->host && !equip(stream, slot, error))
        return false;
    if (!gp_work_expand(&slot->work, stream->plan, &stream->plan->passes[turn.pass], turn.tile))
        return gp_fail_memory(error);
    gp_work_describe(&slot->work, slot->descriptor);
    return read_planes(stream, own, error) && stream->backend->run(stream->machine, slot, error) &&
           gp_tallies_add(&stream->tallies, slot, io, error) && write_planes(stream, own, error) &&
           write_tables(stream, own, error) &&
           (!io->progress ||
            io->progress(io->context, own->planes_read, own->bytes_read, 1 / (double)turns, error));
}

/* Only the first lane to fail reports: the others fail because it did. */
static bool run_lane(void *context, int64_t index, gp_error *error) {
    gp_stream *stream = context;
    lane *own = &stream->lanes[index];
    own->slot.trace = stream->io->trace;
    while (take_turn(stream, own))
        if (!run_turn(stream, own, error))
            return !gp_order_stop(&stream->order);
    return true;
}

bool gp_stream_run(gp_stream *stream, const gp_stream_io *io, gp_error *error) {
    const gp_plan *plan = stream->plan;
    stream->io = io;
    stream->order.pool = io->pool;
    stream->order.submitted = 0;
    stream->next_turn = stream->turns_taken = 0;
    memset(stream->order.stores, 0, (size_t)plan->store_count * sizeof(gp_store_clock));
    memset(stream->issued, 0, (size_t)plan->store_count * sizeof(gp_store_ticket));
    memset(stream->passes, 0, (size_t)plan->pass_count * sizeof(pass_progress));
    bool ok = gp_tallies_start(&stream->tallies, plan->program, error) &&
              gp_pool_spawn(io->pool, plan->slots, run_lane, stream, error);
    if (ok)
        gp_tallies_warn(&stream->tallies, io->log);
    gp_tallies_free(&stream->tallies);
    stream->has_run = true;
    return ok;
}

bool gp_stream_time(gp_stream *stream, int times, double *seconds, gp_error *error) {
    if (stream->plan->turn_count != 1)
        return gp_fail(error, GP_INVALID, "only a plan of one launch can be timed");
    return stream->backend->repeat(stream->machine, &stream->lanes[0].slot, times, seconds, error);
}

static bool make_lanes(gp_stream *stream) {
    const gp_plan *plan = stream->plan;
    gp_region *region = &stream->region;
    stream->order.stores = GP_NEW(region, gp_store_clock, plan->store_count);
    stream->issued = GP_NEW(region, gp_store_ticket, plan->store_count);
    stream->passes = GP_NEW(region, pass_progress, plan->pass_count);
    stream->lanes = GP_NEW(region, lane, plan->slots);
    if (!stream->order.stores || !stream->issued || !stream->passes || !stream->lanes)
        return false;
    for (int i = 0; i < plan->slots; i++) {
        lane *own = &stream->lanes[i];
        own->slot = (gp_slot){.index = i,
                              .tickets = GP_NEW(region, gp_store_ticket, plan->store_count),
                              .order = &stream->order};
        own->planes = GP_NEW(region, gp_patch, plan->most_planes);
        if (!own->slot.tickets || !own->planes)
            return false;
    }
    return true;
}

gp_stream *gp_stream_create(gp_backend *backend, const gp_plan *plan, gp_error *error) {
    gp_stream *stream = calloc(1, sizeof *stream);
    if (stream) {
        pthread_mutex_init(&stream->lock, NULL);
        stream->backend = backend;
        stream->plan = plan;
    }
    if (!stream || !make_lanes(stream))
        gp_fail_memory(error);
    else if ((stream->machine = backend->load(backend, plan, error)))
        return stream;
    gp_stream_free(stream);
    return NULL;
}

void gp_stream_free(gp_stream *stream) {
    if (!stream)
        return;
    if (stream->machine)
        stream->backend->unload(stream->machine);
    for (int i = 0; stream->lanes && i < stream->plan->slots; i++) {
        gp_work_free(&stream->lanes[i].slot.work);
        gp_text_free(&stream->lanes[i].cells);
    }
    pthread_mutex_destroy(&stream->lock);
    gp_region_free(&stream->region);
    free(stream);
}
