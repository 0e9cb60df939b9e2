/* Divides a CPU step whose items each go through the same phases. With items enough for all the
 * threads, each thread takes an item through every phase while it is in cache; otherwise the items
 * are cut into parts, and the threads meet after each phase. */
#ifndef GP_KERNELS_PHASES_H
#define GP_KERNELS_PHASES_H

#include "kernels/common/op.h"

typedef struct {
    const gp_call *call;
    const gp_cpu *cpu;
    int item;
    int index, count; /* which part of the item, and of how many */
    void *scratch;    /* the thread's */
} gp_part;

typedef struct {
    void (*run)(const gp_part *part);
    bool serial; /* always gets an item in one part */
} gp_phase;

enum { GP_MAX_PARTS = 256 };

/* `phases` ends with a null `run`. An item has `depth` planes. */
void gp_run_phases(const gp_call *call, gp_cpu *cpu, int depth, const gp_phase *phases);

typedef struct {
    int64_t begin, end;
} gp_range;

/* The part's share of `total` things. */
static inline gp_range gp_part_range(const gp_part *part, int64_t total) {
    return (gp_range){total * part->index / part->count, total * (part->index + 1) / part->count};
}

/* A phase returns early once the run is cancelled, and no later phase is started. In a loop over
 * rows it asks this for each row; only one row in several costs a call. */
static inline bool gp_part_stops_at(const gp_part *part, int64_t row) {
    return row % 16 == 0 && gp_cpu_cancelled(part->cpu);
}

/* For loops over single samples or runs: moves the next million or so from `rest` to `chunk`.
 * False when none is left, or the run is cancelled. */
static inline bool gp_part_next_chunk(const gp_part *part, gp_range *rest, gp_range *chunk) {
    *chunk = (gp_range){rest->begin, GP_MIN(rest->begin + (1 << 20), rest->end)};
    rest->begin = chunk->end;
    return chunk->begin < chunk->end && !gp_cpu_cancelled(part->cpu);
}

#endif
