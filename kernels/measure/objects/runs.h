/* Sweeps over the runs of labels in a range, on the CPU. */
#ifndef GP_KERNELS_OBJECT_RUNS_H
#define GP_KERNELS_OBJECT_RUNS_H

#include "kernels/common/lanes.h"
#include "kernels/measure/objects/measure.h"

/* A share of the bands of an item, counted through all its slices. */
typedef struct {
    const gp_index *index;
    int item;
    int64_t part, parts;
    const gp_cpu *cpu;
} gp_share;

/* The first column from `x` on that has another label, or `width`. */
GP_INLINE int gp_run_end(const uint32_t *row, int x, int width, uint32_t label) {
    for (; width - x >= GP_LANES(uint32_t); x += GP_LANES(uint32_t)) {
        unsigned unlike = gp_lanes_unlike(row + x, label);
        if (unlike)
            return x + __builtin_ctz(unlike);
    }
    while (x < width && row[x] == label)
        x++;
    return x;
}

/* Stops early if the run of the graph is cancelled. */
GP_INLINE void gp_each_run(gp_share share, void (*visit)(void *context, gp_label_run run),
                           void *context) {
    const gp_index *index = share.index;
    gp_ranks ranks = gp_ranks_of(index, share.item);
    int64_t bands = (int64_t)index->depth * index->bands;
    int width = index->labels.width;
    for (int64_t at = bands * share.part / share.parts; at < bands * (share.part + 1) / share.parts;
         at++) {
        int band = (int)(at % index->bands);
        gp_label_run run = {.z = (int)(at / index->bands), .y = band * GP_BAND_ROWS};
        if (!gp_label_range_meets(&index->ranges[share.item],
                                  gp_band_extents(index, share.item, run.z, band)))
            continue;
        if (gp_cpu_cancelled(share.cpu))
            return;
        for (int end = GP_MIN(run.y + GP_BAND_ROWS, index->labels.height); run.y < end; run.y++) {
            const uint32_t *row = gp_item_row(&index->labels, share.item, 0, run.z, run.y);
            for (run.end = 0; (run.start = gp_run_end(row, run.end, width, 0)) < width;) {
                run.label = row[run.start];
                run.end = gp_run_end(row, run.start + 1, width, run.label);
                if (gp_ranks_hold(ranks, run.label))
                    visit(context, run);
            }
        }
    }
}

int64_t GP_ISA(gp_index_parts)(const gp_index *index, const gp_cpu *cpu);

/* Makes an item's range, on the labels from `from` up, with its trie if it needs one. */
void GP_ISA(gp_index_build)(const gp_index *index, int item, uint32_t from, gp_cpu *cpu);

/* Fills the totals of an item's range. `images` are those that `args` describes. */
void GP_ISA(gp_totals_gather)(const gp_index *index, int item, gp_totals totals,
                              const gp_measure_args *args, const gp_view *images, gp_cpu *cpu);

/* Adds a run of the pair in `views` to the totals `own`. For floats it adds only the extremes,
 * unless it is given the maxima that a first sweep has found for the object. */
void GP_ISA(gp_pair_add_run)(const gp_measure_extras *extras, const gp_view *views, int item,
                             gp_label_run run, const uint32_t *found_maxima, gp_totals own);

/* Adds the percentiles of the image in `a`, whose totals are those of the item's range. */
void GP_ISA(gp_find_percentiles)(const gp_measure_kernel_args *a, int item, gp_cpu *cpu);

#endif
