#include "kernels/measure/objects/each_object.h"
#include "kernels/measure/objects/index.cuh"

/* Here a range's `start` is how many objects were counted, or kept by the filter, in earlier
 * ranges. */

GP_DEVICE void clear_tile(const gp_each_object_kernel_args &a, const gp_tile &tile) {
    uint32_t *out = tile.corner<uint32_t>(a.out);
    for (int row = 0; row < tile.rows && tile.columns > 0; row++)
        gp_store_pack(out + (int64_t)row * a.out.pitch, gp_lane_labels{});
}

GP_DEVICE void gather_geometry(const gp_each_object_kernel_args &a) {
    gp_each_item(a.index, [&](int item) {
        gp_totals totals = gp_item_totals(&a, item);
        int64_t words = a.index.ranges[item].places * gp_totals_words(totals.layout);
        for (int64_t i = threadIdx.x; i < words; i += GP_INDEX_THREADS)
            totals.data[i] = 0;
    });
    gp_grid_sync();
    gp_each_tile(a.index, [&](const gp_tile &tile) {
        if (tile.meets_range(a.index))
            gp_sweep_tile(a.index, tile, gp_geometry(a.index, tile, gp_item_totals(&a, tile.item)));
    });
    gp_grid_sync();
}

GP_DEVICE void judge_item(const gp_each_object_kernel_args &a, int item) {
    gp_label_range &range = a.index.ranges[item];
    gp_totals totals = gp_item_totals(&a, item);
    uint32_t kept = (uint32_t)range.start;
    for (uint32_t first = 0; first < range.places; first += GP_INDEX_THREADS) {
        uint32_t place = first + threadIdx.x, added;
        bool stays = place < range.places && gp_object_passes(&a, totals, place);
        uint32_t nth = kept + gp_block_scan<uint32_t>(stays, added) + 1;
        if (place < range.places) {
            uint32_t *maxima = gp_object_maxima(totals, place);
            maxima[GP_NEW_LABEL] = stays ? gp_kept_label(&a, maxima, nth) : 0;
        }
        kept += added;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        range.start = kept;
}

/* The first range writes every pixel, and the later ones only their own. */
GP_DEVICE void renumber_tile(const gp_each_object_kernel_args &a, const gp_tile &tile,
                             bool first_range) {
    if (!tile.meets_range(a.index)) {
        if (first_range)
            clear_tile(a, tile);
        return;
    }
    constexpr int AHEAD = 4;
    gp_ranks ranks = gp_ranks_of(&a.index, tile.item);
    gp_totals totals = gp_item_totals(&a, tile.item);
    const uint32_t *in = tile.corner<const uint32_t>(a.index.labels);
    uint32_t *out = tile.corner<uint32_t>(a.out), old_label = 0, new_label = 0;
    for (int first = 0; first < tile.rows && tile.columns > 0; first += AHEAD) {
        gp_lane_labels labels[AHEAD];
#pragma unroll
        for (int r = 0; r < AHEAD; r++)
            labels[r] = gp_load_pack<GP_LANE_COLUMNS>(in + (int64_t)min(first + r, tile.rows - 1) *
                                                               a.out.pitch);
#pragma unroll
        for (int r = 0; r < AHEAD; r++) {
            if (first + r >= tile.rows)
                break;
            uint32_t *row = out + (int64_t)(first + r) * a.out.pitch;
            unsigned columns = gp_columns_in_range(tile, ranks, labels[r]);
            gp_lane_labels result =
                first_range ? gp_lane_labels{} : gp_load_pack<GP_LANE_COLUMNS>(row);
#pragma unroll
            for (int i = 0; i < GP_LANE_COLUMNS; i++) {
                if (columns >> i & 1 && labels[r].at[i] != old_label) {
                    old_label = labels[r].at[i];
                    new_label =
                        gp_object_maxima(totals, gp_label_place(ranks, old_label))[GP_NEW_LABEL];
                }
                result.at[i] = columns >> i & 1 ? new_label : result.at[i];
            }
            gp_store_pack(row, result);
        }
    }
}

GP_DEVICE void mark_centres(const gp_each_object_kernel_args &a, int item) {
    for (uint32_t place = threadIdx.x; place < a.index.ranges[item].places;
         place += GP_INDEX_THREADS) {
        uint32_t *centre = gp_object_centre(&a, item, place);
        if (centre && a.args.keeps_numbers)
            atomicMax(centre, gp_object_label(&a, item, place));
        else if (centre)
            atomicAdd(centre, 1U);
    }
}

GP_DEVICE void take_ranges(const gp_each_object_kernel_args &a, bool first_range) {
    if (a.args.kind == GP_EACH_OBJECT_COUNT) {
        gp_each_item(a.index, [&](int item) {
            gp_label_range &range = a.index.ranges[item];
            if (threadIdx.x == 0)
                *(uint64_t *)gp_view_row(&a.out, item, 0) = range.start += range.places;
        });
        return;
    }
    gather_geometry(a);
    if (a.args.kind == GP_EACH_OBJECT_CENTRES) {
        gp_each_item(a.index, [&](int item) { mark_centres(a, item); });
        return;
    }
    gp_each_item(a.index, [&](int item) { judge_item(a, item); });
    gp_grid_sync();
    gp_each_tile(a.index, [&](const gp_tile &tile) { renumber_tile(a, tile, first_range); });
}

GP_KERNEL(each_object_ranges, gp_each_object_kernel_args, GP_INDEX_THREADS, 4) {
    if (a.args.kind == GP_EACH_OBJECT_CENTRES)
        gp_each_tile(a.index, [&](const gp_tile &tile) { clear_tile(a, tile); });
    for (bool first_range = true;; first_range = false) {
        gp_each_item(a.index, [&](int item) {
            gp_label_range &range = a.index.ranges[item];
            if (first_range && threadIdx.x == 0)
                range.start = 0;
            gp_open_item(a.index, item, first_range || !gp_label_range_is_last(&range),
                         first_range ? 0 : range.last + 1);
        });
        gp_build_levels(a.index);
        take_ranges(a, first_range);
        if (!gp_any_range(a.index,
                          [](const gp_label_range &w) { return !gp_label_range_is_last(&w); }))
            return;
        gp_grid_sync();
    }
}
