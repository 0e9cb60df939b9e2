/* The columns of the `measure` node's table, and how an object's totals become a row. */
#ifndef GP_NODES_MEASURE_ROWS_H
#define GP_NODES_MEASURE_ROWS_H

#include "kernels/measure/objects/measure.h"
#include "nodes/statistics.h"

typedef struct {
    gp_measure_args gathered; /* first, so that these serve as the operation's arguments too */
    gp_statistics statistics;
    double unit_size; /* of a pixel in um^2, or a voxel in um^3; 0 if unknown */
    gp_unit_columns units;
} gp_measure_rows;

/* What the columns need beyond that. */
typedef struct {
    const gp_port *measured; /* one for each measured image */
    const char *numbering, *parent_numbering;
    gp_calibration units; /* all zero, unless the columns in units are wanted */
} gp_measure_columns;

/* An unknown size counts as square, and so does a difference that rounding in a file explains. */
static inline bool gp_pixels_are_square(gp_calibration calibration) {
    return !calibration.x_um || !calibration.y_um ||
           fabs(calibration.x_um - calibration.y_um) <= 1e-3 * calibration.x_um;
}

/* Fills in `rows->units`, and the schema and `row` of `table`. False if memory runs out. */
bool gp_measure_table(gp_measure_rows *rows, const gp_measure_columns *columns, gp_region *region,
                      gp_table_spec *table);

#endif
