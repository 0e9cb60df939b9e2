/* The nested loops of an experiment, which tell each frame's time point, position and slice. */
#ifndef GP_FORMATS_ND2_LOOPS_H
#define GP_FORMATS_ND2_LOOPS_H

#include "engine/base/text.h"
#include "engine/formats/nd2/tree.h"

enum { GP_ND2_MOST_LOOPS = 8 };

typedef enum { GP_ND2_TIME, GP_ND2_SLICE, GP_ND2_POSITION, GP_ND2_AXES } gp_nd2_axis;

typedef struct {
    gp_nd2_axis axis;
    int32_t count;
    double step; /* in seconds or micrometres; 0 if it is not stated */
    bool uneven; /* its phases state different steps */
    /* Where the names of positions are. It lasts only as long as the tree. */
    const gp_nd2_value *source;
} gp_nd2_loop;

typedef struct {
    gp_nd2_loop at[GP_ND2_MOST_LOOPS]; /* outermost first; several may fold into one axis */
    int count;
    bool irregular; /* branches of the experiment differ, and these loops are the longest */
} gp_nd2_loops;

bool gp_nd2_loops_read(const gp_nd2_value *experiment, gp_nd2_loops *loops, gp_error *error);

/* These products stop at INT32_MAX. The first is of the loops from number `first` inwards. */
int32_t gp_nd2_loops_frames(const gp_nd2_loops *loops, int first);
int32_t gp_nd2_loops_size(const gp_nd2_loops *loops, gp_nd2_axis axis);

/* The one loop along the axis. NULL if there is none, or several that turn more than once. */
const gp_nd2_loop *gp_nd2_loop_along(const gp_nd2_loops *loops, gp_nd2_axis axis);

/* The number of a frame, if the loops have fewer than INT32_MAX. */
int32_t gp_nd2_frame_number(const gp_nd2_loops *loops, int32_t position, int32_t t, int32_t z);

gp_phrase gp_nd2_loops_phrase(const gp_nd2_loops *loops); /* "T3 x 2 positions x Z10" */

/* Names the first `count` positions. `*names` is NULL for a single one that has no name. */
bool gp_nd2_position_names(const gp_nd2_loops *loops, int32_t count, gp_region *region,
                           const char *const **names, gp_error *error);

#endif
