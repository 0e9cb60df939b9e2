/* Connected components on the CPU, as a forest over the runs of a bit mask. Runs are numbered from
 * 1 in raster order and a parent never has a higher number than its child, so each component's
 * root is its first run. Number 0 stands for what lies outside the image.
 *
 * The phases take the bits from in[0] and keep the forests at the start of the step's scratch. */
#ifndef GP_KERNELS_RUNS_H
#define GP_KERNELS_RUNS_H

#include "kernels/segment/phases.h"
#include "kernels/segment/rows.h"

typedef struct {
    uint32_t *first; /* the number of each row's first run, and one more for the end */
    uint32_t *parent;
} gp_forest;

static inline size_t gp_forest_bytes(const gp_call *call) {
    size_t rows = (size_t)gp_item_rows(call), runs = rows * GP_CEIL_DIV((size_t)call->out.width, 2);
    return GP_ROUND_UP((rows + runs + 2) * sizeof(uint32_t), 64);
}

static inline gp_forest gp_forest_of(const gp_part *part) {
    uint32_t *first = (uint32_t *)((char *)part->call->scratch +
                                   (size_t)part->item * gp_forest_bytes(part->call));
    return (gp_forest){first, first + gp_item_rows(part->call) + 1};
}

/* Steps through the runs of one row. */
typedef struct {
    const uint64_t *words;
    int width, word;
    uint64_t edges; /* of the current word, not yet passed */
    int begin, end; /* of the current run */
} gp_run_cursor;

GP_INLINE gp_run_cursor gp_runs_of_bits(const uint64_t *words, int width) {
    return (gp_run_cursor){words, width, 0, words[0] ^ words[0] << 1, 0, 0};
}

GP_INLINE gp_run_cursor gp_runs_of_row(const gp_call *call, int item, int row) {
    return gp_runs_of_bits(gp_view_row(&call->in[0], item, row), call->out.width);
}

GP_INLINE int gp_run_edge(gp_run_cursor *run) {
    while (!run->edges) {
        if (run->word >= (run->width - 1) / 64)
            return run->width;
        uint64_t carry = run->words[run->word] >> 63, bits = run->words[++run->word];
        run->edges = bits ^ (bits << 1 | carry);
    }
    int x = run->word * 64 + __builtin_ctzll(run->edges);
    run->edges &= run->edges - 1;
    return x;
}

GP_INLINE bool gp_run_next(gp_run_cursor *run) {
    run->begin = gp_run_edge(run);
    run->end = gp_run_edge(run);
    return run->begin < run->width;
}

typedef void gp_phase_fn(const gp_part *part);
GP_ISA_DECLARE(gp_phase_fn, gp_runs_count);
GP_ISA_DECLARE(gp_phase_fn, gp_runs_plant);
GP_ISA_DECLARE(gp_phase_fn, gp_runs_link);
GP_ISA_DECLARE(gp_phase_fn, gp_runs_link_border); /* joins runs on the border to number 0 */
GP_ISA_DECLARE(gp_phase_fn, gp_runs_flatten);     /* serial; makes every parent a root */

/* The phases that build the forest. */
#define GP_FOREST_PHASES                                                                           \
    {GP_ISA(gp_runs_count)}, {GP_ISA(gp_runs_plant), .serial = true}, {                            \
        GP_ISA(gp_runs_link)                                                                       \
    }

#endif
