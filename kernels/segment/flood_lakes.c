/* A pixel above the level at which its pit spills has its own height for a cost. Any path from the
 * pit to a seed bounds that level, so a short search finds all that can be under water. Those
 * pixels and their neighbours are then flooded from outside in Dijkstra's order. */
#include "kernels/segment/flood_cpu.h"

enum {
    UNKNOWN = 1 << 3, /* in a state: listed, and not yet reached by the water */
    SOURCE = 1 << 4,  /* in a state: queued, as a neighbour of what is unknown */
    FIRST_FRESH = 1 << 5,
    FRESH = 3 * FIRST_FRESH, /* in a state: just reached; waves take turns with these two bits */
    LISTING_STEPS = 8,       /* of credit, for each pixel of a lake */
    SEARCH_STEPS = 48,
    STEPS_BETWEEN_ASKING = 65536
};

#define EACH_OPEN_WAY(way, state)                                                                  \
    for (unsigned open = (state) / GP_FLOOD_OPEN, way; open && ((way) = __builtin_ctz(open), 1);   \
         open &= open - 1)

GP_INLINE uint32_t level_of(const gp_lakes *l, uint32_t pixel) {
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
    if (l->states[pit] & UNKNOWN || gp_lakes_are_swamped(l))
        return;
    uint32_t bound = bound_spill(l, pit), steps = 0;
    make_unknown(l, pit);
    for (uint32_t at = pit;
         at != GP_FLOOD_NONE && (l->credit -= LISTING_STEPS) >= 0 && !is_cancelled(l, &steps);
         at = l->links[at])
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

void gp_lakes_add_run(gp_lakes *l, uint32_t begin, uint32_t end) {
    l->head = GP_FLOOD_NONE;
    for (uint32_t pixel = begin; pixel < end; pixel++) {
        if (way_of(l, pixel) != GP_WAY_ROOT) {
            l->states[pixel] |= UNKNOWN | GP_WAY_PIT;
            continue;
        }
        bool is_source = false;
        EACH_OPEN_WAY (way, l->states[pixel])
            is_source |= way_of(l, pixel + l->offsets[way]) != GP_WAY_ROOT;
        if (is_source && level_of(l, pixel) != GP_FLOOD_WALL)
            enqueue(l, pixel, level_of(l, pixel));
    }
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

/* A *wave* is the list of all pixels with one cost. */
typedef struct {
    uint32_t first, level;
    unsigned fresh;  /* its bit of FRESH, for the pixels that it reaches */
    uint32_t higher; /* a list of those that lie above it */
} wave;

/* Each unknown neighbour is reached from the first in raster order. Those no higher than the wave
 * are listed, as the next. */
GP_INLINE void reach_around(gp_lakes *l, wave *w, uint32_t pixel) {
    unsigned own = l->states[pixel] &= (uint16_t)~FRESH;
#pragma GCC unroll 6
    for (unsigned way = 0; way < GP_FLOOD_WAYS; way++) {
        uint32_t other = pixel + l->offsets[way];
        unsigned its = own & GP_FLOOD_OPEN << way ? l->states[other] : 0;
        if (!(its & (UNKNOWN | w->fresh)) || (its & GP_FLOOD_WAY_BITS) < opposite(way))
            continue;
        l->states[other] =
            (uint16_t)((its & ~(UNKNOWN | GP_FLOOD_WAY_BITS)) | w->fresh | opposite(way));
        if (!(its & UNKNOWN))
            continue;
        if (level_of(l, other) <= w->level) {
            append(l, other);
        } else {
            l->links[other] = w->higher;
            w->higher = other;
        }
    }
}

/* Makes the wave the next one. */
static bool spread(gp_lakes *l, wave *w, uint32_t *steps) {
    l->head = w->higher = GP_FLOOD_NONE;
    for (uint32_t at = w->first; at != GP_FLOOD_NONE; at = l->links[at]) {
        if (is_cancelled(l, steps))
            return false;
        reach_around(l, w, at);
    }
    for (uint32_t at = w->higher, next; at != GP_FLOOD_NONE; at = next) {
        if (is_cancelled(l, steps))
            return false;
        next = l->links[at];
        l->states[at] &= (uint16_t)~FRESH;
        enqueue(l, at, level_of(l, at));
    }
    w->first = l->head;
    w->fresh ^= FRESH;
    return true;
}

void gp_lakes_flood(gp_lakes *l) {
    if (l->head != GP_FLOOD_NONE && !(list_shores(l) && queue_sources(l)))
        return;
    uint32_t steps = 0;
    for (wave w = {.fresh = FIRST_FRESH}; (w.first = take_lowest(l, &w.level)) != GP_FLOOD_NONE;)
        while (w.first != GP_FLOOD_NONE)
            if (!spread(l, &w, &steps))
                return;
    l->head = GP_FLOOD_NONE;
    l->prefix = 0;
}
