/* Sets of an image's planes. A plane's number counts in the order t, c, z, which is also the order
 * in a buffer, so that neighbours along Z are neighbours in memory. */
#ifndef GP_PLAN_PLANESET_H
#define GP_PLAN_PLANESET_H

#include "engine/base/image.h"

typedef struct {
    int64_t first, end; /* plane numbers */
    int64_t index;      /* how many of the set's planes come before */
} gp_plane_run;

/* Zero-initialise one. Add runs in any order, then settle it before asking anything. */
typedef struct {
    gp_plane_run *runs;
    int count, capacity;
    int64_t planes;
} gp_planeset;

static inline int64_t gp_plane_number(gp_shape shape, int64_t t, int64_t z, int64_t c) {
    return (t * shape.c + c) * shape.z + z;
}

static inline gp_item gp_plane_at(gp_shape shape, int64_t plane) {
    int64_t volume = plane / shape.z;
    return (gp_item){.t = (int32_t)(volume / shape.c),
                     .z = (int32_t)(plane % shape.z),
                     .c = (int32_t)(volume % shape.c)};
}

/* Every `step`-th plane number of each run. A `break` leaves only the run. */
#define GP_EACH_PLANE(plane, set, step)                                                            \
    for (int plane##_run = 0; plane##_run < (set)->count; plane##_run++)                           \
        for (int64_t plane = (set)->runs[plane##_run].first;                                       \
             (plane) < (set)->runs[plane##_run].end; (plane) += (step))

void gp_planeset_clear(gp_planeset *set);
bool gp_planeset_add(gp_planeset *set, int64_t first, int64_t end); /* false: out of memory */
bool gp_planeset_add_all(gp_planeset *set, const gp_planeset *other);
/* Sorts and merges the runs, first widening each to whole multiples of `unit`. */
void gp_planeset_settle(gp_planeset *set, int64_t unit);
bool gp_planeset_has(const gp_planeset *set, int64_t plane);
int64_t gp_planeset_index(const gp_planeset *set, int64_t plane); /* of a member */
void gp_planeset_free(gp_planeset *set);

#endif
