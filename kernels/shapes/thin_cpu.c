#include "kernels/common/vector.h"
#include "kernels/segment/phases.h"
#include "kernels/shapes/thin.h"

#include <string.h>

enum { ROWS = GP_THIN_CPU_ROWS + 2 * GP_THIN_PASSES };

static void start_copies(const gp_thin_kernel_args *a, int item) {
    for (int y = 0; y < a->out.height; y++) {
        const uint64_t *bits = gp_view_row(&a->in, item, y);
        for (uint32_t column = 0; column < a->rounds.across; column++)
            gp_thin_column(a, 0, 0, column)[y] = (uint32_t)(bits[column / 2] >> column % 2 * 32);
    }
    size_t words = (size_t)a->rounds.across * (size_t)a->out.height;
    memcpy(gp_thin_column(a, 0, 1, 0), gp_thin_column(a, 0, 0, 0), words * sizeof(uint32_t));
}

/* Both hold a row of zeros, and then the ROWS. Returns the pixels that went, in any row. */
GP_INLINE uint64_t run_pass(const uint64_t *from, uint64_t *to, bool second) {
    uint64_t gone = 0;
#pragma omp simd reduction(| : gone)
    for (int i = 1; i <= ROWS; i++) {
        to[i] = gp_thin_row(from[i - 1], from[i], from[i + 1], second);
        gone |= to[i] ^ from[i];
    }
    return gone;
}

/* Returns whether the tile has changed. */
static bool visit(const gp_thin_kernel_args *a, gp_round_tile tile, uint32_t round) {
    int top = (int)tile.y * GP_THIN_CPU_ROWS, end = GP_MIN(top + GP_THIN_CPU_ROWS, a->out.height);
    int first = top - GP_THIN_PASSES - 1; /* the image's row for rows[0] */
    uint64_t rows[ROWS + 2] = {0}, between[ROWS + 2] = {0};
    const uint32_t *own = gp_thin_column(a, 0, round - 1, tile.x);
    bool has_left = tile.x > 0, has_right = tile.x + 1 < a->rounds.across;
    uint32_t any = 0, gone = 0;
    for (int y = top; y < end; y++)
        any |= own[y];
    for (int y = GP_MAX(first + 1, 0); any && y < GP_MIN(end + GP_THIN_PASSES, a->out.height); y++)
        rows[y - first] = gp_thin_with_margins(has_left ? own[y - a->out.height] : 0, own[y],
                                               has_right ? own[y + a->out.height] : 0);
    for (int pass = 0; any && pass < GP_THIN_PASSES; pass += 2) {
        uint64_t first_gone = run_pass(rows, between, false);
        any = (run_pass(between, rows, true) | first_gone) != 0;
    }
    uint32_t *out = gp_thin_column(a, 0, round, tile.x);
    for (int y = top; y < end; y++) {
        out[y] = (uint32_t)(rows[y - first] >> 16);
        gone |= out[y] ^ own[y];
    }
    return gone;
}

/* A tile that changes wakes itself too, so one that sleeps is the same in both copies. */
static void wake_around(const gp_sweep_rounds *rounds, gp_round_tile tile, uint32_t round) {
    rounds->words[0] = round;
    for (uint32_t k = 0; k < 9; k++) {
        gp_round_tile near = {0, tile.x + k % 3 - 1, tile.y + k / 3 - 1, 0};
        uint32_t *word = gp_rounds_word(rounds, near, round);
        if (word)
            *word = round;
    }
}

static void paint(const gp_thin_kernel_args *a, int item) {
    for (int y = 0; y < a->out.height; y++) {
        uint8_t *out = memset(gp_view_row(&a->out, item, y), 0, (size_t)a->out.width);
        for (uint32_t column = 0; column < a->rounds.across; column++)
            for (uint32_t bits = gp_thin_column(a, 0, 0, column)[y]; bits; bits &= bits - 1)
                out[column * 32 + (uint32_t)__builtin_ctz(bits)] = 255;
    }
}

static void thin_plane(const gp_part *part) {
    gp_thin_kernel_args a = gp_thin_layout(part->call, 1, GP_THIN_CPU_ROWS, NULL);
    uint32_t *scratch = (uint32_t *)part->call->scratch + part->item * gp_thin_scratch_words(&a);
    a = gp_thin_layout(part->call, 1, GP_THIN_CPU_ROWS, scratch);
    memset(scratch, 0, gp_rounds_words(&a.rounds) * sizeof *scratch);
    start_copies(&a, part->item);
    for (uint32_t round = 1; round == 1 || a.rounds.words[0] == round; round++) {
        const uint32_t *awake = gp_rounds_word(&a.rounds, (gp_round_tile){0}, round);
        for (gp_round_tile tile = {0}; tile.y < a.rounds.down; tile.y++) {
            if (gp_part_stops_at(part, tile.y))
                return;
            for (tile.x = 0; tile.x < a.rounds.across; tile.x++, awake++)
                if ((round == 1 || *awake == round) && visit(&a, tile, round))
                    wake_around(&a.rounds, tile, round + 1);
        }
    }
    paint(&a, part->item);
}

void GP_ISA(gp_thin_whole)(const gp_call *call, gp_cpu *cpu) {
    static const gp_phase phases[] = {{thin_plane, .serial = true}, {0}};
    gp_run_phases(call, cpu, 1, phases);
}
