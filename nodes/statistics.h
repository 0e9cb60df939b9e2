/* The five columns that `measure` and `stats` give for an image. */
#ifndef GP_NODES_STATISTICS_H
#define GP_NODES_STATISTICS_H

#include "engine/node/builder.h"
#include "kernels/measure/moments.h"

/* Fills in mean, std, min, max and sum, and returns the cell after them. */
static inline gp_cell *gp_stats_cells(const gp_stats *summary, gp_cell *cells) {
    bool constant = summary->max - summary->min == 0;
    cells++->number = gp_stats_mean(summary);
    cells++->number = constant ? 0 : sqrt(summary->deviations / summary->count);
    cells++->number = summary->min;
    cells++->number = summary->max;
    cells++->number = summary->sum;
    return cells;
}

#endif
