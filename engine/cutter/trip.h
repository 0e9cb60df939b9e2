/* A *trip* takes one or more tours through the tiles of one *frame*: the size in pixels of all the
 * images in it, but for axes that are broadcast. Each tile is its *core* and a margin, which
 * together are its *window*. All windows have one size, and those at an edge are moved inwards, so
 * one plan serves them all and the image's border is a window's too. */
#ifndef GP_CUTTER_TRIP_H
#define GP_CUTTER_TRIP_H

#include "engine/cutter/cutter.h"

typedef struct {
    gp_cutter *cutter;
    const gp_tour *tours;
    int tour_count;
    gp_region region;

    /* By survey.c. */
    bool *is_reached, *is_whole; /* by step */
    gp_zyx *margins;             /* by step: how far beyond the core it must be right */
    int *copies;
    gp_zyx frame, halo;
    gp_zyx block;         /* pixels of the frame for each that is visited */
    gp_zyx unit, period;  /* of a core's size, and of a window's start */
    gp_zyx chunk;         /* the largest that a source decodes at once */
    gp_box box;           /* that the cores cover */
    int64_t least_pixels; /* for a tile to outweigh its whole inputs */
    size_t decoding_bytes;
    bool has_volumes, cuts_z, is_light;

    /* By layout.c. */
    gp_zyx core, window, tiles;
    int32_t pitch_samples; /* of its back end */
    int runners;
    bool reads_alone; /* the pool's threads would decode more chunks at once than there is room for
                       */
    gp_plan *plan;
    gp_plan_need need; /* if there is none: that of the smallest tile */
} gp_trip;

/* --- survey.c: what the tours need. Spools their whole inputs. */
bool gp_trip_survey(gp_trip *trip);

/* A step whose spool would about halve the trip's halo; GP_NONE if there is none. */
int gp_trip_midpoint(const gp_trip *trip);

/* --- layout.c: chooses the tiles. It is no failure if none fit. */
bool gp_trip_lay_out(gp_trip *trip);

/* How often the trip computes a pixel, and how often it decodes one of chunks of this size. */
double gp_trip_overlap(const gp_trip *trip, gp_zyx chunk);

/* Tiles are numbered in Z order, so that a pyramid's chunks are finished soon. */
gp_box gp_trip_core(const gp_trip *trip, int64_t tile);
gp_zyx gp_trip_origin(const gp_trip *trip, gp_box core);

static inline int64_t gp_trip_tiles(const gp_trip *trip) {
    return (int64_t)trip->tiles.z * trip->tiles.y * trip->tiles.x;
}

/* --- travel.c: runs it. */
extern const gp_host_op gp_visit_op; /* whose arguments are the number of a tour */
bool gp_trip_travel(const gp_trip *trip);

/* --- trip.c */

/* With `may_decline`, tours that do not fit as they are give GP_WHOLE_TOO_LARGE. */
gp_whole_result gp_cutter_travel(gp_cutter *cutter, const gp_tour *tours, int count,
                                 bool may_decline);

#endif
