#include "kernels/measure/objects/census.h"
#include "kernels/measure/objects/index.cuh"

/* A window's `start` is the number of objects that counted, or stayed, before it. */

GP_DEVICE void clear_tile(const gp_census_launch &a, const gp_tile &tile) {
    uint32_t *out = tile.corner<uint32_t>(a.out);
    for (int row = 0; row < tile.rows && tile.columns > 0; row++)
        gp_store(out + (int64_t)row * a.out.pitch, gp_lane_labels{});
}

GP_DEVICE void gather_geometry(const gp_census_launch &a) {
    gp_each_item(a.index, [&](int item) {
        gp_records records = gp_census_records(&a, item);
        int64_t words = a.index.windows[item].slots * gp_record_words(records.layout);
        for (int64_t i = threadIdx.x; i < words; i += GP_INDEX_THREADS)
            records.data[i] = 0;
    });
    gp_grid_sync();
    gp_each_tile(a.index, [&](const gp_tile &tile) {
        if (tile.meets_window(a.index))
            gp_sweep_tile(a.index, tile,
                          gp_geometry(a.index, tile, gp_census_records(&a, tile.item)));
    });
    gp_grid_sync();
}

GP_DEVICE void judge_item(const gp_census_launch &a, int item) {
    gp_window &window = a.index.windows[item];
    gp_records records = gp_census_records(&a, item);
    uint32_t kept = (uint32_t)window.start;
    for (uint32_t first = 0; first < window.slots; first += GP_INDEX_THREADS) {
        uint32_t slot = first + threadIdx.x, added;
        bool stays = slot < window.slots && gp_census_keeps(&a, records, slot);
        uint32_t label = kept + gp_block_scan<uint32_t>(stays, added) + 1;
        if (slot < window.slots)
            gp_record_keys(records, slot)[GP_KEY_NEW_LABEL] = stays ? label : 0;
        kept += added;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        window.start = kept;
}

/* The first window writes every pixel, and the later ones only their own. */
GP_DEVICE void renumber_tile(const gp_census_launch &a, const gp_tile &tile, bool first_window) {
    if (!tile.meets_window(a.index)) {
        if (first_window)
            clear_tile(a, tile);
        return;
    }
    constexpr int AHEAD = 4;
    gp_ranks ranks = gp_ranks_of(&a.index, tile.item);
    gp_records records = gp_census_records(&a, tile.item);
    const uint32_t *in = tile.corner<const uint32_t>(a.index.labels);
    uint32_t *out = tile.corner<uint32_t>(a.out), old_label = 0, new_label = 0;
    for (int first = 0; first < tile.rows && tile.columns > 0; first += AHEAD) {
        gp_lane_labels labels[AHEAD];
#pragma unroll
        for (int r = 0; r < AHEAD; r++)
            labels[r] =
                gp_load<GP_LANE_COLUMNS>(in + (int64_t)min(first + r, tile.rows - 1) * a.out.pitch);
#pragma unroll
        for (int r = 0; r < AHEAD; r++) {
            if (first + r >= tile.rows)
                break;
            uint32_t *row = out + (int64_t)(first + r) * a.out.pitch;
            unsigned columns = gp_columns_in_window(tile, ranks, labels[r]);
            gp_lane_labels result = first_window ? gp_lane_labels{} : gp_load<GP_LANE_COLUMNS>(row);
#pragma unroll
            for (int i = 0; i < GP_LANE_COLUMNS; i++) {
                if (columns >> i & 1 && labels[r].at[i] != old_label) {
                    old_label = labels[r].at[i];
                    new_label =
                        gp_record_keys(records, gp_label_slot(ranks, old_label))[GP_KEY_NEW_LABEL];
                }
                result.at[i] = columns >> i & 1 ? new_label : result.at[i];
            }
            gp_store(row, result);
        }
    }
}

GP_DEVICE void mark_centres(const gp_census_launch &a, int item) {
    for (uint32_t slot = threadIdx.x; slot < a.index.windows[item].slots; slot += GP_INDEX_THREADS)
        if (uint32_t *centre = gp_census_centre(&a, item, slot))
            atomicAdd(centre, 1U);
}

GP_DEVICE void take_windows(const gp_census_launch &a, bool first_window) {
    if (a.args.kind == GP_CENSUS_COUNT) {
        gp_each_item(a.index, [&](int item) {
            gp_window &window = a.index.windows[item];
            if (threadIdx.x == 0)
                *(uint64_t *)gp_view_row(&a.out, item, 0) = window.start += window.slots;
        });
        return;
    }
    gather_geometry(a);
    if (a.args.kind == GP_CENSUS_CENTRES) {
        gp_each_item(a.index, [&](int item) { mark_centres(a, item); });
        return;
    }
    gp_each_item(a.index, [&](int item) { judge_item(a, item); });
    gp_grid_sync();
    gp_each_tile(a.index, [&](const gp_tile &tile) { renumber_tile(a, tile, first_window); });
}

GP_KERNEL(census_windows, gp_census_launch, GP_INDEX_THREADS, 4) {
    if (a.args.kind == GP_CENSUS_CENTRES)
        gp_each_tile(a.index, [&](const gp_tile &tile) { clear_tile(a, tile); });
    for (bool first_window = true;; first_window = false) {
        gp_each_item(a.index, [&](int item) {
            gp_window &window = a.index.windows[item];
            if (first_window && threadIdx.x == 0)
                window.start = 0;
            gp_open_item(a.index, item, first_window || !gp_window_is_last(&window),
                         first_window ? 0 : window.last + 1);
        });
        gp_build_levels(a.index);
        take_windows(a, first_window);
        if (!gp_any_window(a.index, [](const gp_window &w) { return !gp_window_is_last(&w); }))
            return;
        gp_grid_sync();
    }
}
