#include "kernels/common/lanes.h"
#include "kernels/segment/phases.h"
#include "kernels/shapes/nearest.h"

#include <string.h>

typedef GP_VECTOR_OF(uint64_t) keys;

enum { COLUMNS = GP_NEAREST_COLUMNS, LANES = GP_LANES(uint64_t), VECTORS = COLUMNS / LANES };

/* Beyond this many steps the search costs more than the envelope. */
enum { SEARCH_STEPS = 32 * LANES };
_Static_assert((int)SEARCH_STEPS >= GP_NEAREST_SEARCH, "gp_op_nearest_xy never gives up");

/* --- Along X, by runs of one label */

GP_INLINE int run_end(const uint32_t *row, int x, int width) {
    uint32_t label = row[x];
    for (; x + GP_LANES(uint32_t) <= width; x += GP_LANES(uint32_t)) {
        uint64_t others = gp_byte_signs((gp_vu8)(*(const gp_vu32 *)(row + x) != label));
        if (others)
            return x + __builtin_ctzll(others) / 4;
    }
    while (x < width && row[x] == label)
        x++;
    return x;
}

/* Writes whole vectors where the row has room; the next run overwrites the excess. */
GP_INLINE void fill_run(uint64_t *out, int x, int end, int width, uint64_t key) {
    for (; x < end && x + LANES <= width; x += LANES)
        *(keys *)(out + x) = (keys){0} + key;
    for (; x < end; x++)
        out[x] = key;
}

static void keys_of_row(gp_nearest_args args, const uint32_t *row, int width, uint64_t *out) {
    for (int begin = 0, end; begin < width; begin = end) {
        uint32_t own = row[begin];
        end = run_end(row, begin, width);
        bool settled = gp_nearest_is_settled(&args, own);
        fill_run(out, begin, end, width, settled ? own : gp_nearest_nothing(&args, own));
        int most = settled ? 0 : GP_MIN(args.x.reach, end - begin);
        if (begin > 0) {
            uint32_t label = args.shrink ? own : row[begin - 1];
            for (int steps = 1; steps <= most; steps++)
                out[begin - 1 + steps] = gp_nearest_way(args.x, steps) | label;
        }
        if (end < width) {
            uint32_t label = args.shrink ? own : row[end];
            for (int steps = 1; steps <= most; steps++)
                out[end - steps] = GP_MIN(out[end - steps], gp_nearest_way(args.x, steps) | label);
        }
    }
}

void GP_ISA(gp_nearest_x_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    (void)scratch;
    for (int y = y0; y < y1; y++)
        keys_of_row(*(const gp_nearest_args *)call->args, gp_view_row(&call->in[0], item, y),
                    call->out.width, gp_view_row(&call->out, item, y));
}

/* --- Along Y or Z, by a search of COLUMNS lines at once */

/* Keys have the order of the doubles with the same bits, whose minimum is one instruction. */
GP_INLINE keys lower_of(keys a, keys b) {
#if defined(GP_FOR_AVX512)
    return (keys)_mm512_min_pd((__m512d)a, (__m512d)b);
#elif defined(GP_FOR_AVX2)
    return (keys)_mm256_min_pd((__m256d)a, (__m256d)b);
#elif defined(__x86_64__)
    return (keys)_mm_min_pd((__m128d)a, (__m128d)b);
#else
    return b ^ ((a ^ b) & (keys)(a < b));
#endif
}

/* Whether any of COLUMNS keys is over `bound`, or with `under` set, under it. */
GP_INLINE bool any_beyond(const keys *row, uint64_t bound, bool under) {
    keys signs = {0};
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++)
        signs |= under ? row[v] - bound : bound - row[v];
    return gp_byte_signs((gp_vu8)signs) & UINT64_C(0x8080808080808080);
}

GP_INLINE keys offers(bool shrink, keys from, keys own) {
    if (!shrink)
        return from;
    return own | (from & (keys)((from & UINT32_MAX) == own));
}

/* COLUMNS lines of keys. */
typedef struct {
    const uint64_t *in;
    int64_t in_pitch;
    int length;
    char *out; /* for the first row that is wanted */
    int64_t out_pitch;
    gp_dtype out_dtype;
} line_group;

GP_INLINE const keys *group_row(const line_group *group, int i) {
    return (const keys *)(group->in + i * group->in_pitch);
}

GP_INLINE void improve(bool shrink, keys *best, const keys *before, const keys *after, keys way) {
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++) {
        keys own = best[v] & UINT32_MAX;
        keys offer = lower_of(offers(shrink, before[v], own), offers(shrink, after[v], own));
        best[v] = lower_of(best[v], offer + way);
    }
}

/* Row `i` of the group; nothing is on offer under `steps` away. False if it gives up. A step past
 * a line's end reads the end again, at too high a cost, which does no harm. */
GP_INLINE bool search(const gp_nearest_args *args, bool shrink, const line_group *group, int i,
                      int steps, keys *best) {
    enum { AT_ONCE = 4 };
#pragma GCC unroll 8
    for (int v = 0; v < VECTORS; v++)
        best[v] = group_row(group, i)[v];
    int reach = args->line.reach, inside = GP_MIN(GP_MIN(i, group->length - 1 - i), reach);
    uint64_t weight = (uint64_t)args->line.weight << 32;
    for (int most = steps + SEARCH_STEPS; steps <= reach;) {
        uint64_t nearest = gp_nearest_way(args->line, steps);
        if (!any_beyond(best, nearest, false))
            return true;
        if (steps >= most)
            return false;
        keys way = (keys){0} + nearest, growth = (keys){0} + weight * (uint64_t)(2 * steps + 1);
        if (steps + AT_ONCE - 1 <= inside) {
#pragma GCC unroll 4
            for (int k = 0; k < AT_ONCE; k++, steps++, way += growth, growth += 2 * weight)
                improve(shrink, best, group_row(group, i - steps), group_row(group, i + steps),
                        way);
            continue;
        }
        for (int k = 0; k < AT_ONCE && steps <= reach;
             k++, steps++, way += growth, growth += 2 * weight)
            improve(shrink, best, group_row(group, GP_MAX(i - steps, 0)),
                    group_row(group, GP_MIN(i + steps, group->length - 1)), way);
    }
    return true;
}

GP_INLINE void put_row(const gp_nearest_args *args, gp_dtype dtype, const uint64_t *row,
                       void *out) {
#pragma omp simd
    for (int k = 0; k < COLUMNS; k++)
        gp_nearest_put(args, out, dtype, k, row[k]);
}

/* When expanding, most rows of a group have nothing to offer, so the search starts at the nearest
 * one that has. */
GP_INLINE bool search_rows(gp_nearest_args args, bool shrink, line_group group,
                           gp_interval wanted) {
    args.shrink = shrink;
    uint64_t nothing = gp_nearest_nothing(&args, 0);
    int reach = args.line.reach, behind = -1 - reach, ahead = -1 - reach;
    int unseen = GP_MAX(wanted.first - reach, 0);
    for (int i = wanted.first; i <= wanted.last; i++, group.out += group.out_pitch) {
        for (; !shrink && ahead < i && unseen < group.length; unseen++) {
            behind = ahead;
            ahead = any_beyond(group_row(&group, unseen), nothing, true) ? unseen : ahead;
        }
        int nearest = ahead < i ? i - ahead : GP_MIN(ahead - i, i - behind);
        keys best[VECTORS];
        if (!search(&args, shrink, &group, i, shrink ? 1 : GP_MAX(nearest, 1), best))
            return false;
        uint64_t row[COLUMNS];
        memcpy(row, best, sizeof row);
        if (group.out_dtype == GP_U32)
            put_row(&args, GP_U32, row, group.out);
        else
            put_row(&args, GP_U64, row, group.out);
    }
    return true;
}

static bool search_group(const gp_nearest_args *args, const line_group *group, gp_interval wanted) {
    return args->shrink ? search_rows(*args, true, *group, wanted)
                        : search_rows(*args, false, *group, wanted);
}

/* Makes the keys of a tile, and of the pixels within reach of it. The results are gathered before
 * they are written, since the search goes down columns and memory is fastest along rows. */
static void xy_tile(const gp_call *call, int item, gp_interval rows, gp_interval columns,
                    uint64_t *scratch) {
    const gp_nearest_args *args = call->args;
    int top = GP_MAX(rows.first - args->line.reach, 0);
    int left = GP_MAX(columns.first - args->x.reach, 0);
    int width = GP_MIN(columns.last + 1 + args->x.reach, call->out.width) - left;
    int64_t bytes = (int64_t)gp_dtype_bytes(call->out.dtype);
    line_group group = {.in_pitch = GP_NEAREST_KEPT_PITCH,
                        .length = GP_MIN(rows.last + 1 + args->line.reach, call->out.height) - top,
                        .out_pitch = GP_NEAREST_KEPT_COLUMNS * bytes + 64,
                        .out_dtype = call->out.dtype};
    char *results = (char *)(scratch + (ptrdiff_t)group.length * GP_NEAREST_KEPT_PITCH);
    uint64_t *kept = scratch + GP_NEAREST_SEARCH; /* the tile's first column */
    for (int i = 0; i < group.length; i++) {
        const uint32_t *labels = (const uint32_t *)gp_view_row(call->in, item, top + i) + left;
        uint64_t *row = kept + i * group.in_pitch + left - columns.first;
        for (int x = 0; i + 2 < group.length && x < width; x += 16)
            __builtin_prefetch(labels + 2 * (int64_t)call->in->pitch + x);
        keys_of_row(*args, labels, width, row);
        memset(row + width, 0, COLUMNS * sizeof *row);
    }
    for (int x = columns.first; x <= columns.last; x += COLUMNS) {
        group.in = kept + x - columns.first;
        group.out = results + (x - columns.first) * bytes;
        search_group(args, &group, (gp_interval){rows.first - top, rows.last - top});
    }
    for (int y = rows.first; y <= rows.last; y++, results += group.out_pitch)
        memcpy((char *)gp_view_row(&call->out, item, y) + columns.first * bytes, results,
               (size_t)((columns.last + 1 - columns.first) * bytes));
}

void GP_ISA(gp_nearest_xy_rows)(const gp_call *call, int item, int y0, int y1, void *scratch) {
    for (int y = y0, width = call->out.width; y < y1; y += GP_NEAREST_KEPT_ROWS)
        for (int x = 0; x < width; x += GP_NEAREST_KEPT_COLUMNS)
            xy_tile(call, item, (gp_interval){y, GP_MIN(y + GP_NEAREST_KEPT_ROWS, y1) - 1},
                    (gp_interval){x, GP_MIN(x + GP_NEAREST_KEPT_COLUMNS, width) - 1}, scratch);
}

/* Sweeps `count` lines from `line` on, in copies that lie close together. */
static void sweep_lines(const gp_nearest_args *args, gp_nearest_line line, int count,
                        uint64_t *scratch) {
    int length = line.shape.length;
    int64_t bytes = (int64_t)gp_dtype_bytes(line.out_dtype);
    uint64_t *in = scratch, *out = in + (size_t)length * COLUMNS;
    for (int64_t i = 0; i < length; i++) {
        const uint64_t *soon = line.in + GP_MIN(i + 16, length - 1) * line.shape.lines;
        __builtin_prefetch(soon);
        __builtin_prefetch(soon + count - 1);
        for (int k = 0; k < COLUMNS; k++)
            in[i * COLUMNS + k] = k < count ? line.in[i * line.shape.lines + k] : 0;
    }
    line_group group = {in, COLUMNS, length, (char *)out, COLUMNS * bytes, line.out_dtype};
    gp_interval all = {0, length - 1};
    bool found = search_group(args, &group, all);
    for (int k = 0; !found && k < count; k++) {
        gp_nearest_line copy = {in + k, (char *)out + k * bytes, line.out_dtype, {length, COLUMNS}};
        gp_nearest_sweep_far(args, &copy, all, (gp_parabola *)(out + (size_t)length * COLUMNS));
    }
    for (int64_t i = 0; i < length; i++)
        memcpy((char *)line.out + i * line.shape.lines * bytes, group.out + i * group.out_pitch,
               (size_t)(count * bytes));
}

static void sweep_part(const gp_part *part) {
    const gp_call *call = part->call;
    gp_sweep_shape shape = gp_sweep_shape_of(&call->out, gp_lattice_of(call));
    gp_range groups = gp_part_range(part, GP_CEIL_DIV(shape.lines, COLUMNS));
    for (int64_t group = groups.begin; group < groups.end && !gp_part_stops_at(part, group);
         group++)
        sweep_lines(call->args,
                    gp_nearest_line_of(call->in, &call->out, part->item, shape, group * COLUMNS),
                    (int)GP_MIN(shape.lines - group * COLUMNS, COLUMNS), part->scratch);
}

void GP_ISA(gp_nearest_sweep_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{sweep_part}, {0}};
    gp_run_phases(call, cpu, gp_lattice_of(call)->depth, phases);
}
