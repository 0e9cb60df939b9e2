/* A pixel above the level at which its pit spills has its own height for a cost. Any path from the
 * pit to a seed bounds that level, so a short search finds all that can be under water. Those
 * pixels and their neighbours are then flooded from outside in Dijkstra's order. */
#include "kernels/segment/flood_cpu.h"

enum {
    UNKNOWN = 1 << 3, /* in a state: listed, and not yet reached by the water */
    SOURCE = 1 << 4,  /* in a state: queued, as a neighbour of what is unknown */
    SEARCH_STEPS = 48,
    STEPS_BETWEEN_ASKING = 65536
};

#define EACH_OPEN_WAY(way, state)                                                                  \
    for (unsigned open = (state) / GP_FLOOD_OPEN, way; open && ((way) = __builtin_ctz(open), 1);   \
         open &= open - 1)

static uint32_t level_of(const gp_lakes *l, uint32_t pixel) {
    const char *at = (const char *)l->heights + pixel * gp_dtype_bytes(l->dtype);
    return gp_flood_level(at, l->dtype, 0, l->negate);
}

static gp_flood_way way_of(const gp_lakes *l, uint32_t pixel) {
    return l->states[pixel] & GP_FLOOD_WAY_BITS;
}

static gp_flood_way opposite(unsigned way) {
    return GP_FLOOD_WAYS - 1 - way;
}

/* Counts a step along a list, which may hold most of an item's pixels. */
GP_INLINE bool is_cancelled(const gp_lakes *l, uint32_t *steps) {
    return __builtin_expect(++*steps % STEPS_BETWEEN_ASKING == 0, 0) && gp_cpu_cancelled(l->cpu);
}

/* --- Finding the lakes */

/* Pixels that the search has seen, with their levels in the high half. Those from `taken` on are
 * its frontier. */
typedef struct {
    uint64_t seen[1 + SEARCH_STEPS * (GP_FLOOD_WAYS + 1)];
    int count, taken;
} search;

static void see(const gp_lakes *l, search *s, uint32_t pixel) {
    for (int i = s->count - 1; i >= 0; i--)
        if ((uint32_t)s->seen[i] == pixel)
            return;
    s->seen[s->count++] = (uint64_t)level_of(l, pixel) << 32 | pixel;
}

static uint64_t take_lowest_seen(search *s) {
    int lowest = s->taken;
    for (int i = lowest + 1; i < s->count; i++)
        lowest = s->seen[i] < s->seen[lowest] ? i : lowest;
    uint64_t entry = s->seen[lowest];
    s->seen[lowest] = s->seen[s->taken];
    return s->seen[s->taken++] = entry;
}

/* Raises the water in a pit until it runs down to a seed. GP_FLOOD_WALL if that takes too long. */
static uint32_t bound_spill(gp_lakes *l, uint32_t pit) {
    search s;
    s.count = s.taken = 0;
    see(l, &s, pit);
    uint32_t level = 0;
    while (s.taken < GP_MIN(s.count, SEARCH_STEPS) && l->credit > 0) {
        uint64_t entry = take_lowest_seen(&s);
        uint32_t pixel = (uint32_t)entry, bottom = pixel;
        level = GP_MAX(level, (uint32_t)(entry >> 32));
        for (; way_of(l, bottom) < GP_WAY_ROOT; l->credit--)
            bottom += l->offsets[way_of(l, bottom)];
        if (way_of(l, bottom) == GP_WAY_ROOT)
            return level;
        l->credit -= s.count;
        see(l, &s, bottom);
        EACH_OPEN_WAY (way, l->states[pixel]) {
            see(l, &s, pixel + l->offsets[way]);
        }
    }
    return GP_FLOOD_WALL;
}

static void append(gp_lakes *l, uint32_t pixel) {
    *(l->head == GP_FLOOD_NONE ? &l->head : &l->links[l->tail]) = pixel;
    l->links[pixel] = GP_FLOOD_NONE;
    l->tail = pixel;
}

static void make_unknown(gp_lakes *l, uint32_t pixel) {
    l->states[pixel] |= UNKNOWN;
    append(l, pixel);
}

void gp_lakes_add(gp_lakes *l, uint32_t pit) {
    if (l->states[pit] & UNKNOWN)
        return;
    uint32_t bound = bound_spill(l, pit), steps = 0;
    make_unknown(l, pit);
    for (uint32_t at = pit; at != GP_FLOOD_NONE && !is_cancelled(l, &steps); at = l->links[at])
        EACH_OPEN_WAY (way, l->states[at]) {
            uint32_t other = at + l->offsets[way];
            unsigned its = l->states[other] & (UNKNOWN | GP_FLOOD_WAY_BITS);
            if ((its == opposite(way) || its == GP_WAY_PIT) &&
                (bound == GP_FLOOD_WALL || level_of(l, other) <= bound))
                make_unknown(l, other);
        }
}

/* --- Flooding them */

static void enqueue(gp_lakes *l, uint32_t pixel, uint32_t level) {
    bool near = level >> 16 == l->prefix;
    gp_buckets_push(near ? l->fine : l->coarse, near ? level & 0xFFFF : level >> 16, l->links,
                    pixel);
}

/* The list of the lowest level; GP_FLOOD_NONE if the queue is empty or the run is cancelled. */
static uint32_t take_lowest(gp_lakes *l, uint32_t *level) {
    uint32_t list = gp_buckets_take(l->fine, level), steps = 0;
    if (list == GP_FLOOD_NONE) {
        for (uint32_t at = gp_buckets_take(l->coarse, &l->prefix), next; at != GP_FLOOD_NONE;
             at = next) {
            if (is_cancelled(l, &steps))
                return GP_FLOOD_NONE;
            next = l->links[at];
            enqueue(l, at, level_of(l, at));
        }
        list = gp_buckets_take(l->fine, level);
    }
    *level |= l->prefix << 16;
    return list;
}

/* A lake's neighbour keeps its cost, but its lowest neighbour may change. */
static bool list_shores(gp_lakes *l) {
    uint32_t last = l->tail, steps = 0;
    for (uint32_t at = l->head; !is_cancelled(l, &steps); at = l->links[at]) {
        EACH_OPEN_WAY (way, l->states[at]) {
            uint32_t other = at + l->offsets[way];
            if (!(l->states[other] & UNKNOWN) && way_of(l, other) != GP_WAY_ROOT)
                make_unknown(l, other);
        }
        if (at == last)
            return true;
    }
    return false;
}

static bool queue_sources(gp_lakes *l) {
    uint32_t steps = 0;
    for (uint32_t at = l->head; at != GP_FLOOD_NONE; at = l->links[at]) {
        if (is_cancelled(l, &steps))
            return false;
        l->states[at] |= GP_WAY_PIT;
        EACH_OPEN_WAY (way, l->states[at]) {
            uint32_t other = at + l->offsets[way];
            if (l->states[other] & (UNKNOWN | SOURCE))
                continue;
            l->states[other] |= SOURCE;
            enqueue(l, other, level_of(l, other));
        }
    }
    return true;
}

/* Takes a *wave*, the list of all pixels with one cost, to its unknown neighbours. It does so one
 * way at a time, so that each neighbour is reached from the first in raster order. Those no higher
 * than `level` are the next wave, and the others are queued. */
static bool spread(gp_lakes *l, uint32_t wave, uint32_t level, uint32_t *steps) {
    int flat = l->offsets[GP_WAY_FRONT] == 0;
    l->head = GP_FLOOD_NONE;
    for (int way = GP_WAY_FRONT - flat; way >= flat; way--)
        for (uint32_t at = wave; at != GP_FLOOD_NONE; at = l->links[at]) {
            if (is_cancelled(l, steps))
                return false;
            uint32_t other = l->states[at] & GP_FLOOD_OPEN << way ? at + l->offsets[way] : at;
            if (!(l->states[other] & UNKNOWN))
                continue;
            l->states[other] ^= UNKNOWN ^ GP_WAY_PIT ^ opposite((unsigned)way);
            uint32_t own = level_of(l, other);
            if (own > level)
                enqueue(l, other, own);
            else
                append(l, other);
        }
    return true;
}

void gp_lakes_flood(gp_lakes *l) {
    l->prefix = 0;
    if (l->head == GP_FLOOD_NONE || !list_shores(l) || !queue_sources(l))
        return;
    uint32_t level = 0, steps = 0;
    for (uint32_t wave; (wave = take_lowest(l, &level)) != GP_FLOOD_NONE;)
        for (; wave != GP_FLOOD_NONE; wave = l->head)
            if (!spread(l, wave, level, &steps))
                return;
    l->head = GP_FLOOD_NONE;
}
