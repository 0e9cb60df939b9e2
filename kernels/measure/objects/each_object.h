/* Operations that go through all the objects of an item, range by range, within one step. The
 * inputs are the labels and their extents. */
#ifndef GP_KERNELS_EACH_OBJECT_H
#define GP_KERNELS_EACH_OBJECT_H

#include "kernels/measure/objects/totals.h"

typedef enum {
    GP_EACH_OBJECT_COUNT,  /* one GP_U64: the number of distinct labels */
    GP_EACH_OBJECT_FILTER, /* labels: the objects that pass, numbered afresh in their order */
    GP_EACH_OBJECT_CENTRES /* GP_U32: how many objects have their rounded centroid at each pixel */
} gp_each_object_kind;

typedef struct {
    gp_each_object_kind kind;
    bool per_volume;
    bool drop_border;
    /* The filter leaves the objects that pass their own labels. A centre holds the highest label
     * that is centred there, in place of the count. */
    bool keeps_numbers;
    uint64_t least_area, most_area; /* the least is at least 1 */
} gp_each_object_args;

typedef struct {
    gp_index index;
    gp_totals totals; /* `index.capacity` for each item */
    gp_view out;
    gp_each_object_args args;
} gp_each_object_kernel_args;

/* Once a filter has judged an object, its totals have the new label here, or 0. */
enum { GP_NEW_LABEL = GP_OWN_ITEM };

GP_INLINE gp_totals gp_item_totals(const gp_each_object_kernel_args *a, int item) {
    return gp_totals_from(a->totals, (uint64_t)item * a->index.capacity);
}

GP_INLINE bool gp_bounds_touch(const uint32_t *bounds, int32_t size) {
    return ~bounds[GP_LEAST] == 0 || bounds[GP_GREATEST] == (uint32_t)size - 1;
}

GP_INLINE bool gp_object_passes(const gp_each_object_kernel_args *a, gp_totals totals,
                                uint32_t place) {
    uint64_t area = gp_object_sums(totals, place)[GP_AREA];
    const uint32_t *maxima = gp_object_maxima(totals, place);
    bool on_border = gp_bounds_touch(maxima + GP_BOUNDS_X, a->index.labels.width) ||
                     gp_bounds_touch(maxima + GP_BOUNDS_Y, a->index.labels.height) ||
                     (a->index.depth > 1 && gp_bounds_touch(maxima + GP_BOUNDS_Z, a->index.depth));
    return area >= a->args.least_area && area <= a->args.most_area &&
           !(a->args.drop_border && on_border);
}

/* The label of an object that passes the filter as the `nth`, counting from 1. */
GP_INLINE uint32_t gp_kept_label(const gp_each_object_kernel_args *a, const uint32_t *maxima,
                                 uint32_t nth) {
    return a->args.keeps_numbers ? maxima[GP_OWN_LABEL] : nth;
}

/* The output sample at the centroid of an object; NULL for a gap. */
GP_INLINE uint32_t *gp_object_centre(const gp_each_object_kernel_args *a, int item,
                                     uint32_t place) {
    return gp_at_centroid(&a->out, item, 0, gp_object_sums(gp_item_totals(a, item), place));
}

GP_INLINE uint32_t gp_object_label(const gp_each_object_kernel_args *a, int item, uint32_t place) {
    return gp_object_maxima(gp_item_totals(a, item), place)[GP_OWN_LABEL];
}

gp_each_object_kernel_args gp_each_object_kernel_args_of(const gp_call *call);

GP_ISA_DECLARE(gp_whole_fn, gp_each_object_whole);
extern const gp_op gp_op_each_object;

#endif
