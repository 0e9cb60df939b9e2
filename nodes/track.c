#include "nodes/track.h"

#include "nodes/segment.h"
#include "nodes/tiled/stitches.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_port in;
    double min_iou;
    gp_extent distance;
    int64_t gap;
} track_params;

enum { PARAM_DISTANCE = 2 };

static const gp_param params[] = {
    GP_PARAM_IN(track_params, "The labels of a movie."),
    {.name = "min_iou",
     .kind = GP_PARAM_NUMBER,
     .offset = offsetof(track_params, min_iou),
     .fallback = "0.1",
     .min = 0,
     .max = 1,
     .help = "The least intersection over union at which overlapping objects are paired."},
    [PARAM_DISTANCE] = {.name = "distance",
                        .kind = GP_PARAM_EXTENT,
                        .offset = offsetof(track_params, distance),
                        .optional = true,
                        .help = "How far an object that no overlap has paired may be from a "
                                "track's last centroid: one length, in x pixels or with a unit."},
    {.name = "gap",
     .kind = GP_PARAM_INT,
     .offset = offsetof(track_params, gap),
     .fallback = "0",
     .min = 0,
     .max = 10000,
     .help = "For how many frames a track may be missing. Needs `distance`."},
    {0},
};

static const char *track_check(const void *raw, gp_error *error) {
    const track_params *p = raw;
    if (p->distance.given && !p->distance.plain) {
        gp_fail(error, GP_INVALID,
                "'distance' is one length, such as 20 or 8um; the calibration scales it for y and "
                "z");
        return "distance";
    }
    if (p->gap > 0 && !p->distance.given) {
        gp_fail(error, GP_INVALID,
                "'gap' needs 'distance': say how far from where it was last seen an object may "
                "come back");
        return "gap";
    }
    return NULL;
}

/* --- The step */

typedef struct {
    gp_track_history *histories;
    int64_t count;
} track_state;

/* The tracks that may go on after frame `t`, each with its latest sighting. Every object's partner
 * becomes the position of its track among them. */
static bool continue_tracks(gp_track_history *past, gp_sightings objects, int32_t t, int32_t gap,
                            gp_sightings *next, gp_error *error) {
    gp_sightings tracks = past->tracks.sightings;
    for (int64_t i = 0; i < tracks.count; i++) {
        const gp_sighting *track = &tracks.at[i];
        if (track->partner != GP_UNPAIRED) {
            objects.at[track->partner].track = track->track;
            objects.at[track->partner].partner = next->count++;
        } else if (t - track->t <= gap) {
            next->at[next->count++] = *track;
        }
    }
    for (gp_sighting *object = objects.at; object < objects.at + objects.count; object++) {
        if (object->partner == GP_UNPAIRED) {
            if (past->last_number == UINT32_MAX)
                return gp_fail(error, GP_FAILED,
                               "by t %d there are more tracks than uint32 can number; take out "
                               "specks first with `filter_objects`",
                               t);
            object->track = ++past->last_number;
            object->partner = next->count++;
        }
        gp_sighting *latest = &next->at[object->partner];
        *latest = *object;
        latest->partner = GP_UNPAIRED;
        latest->t = t;
    }
    return true;
}

/* Replaces the history by one that ends with these objects. */
static bool remember(gp_track_history *past, const gp_track_frame *objects, int32_t t, int32_t gap,
                     gp_error *error) {
    gp_region region = {0};
    gp_track_frame next = {
        {GP_NEW(&region, gp_sighting, past->tracks.sightings.count + objects->sightings.count)},
        GP_NEW(&region, gp_track_run, objects->run_count),
        objects->run_count};
    if (!(next.sightings.at && next.runs
              ? continue_tracks(past, objects->sightings, t, gap, &next.sightings, error)
              : gp_fail_memory(error))) {
        gp_region_free(&region);
        return false;
    }
    for (int64_t i = 0; i < next.run_count; i++) {
        next.runs[i] = objects->runs[i];
        next.runs[i].owner = (uint32_t)objects->sightings.at[next.runs[i].owner].partner;
    }
    gp_region_free(&past->region);
    past->region = region;
    past->tracks = next;
    return true;
}

bool gp_track_advance(gp_track_history *past, const gp_track_args *args, gp_track_frame *objects,
                      gp_meetings meetings, int32_t t, gp_region *region, gp_error *error) {
    gp_sightings tracks = past->tracks.sightings;
    return gp_track_pair_overlapping(tracks, objects->sightings, meetings, args->min_iou, region,
                                     error) &&
           (args->distance < 0 ||
            gp_track_pair_near(tracks, objects->sightings, args->distance, region, error)) &&
           remember(past, objects, t, args->gap, error);
}

static bool advance(gp_track_history *past, const gp_track_args *args, const uint32_t *labels,
                    int32_t t, gp_region *region, gp_error *error) {
    gp_track_frame objects;
    gp_meetings meetings;
    return gp_track_find_objects(labels, &args->grid, region, &objects, error) &&
           gp_track_meet(&past->tracks, &objects, region, &meetings, error) &&
           gp_track_advance(past, args, &objects, meetings, t, region, error);
}

static void draw_tracks(const gp_track_frame *tracks, uint32_t *out, size_t bytes) {
    memset(out, 0, bytes);
    for (int64_t i = 0; i < tracks->run_count; i++) {
        gp_track_run run = tracks->runs[i];
        uint32_t number = tracks->sightings.at[run.owner].track;
        for (int x = 0; x < run.length; x++)
            out[run.start + x] = number;
    }
}

static bool track_frames(const gp_call *call, void *raw, gp_error *error) {
    const gp_track_args *args = call->args;
    track_state *state = raw;
    if (!state->histories) {
        int64_t count = (int64_t)args->channels * args->slices;
        if (!(state->histories = calloc((size_t)count, sizeof(gp_track_history))))
            return gp_fail_memory(error);
        state->count = count;
    }
    for (int item = 0; item < *call->items.count; item++) {
        gp_item at = call->items.at[item];
        gp_track_history *past = &state->histories[(int64_t)at.c * args->slices + at.z];
        gp_region region = {0};
        bool ok = advance(past, args, gp_view_row(&call->in[0], item, 0), at.t, &region, error);
        gp_region_free(&region);
        if (!ok)
            return false;
        draw_tracks(&past->tracks, gp_view_row(&call->out, item, 0),
                    (size_t)(call->out.plane_bytes * args->grid.size[0]));
    }
    return true;
}

static void forget_tracks(void *raw) {
    track_state *state = raw;
    for (int64_t i = 0; i < state->count; i++)
        gp_region_free(&state->histories[i].region);
    free(state->histories);
}

static const gp_host_op track_op = {"track", sizeof(track_state), track_frames, forget_tracks};

/* Calibrations are stored as fractions, so a distance meant to lie on the limit can miss it. */
#define CALIBRATION_SLACK 1e-6

static bool set_distance(gp_builder *builder, const track_params *p, const gp_image *labels,
                         gp_track_args *args) {
    gp_pixels distance;
    if (!gp_extent_pixels(builder, &params[PARAM_DISTANCE], &(gp_extent){.x = p->distance.x},
                          labels, 0, &distance))
        return false;
    gp_warn_if_no_z_step(builder, labels, labels->per);
    const gp_track_grid *grid = &args->grid;
    bool calibrated =
        p->distance.x.physical || grid->step[1] != 1 || (grid->size[0] > 1 && grid->step[0] != 1);
    args->distance = fmin(distance.x, 1e100) * (calibrated ? 1 + CALIBRATION_SLACK : 1);
    return true;
}

static const gp_value *track_lower(gp_builder *builder, const void *raw) {
    const track_params *p = raw;
    const gp_value *in = gp_input_labels(builder, "in", p->in);
    if (!in || !gp_check_frames(builder, "in", p->in.id, &in->image))
        return NULL;
    gp_shape shape = in->image.shape;
    bool per_volume = in->image.per == GP_PER_VOLUME;
    gp_pixels steps = gp_steps_in_x_pixels(&in->image);
    gp_track_args args = {
        .grid = {{per_volume ? shape.z : 1, shape.y, shape.x}, {steps.z, steps.y, steps.x}},
        .min_iou = p->min_iou,
        .distance = -1,
        .gap = (int32_t)p->gap,
        .channels = shape.c,
        .slices = per_volume ? 1 : shape.z};
    if (p->distance.given && !set_distance(builder, p, &in->image, &args))
        return NULL;
    return gp_emit(builder, &(gp_step_spec){
                                .host = &track_op,
                                .out = gp_labels_like(&in->image, in->image.per),
                                .in = {{.value = in}},
                                .inputs = 1,
                                .args = &args,
                                .args_bytes = sizeof args,
                                .per_volume = per_volume,
                                .tiling.stitch = gp_stitch_track,
                            });
}

const gp_node_type gp_node_track = {
    .name = "track",
    .group = GP_GROUP_OBJECTS,
    .summary = "Renumber labels so that each object keeps its number along T.",
    .rules =
        "Objects that overlap in neighbouring frames are paired one to one, by falling "
        "intersection over union, down to `min_iou`. With `distance`, those left are then paired "
        "by rising distance from a track's last centroid, and this step also sees tracks that "
        "were missing for up to `gap` frames. Limits are inclusive, and ties go to the lower "
        "track, then the lower label. The other objects start tracks, numbered on in the order of "
        "their labels; so when a cell divides, one daughter keeps its number. Each channel, and "
        "each slice of labels numbered per plane, is tracked by itself, from 1.",
    .example = "{op: track, in: objects, distance: 15, gap: 1}",
    .params = params,
    .params_size = sizeof(track_params),
    .check = track_check,
    .lower = track_lower,
};
