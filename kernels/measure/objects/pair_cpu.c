#include "kernels/measure/objects/pair.h"
#include "kernels/measure/objects/runs.h"

typedef struct {
    const void *first, *second;
    const uint8_t *first_mask, *second_mask;
} pair_rows;

GP_INLINE gp_pair_pixel pixel_at(pair_rows rows, gp_dtype dtype, bool masked, int64_t x) {
    return (gp_pair_pixel){gp_word_at(rows.first, dtype, x), gp_word_at(rows.second, dtype, x),
                           masked && rows.first_mask[x], masked && rows.second_mask[x]};
}

static void add_extremes(pair_rows rows, gp_label_run run, uint32_t *maxima) {
    uint32_t own[GP_PAIR_MAXIMA];
    memcpy(own, maxima, sizeof own);
    for (int x = run.start; x < run.end; x++)
        gp_pair_add_extremes(own, pixel_at(rows, GP_F32, false, x));
    memcpy(maxima, own, sizeof own);
}

GP_INLINE void add_sums(pair_rows rows, gp_dtype dtype, bool masked, gp_label_run run,
                        gp_pair_scales scales, uint64_t *sums) {
    for (int64_t first = run.start; first < run.end; first += GP_PARTIAL_SAMPLES) {
        uint64_t words[GP_PAIR_WORDS] = {0};
        int64_t end = GP_MIN(first + GP_PARTIAL_SAMPLES, run.end);
        for (int64_t x = first; x < end; x++)
            gp_pair_add_sums(words, dtype, pixel_at(rows, dtype, masked, x), scales);
        GP_UNROLL(32)
        for (int i = 0; i < GP_PAIR_TOTAL_SUMS; i++)
            sums[i] += gp_pair_limb(words, i);
    }
}

void GP_ISA(gp_pair_add_run)(const gp_measure_extras *extras, const gp_view *views, int item,
                             gp_label_run run, const uint32_t *found_maxima, gp_totals own) {
    bool masked = extras->pair_has_masks, floats = views[0].dtype == GP_F32;
    const void *at[GP_PAIR_VIEWS] = {0};
    for (int i = 0; i < (masked ? GP_PAIR_VIEWS : 2); i++)
        at[i] = gp_item_row(&views[i], item, 0, run.z, run.y);
    pair_rows rows = {at[0], at[1], at[2], at[3]};
    uint64_t *sums = own.data + extras->pair_at.sums;
    gp_pair_scales scales = {1, 1};
    if (found_maxima)
        scales = gp_pair_scales_of(found_maxima + extras->pair_at.maxima);
    if (floats && !found_maxima)
        add_extremes(rows, run, gp_object_maxima(own, 0) + extras->pair_at.maxima);
    else if (floats && masked)
        add_sums(rows, GP_F32, true, run, scales, sums);
    else if (floats)
        add_sums(rows, GP_F32, false, run, scales, sums);
    else if (masked)
        add_sums(rows, GP_U16, true, run, scales, sums);
    else
        add_sums(rows, GP_U16, false, run, scales, sums);
}
