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

bool gp_store_assign_entries(gp_resident_store *store, const gp_lifetime *lifetimes,
                             int64_t slack) {
    size_t planes = (size_t)gp_shape_planes(store->step->spec.out.shape), count = 0;
    event *starts = calloc(2 * planes, sizeof *starts);
    if (!starts)
        return false;
    event *ends = starts + planes;
    for (int64_t plane = 0; plane < (int64_t)planes; plane++)
        if (store->planes[plane].entry != GP_NONE) {
            starts[count] = (event){lifetimes[plane].first, plane};
            ends[count++] = (event){lifetimes[plane].last, plane};
        }
    qsort(starts, count, sizeof *starts, by_launch);
    qsort(ends, count, sizeof *ends, by_launch);
    const event *oldest_end = ends;
    for (const event *start = starts; start < starts + count; start++) {
        gp_stored_plane *plane = &store->planes[start->plane];
        if (oldest_end->launch + slack < start->launch) {
            plane->entry = store->planes[oldest_end->plane].entry;
            plane->free_after = oldest_end++->launch;
        } else {
            plane->entry = store->entry_count++;
        }
    }
    free(starts);
    return true;
}
