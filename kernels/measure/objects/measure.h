/* A table with a record for each slot of each item's labels; one for a gap has no area. The inputs
 * are the labels, their extents, and then images whose moments are taken over each object, one set
 * for each of an item's entries. A cursor is an item above the first label that is left of it. */
#ifndef GP_KERNELS_MEASURE_H
#define GP_KERNELS_MEASURE_H

#include "kernels/measure/objects/record.h"

enum { GP_FIRST_MEASURED = 2, GP_MOST_MEASURED = GP_MAX_INPUTS - GP_FIRST_MEASURED };

/* Where the moments of an image's first channel lie in a record. The other channels follow. */
typedef struct {
    gp_dtype dtype;
    int32_t channels;
    gp_layout at;
} gp_measured;

typedef struct {
    bool per_volume, shape;
    gp_layout layout;
    int32_t usual_records; /* for an item, and no more than gp_index_capacity() */
    int32_t images;
    gp_measured measured[GP_MOST_MEASURED];
} gp_measure_args;

typedef struct {
    gp_index index;
    gp_portion *page;
    gp_records records;
    const uint64_t *cursor;
    int64_t portion_rows;
    gp_view image; /* the one that a kernel measures */
    gp_measured measured;
} gp_measure_launch;

GP_INLINE gp_layout gp_channel_layout(gp_measured measured, int channel) {
    gp_layout at = {measured.at.sums + channel * gp_moment_sums(measured.dtype),
                    measured.at.keys + channel * GP_MOMENT_KEYS};
    return at;
}

GP_INLINE uint64_t gp_cursor_at(int item, uint32_t label) {
    return (uint64_t)item << 32 | label;
}

gp_measure_launch gp_measure_launch_of(const gp_call *call);

/* Each CPU thread gathers into this many records of its own, a power of two. */
int gp_cached_records(gp_layout layout);

GP_ISA_DECLARE(gp_whole_fn, gp_measure_whole);
extern const gp_op gp_op_measure;

#endif
