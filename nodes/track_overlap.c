/* A frame is read once, into runs. Its objects, and their overlaps with those of the frame before,
 * come from sorting those, so the labels may be any numbers. */
#include "nodes/track.h"

#include <stdlib.h>
#include <string.h>

gp_keyed *gp_sort_keyed(gp_keyed *entries, int64_t count, gp_region *region) {
    gp_keyed *spare = GP_NEW(region, gp_keyed, count);
    if (!spare)
        return NULL;
    uint64_t varying = 0;
    for (int64_t i = 0; i < count; i++)
        varying |= entries[i].key ^ entries[0].key;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(varying >> shift & 255))
            continue;
        int64_t starts[257] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(entries[i].key >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            spare[starts[entries[i].key >> shift & 255]++] = entries[i];
        gp_keyed *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

/* --- Objects */

static int end_of_run(const uint32_t *row, int x, int width) {
    enum { STRIDE = 8 };
    while (width - x > STRIDE && memcmp(row + x, row + x + 1, STRIDE * sizeof *row) == 0)
        x += STRIDE;
    while (x + 1 < width && row[x + 1] == row[x])
        x++;
    return x + 1;
}

/* Each run's owner is its label for now. */
static bool find_runs(const uint32_t *labels, const gp_track_grid *grid, gp_region *region,
                      gp_track_frame *frame, gp_error *error) {
    int width = grid->size[2];
    for (int64_t y = 0; y < (int64_t)grid->size[0] * grid->size[1]; y++) {
        const uint32_t *row = labels + y * width;
        for (int x = 0, end; x < width; x = end) {
            end = end_of_run(row, x, width);
            if (!row[x])
                continue;
            frame->runs =
                gp_region_grow(region, frame->runs, (size_t)frame->run_count, sizeof *frame->runs);
            if (!frame->runs)
                return gp_fail_memory(error);
            frame->runs[frame->run_count++] = (gp_track_run){y * width + x, end - x, row[x]};
        }
        if (!gp_keep_going(error))
            return false;
    }
    return true;
}

/* The sums are whole numbers, and so exact. */
static void add_run(gp_sighting *object, const gp_track_run *run, const gp_track_grid *grid) {
    int64_t row = run->start / grid->size[2], z = row / grid->size[1];
    double middle[] = {(double)z, (double)(row % grid->size[1]),
                       (double)(run->start % grid->size[2]) + (run->length - 1) / 2.0};
    for (int axis = 0; axis < 3; axis++)
        object->centroid[axis] += middle[axis] * run->length;
    object->area += run->length;
}

bool gp_track_find_objects(const uint32_t *labels, const gp_track_grid *grid, gp_region *region,
                           gp_track_frame *frame, gp_error *error) {
    *frame = (gp_track_frame){0};
    if (!find_runs(labels, grid, region, frame, error))
        return false;
    gp_keyed *by_label = GP_NEW(region, gp_keyed, frame->run_count);
    for (int64_t i = 0; by_label && i < frame->run_count; i++)
        by_label[i] = (gp_keyed){frame->runs[i].owner, i};
    if (!by_label || !(by_label = gp_sort_keyed(by_label, frame->run_count, region)))
        return gp_fail_memory(error);
    gp_sightings *objects = &frame->sightings;
    for (int64_t i = 0; i < frame->run_count; i++) {
        objects->count += i == 0 || by_label[i].key != by_label[i - 1].key;
        frame->runs[by_label[i].value].owner = (uint32_t)(objects->count - 1);
    }
    if (!(objects->at = GP_NEW(region, gp_sighting, objects->count)))
        return gp_fail_memory(error);
    for (int64_t i = 0; i < frame->run_count; i++)
        add_run(&objects->at[frame->runs[i].owner], &frame->runs[i], grid);
    for (gp_sighting *object = objects->at; object < objects->at + objects->count; object++) {
        object->partner = GP_UNPAIRED;
        for (int axis = 0; axis < 3; axis++)
            object->centroid[axis] =
                object->centroid[axis] / (double)object->area * grid->step[axis];
    }
    return gp_keep_going(error);
}

/* --- Overlaps */

typedef struct {
    int64_t shared, united; /* samples */
    uint32_t track, object;
} overlap;

static int by_falling_iou(const void *left, const void *right) {
    const overlap *a = left, *b = right;
    __int128 lead = (__int128)a->shared * b->united - (__int128)b->shared * a->united;
    if (lead)
        return lead > 0 ? -1 : 1;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    return (a->object > b->object) - (a->object < b->object);
}

/* An entry for each two runs that meet: their owners, and the samples that they share. */
static int64_t intersect_runs(const gp_track_frame *tracks, const gp_track_frame *objects,
                              gp_keyed *meetings) {
    int64_t count = 0;
    for (int64_t i = 0, j = 0; i < tracks->run_count && j < objects->run_count;) {
        const gp_track_run *a = &tracks->runs[i], *b = &objects->runs[j];
        int64_t a_end = a->start + a->length, b_end = b->start + b->length;
        int64_t shared = GP_MIN(a_end, b_end) - GP_MAX(a->start, b->start);
        if (shared > 0)
            meetings[count++] = (gp_keyed){(uint64_t)a->owner << 32 | b->owner, shared};
        i += a_end <= b_end;
        j += b_end <= a_end;
    }
    return count;
}

bool gp_track_meet(const gp_track_frame *tracks, const gp_track_frame *objects, gp_region *region,
                   gp_meetings *meetings, gp_error *error) {
    meetings->at = GP_NEW(region, gp_keyed, tracks->run_count + objects->run_count);
    meetings->count = meetings->at ? intersect_runs(tracks, objects, meetings->at) : 0;
    return meetings->at || gp_fail_memory(error);
}

bool gp_track_pair_overlapping(gp_sightings tracks, gp_sightings objects, gp_meetings unsorted,
                               double min_iou, gp_region *region, gp_error *error) {
    int64_t meeting_count = unsorted.count;
    if (!meeting_count)
        return gp_keep_going(error);
    overlap *overlaps = GP_NEW(region, overlap, meeting_count);
    const gp_keyed *meetings = overlaps ? gp_sort_keyed(unsorted.at, meeting_count, region) : NULL;
    if (!meetings)
        return gp_fail_memory(error);
    gp_sighting *track = tracks.at, *object = objects.at;
    size_t count = 0;
    for (int64_t i = 0; i < meeting_count;) {
        uint64_t key = meetings[i].key;
        overlap o = {.track = (uint32_t)(key >> 32), .object = (uint32_t)key};
        for (; i < meeting_count && meetings[i].key == key; i++)
            o.shared += meetings[i].value;
        o.united = track[o.track].area + object[o.object].area - o.shared;
        /* A fraction that equals the limit as it was written rounds to the same double. */
        if ((double)o.shared / (double)o.united >= min_iou)
            overlaps[count++] = o;
    }
    qsort(overlaps, count, sizeof *overlaps, by_falling_iou);
    for (const overlap *o = overlaps; o < overlaps + count; o++)
        if (track[o->track].partner == GP_UNPAIRED && object[o->object].partner == GP_UNPAIRED) {
            track[o->track].partner = o->object;
            object[o->object].partner = o->track;
        }
    return gp_keep_going(error);
}
