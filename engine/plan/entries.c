/* Where in a store each plane lies. The entry that has been free longest is used first. */
#include "engine/plan/phases.h"

#include <stdlib.h>

typedef struct {
    int64_t launch, plane;
} event;

static int by_launch(const void *left, const void *right) {
    const event *a = left, *b = right;
    return a->launch != b->launch ? (a->launch > b->launch) - (a->launch < b->launch)
                                  : (a->plane > b->plane) - (a->plane < b->plane);
}

bool gp_store_assign_entries(gp_resident_store *owner, const gp_lifetime *lifetimes, size_t count,
                             int64_t slack) {
    event *starts = calloc(2 * count + 1, sizeof *starts);
    if (!starts)
        return false;
    event *ends = starts + count;
    for (size_t i = 0; i < count; i++) {
        starts[i] = (event){lifetimes[i].first, (int64_t)i};
        ends[i] = (event){lifetimes[i].last, (int64_t)i};
    }
    qsort(starts, count, sizeof *starts, by_launch);
    qsort(ends, count, sizeof *ends, by_launch);
    const event *oldest_end = ends;
    for (const event *start = starts; start < starts + count; start++) {
        gp_stored_plane *plane = lifetimes[start->plane].plane;
        if (oldest_end->launch + slack < start->launch) {
            plane->entry = lifetimes[oldest_end->plane].plane->entry;
            plane->free_after = oldest_end++->launch;
        } else {
            plane->entry = owner->entry_count++;
        }
    }
    free(starts);
    return true;
}
