/* `track`, with only the objects of two frames in memory. Their overlaps are found brick by brick,
 * between the labels and the tracks that were drawn for the frame before. */
#include "nodes/track.h"
#include "nodes/tiled/totals.h"

#include <stdlib.h>

/* Two frames' sightings, their overlaps, and room to sort those. */
enum { BYTES_FOR_AN_OBJECT = 320 };

typedef struct {
    gp_stitching *stitching;
    const gp_track_args *args;
    const gp_run_spool *labels;
    gp_run_spool *tracks;
    gp_ledger ledger;
    gp_track_history past;

    /* Of the frame in hand. */
    gp_brick_item item, item_before;
    gp_text objects, numbers; /* gp_sighting, and the label of each */
    pthread_mutex_t lock;     /* over the meetings */
    gp_text meetings;
} tracker;

static bool add_object(void *context, void *const *rows, int64_t count, gp_error *error) {
    tracker *t = context;
    uint64_t sums[GP_GEOMETRY_WORDS];
    gp_totals total = {sums, gp_geometry.layout};
    gp_totals_sum(total, rows, count);
    gp_sighting object = {.area = (int64_t)sums[GP_AREA], .partner = GP_UNPAIRED};
    for (int axis = 0; axis < GP_SPACE_AXES; axis++)
        object.centroid[axis] =
            (double)sums[GP_SUM_Z - axis] / (double)object.area * t->args->grid.step[axis];
    gp_text_add(&t->objects, &object, sizeof object);
    gp_text_add(&t->numbers, &gp_object_maxima(total, 0)[GP_OWN_LABEL], sizeof(uint32_t));
    return t->objects.failed || t->numbers.failed
               ? gp_fail_memory(error)
               : gp_stitch_has_room(t->stitching,
                                    t->objects.length / sizeof object * BYTES_FOR_AN_OBJECT,
                                    "a frame's objects", error);
}

/* The position of a number that is among `count` rising ones, `stride` bytes apart. */
static uint32_t position_of(uint32_t number, const uint32_t *first, size_t stride, size_t count) {
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (*(const uint32_t *)((const char *)first + middle * stride) < number)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

static uint32_t object_of(const tracker *t, uint32_t label) {
    return position_of(label, (const uint32_t *)t->numbers.data, sizeof label,
                       t->numbers.length / sizeof label);
}

static void list_meetings(const gp_text *before, const gp_text *now, gp_text *meetings) {
    const gp_run *a = gp_runs_in(before), *b = gp_runs_in(now);
    const gp_run *a_end = a + gp_run_count(before), *b_end = b + gp_run_count(now);
    while (a < a_end && b < b_end) {
        int shared = a->y == b->y ? GP_MIN(a->end, b->end) - GP_MAX(a->start, b->start) : 0;
        if (shared > 0)
            gp_text_add(meetings, &(gp_keyed){(uint64_t)a->value << 32 | b->value, shared},
                        sizeof(gp_keyed));
        *(a->y < b->y || (a->y == b->y && a->end < b->end) ? &a : &b) += 1;
    }
}

/* Merges the overlaps of each pair of a label and a track, and replaces their numbers by positions.
 */
static bool add_meetings(tracker *t, const gp_text *own, gp_error *error) {
    gp_region region = {0};
    gp_sightings tracks = t->past.tracks.sightings;
    int64_t count = (int64_t)(own->length / sizeof(gp_keyed));
    const gp_keyed *sorted =
        own->failed ? NULL : gp_sort_keyed((gp_keyed *)own->data, count, &region);
    pthread_mutex_lock(&t->lock);
    for (int64_t i = 0; sorted && i < count;) {
        uint64_t key = sorted[i].key;
        uint64_t track = position_of((uint32_t)(key >> 32), &tracks.at->track, sizeof *tracks.at,
                                     (size_t)tracks.count);
        gp_keyed meeting = {track << 32 | object_of(t, (uint32_t)key)};
        for (; i < count && sorted[i].key == key; i++)
            meeting.value += sorted[i].value;
        gp_text_add(&t->meetings, &meeting, sizeof meeting);
    }
    bool ok = sorted && !t->meetings.failed
                  ? gp_stitch_has_room(t->stitching, 4 * t->meetings.length, "overlaps", error)
                  : gp_fail_memory(error);
    pthread_mutex_unlock(&t->lock);
    gp_region_free(&region);
    return ok;
}

static bool meet_in_brick(void *context, int64_t index, gp_error *error) {
    tracker *t = context;
    gp_text before = {0}, now = {0}, meetings = {0};
    bool ok =
        gp_brick_list_get(&t->tracks->runs, t->item_before.first_brick + index, &before, error) &&
        gp_brick_list_get(&t->labels->runs, t->item.first_brick + index, &now, error);
    if (ok)
        list_meetings(&before, &now, &meetings);
    ok = ok && (!(meetings.length || meetings.failed) || add_meetings(t, &meetings, error));
    gp_text_free(&before);
    gp_text_free(&now);
    gp_text_free(&meetings);
    return ok;
}

static bool draw_brick(void *context, int64_t index, gp_error *error) {
    const tracker *t = context;
    gp_text runs = {0};
    bool ok = gp_brick_list_get(&t->labels->runs, t->item.first_brick + index, &runs, error);
    for (size_t i = 0; ok && i < gp_run_count(&runs); i++) {
        gp_run *run = &gp_runs_in(&runs)[i];
        run->value = ((const gp_sighting *)t->objects.data)[object_of(t, run->value)].track;
    }
    ok = ok && gp_brick_list_put(&t->tracks->runs, t->item.first_brick + index, &runs, error);
    gp_text_free(&runs);
    return ok;
}

static bool track_frame(tracker *t) {
    gp_pool *pool = t->stitching->pool;
    gp_error *error = t->stitching->error;
    gp_merging merging = {t->item.first_brick, t->item.brick_count, t->stitching->room_bytes / 4,
                          .meet = add_object, t};
    t->objects.length = t->numbers.length = t->meetings.length = 0;
    if (!gp_ledger_merge(&t->ledger, &merging, error) ||
        (t->item.at.t && !gp_pool_for(pool, t->item.brick_count, meet_in_brick, t, error)))
        return false;
    gp_region region = {0};
    gp_track_frame objects = {
        {(gp_sighting *)t->objects.data, (int64_t)(t->objects.length / sizeof(gp_sighting))}};
    gp_meetings meetings = {(gp_keyed *)t->meetings.data,
                            (int64_t)(t->meetings.length / sizeof(gp_keyed))};
    bool ok = gp_track_advance(&t->past, t->args, &objects, meetings, t->item.at.t, &region, error);
    gp_region_free(&region);
    return ok && gp_pool_for(pool, t->item.brick_count, draw_brick, t, error);
}

bool gp_stitch_track(gp_stitching *stitching) {
    const gp_step_spec *step = stitching->step;
    tracker t = {stitching, step->args, gp_stitch_runs(stitching, step->in[0].value),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    bool ok = t.labels && (t.tracks = gp_stitch_run_spool(stitching, &step->out)) &&
              gp_ledger_of_geometry(stitching, t.labels, step->per_volume, &t.ledger);
    int64_t apart = (int64_t)t.args->channels * t.args->slices;
    for (int64_t first = 0; ok && first < apart; first++) {
        for (int64_t frame = 0; ok && frame < step->out.shape.t; frame++) {
            t.item_before = t.item;
            t.item =
                gp_brick_item_of(&t.labels->runs.bricks, step->per_volume, first + frame * apart);
            ok = track_frame(&t);
        }
        gp_region_free(&t.past.region);
        t.past = (gp_track_history){0};
    }
    stitching->result = ok ? &t.tracks->source : NULL;
    gp_text_free(&t.objects);
    gp_text_free(&t.numbers);
    gp_text_free(&t.meetings);
    return ok;
}
