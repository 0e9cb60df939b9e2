#include "engine/plan/planeset.h"

#include <stdlib.h>

void gp_planeset_clear(gp_planeset *set) {
    set->count = 0;
    set->planes = 0;
}

bool gp_planeset_add(gp_planeset *set, int64_t first, int64_t end) {
    if (first >= end)
        return true;
    gp_plane_run *last = set->count ? &set->runs[set->count - 1] : NULL;
    if (last && first <= last->end && end >= last->first) {
        last->first = GP_MIN(last->first, first);
        last->end = GP_MAX(last->end, end);
        return true;
    }
    if (!set->runs || set->count == set->capacity) {
        int capacity = 2 * set->capacity + 4;
        gp_plane_run *runs = realloc(set->runs, (size_t)capacity * sizeof *runs);
        if (!runs)
            return false;
        set->runs = runs;
        set->capacity = capacity;
    }
    set->runs[set->count++] = (gp_plane_run){.first = first, .end = end};
    return true;
}

bool gp_planeset_add_all(gp_planeset *set, const gp_planeset *other) {
    for (int i = 0; i < other->count; i++)
        if (!gp_planeset_add(set, other->runs[i].first, other->runs[i].end))
            return false;
    return true;
}

static int by_first(const void *left, const void *right) {
    int64_t a = ((const gp_plane_run *)left)->first, b = ((const gp_plane_run *)right)->first;
    return (a > b) - (a < b);
}

void gp_planeset_settle(gp_planeset *set, int64_t unit) {
    if (set->count > 1)
        qsort(set->runs, (size_t)set->count, sizeof *set->runs, by_first);
    int kept = 0;
    for (int i = 0; i < set->count; i++) {
        int64_t first = set->runs[i].first / unit * unit, end = GP_ROUND_UP(set->runs[i].end, unit);
        if (kept && first <= set->runs[kept - 1].end)
            set->runs[kept - 1].end = GP_MAX(set->runs[kept - 1].end, end);
        else
            set->runs[kept++] = (gp_plane_run){.first = first, .end = end};
    }
    set->count = kept;
    set->planes = 0;
    for (int i = 0; i < kept; i++) {
        set->runs[i].index = set->planes;
        set->planes += set->runs[i].end - set->runs[i].first;
    }
}

static const gp_plane_run *run_at_or_before(const gp_planeset *set, int64_t plane) {
    int low = 0, high = set->count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (set->runs[middle].first <= plane)
            low = middle;
        else
            high = middle - 1;
    }
    return &set->runs[low];
}

bool gp_planeset_has(const gp_planeset *set, int64_t plane) {
    return set->count && plane >= set->runs[0].first && plane < run_at_or_before(set, plane)->end;
}

int64_t gp_planeset_index(const gp_planeset *set, int64_t plane) {
    const gp_plane_run *run = run_at_or_before(set, plane);
    return run->index + plane - run->first;
}

void gp_planeset_free(gp_planeset *set) {
    free(set->runs);
    *set = (gp_planeset){0};
}
