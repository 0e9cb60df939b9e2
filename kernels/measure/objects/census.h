/* Operations that go through all the objects of an item, window by window, within one step. The
 * inputs are the labels and their extents. */
#ifndef GP_KERNELS_CENSUS_H
#define GP_KERNELS_CENSUS_H

#include "kernels/measure/objects/record.h"

typedef enum {
    GP_CENSUS_COUNT,  /* one GP_U64: the number of distinct labels */
    GP_CENSUS_FILTER, /* labels: the objects that pass, numbered afresh in their order */
    GP_CENSUS_CENTRES /* GP_U32: how many objects have their rounded centroid at each pixel */
} gp_census_kind;

typedef struct {
    gp_census_kind kind;
    bool per_volume;
    bool drop_border;
    uint64_t least_area, most_area; /* the least is at least 1 */
} gp_census_args;

typedef struct {
    gp_index index;
    gp_records records; /* `index.capacity` for each item */
    gp_view out;
    gp_census_args args;
} gp_census_launch;

/* Once a filter has judged an object, its record has the new label here, or 0. */
enum { GP_KEY_NEW_LABEL = GP_KEY_ITEM };

GP_INLINE gp_records gp_census_records(const gp_census_launch *a, int item) {
    return gp_records_from(a->records, (uint64_t)item * a->index.capacity);
}

GP_INLINE bool gp_bounds_touch(const uint32_t *bounds, int32_t size) {
    return ~bounds[GP_KEY_LEAST] == 0 || bounds[GP_KEY_GREATEST] == (uint32_t)size - 1;
}

GP_INLINE bool gp_census_keeps(const gp_census_launch *a, gp_records records, uint32_t slot) {
    uint64_t area = gp_record_sums(records, slot)[GP_AREA];
    const uint32_t *keys = gp_record_keys(records, slot);
    bool on_border = gp_bounds_touch(keys + GP_BOUNDS_X, a->index.labels.width) ||
                     gp_bounds_touch(keys + GP_BOUNDS_Y, a->index.labels.height) ||
                     (a->index.depth > 1 && gp_bounds_touch(keys + GP_BOUNDS_Z, a->index.depth));
    return area >= a->args.least_area && area <= a->args.most_area &&
           !(a->args.drop_border && on_border);
}

/* Half goes to even. */
GP_INLINE int gp_rounded_mean(uint64_t sum, uint64_t count) {
    uint64_t whole = sum / count;
    return (int)(whole + (2 * (sum % count) + whole % 2 > count));
}

/* The output sample at the centroid of an object; NULL for a gap. */
GP_INLINE uint32_t *gp_census_centre(const gp_census_launch *a, int item, uint32_t slot) {
    const uint64_t *sums = gp_record_sums(gp_census_records(a, item), slot);
    uint64_t area = sums[GP_AREA];
    if (!area)
        return NULL;
    return (uint32_t *)gp_item_row(&a->out, item, 0, gp_rounded_mean(sums[GP_SUM_Z], area),
                                   gp_rounded_mean(sums[GP_SUM_Y], area)) +
           gp_rounded_mean(sums[GP_SUM_X], area);
}

gp_census_launch gp_census_launch_of(const gp_call *call);

GP_ISA_DECLARE(gp_whole_fn, gp_census_whole);
extern const gp_op gp_op_census;

#endif
