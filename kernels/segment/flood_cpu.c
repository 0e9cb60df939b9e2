/* Most pixels need no queue. If the steepest way down from one falls at every step and ends on a
 * seed, its cost is its own height and its label that seed's. The rest are *hollows*, and are
 * flooded from their rims in Dijkstra's order: a pixel's cost is final when a neighbour first
 * reaches it, and its label is settled when it leaves the queue. Until then its place in the output
 * links it to the next on its way down, or in its list. No water passes between components of the
 * mask, so they are flooded a few at a time, in cache and on separate threads. */
#include "kernels/common/vector.h"
#include "kernels/segment/buckets.h"
#include "kernels/segment/flood.h"
#include "kernels/segment/runs.h"

#include <string.h>

/* In place of the steps of a pixel that the water has not reached: before its way down has been
 * followed, and after that has led to no seed. */
#define UNTOUCHED UINT32_MAX
#define HOLLOW (UINT32_MAX - 1)

enum { BAND_SAMPLES = 32768, STEPS_BETWEEN_ASKING = 65536 };

typedef struct {
    const gp_cpu *cpu;
    uint64_t *costs;
    uint32_t *out;
    const uint32_t *seeds;
    uint32_t width, height, depth;
    gp_buckets *coarse, *fine; /* by the high half of the level; by the low half */
    uint32_t prefix;           /* the high half that the pixels in `fine` share */
    bool has_hollows;          /* in the band */
    uint32_t tail;             /* of the list at the current level */
} flood;

static uint64_t *costs_of(const gp_part *part) {
    const gp_call *call = part->call;
    char *after_forests =
        (char *)call->scratch + (size_t)call->items.capacity * gp_forest_bytes(call);
    return (uint64_t *)after_forests +
           (size_t)part->item * (size_t)gp_item_rows(call) * (size_t)call->out.width;
}

GP_INLINE void prepare_row(const gp_part *part, int row, gp_dtype dtype) {
    const gp_call *call = part->call;
    const void *heights = gp_view_row(&call->in[GP_FLOOD_HEIGHTS], part->item, row);
    bool negate = ((const gp_flood_args *)call->args)->negate;
    gp_run_cursor run = gp_runs_of_row(call, part->item, row);
    uint64_t *costs = costs_of(part) + (size_t)row * (size_t)run.width;
    memset(gp_view_row(&call->out, part->item, row), 0, (size_t)run.width * sizeof(uint32_t));
    for (int x = 0; x < run.width; x++)
        costs[x] = GP_FLOOD_DRY;
    while (gp_run_next(&run))
        for (int x = run.begin; x < run.end; x++) {
            uint64_t level = gp_flood_level(heights, dtype, x, negate);
            costs[x] = level << 32 | (level == GP_FLOOD_WALL ? 0 : UNTOUCHED);
        }
}

static void prepare(const gp_part *part) {
    gp_dtype dtype = part->call->in[GP_FLOOD_HEIGHTS].dtype;
    gp_range rows = gp_part_range(part, gp_item_rows(part->call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++)
        if (dtype == GP_F32)
            prepare_row(part, row, GP_F32);
        else
            prepare_row(part, row, dtype);
}

static flood flood_of(const gp_part *part) {
    const gp_call *call = part->call;
    return (flood){
        .cpu = part->cpu,
        .costs = costs_of(part),
        .out = gp_view_row(&call->out, part->item, 0),
        .seeds = gp_view_row(&call->in[GP_FLOOD_SEEDS], part->item, 0),
        .width = (uint32_t)call->out.width,
        .height = (uint32_t)call->out.height,
        .depth = (uint32_t)gp_lattice_of(call)->depth,
    };
}

/* Pixels of a row that have the same ways to their neighbours. */
typedef struct {
    int64_t begin, end;
    int64_t ways[6]; /* in raster order; 0 where there is no neighbour */
} stretch;

/* The one that starts at `x`, and ends by `end`. */
GP_INLINE stretch stretch_at(const flood *f, int row, int64_t x, int64_t end, bool volume) {
    int64_t width = f->width, slice = width * f->height, first = row * width;
    uint32_t y = volume ? (uint32_t)row % f->height : (uint32_t)row;
    uint32_t z = volume ? (uint32_t)row / f->height : 0;
    return (stretch){first + x,
                     first + (x && x + 1 < width ? GP_MIN(end, width - 1) : x + 1),
                     {z ? -slice : 0, y ? -width : 0, x ? -1 : 0, x + 1 < width,
                      y + 1 < f->height ? width : 0, z + 1 < f->depth ? slice : 0}};
}

GP_INLINE void point_run(const flood *f, int row, int64_t x, int64_t end, bool volume) {
    const uint64_t *costs = f->costs;
    uint32_t *out = f->out;
    for (stretch s; x < end; x += s.end - s.begin) {
        s = stretch_at(f, row, x, end, volume);
#pragma omp simd
        for (int64_t pixel = s.begin; pixel < s.end; pixel++) {
            uint64_t lowest = costs[pixel];
            int64_t way = 0;
#pragma GCC unroll 6
            for (int k = !volume; k < 5 + volume; k++) {
                uint64_t cost = costs[pixel + s.ways[k]];
                way = cost < lowest ? s.ways[k] : way;
                lowest = GP_MIN(cost, lowest);
            }
            out[pixel] = costs[pixel] == GP_FLOOD_DRY ? 0 : (uint32_t)(pixel + way);
        }
    }
}

/* Links each pixel to its lowest neighbour, or to itself if none is lower. */
static void point_down(const gp_part *part) {
    flood f = flood_of(part);
    gp_range rows = gp_part_range(part, gp_item_rows(part->call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++)
        for (gp_run_cursor run = gp_runs_of_row(part->call, part->item, row); gp_run_next(&run);)
            if (f.depth > 1)
                point_run(&f, row, run.begin, run.end, true);
            else
                point_run(&f, row, run.begin, run.end, false);
}

/* Settles the pixel, and all on its way down. */
GP_INLINE void descend(flood *f, uint32_t pixel) {
    uint64_t *costs = f->costs;
    uint32_t *out = f->out, last = pixel;
    while ((uint32_t)costs[last] == UNTOUCHED && !f->seeds[last] && out[last] != last)
        last = out[last];
    if ((uint32_t)costs[last] == UNTOUCHED) {
        out[last] = f->seeds[last];
        costs[last] -= out[last] ? UNTOUCHED : UNTOUCHED - HOLLOW;
        f->has_hollows |= !out[last];
    }
    uint32_t label = out[last], drop = UNTOUCHED - (uint32_t)costs[last];
    for (uint32_t next; pixel != last; pixel = next) {
        next = out[pixel];
        out[pixel] = label;
        costs[pixel] -= drop;
    }
}

/* Queues a pixel at its own level, above the current one. */
GP_INLINE void enqueue(flood *f, uint32_t pixel) {
    uint32_t level = (uint32_t)(f->costs[pixel] >> 32);
    bool near = level >> 16 == f->prefix;
    f->costs[pixel] = (uint64_t)level << 32;
    gp_buckets_push(near ? f->fine : f->coarse, near ? level & 0xFFFF : level >> 16, f->out, pixel);
}

/* Counts a step along a list, which may hold most of an item's pixels. */
GP_INLINE bool is_cancelled(const flood *f, uint32_t *steps) {
    return __builtin_expect(++*steps % STEPS_BETWEEN_ASKING == 0, 0) && gp_cpu_cancelled(f->cpu);
}

/* The list of the lowest level; GP_FLOOD_NONE if the queue is empty or the run is cancelled. */
static uint32_t take_lowest(flood *f) {
    uint32_t bucket, list = gp_buckets_take(f->fine, &bucket);
    if (list != GP_FLOOD_NONE || (list = gp_buckets_take(f->coarse, &f->prefix)) == GP_FLOOD_NONE)
        return list;
    for (uint32_t steps = 0; list != GP_FLOOD_NONE;) {
        if (is_cancelled(f, &steps))
            return GP_FLOOD_NONE;
        uint32_t next = f->out[list];
        enqueue(f, list);
        list = next;
    }
    return gp_buckets_take(f->fine, &bucket);
}

/* Gives a cost to each neighbour that has none. Those no higher than the pixel join the current
 * list at `f->tail`, and the others are queued. Returns the cheapest neighbour that had a cost. */
GP_INLINE uint32_t spread(flood *f, uint32_t pixel, bool volume) {
    uint32_t row = pixel / f->width, x = pixel % f->width, slice = f->width * f->height;
    uint32_t y = volume ? row % f->height : row, z = volume ? row / f->height : 0;
    uint32_t around[6] = {pixel - slice, pixel - f->width, pixel - 1,
                          pixel + 1,     pixel + f->width, pixel + slice};
    bool exists[6] = {
        z > 0, y > 0, x > 0, x + 1 < f->width, y + 1 < f->height, volume && z + 1 < f->depth};
    uint64_t own = f->costs[pixel], lowest = own;
    uint32_t source = pixel;
#pragma GCC unroll 6
    for (int k = 0; k < 6; k++) {
        if (!exists[k])
            continue;
        uint32_t other = around[k];
        uint64_t cost = f->costs[other];
        if ((uint32_t)cost != HOLLOW) {
            source = cost < lowest ? other : source;
            lowest = cost < lowest ? cost : lowest;
        } else if (cost >> 32 > own >> 32) {
            enqueue(f, other);
        } else {
            f->costs[other] = own + 1;
            f->out[other] = GP_FLOOD_NONE;
            f->out[f->tail] = other;
            f->tail = other;
        }
    }
    return source;
}

GP_INLINE void drain(flood *f, bool volume) {
    uint32_t steps = 0;
    for (uint32_t pixel; (pixel = take_lowest(f)) != GP_FLOOD_NONE;) {
        for (f->tail = pixel; f->out[f->tail] != GP_FLOOD_NONE; f->tail = f->out[f->tail])
            if (is_cancelled(f, &steps))
                return;
        while (pixel != GP_FLOOD_NONE) {
            if (is_cancelled(f, &steps))
                return;
            uint32_t source = spread(f, pixel, volume), next = f->out[pixel];
            f->out[pixel] = f->seeds[pixel] ? f->seeds[pixel] : f->out[source];
            pixel = next;
        }
    }
}

/* A seed on a wall just keeps its label. */
GP_INLINE void descend_from_run(flood *f, uint32_t begin, uint32_t end) {
    for (uint32_t pixel = begin; pixel < end; pixel++)
        if ((uint32_t)f->costs[pixel] == UNTOUCHED)
            descend(f, pixel);
        else if (f->costs[pixel] == GP_FLOOD_DRY)
            f->out[pixel] = f->seeds[pixel];
}

GP_INLINE void queue_rims(flood *f, int row, int64_t x, int64_t end, bool volume) {
    for (stretch s; x < end; x += s.end - s.begin) {
        s = stretch_at(f, row, x, end, volume);
        for (int64_t pixel = s.begin; pixel < s.end; pixel++) {
            uint64_t own = f->costs[pixel];
            bool is_rim = false;
#pragma GCC unroll 6
            for (int k = !volume; k < 5 + volume; k++)
                is_rim |= (uint32_t)f->costs[pixel + s.ways[k]] == HOLLOW;
            if (is_rim & ((uint32_t)own != HOLLOW) & (own != GP_FLOOD_DRY))
                enqueue(f, (uint32_t)pixel);
        }
    }
}

/* Takes those runs of a row whose roots are among `roots`; false if there are none. */
GP_INLINE bool take_row(flood *f, const gp_part *part, int row, gp_range roots, bool for_rims) {
    gp_forest forest = gp_forest_of(part);
    const uint32_t *root = forest.parent + forest.first[row];
    uint32_t start = (uint32_t)row * f->width;
    bool found = false;
    for (gp_run_cursor run = gp_runs_of_row(part->call, part->item, row); gp_run_next(&run);
         root++) {
        if (*root < roots.begin || *root >= roots.end)
            continue;
        found = true;
        if (!for_rims)
            descend_from_run(f, start + run.begin, start + run.end);
        else if (f->depth > 1)
            queue_rims(f, row, run.begin, run.end, true);
        else
            queue_rims(f, row, run.begin, run.end, false);
    }
    return found;
}

/* Floods the components that start in `band`. They may reach further, so rows are searched until a
 * whole row (in a volume, a whole slice) holds none of them. */
static void flood_band(flood *f, const gp_part *part, gp_range band) {
    const uint32_t *first = gp_forest_of(part).first;
    gp_range roots = {first[band.begin], first[band.end]};
    int64_t gap = f->depth > 1 ? f->height : 1, end = band.end, rows = gp_item_rows(part->call);
    f->prefix = 0;
    f->has_hollows = false;
    for (int64_t row = band.begin; row < end; row++) {
        if (gp_part_stops_at(part, row))
            return;
        if (take_row(f, part, (int)row, roots, false))
            end = GP_MIN(GP_MAX(end, row + gap + 1), rows);
    }
    for (int64_t row = band.begin; f->has_hollows && row < end; row++) {
        if (gp_part_stops_at(part, row))
            return;
        take_row(f, part, (int)row, roots, true);
    }
    if (f->depth > 1)
        drain(f, true);
    else
        drain(f, false);
}

static void flood_part(const gp_part *part) {
    const gp_call *call = part->call;
    gp_buckets *digits = part->scratch;
    flood f = flood_of(part);
    f.coarse = &digits[0];
    f.fine = &digits[1];
    for (int i = 0; i < 2; i++)
        gp_buckets_clear(&digits[i]);
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    int64_t band = GP_MAX(BAND_SAMPLES / f.width, f.depth > 1 ? f.height : 16);
    for (int64_t row = rows.begin; row < rows.end && !gp_cpu_cancelled(f.cpu); row += band)
        flood_band(&f, part, (gp_range){row, GP_MIN(row + band, rows.end)});
}

void GP_ISA(gp_flood_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {GP_FOREST_PHASES, {GP_ISA(gp_runs_flatten), .serial = true},
                                      {prepare},        {point_down},
                                      {flood_part},     {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
