/* The parts of `track`, which runs on the host. A frame is one plane or volume of labels. */
#ifndef GP_NODES_TRACK_H
#define GP_NODES_TRACK_H

#include "engine/node/builder.h"

enum { GP_UNPAIRED = -1 };

/* An object of the frame at hand, or a track as it was last seen. */
typedef struct {
    double centroid[3]; /* z, y and x, in x pixels */
    int64_t area;
    int64_t partner; /* the position of an object's track or a track's object, or GP_UNPAIRED */
    uint32_t track;  /* its number */
    int32_t t;
} gp_sighting;

/* Objects are in the order of their labels, and tracks in that of their numbers. So a tie goes to
 * the lower position. */
typedef struct {
    gp_sighting *at;
    int64_t count;
} gp_sightings;

/* Neighbours in a row that have one label. */
typedef struct {
    int64_t start; /* counted through the whole frame */
    int32_t length;
    uint32_t owner; /* a position among the sightings */
} gp_track_run;

typedef struct {
    gp_sightings sightings;
    gp_track_run *runs; /* in raster order */
    int64_t run_count;
} gp_track_frame;

typedef struct {
    int32_t size[3]; /* z, y and x */
    double step[3];  /* in x pixels */
} gp_track_grid;

typedef struct {
    gp_track_grid grid;
    double min_iou, distance; /* which is negative if there is none */
    int32_t gap;
    int32_t channels, slices; /* that are tracked apart */
} gp_track_args;

/* What one channel, or one slice of it, carries from frame to frame. */
typedef struct {
    gp_region region;
    gp_track_frame tracks; /* those that may go on, and the runs of those in the last frame */
    uint32_t last_number;
} gp_track_history;

typedef struct {
    uint64_t key;
    int64_t value;
} gp_keyed;

/* The samples that a track and an object share, under a key with the position of each. Two may have
 * several entries. */
typedef struct {
    gp_keyed *at;
    int64_t count;
} gp_meetings;

/* Each of these takes its memory from the region, and fails if that runs out or the run is
 * cancelled. */

bool gp_track_find_objects(const uint32_t *labels, const gp_track_grid *grid, gp_region *region,
                           gp_track_frame *frame, gp_error *error);

bool gp_track_meet(const gp_track_frame *tracks, const gp_track_frame *objects, gp_region *region,
                   gp_meetings *meetings, gp_error *error);

/* Pairs those that overlap, by falling intersection over union. */
bool gp_track_pair_overlapping(gp_sightings tracks, gp_sightings objects, gp_meetings unsorted,
                               double min_iou, gp_region *region, gp_error *error);

/* Pairs those that are still unpaired, by rising distance. */
bool gp_track_pair_near(gp_sightings tracks, gp_sightings objects, double max_distance,
                        gp_region *region, gp_error *error);

/* Gives each object of frame `t` its track. */
bool gp_track_advance(gp_track_history *past, const gp_track_args *args, gp_track_frame *objects,
                      gp_meetings meetings, int32_t t, gp_region *region, gp_error *error);

/* In linear time. Returns the sorted array, which may be another; NULL if memory runs out. */
gp_keyed *gp_sort_keyed(gp_keyed *entries, int64_t count, gp_region *region);

#endif
