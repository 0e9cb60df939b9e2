/* Every pixel is pointed at its lowest neighbour, the lakes are corrected, and the labels are taken
 * along the ways. No water passes between components of the mask, so the last two happen for a few
 * components at a time, in cache and on separate threads. */
#include "kernels/segment/flood_cpu.h"
#include "kernels/common/lanes.h"
#include "kernels/segment/runs.h"

#include <string.h>

enum {
    CHUNK = GP_FLOOD_CHUNK,
    BAND_ROWS = 128,
    BAND_SAMPLES = 1 << 18,
    CREDIT_PER_PIXEL = 4, /* keeps finding the lakes from outweighing the flood */
    FIRST_CREDIT = 1 << 17
};

/* The step's scratch holds the items' forests, then their pits as bits, then their states. */
static uint32_t *pits_of(const gp_part *part, int item, int row) {
    const gp_call *call = part->call;
    char *start = (char *)call->scratch + (size_t)call->items.capacity * gp_forest_bytes(call);
    return (uint32_t *)start + ((size_t)item * (size_t)gp_item_rows(call) + (size_t)row) *
                                   (size_t)GP_CEIL_DIV(call->out.width, CHUNK);
}

static uint16_t *states_of(const gp_part *part, int row) {
    const gp_call *call = part->call;
    return (uint16_t *)pits_of(part, call->items.capacity, 0) +
           ((size_t)part->item * (size_t)gp_item_rows(call) + (size_t)row) *
               (size_t)call->out.width;
}

/* --- The first ways */

#define FOUR_BITS(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
static const uint32_t bit_of[CHUNK] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                       FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

typedef struct {
    const uint64_t *mask; /* NULL for a row outside the item */
    const void *heights;
} ground_row;

typedef struct {
    ground_row own, back, up, down, front;
    const uint32_t *seeds;
    uint16_t *states;
    int width;
    bool negate;
} ground;

GP_INLINE uint32_t mask_from(ground_row row, int x) {
    return row.mask ? (uint32_t)(row.mask[x / 64] >> x % 64) : 0;
}

GP_INLINE void read_levels(const ground *g, ground_row row, gp_dtype dtype, int x, int count,
                           uint32_t *levels) {
    uint32_t mask = mask_from(row, x);
    const char *heights = (const char *)row.heights + (size_t)x * gp_dtype_bytes(dtype);
    bool negate = g->negate;
    if (dtype == GP_F32 && count == CHUNK) { /* compilers make branches of gp_flood_level */
        for (int i = 0; i < CHUNK; i += GP_LANES(float)) {
            gp_vf32 height =
                *(const gp_vf32 *)((const float *)heights + i) * (negate ? -1.F : 1.F) + 0;
            gp_vu32 order = (gp_vu32)height ^ ((gp_vu32)((gp_vi32)height >> 31) | 0x80000000U);
            gp_vi32 is_open = (height < INFINITY) & ((*(const gp_vu32 *)(bit_of + i) & mask) != 0);
            *(gp_vu32 *)(levels + i) = order | ~(gp_vu32)is_open;
        }
        return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        levels[i] =
            gp_flood_level(heights, dtype, i, negate) | (0 - (uint32_t) !(mask & bit_of[i]));
}

/* Writes the states of `count` pixels from `x` on, and returns their pits. */
GP_INLINE uint32_t point_chunk(const ground *g, gp_dtype dtype, bool volume, int x, int count) {
    uint32_t line[CHUNK + 2], back[CHUNK], up[CHUNK], down[CHUNK], front[CHUNK];
    uint32_t ways[CHUNK] = {0}, others = 0;
    line[0] = line[count + 1] = GP_FLOOD_WALL;
    if (x)
        read_levels(g, g->own, dtype, x - 1, 1, line);
    if (x + count < g->width)
        read_levels(g, g->own, dtype, x + count, 1, line + count + 1);
    read_levels(g, g->own, dtype, x, count, line + 1);
    read_levels(g, g->up, dtype, x, count, up);
    read_levels(g, g->down, dtype, x, count, down);
    if (volume) {
        read_levels(g, g->back, dtype, x, count, back);
        read_levels(g, g->front, dtype, x, count, front);
    }
    const uint32_t *around[GP_FLOOD_WAYS] = {back, up, line, line + 2, down, front};
    const uint32_t *seeds = g->seeds + x;
    uint16_t *states = g->states + x;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint32_t lowest = line[i + 1], way = GP_WAY_PIT, open = 0;
#pragma GCC unroll 6
        for (int k = !volume; k < 5 + volume; k++) {
            uint32_t level = around[k][i];
            open |= level == GP_FLOOD_WALL ? 0 : (uint32_t)GP_FLOOD_OPEN << k;
            way = level < lowest ? (uint32_t)k : way;
            lowest = GP_MIN(level, lowest);
        }
        way = ((seeds[i] != 0) | (line[i + 1] == GP_FLOOD_WALL)) ? GP_WAY_ROOT : way;
        states[i] = (uint16_t)(open | way);
        ways[i] = way;
    }
    for (int i = 0; i < CHUNK; i += GP_LANES(uint32_t))
        others |= gp_lanes_unlike(ways + i, GP_WAY_PIT) << i;
    return ~others;
}

GP_INLINE void point_row(const ground *g, gp_dtype dtype, bool volume, uint32_t *pits) {
    for (int x = 0; x < g->width; x += CHUNK)
        *pits++ = !mask_from(g->own, x)   ? 0
                  : x + CHUNK <= g->width ? point_chunk(g, dtype, volume, x, CHUNK)
                                          : point_chunk(g, dtype, volume, x, g->width - x);
}

GP_INLINE void point_row_of(const ground *g, gp_dtype dtype, bool volume, uint32_t *pits) {
    if (dtype == GP_F32)
        point_row(g, GP_F32, volume, pits);
    else if (dtype == GP_U16)
        point_row(g, GP_U16, volume, pits);
    else
        point_row(g, dtype, volume, pits);
}

static ground_row ground_at(const gp_part *part, int row, bool exists, int offset) {
    const gp_view *in = part->call->in;
    return (ground_row){exists ? gp_view_row(&in[GP_FLOOD_MASK], part->item, row + offset) : NULL,
                        gp_view_row(&in[GP_FLOOD_HEIGHTS], part->item, row + exists * offset)};
}

static void point_down(const gp_part *part) {
    const gp_call *call = part->call;
    int height = call->out.height, depth = gp_lattice_of(call)->depth;
    gp_dtype dtype = call->in[GP_FLOOD_HEIGHTS].dtype;
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    for (int row = (int)rows.begin; row < rows.end && !gp_part_stops_at(part, row); row++) {
        int y = row % height, z = row / height;
        ground g = {.own = ground_at(part, row, true, 0),
                    .back = ground_at(part, row, z > 0, -height),
                    .up = ground_at(part, row, y > 0, -1),
                    .down = ground_at(part, row, y + 1 < height, 1),
                    .front = ground_at(part, row, z + 1 < depth, height),
                    .seeds = gp_view_row(&call->in[GP_FLOOD_SEEDS], part->item, row),
                    .states = states_of(part, row),
                    .width = call->out.width,
                    .negate = ((const gp_flood_args *)call->args)->negate};
        memset(gp_view_row(&call->out, part->item, row), 0, (size_t)g.width * sizeof(uint32_t));
        if (depth > 1)
            point_row_of(&g, dtype, true, pits_of(part, part->item, row));
        else
            point_row_of(&g, dtype, false, pits_of(part, part->item, row));
    }
}

/* --- The components that start in a band of rows */

typedef struct {
    const gp_part *part;
    gp_lakes lakes;
    gp_forest forest;
    gp_range roots;
    const uint32_t *seeds;
    uint32_t unreached;
} band;

typedef struct {
    int row;
    uint32_t row_start, row_end, begin, end; /* pixels */
} pixel_run;

static void find_lakes(band *b, pixel_run run) {
    const uint32_t *pits = pits_of(b->part, b->part->item, run.row);
    if (gp_lakes_are_swamped(&b->lakes))
        return;
    b->lakes.credit += CREDIT_PER_PIXEL * (int64_t)(run.end - run.begin);
    for (uint32_t x = run.begin - run.row_start; run.row_start + x < run.end;
         x += CHUNK - x % CHUNK)
        for (uint32_t bits = pits[x / CHUNK] >> x % CHUNK; bits; bits &= bits - 1) {
            uint32_t pit = run.row_start + x + (uint32_t)__builtin_ctz(bits);
            if (pit >= run.end)
                return;
            gp_lakes_add(&b->lakes, pit);
        }
}

static void swamp_run(band *b, pixel_run run) {
    gp_lakes_add_run(&b->lakes, run.begin, run.end);
}

/* Links each pixel to the end of its way, or to where that first moves on to a later row. */
GP_INLINE void shorten_ways(band *b, pixel_run run) {
    const uint16_t *states = b->lakes.states;
    uint32_t *links = b->lakes.links, link = 0;
    for (uint32_t pixel = run.begin; pixel < run.end; pixel++) {
        uint32_t way = states[pixel] & GP_FLOOD_WAY_BITS, next = pixel + b->lakes.offsets[way];
        links[pixel] = next;
        links[pixel] = links[GP_MIN(next, pixel)];
    }
    for (uint32_t pixel = run.end; pixel-- > run.begin;) {
        uint32_t goes_right = (states[pixel] & GP_FLOOD_WAY_BITS) == GP_WAY_RIGHT ? UINT32_MAX : 0;
        links[pixel] = link = (link & goes_right) | (links[pixel] & ~goes_right);
    }
}

/* The rows go from last to first, so these pixels hold labels in place of links. */
GP_INLINE bool is_labelled(pixel_run run, uint32_t current, uint32_t pixel) {
    return pixel >= run.row_end || (pixel >= run.row_start && pixel < current);
}

static uint32_t follow(band *b, pixel_run run, uint32_t pixel) {
    uint32_t *links = b->lakes.links, last = pixel;
    while (!is_labelled(run, pixel, last) && links[last] != last)
        last = links[last];
    for (uint32_t at = pixel, next; at != last; at = next) {
        next = links[at];
        links[at] = last;
    }
    if (is_labelled(run, pixel, last))
        return links[last];
    return b->seeds[last] ? b->seeds[last] : b->unreached;
}

GP_INLINE void label_run(band *b, pixel_run run) {
    uint32_t *links = b->lakes.links, followed = GP_FLOOD_NONE, label = 0;
    for (uint32_t pixel = run.begin; pixel < run.end; pixel++) {
        uint32_t link = links[pixel];
        if (link < run.row_end && link != followed) {
            label = follow(b, run, pixel);
            followed = link;
        }
        uint32_t below = links[link];
        links[pixel] = link < run.row_end ? label : below;
    }
}

/* Visits the band's runs in a row; false if there are none. */
GP_INLINE bool take_row(band *b, int64_t row, void (*visit)(band *, pixel_run)) {
    const uint32_t *root = b->forest.parent + b->forest.first[row];
    gp_run_cursor run = gp_runs_of_row(b->part->call, b->part->item, (int)row);
    uint32_t start = (uint32_t)row * (uint32_t)run.width;
    bool found = false;
    if (b->forest.first[row] == b->forest.first[row + 1])
        return false;
    for (; gp_run_next(&run); root++)
        if (*root >= b->roots.begin && *root < b->roots.end) {
            found = true;
            visit(b, (pixel_run){(int)row, start, start + run.width, start + run.begin,
                                 start + run.end});
        }
    return found;
}

/* Its components may reach further, so rows are searched until a whole row (in a volume, a whole
 * slice) holds none of them. */
static void flood_band(band *b, gp_range rows) {
    const gp_part *part = b->part;
    int64_t gap = gp_lattice_of(part->call)->depth > 1 ? part->call->out.height : 1;
    b->lakes.credit = FIRST_CREDIT;
    b->roots = (gp_range){b->forest.first[rows.begin], b->forest.first[rows.end]};
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (gp_part_stops_at(part, row))
            return;
        if (take_row(b, row, find_lakes))
            rows.end = GP_MIN(GP_MAX(rows.end, row + gap + 1), gp_item_rows(part->call));
    }
    for (int64_t row = rows.begin; gp_lakes_are_swamped(&b->lakes) && row < rows.end; row++) {
        if (gp_part_stops_at(part, row))
            return;
        take_row(b, row, swamp_run);
    }
    gp_lakes_flood(&b->lakes);
    if (gp_cpu_cancelled(part->cpu))
        return;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        if (gp_part_stops_at(part, row))
            return;
        take_row(b, row, shorten_ways);
    }
    for (int64_t row = rows.end - 1; row >= rows.begin && !gp_part_stops_at(part, row); row--)
        take_row(b, row, label_run);
}

static gp_lakes lakes_of(const gp_part *part) {
    const gp_call *call = part->call;
    uint32_t width = (uint32_t)call->out.width;
    uint32_t slice = gp_lattice_of(call)->depth > 1 ? width * (uint32_t)call->out.height : 0;
    gp_buckets *digits = part->scratch;
    for (int i = 0; i < 2; i++)
        gp_buckets_clear(&digits[i]);
    return (gp_lakes){
        .cpu = part->cpu,
        .heights = gp_view_row(&call->in[GP_FLOOD_HEIGHTS], part->item, 0),
        .dtype = call->in[GP_FLOOD_HEIGHTS].dtype,
        .negate = ((const gp_flood_args *)call->args)->negate,
        .states = states_of(part, 0),
        .links = gp_view_row(&call->out, part->item, 0),
        .offsets = {0 - slice, 0 - width, UINT32_MAX, 1, width, slice},
        .head = GP_FLOOD_NONE,
        .coarse = &digits[0],
        .fine = &digits[1],
    };
}

static void flood_part(const gp_part *part) {
    const gp_call *call = part->call;
    band b = {part, lakes_of(part), gp_forest_of(part),
              .seeds = gp_view_row(&call->in[GP_FLOOD_SEEDS], part->item, 0),
              .unreached = ((const gp_flood_args *)call->args)->unreached};
    gp_range rows = gp_part_range(part, gp_item_rows(call));
    int64_t step = GP_MAX(BAND_SAMPLES / call->out.width, BAND_ROWS);
    if (gp_lattice_of(call)->depth > 1)
        step = GP_MAX(step, 16 * (int64_t)call->out.height);
    for (int64_t row = rows.begin; row < rows.end && !gp_cpu_cancelled(part->cpu); row += step)
        flood_band(&b, (gp_range){row, GP_MIN(row + step, rows.end)});
}

void GP_ISA(gp_flood_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {GP_FOREST_PHASES,
                                      {GP_ISA(gp_runs_flatten), .serial = true},
                                      {point_down},
                                      {flood_part},
                                      {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
