/* What is gathered about one object: 64-bit sums, then 32-bit keys of which the largest is kept, as
 * in moments.h. All start at zero, and none depends on the order of the pixels. */
#ifndef GP_KERNELS_RECORD_H
#define GP_KERNELS_RECORD_H

#include "kernels/measure/moments.h"
#include "kernels/measure/objects/index.h"

/* The sums of every record, then those for `shape`. Products of coordinates may wrap round. */
enum { GP_AREA, GP_SUM_X, GP_SUM_Y, GP_SUM_Z, GP_PLAIN_SUMS };
enum { GP_SUM_XX = GP_PLAIN_SUMS, GP_SUM_XY, GP_SUM_YY, GP_EDGES, GP_SHAPE_SUMS = GP_EDGES + 3 };

/* The keys of every record. Each pair of bounds is the inverted least and the greatest; those
 * along Z mean something only in a volume. */
enum {
    GP_KEY_LABEL,
    GP_KEY_ITEM,
    GP_BOUNDS_X,
    GP_BOUNDS_Y = GP_BOUNDS_X + 2,
    GP_BOUNDS_Z = GP_BOUNDS_Y + 2,
    GP_PLAIN_KEYS = GP_BOUNDS_Z + 2
};

typedef struct {
    int32_t sums, keys; /* `keys` is even */
} gp_layout;

/* Records that follow each other. */
typedef struct {
    uint64_t *data;
    gp_layout layout;
} gp_records;

GP_INLINE int64_t gp_record_words(gp_layout layout) {
    return layout.sums + layout.keys / 2;
}

GP_INLINE uint64_t *gp_record_sums(gp_records records, uint64_t slot) {
    return records.data + slot * gp_record_words(records.layout);
}

GP_INLINE uint32_t *gp_record_keys(gp_records records, uint64_t slot) {
    return (uint32_t *)(gp_record_sums(records, slot) + records.layout.sums);
}

GP_INLINE gp_records gp_records_from(gp_records records, uint64_t slot) {
    records.data = gp_record_sums(records, slot);
    return records;
}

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
