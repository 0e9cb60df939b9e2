/* The page's main table: a row for each data set of each run. Beside what was noted of a data set,
 * it has the columns of every saved table that has one row for it. */
#ifndef GP_REPORT_GRID_H
#define GP_REPORT_GRID_H

#include "engine/report/exhibits.h"

/* In the order in which they are shown. */
typedef enum {
    GP_GRID_SWEPT,
    GP_GRID_WILDCARD,
    GP_GRID_PICTURE,
    GP_GRID_THRESHOLD,
    GP_GRID_OBJECTS,
    GP_GRID_VALUE, /* from a table */
    GP_GRID_FILE,
    GP_GRID_ROLES
} gp_grid_role;

typedef struct {
    gp_grid_role role;
    const char *name;
    const char *group;  /* what stands over the name */
    const char *output; /* the node whose files fill it; else NULL */
} gp_grid_column;

/* It has one of the three, by its column's role. */
typedef struct {
    int column;
    const char *text;
    const gp_figure *figure;
    const gp_exhibit *exhibit;
} gp_grid_cell;

typedef struct {
    const gp_noted_run *run;
    const gp_noted_set *set;
    gp_grid_cell *cells; /* in the order of their columns; it may lack some */
    int cell_count;
} gp_grid_row;

/* Zero-initialise one. */
typedef struct {
    gp_region region;
    gp_grid_column *columns;
    int column_count;
    gp_grid_row *rows;
    int row_count;
} gp_grid;

/* `swept` names the run's swept parameters, and `exhibits` is by its file. */
bool gp_grid_add_run(gp_grid *grid, const gp_noted_run *run, const char *const *swept,
                     int swept_count, const gp_exhibit *exhibits);

/* Once all runs are added: puts the columns in order. */
bool gp_grid_finish(gp_grid *grid);

const gp_grid_cell *gp_grid_cell_at(const gp_grid_row *row, int column); /* or NULL */
const char *gp_grid_text_at(const gp_grid_row *row, int column);         /* or "" */

/* How many columns, from the first, tell the rows apart. */
int gp_grid_key_count(const gp_grid *grid);

/* Adds "sigma=1, well=B02", of the key columns from `first` to before `end`. */
void gp_grid_name(const gp_grid *grid, const gp_grid_row *row, int first, int end, gp_text *out);

#endif
