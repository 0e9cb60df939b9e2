/* Makes a trip of some tours. Where its tiles would not fit, or overlap far too much, something
 * that it reads is spooled first. */
#include "engine/cutter/trip.h"

#include <stdio.h>

/* How often a chunk may be decoded, and a pixel computed, before a spool is cheaper. */
#define MOST_DECODING 3.0
#define MOST_OVERLAP 6.0

static bool covers_frame(const gp_trip *trip) {
    return 2.0 * gp_box_side(trip->box, GP_ALONG_Y) * gp_box_side(trip->box, GP_ALONG_X) >
           (double)trip->frame.y * trip->frame.x;
}

/* Chunks that span planes are decoded for each slab, once the budget has made those thin. */
static int wasteful_read(const gp_trip *trip) {
    for (int s = 0; s < trip->cutter->step_count; s++) {
        gp_shape chunk = trip->cutter->steps[s]->step.spec.slab;
        if (!trip->is_reached[s] || !gp_step_decoding_bytes(&trip->cutter->steps[s]->step))
            continue;
        double times = gp_trip_overlap(trip, (gp_zyx){{chunk.z, chunk.y, chunk.x}}) /
                       gp_trip_overlap(trip, (gp_zyx){0});
        if (trip->plan->is_squeezed && !trip->has_volumes)
            times *= (double)chunk.t * chunk.z;
        if (times > MOST_DECODING)
            return s;
    }
    return GP_NONE;
}

static bool refuse_chunks(const gp_trip *trip) {
    const gp_cutter *cutter = trip->cutter;
    int s = 0;
    while (!trip->is_reached[s] ||
           gp_step_decoding_bytes(&cutter->steps[s]->step) < trip->decoding_bytes)
        s++;
    char advice[sizeof cutter->error->text];
    snprintf(advice, sizeof advice,
             ", or save the input of '%s' in tiles: each of its compressed parts is decoded whole",
             cutter->program->graph->nodes[cutter->steps[s]->step.node].id);
    return gp_cutter_refuse(trip->cutter, (gp_plan_need){trip->decoding_bytes - GP_CODEC_BYTES},
                            advice);
}

static bool refuse(const gp_trip *trip) {
    const gp_cutter *cutter = trip->cutter;
    const char *id = cutter->program->graph->nodes[cutter->node].id;
    const gp_item *only = trip->tours->only;
    gp_box box = trip->box;
    char advice[sizeof cutter->error->text];
    if (only)
        snprintf(
            advice, sizeof advice,
            ", or make the parts of the mask smaller: '%s' needs at least t %d, c %d, z %d:%d, "
            "y %d:%d, x %d:%d in one piece",
            id, only->t, only->c, box.start.z, box.end.z, box.start.y, box.end.y, box.start.x,
            box.end.x);
    else
        snprintf(advice, sizeof advice,
                 ", or bin the image: the smallest tile for '%s' is Z%d Y%d X%d, with all that a "
                 "pixel of it depends on",
                 id, trip->has_volumes ? trip->window.z : 1, trip->window.y, trip->window.x);
    return gp_cutter_refuse(trip->cutter, trip->need, advice);
}

/* `is_changed` is set where it has only spooled something. */
static gp_whole_result attempt(gp_trip *trip, bool may_decline, bool *is_changed) {
    gp_cutter *cutter = trip->cutter;
    if (!gp_trip_survey(trip))
        return GP_WHOLE_FAILED;
    bool ok = trip->decoding_bytes <= cutter->share.host_budget + GP_CODEC_BYTES
                  ? gp_trip_lay_out(trip)
                  : refuse_chunks(trip);
    if (!ok)
        return GP_WHOLE_FAILED;
    bool is_poor = !trip->plan || (gp_trip_overlap(trip, (gp_zyx){0}) > MOST_OVERLAP &&
                                   gp_trip_tiles(trip) > 1 && !cutter->options->brick_side);
    if (is_poor && may_decline)
        return GP_WHOLE_TOO_LARGE;
    bool may_spool = !trip->tours->only && covers_frame(trip);
    int middle = is_poor && may_spool ? gp_trip_midpoint(trip) : GP_NONE;
    int read = trip->plan && may_spool ? wasteful_read(trip) : GP_NONE;
    *is_changed = middle != GP_NONE || read != GP_NONE;
    if (middle != GP_NONE)
        ok = gp_cutter_spool(cutter, middle, gp_step_suits_runs(&cutter->steps[middle]->step));
    else if (read != GP_NONE)
        ok = gp_cutter_unpack(cutter, read);
    else if (!trip->plan)
        ok = refuse(trip);
    else
        ok = gp_cutter_show(cutter, &trip->plan) && (!trip->plan || gp_trip_travel(trip));
    return ok ? GP_WHOLE_DONE : GP_WHOLE_FAILED;
}

gp_whole_result gp_cutter_travel(gp_cutter *cutter, const gp_tour *tours, int count,
                                 bool may_decline) {
    for (;;) {
        gp_trip trip = {cutter, tours, count};
        bool is_changed = false;
        gp_whole_result result = attempt(&trip, may_decline, &is_changed);
        gp_cut_plan_free(trip.plan);
        gp_region_free(&trip.region);
        if (result != GP_WHOLE_DONE || !is_changed)
            return result;
    }
}
