/* Sets of an image's planes. A plane's key counts in the order t, c, z, which is also the order in
 * a buffer, so that neighbours along Z are neighbours in memory. */
#ifndef GP_PLAN_PLANESET_H
#define GP_PLAN_PLANESET_H

#include "engine/base/image.h"

typedef struct {
    int64_t first, end; /* keys */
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

static inline gp_item gp_plane_at(gp_shape shape, int64_t key) {
    int64_t volume = key / shape.z;
    return (gp_item){.t = (int32_t)(volume / shape.c),
                     .z = (int32_t)(key % shape.z),
                     .c = (int32_t)(volume % shape.c)};
}

/* Every `step`-th key of each run. A `break` leaves only the run. */
#define GP_EACH_PLANE(key, set, step)                                                              \
    for (int key##_run = 0; key##_run < (set)->count; key##_run++)                                 \
        for (int64_t key = (set)->runs[key##_run].first; (key) < (set)->runs[key##_run].end;       \
             (key) += (step))

void gp_planeset_clear(gp_planeset *set);
bool gp_planeset_add(gp_planeset *set, int64_t first, int64_t end); /* false: out of memory */
bool gp_planeset_add_all(gp_planeset *set, const gp_planeset *other);
/* Sorts and merges the runs, first widening each to whole multiples of `unit`. */
void gp_planeset_settle(gp_planeset *set, int64_t unit);
bool gp_planeset_has(const gp_planeset *set, int64_t key);
int64_t gp_planeset_index(const gp_planeset *set, int64_t key); /* of a member */
void gp_planeset_free(gp_planeset *set);

#endif
