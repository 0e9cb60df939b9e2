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

/* Perimeters follow Benkrid and Crookes, as scikit-image's do. A pixel on an object's rim is a step
 * of one of three lengths, or none, by which of its neighbours are on the rim too. */
enum { GP_EDGE_STRAIGHT, GP_EDGE_DIAGONAL, GP_EDGE_BENT, GP_EDGE_NONE };

typedef struct {
    const uint32_t *labels;
    int32_t width, height, pitch;
} gp_label_plane;

GP_INLINE gp_label_plane gp_label_plane_of(const gp_view *labels, int item) {
    gp_label_plane plane = {(const uint32_t *)gp_view_row(labels, item, 0), labels->width,
                            labels->height, labels->pitch};
    return plane;
}

GP_INLINE bool gp_is_rim(gp_label_plane plane, uint32_t label, int x, int y) {
    if (x < 0 || y < 0 || x >= plane.width || y >= plane.height)
        return false;
    const uint32_t *at = plane.labels + (int64_t)y * plane.pitch + x;
    return *at == label &&
           (x == 0 || y == 0 || x == plane.width - 1 || y == plane.height - 1 || at[-1] != label ||
            at[1] != label || at[-plane.pitch] != label || at[plane.pitch] != label);
}

GP_INLINE int gp_edge_kind(gp_label_plane plane, uint32_t label, int x, int y) {
    if (!gp_is_rim(plane, label, x, y))
        return GP_EDGE_NONE;
    int faces = 0, corners = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            bool rim = (dx || dy) && gp_is_rim(plane, label, x + dx, y + dy);
            corners += rim && dx && dy;
            faces += rim && !(dx && dy);
        }
    if ((faces == 2 || faces == 3) && corners <= 2)
        return GP_EDGE_STRAIGHT;
    if ((faces == 0 && corners == 2) || (faces == 1 && corners == 3))
        return GP_EDGE_DIAGONAL;
    return faces == 1 && (corners == 1 || corners == 2) ? GP_EDGE_BENT : GP_EDGE_NONE;
}

#endif
