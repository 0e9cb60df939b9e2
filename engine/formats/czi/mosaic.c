/* A plane's tiles are sorted along a Z-order curve, which keeps neighbours together. The middle
 * tile of a run is the root of a tree over that run, and knows the box around it. So the tiles of
 * an area are found without a look at the others. */
#include "engine/formats/czi/mosaic.h"

#include <stdlib.h>

typedef struct {
    const gp_czi_tile **at;
    size_t count;
} tile_list;

typedef struct {
    gp_czi_part_taker *take;
    void *context;
    int32_t *edges[2]; /* scratch: room for two of each tile, along Y and along X */
} cutting;

static int compare(int32_t a, int32_t b) {
    return (a > b) - (a < b);
}

static int compare_places(const void *left, const void *right) {
    const gp_czi_tile *a = left, *b = right;
    if (a->plane != b->plane)
        return compare(a->plane, b->plane);
    /* The coordinate that differs in the higher bit decides. */
    int32_t y = a->box.top ^ b->box.top, x = a->box.left ^ b->box.left;
    return y < x && y < (x ^ y) ? compare(a->box.left, b->box.left)
                                : compare(a->box.top, b->box.top);
}

static gp_czi_box unite(gp_czi_box a, gp_czi_box b) {
    return (gp_czi_box){GP_MIN(a.top, b.top), GP_MIN(a.left, b.left), GP_MAX(a.bottom, b.bottom),
                        GP_MAX(a.right, b.right)};
}

static bool meets(gp_czi_box a, gp_czi_box b) {
    return a.top < b.bottom && b.top < a.bottom && a.left < b.right && b.left < a.right;
}

static bool covers(gp_czi_box a, gp_czi_box b) {
    return a.top <= b.top && a.left <= b.left && a.bottom >= b.bottom && a.right >= b.right;
}

static gp_czi_box build_tree(gp_czi_tile *tiles, int32_t count) {
    int32_t half = count / 2;
    gp_czi_tile *root = tiles + half;
    root->subtree = root->box;
    if (half > 0)
        root->subtree = unite(root->subtree, build_tree(tiles, half));
    if (count > half + 1)
        root->subtree = unite(root->subtree, build_tree(root + 1, count - half - 1));
    return root->subtree;
}

/* How many tiles start in this plane or before it. */
static int32_t count_through(const gp_czi_mosaic *mosaic, int32_t plane) {
    int32_t low = 0, high = mosaic->count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (mosaic->tiles[middle].plane <= plane)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void gp_czi_mosaic_arrange(gp_czi_mosaic *mosaic) {
    qsort(mosaic->tiles, (size_t)mosaic->count, sizeof *mosaic->tiles, compare_places);
    for (int32_t first = 0, end; first < mosaic->count; first = end) {
        end = count_through(mosaic, mosaic->tiles[first].plane);
        build_tree(mosaic->tiles + first, end - first);
    }
}

/* Only counts them if the list has no array. */
static void gather(const gp_czi_tile *tiles, int32_t count, gp_czi_box area, tile_list *found) {
    int32_t half = count / 2;
    if (count == 0 || !meets(tiles[half].subtree, area))
        return;
    if (meets(tiles[half].box, area)) {
        if (found->at)
            found->at[found->count] = tiles + half;
        found->count++;
    }
    gather(tiles, half, area, found);
    gather(tiles + half + 1, count - half - 1, area, found);
}

/* Of two with the same M, the one that is listed later is on top. */
static int compare_top_first(const void *left, const void *right) {
    const gp_czi_subblock *a = (*(const gp_czi_tile *const *)left)->subblock;
    const gp_czi_subblock *b = (*(const gp_czi_tile *const *)right)->subblock;
    int order = compare(b->start[GP_CZI_M], a->start[GP_CZI_M]);
    return order ? order : compare(b->number, a->number);
}

static int compare_edges(const void *left, const void *right) {
    return compare(*(const int32_t *)left, *(const int32_t *)right);
}

/* Halves the area at the median of the tiles' edges in it, along the axis that has more. So the
 * depth of cut_area is the logarithm of their number. */
static void halve(const cutting *job, tile_list tiles, gp_czi_box area, gp_czi_box halves[2]) {
    size_t counts[2] = {0, 0};
    for (size_t i = 0; i < tiles.count; i++) {
        gp_czi_box box = tiles.at[i]->box;
        if (box.top > area.top)
            job->edges[0][counts[0]++] = box.top;
        if (box.bottom < area.bottom)
            job->edges[0][counts[0]++] = box.bottom;
        if (box.left > area.left)
            job->edges[1][counts[1]++] = box.left;
        if (box.right < area.right)
            job->edges[1][counts[1]++] = box.right;
    }
    int axis = counts[1] > counts[0];
    qsort(job->edges[axis], counts[axis], sizeof(int32_t), compare_edges);
    int32_t edge = job->edges[axis][counts[axis] / 2];
    halves[0] = halves[1] = area;
    if (axis == 0)
        halves[0].bottom = halves[1].top = edge;
    else
        halves[0].right = halves[1].left = edge;
}

/* `tiles` has the top one first, and may have some that lie outside the area. */
static bool cut_area(const cutting *job, tile_list tiles, gp_czi_box area) {
    while (tiles.count && !meets(tiles.at[0]->box, area))
        tiles = (tile_list){tiles.at + 1, tiles.count - 1};
    if (!tiles.count || covers(tiles.at[0]->box, area))
        return job->take(job->context, tiles.count ? tiles.at[0] : NULL, area);
    tile_list seen = {malloc(tiles.count * sizeof(void *)), 1};
    if (!seen.at)
        return false;
    seen.at[0] = tiles.at[0];
    for (size_t i = 1; i < tiles.count && !covers(seen.at[seen.count - 1]->box, area); i++)
        if (meets(tiles.at[i]->box, area))
            seen.at[seen.count++] = tiles.at[i];
    gp_czi_box halves[2];
    halve(job, seen, area, halves);
    bool ok = cut_area(job, seen, halves[0]) && cut_area(job, seen, halves[1]);
    free(seen.at);
    return ok;
}

bool gp_czi_mosaic_cut(const gp_czi_mosaic *mosaic, int32_t plane, gp_czi_box area,
                       gp_czi_part_taker *take, void *context) {
    int32_t end = count_through(mosaic, plane);
    const gp_czi_tile *last = end ? &mosaic->tiles[end - 1] : NULL;
    if (!last || plane >= last->plane + last->plane_count)
        return take(context, NULL, area);
    int32_t first = count_through(mosaic, last->plane - 1);
    tile_list found = {0};
    gather(mosaic->tiles + first, end - first, area, &found);
    size_t count = found.count;
    if (!count)
        return take(context, NULL, area);
    found = (tile_list){malloc(count * sizeof(void *))};
    int32_t *edges = malloc(4 * count * sizeof *edges);
    bool ok = found.at && edges;
    if (ok) {
        gather(mosaic->tiles + first, end - first, area, &found);
        qsort(found.at, count, sizeof(void *), compare_top_first);
        ok = cut_area(&(cutting){take, context, {edges, edges + 2 * count}}, found, area);
    }
    free(found.at);
    free(edges);
    return ok;
}
