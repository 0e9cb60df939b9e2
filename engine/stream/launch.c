#include "engine/base/system.h"
#include "engine/stream/slot.h"

#include <string.h>

typedef struct {
    int64_t planes;
    size_t bytes;
} amount;

int gp_slot_list_patches(gp_slot *slot, int a, const gp_planeset *wanted, char *buffer,
                         size_t pitch_bytes) {
    const gp_image *image = &slot->work.pass->actions[a].step->spec.out;
    int count = 0;
    GP_EACH_PLANE (plane, wanted, 1) {
        gp_item at = gp_plane_at(image->shape, plane);
        size_t index = (size_t)gp_planeset_index(&slot->work.actions[a], plane);
        char *data = buffer + index * (size_t)image->shape.y * pitch_bytes;
        slot->patches[count] = gp_patch_of_plane(image, at.t, at.z, at.c, data);
        slot->patches[count++].pitch_bytes = pitch_bytes;
    }
    return count;
}

static int list_patches(gp_slot *slot, int a, const gp_planeset *wanted, size_t offset) {
    const gp_image *image = &slot->work.pass->actions[a].step->spec.out;
    return gp_slot_list_patches(slot, a, wanted, slot->host + offset,
                                (size_t)image->shape.x * gp_dtype_bytes(image->dtype));
}

static bool read_sources(gp_slot *slot, amount *read, gp_error *error) {
    const gp_stream_io *io = slot->stream->io;
    const gp_work *work = &slot->work;
    for (int a = 0; a < work->pass->action_count; a++) {
        const gp_action *action = &work->pass->actions[a];
        if (action->kind != GP_ACTION_READ || !work->actions[a].planes)
            continue;
        double start = gp_seconds();
        gp_source *source = io->sources[action->step->source];
        int count = list_patches(slot, a, &work->actions[a], action->memory.read_offset);
        gp_pool_mark_io(true);
        bool ok = (source->read_on_device && gp_slot_is_on_device(slot)) ||
                  source->read(source, slot->patches, count, slot->stream->pool, error);
        gp_pool_mark_io(false);
        if (!ok)
            return false;
        if (action->step->source != action->step->node)
            count = 0; /* it was made in this run */
        read->planes += count;
        read->bytes += (size_t)count * gp_image_plane_bytes(&source->image);
        gp_trace_span(io->trace, source->compressed ? GP_STAGE_DECODE : GP_STAGE_READ, start,
                      gp_seconds());
    }
    return true;
}

static bool write_images(gp_slot *slot, gp_error *error) {
    const gp_work *work = &slot->work;
    for (int p = 0; p < work->pass->product_count; p++) {
        gp_product product = work->pass->products[p];
        const gp_action *action = &work->pass->actions[product.action];
        gp_sink *sink = gp_slot_sink(slot, product);
        if (!sink || action->step->role == GP_STEP_TABLE || !work->products[p].planes ||
            (sink->write_on_device && gp_slot_is_on_device(slot)))
            continue;
        double start = gp_seconds();
        int count =
            list_patches(slot, product.action, &work->products[p], action->memory.write_offset);
        if (!sink->write(sink, slot->patches, count, slot->stream->pool, error))
            return false;
        gp_trace_span(slot->stream->io->trace, GP_STAGE_WRITE, start, gp_seconds());
    }
    return true;
}

static bool append_rows(gp_slot *slot, const gp_raw_rows *raw, gp_sink *sink, gp_error *error) {
    gp_stream *stream = slot->stream;
    double start = gp_seconds();
    if (!gp_rows_prepare(&slot->rows, raw, sink, stream->pool, error))
        return false;
    gp_trace_span(stream->io->trace, GP_STAGE_WRITE, start, gp_seconds());
    if (!gp_order_await_pass(&stream->order, slot->launch, slot->work.pass->action_count, error))
        return false;
    start = gp_seconds();
    bool ok = gp_rows_append(&slot->rows, &raw->spec->table->schema, sink, error);
    gp_trace_span(stream->io->trace, GP_STAGE_WRITE, start, gp_seconds());
    return ok;
}

static bool write_portion(gp_slot *slot, int a, const gp_portion *portion, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    const gp_action *table = &pass->actions[a];
    if (portion->rows > (uint64_t)table->memory.portion_rows)
        return gp_fail(error, GP_FAILED, "'%s' overran its table; this is a fault in gpipe",
                       gp_step_name(table->step));
    gp_raw_rows raw = {&table->step->spec, (const gp_item *)(slot->host_maps + table->maps.items),
                       portion};
    for (int p = 0; p < pass->product_count; p++) {
        gp_sink *sink =
            pass->products[p].action == a ? gp_slot_sink(slot, pass->products[p]) : NULL;
        if (sink && !append_rows(slot, &raw, sink, error))
            return false;
    }
    return true;
}

static bool write_table(gp_slot *slot, int a, gp_error *error) {
    const gp_action *table = &slot->work.pass->actions[a];
    const gp_portion *portion = (const gp_portion *)(slot->host + table->memory.write_offset);
    while (write_portion(slot, a, portion, error)) {
        if (!portion->next)
            return true;
        memcpy(slot->host_maps + table->maps.cursor, &portion->next, sizeof portion->next);
        if (!gp_slot_next_portion(slot, a, error))
            break;
    }
    return false;
}

static bool write_tables(gp_slot *slot, gp_error *error) {
    const gp_pass *pass = slot->work.pass;
    for (int a = pass->action_count - 1; pass->actions[a].step->role == GP_STEP_TABLE; a--)
        if (slot->work.actions[a].planes && !write_table(slot, a, error))
            return false;
    return true;
}

static void report_progress(const gp_stream *stream, amount read) {
    const gp_plan *plan = stream->plan;
    int64_t launches = plan->launch_count - (stream->has_run ? plan->once_launch_count : 0);
    if (stream->io->progress)
        stream->io->progress(stream->io->context, read.planes, read.bytes,
                             stream->io->weight / (double)launches);
}

bool gp_slot_launch(gp_slot *slot, gp_error *error) {
    gp_stream *stream = slot->stream;
    const gp_plan *plan = stream->plan;
    gp_launch launch = plan->launches[slot->launch];
    const gp_pass *pass = &plan->passes[launch.pass];
    if (!gp_work_expand(&slot->work, plan, pass, launch.slab))
        return gp_fail_memory(error);
    gp_work_write_maps(&slot->work, slot->host_maps);
    if (stream->backend->attach && !stream->backend->attach(slot->queue, error))
        return false;
    if (plan->options.guard && !gp_guards_lay(slot, slot->memory.arena, pass->arena_bytes, error))
        return false;

    amount read = {0};
    if (!read_sources(slot, &read, error) || !gp_slot_compute(slot, error))
        return false;
    if (plan->options.guard && !gp_guards_check(slot, error))
        return false;
    if (!gp_findings_add(&stream->findings, &slot->work, slot->host_maps, stream->io, error))
        return false;
    if (!write_images(slot, error) || !write_tables(slot, error))
        return false;
    report_progress(stream, read);
    return true;
}
