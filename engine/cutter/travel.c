/* Runs a trip. Each runner has a stream of the one plan, and takes tile after tile through it as if
 * each were a data set. */
#include "engine/cutter/trip.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const gp_trip *trip;
    int64_t *counts;
    double weight; /* of a tile */
    _Atomic int64_t next_tile;
} journey;

typedef struct {
    const gp_trip *trip;
    gp_box core;
    gp_zyx origin;
} runner;

/* The part of a step's source that lies in the runner's window. */
typedef struct {
    gp_source source;
    const runner *runner;
    int step;
} window_source;

static gp_box seen_by(const runner *r, const gp_tour *tour) {
    return gp_box_widened(r->core, tour->halo, r->trip->frame);
}

/* Where the window starts in a step's image. */
static gp_zyx origin_in(const runner *r, int step) {
    gp_zyx origin = r->origin, size = gp_step_pixels(&r->trip->cutter->steps[step]->step);
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        if (size.along[axis] == 1 || (axis != GP_ALONG_Z && r->trip->is_whole[step]))
            origin.along[axis] = 0;
    return origin;
}

static bool read_window(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                        gp_error *error) {
    const window_source *own = (window_source *)source;
    const gp_trip *trip = own->runner->trip;
    const gp_cut_step *step = trip->cutter->steps[own->step];
    gp_packing packing = step->step.spec.tiling.packing;
    gp_zyx origin = origin_in(own->runner, own->step);
    int fields = packing.width ? packing.fields : 1;
    gp_patch *moved = malloc((size_t)count * (size_t)fields * sizeof *moved);
    if (!moved)
        return gp_fail_memory(error);
    for (int i = 0; i < count * fields; i++) {
        moved[i] = patches[i / fields];
        moved[i].z += origin.z;
        moved[i].y += origin.y;
        moved[i].x += origin.x;
        if (packing.width) {
            moved[i].width = packing.width > 1 ? trip->window.x : 1;
            moved[i] = gp_packed_field(moved[i], packing, source->image.dtype, i % fields);
        }
    }
    bool ok = step->source->read(step->source, moved, count * fields,
                                 trip->reads_alone && !step->is_spooled ? NULL : pool, error);
    const gp_tour *tour = trip->tours;
    for (int i = 0; ok && tour->marked && tour->marked->index == own->step && i < count; i++)
        tour->mark(tour->context, seen_by(own->runner, tour), &moved[i]);
    free(moved);
    return ok;
}

/* What is broadcast along an axis is counted by the first tile there. */
static bool read_rectangle_to_count(gp_source *source, const gp_patch *patches, int count,
                                    gp_pool *pool, gp_error *error) {
    (void)pool, (void)error;
    const window_source *own = (window_source *)source;
    const runner *r = own->runner;
    gp_zyx size = gp_step_pixels(&r->trip->cutter->steps[own->step]->step);
    gp_box box = r->core;
    for (int axis = 0; axis < GP_SPACE_AXES; axis++) {
        bool is_first = box.start.along[axis] == r->trip->box.start.along[axis];
        bool is_cut = size.along[axis] > 1 && (axis != GP_ALONG_Z || r->trip->cuts_z);
        box.start.along[axis] = is_cut ? box.start.along[axis] - r->origin.along[axis] : 0;
        box.end.along[axis] =
            is_cut ? box.end.along[axis] - r->origin.along[axis] : is_first * size.along[axis];
    }
    for (const gp_patch *patch = patches; patch < patches + count; patch++) {
        bool counts = patch->z >= box.start.z && patch->z < box.end.z;
        const int32_t rectangle[] = {box.start.y, box.start.x, counts * box.end.y, box.end.x};
        memcpy(patch->data, rectangle, sizeof rectangle);
    }
    return true;
}

typedef struct {
    const gp_tour *tour;
    gp_visit visit; /* of the whole core */
    gp_item first;  /* what item 0 of the step stands for */
    gp_bricks bricks;
    int64_t parts; /* of an item */
} visiting;

static bool visit_part(void *context, int64_t index, gp_error *error) {
    const visiting *v = context;
    gp_visit visit = v->visit;
    visit.item = (int)(index / v->parts);
    gp_item at = visit.call->items.at[visit.item];
    visit.at = (gp_item){v->first.t + at.t, v->first.z + at.z, v->first.c + at.c};
    if (visit.at.z < visit.box.start.z || visit.at.z >= visit.box.end.z)
        return true;
    visit.box.start.z = visit.at.z;
    visit.box.end.z = visit.at.z + 1;
    if (v->tour->by_bricks)
        visit.box = gp_bricks_part(&v->bricks, visit.box, index % v->parts);
    return v->tour->visit(v->tour->context, &visit, error);
}

static bool run_visits(const gp_call *call, void *state, gp_error *error) {
    const runner *r = state;
    const gp_trip *trip = r->trip;
    const gp_tour *tour = &trip->tours[*(const int *)call->args];
    visiting v = {tour,
                  {call, .origin = r->origin, .box = r->core, .seen = seen_by(r, tour)},
                  {.z = r->origin.z},
                  gp_bricks_of(tour->shape, trip->cutter->brick_side)};
    gp_box *box = &v.visit.box;
    if (tour->only)
        v.first =
            (gp_item){tour->only->t, trip->cuts_z ? r->origin.z : box->start.z, tour->only->c};
    else if (!trip->cuts_z)
        box->end.z = tour->shape.z;
    for (int axis = GP_ALONG_Y; axis <= GP_ALONG_X; axis++) {
        int32_t block = trip->block.along[axis], size = tour->shape.size[GP_Y + axis - GP_ALONG_Y];
        v.visit.origin.along[axis] /= block;
        box->start.along[axis] /= block;
        box->end.along[axis] =
            box->end.along[axis] == trip->frame.along[axis] ? size : box->end.along[axis] / block;
        if (gp_box_side(*box, axis) <= 0)
            return true; /* what is left over of the blocks */
    }
    v.parts = tour->by_bricks ? gp_bricks_meeting(&v.bricks, *box) : 1;
    if (tour->by_bricks)
        return gp_pool_for(trip->cutter->options->pool, *call->items.count * v.parts, visit_part,
                           &v, error);
    bool ok = true;
    for (int item = 0; ok && item < *call->items.count; item++)
        ok = visit_part(&v, item, error);
    return ok;
}

const gp_host_op gp_visit_op = {"visit", .run = run_visits};

static gp_source **open_sources(const runner *r, gp_region *region) {
    const gp_program *program = r->trip->plan->lowered;
    gp_source **sources =
        GP_NEW(region, gp_source *, program->graph->node_count + program->step_count);
    for (int s = 0; sources && s < program->step_count; s++) {
        const gp_step *step = program->steps[s];
        const gp_cut_step *original = r->trip->cutter->steps[step->original];
        if (step->role != GP_STEP_READ)
            continue;
        window_source own = {{step->spec.out, .read = read_rectangle_to_count}, r, step->original};
        if (gp_cut_step_is_read(original)) {
            own.source.read = read_window;
            own.source.compressed = original->source->compressed;
        }
        if (!(sources[step->source] = gp_region_copy(region, &own, sizeof own)))
            return NULL;
    }
    return sources;
}

static bool drive(void *context, int64_t index, gp_error *error) {
    (void)index;
    journey *j = context;
    const gp_trip *trip = j->trip;
    const gp_cut_options *options = trip->cutter->options;
    gp_backend *backend = trip->plan->options.backend->is_device ? options->backend : options->cpu;
    gp_region region = {0};
    runner r = {trip};
    gp_cut_listener listener = {trip->cutter, j->counts};
    gp_stream_io io = gp_cutter_io(&listener, j->weight);
    io.sources = open_sources(&r, &region);
    io.sinks = GP_NEW(&region, gp_sink *, trip->tour_count);
    io.host_state = &r;
    gp_stream *stream = NULL;
    bool ok = (io.sources && io.sinks) || gp_fail_memory(error);
    for (int64_t tile; ok && (tile = j->next_tile++) < gp_trip_tiles(trip);) {
        r.core = gp_trip_core(trip, tile);
        r.origin = gp_trip_origin(trip, r.core);
        listener.counts_planes = tile == 0 && !trip->tours->only;
        stream = stream ? stream : gp_stream_create(backend, trip->plan, options->pool, error);
        ok = stream && gp_stream_run(stream, &io, error);
    }
    if (!ok)
        j->next_tile = gp_trip_tiles(trip);
    gp_stream_free(stream);
    gp_region_free(&region);
    return ok;
}

bool gp_trip_travel(const gp_trip *trip) {
    gp_cutter *cutter = trip->cutter;
    journey j = {trip, calloc((size_t)cutter->step_count, sizeof(int64_t)),
                 cutter->weight / (double)gp_trip_tiles(trip)};
    if (!j.counts)
        return gp_fail_memory(cutter->error);
    cutter->weight = 0;
    bool ok = gp_pool_spawn(cutter->options->pool, trip->runners, drive, &j, cutter->error);
    gp_cutter_take_counts(cutter, j.counts, cutter->step_count);
    free(j.counts);
    return ok;
}
