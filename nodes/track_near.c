/* Taking pairs by rising distance gives the same as taking, in any order, pairs that are each
 * other's nearest. Those are found by going from nearest to nearest until the way turns back, with
 * at most three searches for each sighting. So no list of pairs is made, however far they may be.
 */
#include "nodes/track.h"

#include <math.h>

#define NOBODY INT64_MAX

/* Around the unpaired sightings below a node of the tree. */
typedef struct {
    double low[3], high[3];
    int64_t first; /* the lowest of their positions, or NOBODY */
} box;

/* Box 1 is the root, box i holds boxes 2i and 2i + 1, and the second half are single sightings. */
typedef struct {
    gp_sightings sightings;
    box *boxes;
    int64_t leaves;
    int64_t *leaf_of; /* by position */
} box_tree;

static const box empty = {
    {INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, NOBODY};

static box box_of(gp_sightings sightings, int64_t position) {
    const double *at = sightings.at[position].centroid;
    return (box){{at[0], at[1], at[2]}, {at[0], at[1], at[2]}, position};
}

static box around(const box *a, const box *b) {
    box both = {.first = GP_MIN(a->first, b->first)};
    for (int axis = 0; axis < 3; axis++) {
        both.low[axis] = GP_MIN(a->low[axis], b->low[axis]);
        both.high[axis] = GP_MAX(a->high[axis], b->high[axis]);
    }
    return both;
}

/* The place along a Z-order curve, which keeps neighbours together. */
static uint64_t curve_place(const double *point, const box *all) {
    enum { BITS = 21 };
    double side = 1;
    for (int axis = 0; axis < 3; axis++)
        side = GP_MAX(side, all->high[axis] - all->low[axis]);
    uint64_t place = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t cell = (uint64_t)((point[axis] - all->low[axis]) / side * ((1 << BITS) - 1));
        for (int bit = 0; bit < BITS; bit++)
            place |= (cell >> bit & 1) << (3 * bit + axis);
    }
    return place;
}

static bool build_tree(box_tree *tree, gp_sightings sightings, gp_region *region) {
    gp_keyed *order = GP_NEW(region, gp_keyed, sightings.count);
    if (!order)
        return false;
    box all = empty;
    int64_t count = 0, leaves = 1;
    for (int64_t i = 0; i < sightings.count; i++)
        if (sightings.at[i].partner == GP_UNPAIRED) {
            box one = box_of(sightings, i);
            all = around(&all, &one);
            order[count++].value = i;
        }
    for (int64_t i = 0; i < count; i++)
        order[i].key = curve_place(sightings.at[order[i].value].centroid, &all);
    while (leaves < count)
        leaves *= 2;
    order = gp_sort_keyed(order, count, region);
    *tree = (box_tree){sightings, GP_NEW(region, box, 2 * leaves), leaves,
                       GP_NEW(region, int64_t, sightings.count)};
    if (!order || !tree->boxes || !tree->leaf_of)
        return false;
    for (int64_t i = 0; i < leaves; i++)
        tree->boxes[leaves + i] = i < count ? box_of(sightings, order[i].value) : empty;
    for (int64_t i = 0; i < count; i++)
        tree->leaf_of[order[i].value] = leaves + i;
    for (int64_t i = leaves - 1; i > 0; i--)
        tree->boxes[i] = around(&tree->boxes[2 * i], &tree->boxes[2 * i + 1]);
    return true;
}

static void take_out(box_tree *tree, int64_t position, int64_t partner) {
    tree->sightings.at[position].partner = partner;
    tree->boxes[tree->leaf_of[position]] = empty;
    for (int64_t i = tree->leaf_of[position] / 2; i > 0; i /= 2)
        tree->boxes[i] = around(&tree->boxes[2 * i], &tree->boxes[2 * i + 1]);
}

/* --- Searching */

typedef struct {
    double distance;
    int64_t position;
} candidate;

/* In billionths of a pixel, so that the round-off of centroids breaks no tie and no limit. */
static double rounded(double distance) {
    return rint(distance * 1e9);
}

static bool is_better(candidate a, candidate b) {
    return a.distance < b.distance || (a.distance == b.distance && a.position < b.position);
}

/* Nothing in the box is better than this. */
static candidate best_case(const box *b, const double *point) {
    double square = 0;
    for (int axis = 0; axis < 3; axis++) {
        double beyond = GP_MAX(b->low[axis] - point[axis], point[axis] - b->high[axis]);
        square += beyond > 0 ? beyond * beyond : 0;
    }
    return (candidate){rounded(sqrt(square)), b->first};
}

static void search(const box_tree *tree, int64_t node, candidate hope, const double *point,
                   candidate *best) {
    if (!is_better(hope, *best))
        return;
    if (node >= tree->leaves) {
        *best = hope;
        return;
    }
    candidate hopes[] = {best_case(&tree->boxes[2 * node], point),
                         best_case(&tree->boxes[2 * node + 1], point)};
    int nearer = is_better(hopes[1], hopes[0]);
    search(tree, 2 * node + nearer, hopes[nearer], point, best);
    search(tree, 2 * node + !nearer, hopes[!nearer], point, best);
}

static int64_t nearest(const box_tree *tree, const double *point, double max_distance) {
    candidate best = {rounded(max_distance), NOBODY};
    search(tree, 1, best_case(&tree->boxes[1], point), point, &best);
    return best.position;
}

bool gp_track_pair_near(gp_sightings tracks, gp_sightings objects, double max_distance,
                        gp_region *region, gp_error *error) {
    /* The way has objects at its even places, and tracks at the odd ones. */
    box_tree trees[2];
    int64_t *way = GP_NEW(region, int64_t, 2 * objects.count);
    if (!way || !build_tree(&trees[0], objects, region) || !build_tree(&trees[1], tracks, region))
        return gp_fail_memory(error);
    for (int64_t start = 0; start < objects.count; start++) {
        way[0] = start;
        for (int64_t last = objects.at[start].partner == GP_UNPAIRED ? 0 : -1; last >= 0;) {
            box_tree *own = &trees[last % 2], *other = &trees[1 - last % 2];
            int64_t next = nearest(other, own->sightings.at[way[last]].centroid, max_distance);
            if (next == NOBODY) {
                last--;
            } else if (last > 0 && next == way[last - 1]) {
                take_out(own, way[last], next);
                take_out(other, next, way[last]);
                last -= 2;
            } else {
                way[++last] = next;
            }
            if (!gp_keep_going(error))
                return false;
        }
    }
    return true;
}
