/* A *ledger* is brick lists with a row for each label in the brick, sorted by label. Merging brings
 * each label's rows together, with only a few rows of each brick in memory. */
#ifndef GP_TILES_LEDGER_H
#define GP_TILES_LEDGER_H

#include "engine/tiles/bricks.h"

typedef struct {
    gp_brick_lists rows;
    size_t row_bytes; /* a multiple of 8 */
    size_t label_at;  /* where a row has its uint32_t label */
} gp_ledger;

typedef struct {
    int64_t first_brick, brick_count;
    size_t room_bytes;
    bool changes_rows; /* what `meet` writes into them is kept */
    /* Gets the rows of one label after another, rising. */
    bool (*meet)(void *context, void *const *rows, int64_t count, gp_error *error);
    void *context;
} gp_merging;

bool gp_ledger_merge(const gp_ledger *ledger, const gp_merging *merging, gp_error *error);

/* The distinct values of some runs, rising, as uint32_t. Each run's value becomes its position
 * among them. */
void gp_runs_rank(gp_text *runs, gp_text *labels);

#endif
