/* An object's totals: 64-bit sums, then 32-bit maxima, as in moments.h. All start at zero, and none
 * depends on the order of the pixels. */
#ifndef GP_KERNELS_TOTALS_H
#define GP_KERNELS_TOTALS_H

#include "kernels/measure/moments.h"
#include "kernels/measure/objects/index.h"

/* The sums that every object has, then those for `shape`. Products of coordinates may wrap round.
 */
enum { GP_AREA, GP_SUM_X, GP_SUM_Y, GP_SUM_Z, GP_PLAIN_SUMS };
enum { GP_SUM_XX = GP_PLAIN_SUMS, GP_SUM_XY, GP_SUM_YY, GP_EDGES, GP_SHAPE_SUMS = GP_EDGES + 3 };

/* The maxima that every object has. A pair of bounds is the least coordinate, with its bits
 * inverted so that it too is a maximum, and the greatest. Those along Z matter only in a volume. */
enum {
    GP_OWN_LABEL,
    GP_OWN_ITEM,
    GP_BOUNDS_X,
    GP_BOUNDS_Y = GP_BOUNDS_X + 2,
    GP_BOUNDS_Z = GP_BOUNDS_Y + 2,
    GP_PLAIN_MAXIMA = GP_BOUNDS_Z + 2
};

typedef struct {
    int32_t sums, maxima; /* `maxima` is even */
} gp_totals_layout;

/* The totals of several objects, one after another. */
typedef struct {
    uint64_t *data;
    gp_totals_layout layout;
} gp_totals;

GP_INLINE int64_t gp_totals_words(gp_totals_layout layout) {
    return layout.sums + layout.maxima / 2;
}

GP_INLINE uint64_t *gp_object_sums(gp_totals totals, uint64_t place) {
    return totals.data + place * gp_totals_words(totals.layout);
}

GP_INLINE uint32_t *gp_object_maxima(gp_totals totals, uint64_t place) {
    return (uint32_t *)(gp_object_sums(totals, place) + totals.layout.sums);
}

GP_INLINE gp_totals gp_totals_from(gp_totals totals, uint64_t place) {
    totals.data = gp_object_sums(totals, place);
    return totals;
}

/* Half goes to even. */
GP_INLINE int gp_rounded_mean(uint64_t sum, uint64_t count) {
    uint64_t whole = sum / count;
    return (int)(whole + (2 * (sum % count) + whole % 2 > count));
}

/* The sample of a GP_U32 image at the centroid of the object with these sums; NULL for a gap. */
GP_INLINE uint32_t *gp_at_centroid(const gp_view *view, int item, int entry, const uint64_t *sums) {
    uint64_t area = sums[GP_AREA];
    if (!area)
        return NULL;
    return (uint32_t *)gp_item_row(view, item, entry, gp_rounded_mean(sums[GP_SUM_Z], area),
                                   gp_rounded_mean(sums[GP_SUM_Y], area)) +
           gp_rounded_mean(sums[GP_SUM_X], area);
}

/* The sums for a length: pairs of pixels that share a side, and pairs that share only a corner and
 * no side with a third pixel of the object. */
enum { GP_SIDE_LINKS, GP_CORNER_LINKS, GP_LINK_SUMS };

/* Perimeters follow Benkrid and Crookes, as scikit-image's do. A pixel is on its object's rim if
 * a face neighbour is not in the object. It is then a step of one of three lengths, or none, by how
 * many of its face and corner neighbours are on the rim too. */
enum { GP_EDGE_STRAIGHT, GP_EDGE_DIAGONAL, GP_EDGE_BENT, GP_EDGE_NONE };

GP_INLINE int gp_edge_kind(int faces, int corners) {
    if ((faces == 2 || faces == 3) && corners <= 2)
        return GP_EDGE_STRAIGHT;
    if ((faces == 0 && corners == 2) || (faces == 1 && corners == 3))
        return GP_EDGE_DIAGONAL;
    return faces == 1 && (corners == 1 || corners == 2) ? GP_EDGE_BENT : GP_EDGE_NONE;
}

#endif
