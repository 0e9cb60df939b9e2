/* Two scans, forwards and backwards, carry most of the water. What can still spread does so from a
 * queue, highest first, so a pixel rises at most once more. */
#include "kernels/common/vector.h"
#include "kernels/segment/buckets.h"
#include "kernels/segment/phases.h"
#include "kernels/shapes/hills.h"

#include <string.h>

enum { STEPS_BETWEEN_ASKING = 65536 };

typedef struct {
    const gp_part *part;
    uint32_t *levels, *water; /* with a border */
    /* The queue's entries are twice a pixel's number for the water that the scans left there, and
     * one more for when it has risen. */
    uint32_t *links;
    gp_buckets *coarse, *fine; /* by the high half of the water's complement; by the low half */
    uint32_t prefix;           /* the high half that the entries in `fine` share */
    int width, height, rows;
    int64_t pitch, slice; /* the slice is 0 for a plane */
    int64_t behind[4];    /* how far back the middles of the earlier rows that touch a pixel are */
    int behind_count;
} landscape;

static int64_t row_start(const landscape *land, int row) {
    return (row / land->height + 1) * land->slice + (row % land->height + 1) * land->pitch + 1;
}

/* Returns the lowest level but for NaN. */
GP_INLINE uint32_t start_row(const landscape *land, int row, gp_dtype dtype) {
    const gp_call *call = land->part->call;
    gp_hills_args args = *(const gp_hills_args *)call->args;
    const void *samples = gp_view_row(call->in, land->part->item, row);
    uint32_t *levels = land->levels + row_start(land, row), lowest = UINT32_MAX;
    uint32_t *water = land->water + row_start(land, row);
    int width = land->width;
#pragma omp simd reduction(min : lowest)
    for (int x = 0; x < width; x++) {
        uint32_t level = gp_hill_level(gp_word_at(samples, dtype, x), dtype);
        int64_t base = gp_hill_base(level, dtype, &args);
        levels[x] = level;
        water[x] = (uint32_t)GP_MAX(base, 0);
        level = gp_hill_is_nan(level, dtype) ? UINT32_MAX : level;
        lowest = GP_MIN(lowest, level);
    }
    return lowest;
}

/* Takes the water of the rows before this one, or with a `sign` of -1 after it, and then lets it
 * run along the row in that direction. */
GP_INLINE void scan_row(const landscape *land, int row, int sign) {
    const uint32_t *levels = land->levels + row_start(land, row);
    uint32_t *water = land->water + row_start(land, row), carried = 0;
    int width = land->width;
    for (int k = 0; k < land->behind_count; k++) {
        const uint32_t *other = water - sign * land->behind[k];
#pragma omp simd
        for (int x = 0; x < width; x++) {
            uint32_t offer = GP_MAX(other[x - 1], other[x + 1]);
            offer = GP_MAX(offer, other[x]);
            offer = GP_MIN(offer, levels[x]);
            water[x] = GP_MAX(water[x], offer);
        }
    }
    for (int x = sign > 0 ? 0 : width - 1; x >= 0 && x < width; x += sign) {
        carried = GP_MIN(carried, levels[x]);
        carried = GP_MAX(carried, water[x]);
        water[x] = carried;
    }
}

GP_INLINE void enqueue(landscape *land, uint32_t entry) {
    uint32_t order = ~land->water[entry / 2];
    bool near = order >> 16 == land->prefix;
    gp_buckets_push(near ? land->fine : land->coarse, near ? order & 0xFFFF : order >> 16,
                    land->links, entry);
}

/* After the backward scan, water can run only to later pixels. Queues those that have some for
 * them. `spills` has room for a row. */
static void enqueue_row(landscape *land, int row, uint8_t *spills) {
    int64_t start = row_start(land, row);
    const uint32_t *water = land->water + start, *levels = land->levels + start;
    int width = land->width;
    memset(spills, 0, (size_t)width);
    for (int k = -1; k < 3 * land->behind_count; k++) {
        int64_t ahead = k < 0 ? 1 : land->behind[k / 3] + k % 3 - 1;
#pragma omp simd
        for (int x = 0; x < width; x++)
            spills[x] |= water[x + ahead] < GP_MIN(water[x], levels[x + ahead]);
    }
    for (int x = 0; x < width; x++)
        if (spills[x])
            enqueue(land, (uint32_t)(start + x) * 2);
}

GP_INLINE void pour(landscape *land, int64_t pixel, uint32_t water) {
    uint32_t offer = GP_MIN(water, land->levels[pixel]);
    if (offer > land->water[pixel]) {
        land->water[pixel] = offer;
        enqueue(land, (uint32_t)pixel * 2 + 1);
    }
}

GP_INLINE void spread(landscape *land, int64_t pixel) {
    uint32_t water = land->water[pixel];
    pour(land, pixel - 1, water);
    pour(land, pixel + 1, water);
    for (int k = 0; k < land->behind_count; k++) {
#pragma GCC unroll 3
        for (int dx = -1; dx <= 1; dx++) {
            pour(land, pixel - land->behind[k] + dx, water);
            pour(land, pixel + land->behind[k] + dx, water);
        }
    }
}

/* An entry whose pixel has risen past its bucket has been dealt with under its other number. */
static void drain(landscape *land) {
    for (uint32_t steps = 0, bucket = 0;;) {
        uint32_t entry = gp_buckets_take(land->fine, &bucket);
        bool refills = entry == GP_BUCKETS_NONE;
        if (refills && (entry = gp_buckets_take(land->coarse, &land->prefix)) == GP_BUCKETS_NONE)
            return;
        for (uint32_t next; entry != GP_BUCKETS_NONE; entry = next) {
            if (++steps % STEPS_BETWEEN_ASKING == 0 && gp_cpu_cancelled(land->part->cpu))
                return;
            next = land->links[entry];
            uint32_t order = ~land->water[entry / 2];
            if (refills && order >> 16 == land->prefix)
                enqueue(land, entry);
            else if (!refills && order == (land->prefix << 16 | bucket))
                spread(land, entry / 2);
        }
    }
}

static void classify_row(const landscape *land, int row, uint32_t lowest) {
    const gp_call *call = land->part->call;
    gp_hills_args args = *(const gp_hills_args *)call->args;
    gp_dtype dtype = call->in[0].dtype;
    const uint32_t *levels = land->levels + row_start(land, row);
    const uint32_t *water = land->water + row_start(land, row);
    uint8_t *out = gp_view_row(&call->out, land->part->item, row);
    for (int x = 0, width = land->width; x < width; x++)
        out[x] = gp_hill_class_of(levels[x], water[x], lowest, dtype, &args);
}

static landscape landscape_of(const gp_part *part) {
    const gp_view *out = &part->call->out;
    int depth = gp_lattice_of(part->call)->depth;
    size_t cells = gp_hills_bordered(out, depth);
    uint32_t *own = (uint32_t *)part->call->scratch + (size_t)part->item * 4 * cells;
    int64_t pitch = out->width + 2, slice = depth > 1 ? pitch * (out->height + 2) : 0;
    gp_buckets *buckets = part->scratch;
    memset(own, 0, 2 * cells * sizeof *own);
    gp_buckets_clear(&buckets[0]);
    gp_buckets_clear(&buckets[1]);
    return (landscape){.part = part,
                       .levels = own,
                       .water = own + cells,
                       .links = own + 2 * cells,
                       .coarse = &buckets[0],
                       .fine = &buckets[1],
                       .width = out->width,
                       .height = out->height,
                       .rows = gp_item_rows(part->call),
                       .pitch = pitch,
                       .slice = slice,
                       .behind = {pitch, slice - pitch, slice, slice + pitch},
                       .behind_count = depth > 1 ? 4 : 1};
}

static void find_hills(const gp_part *part) {
    landscape land = landscape_of(part);
    gp_dtype dtype = part->call->in[0].dtype;
    uint32_t lowest = UINT32_MAX;
    for (int row = 0; row < land.rows && !gp_part_stops_at(part, row); row++) {
        uint32_t least = dtype == GP_F32   ? start_row(&land, row, GP_F32)
                         : dtype == GP_U16 ? start_row(&land, row, GP_U16)
                                           : start_row(&land, row, dtype);
        lowest = GP_MIN(lowest, least);
        scan_row(&land, row, 1);
    }
    for (int row = land.rows - 1; row >= 0 && !gp_part_stops_at(part, row); row--) {
        scan_row(&land, row, -1);
        enqueue_row(&land, row, gp_view_row(&part->call->out, part->item, 0));
    }
    drain(&land);
    for (int row = 0; row < land.rows && !gp_part_stops_at(part, row); row++)
        classify_row(&land, row, lowest);
}

void GP_ISA(gp_hills_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{find_hills, .serial = true}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
