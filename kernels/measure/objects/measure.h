/* A table whose raw rows are the totals of each object (see totals.h). A label that is skipped may
 * get a raw row too, with an area of 0. The inputs are the labels, their extents, and then the
 * images to measure, with a map entry for each channel. A cursor has the item to go on with in its
 * high half, and that item's next label in its low half. */
#ifndef GP_KERNELS_MEASURE_H
#define GP_KERNELS_MEASURE_H

#include "kernels/measure/objects/totals.h"
#include "kernels/measure/percentiles.h"

enum { GP_FIRST_MEASURED = 2, GP_MOST_MEASURED = GP_MAX_INPUTS - GP_FIRST_MEASURED };

typedef enum {
    GP_MEASURED_INTENSITY, /* has moments, and then the sums of ranked.h if there are percentiles */
    GP_MEASURED_COUNT,     /* has moments */
    GP_MEASURED_PARENT     /* labels, with one sum: the label at the centroid */
} gp_measured_role;

/* Where the moments of an image's first channel lie in an object's totals. The other channels
 * follow. */
typedef struct {
    gp_dtype dtype;
    int32_t channels;
    gp_totals_layout at;
    int32_t channel_sums;
    gp_measured_role role;
} gp_measured;

/* What is measured on request. Each `_at` is a place among an object's sums, or 0 if unwanted. */
typedef struct {
    int32_t links_at;      /* GP_LINK_SUMS */
    int32_t list_start_at; /* one sum, for the percentiles of the intensities */
    gp_percentiles percentiles;
    gp_totals_layout pair_at; /* see pair.h; the pair takes the place of the images to measure */
    bool pair_has_masks;
} gp_measure_extras;

enum { GP_PAIR_VIEWS = 4 }; /* two images, and then their masks */

typedef struct {
    bool per_volume, shape;
    gp_totals_layout layout;
    int32_t usual_objects; /* for an item, and no more than gp_index_capacity() */
    int32_t images;
    gp_measured measured[GP_MOST_MEASURED];
    gp_measure_extras extras;
} gp_measure_args;

typedef struct {
    gp_index index;
    gp_portion *portion;
    gp_totals totals;
    const uint64_t *cursor;
    int64_t portion_rows;
    gp_view image; /* the one that a kernel measures */
    gp_measured measured;
    int32_t channel; /* for kernels that take one at a time */
    gp_measure_extras extras;
    gp_view pair[GP_PAIR_VIEWS];
    uint32_t *lists;  /* see ranked.h */
    uint64_t *listed; /* how much of them the GPU has given out */
} gp_measure_kernel_args;

GP_INLINE gp_totals_layout gp_channel_layout(gp_measured measured, int channel) {
    gp_totals_layout at = {measured.at.sums + channel * measured.channel_sums,
                           measured.at.maxima + channel * GP_MOMENT_MAXIMA};
    return at;
}

/* Notes an object's label in each channel of the parent in `a`. */
GP_INLINE void gp_find_parents(const gp_measure_kernel_args *a, gp_totals object) {
    int item = (int)gp_object_maxima(object, 0)[GP_OWN_ITEM];
    for (int channel = 0; channel < a->measured.channels && object.data[GP_AREA]; channel++)
        object.data[gp_channel_layout(a->measured, channel).sums] =
            *gp_at_centroid(&a->image, item, channel, object.data);
}

GP_INLINE uint64_t gp_cursor_at(int item, uint32_t label) {
    return (uint64_t)item << 32 | label;
}

gp_measure_kernel_args gp_measure_kernel_args_of(const gp_call *call);

/* Each CPU thread keeps totals of its own for this many objects, a power of two. */
int gp_cached_objects(gp_totals_layout layout);

typedef struct {
    uint32_t label;
    int32_t z, y, start, end;
} gp_label_run;

/* One sweep over runs that the caller has found, each with its object's place for a label. */
typedef struct {
    const gp_measure_args *args;
    const gp_view *views; /* the operation's inputs, as far as `args` needs them */
    int item;
    /* NULL in the first sweep. The second sums floats, and finds their extremes in these totals. */
    uint64_t *found;
    gp_totals totals; /* each with its label */
    const gp_label_run *runs;
    int count;
} gp_runs_job;

typedef void gp_add_runs_fn(const gp_runs_job *job);

GP_ISA_DECLARE(gp_add_runs_fn, gp_totals_add_runs);
GP_ISA_DECLARE(gp_whole_fn, gp_measure_whole);
extern const gp_op gp_op_measure;

#endif
