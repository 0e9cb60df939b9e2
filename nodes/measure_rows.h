/* The columns of the `measure` node's table, and how an object's totals become a row. */
#ifndef GP_NODES_MEASURE_ROWS_H
#define GP_NODES_MEASURE_ROWS_H

#include "engine/node/builder.h"
#include "kernels/measure/objects/measure.h"
#include "nodes/statistics.h"

typedef struct {
    gp_measure_args gathered; /* first, so that these serve as the operation's arguments too */
    gp_statistics statistics;
    double unit_size; /* of a pixel in um^2, or a voxel in um^3; 0 if unknown */
    bool counts;      /* the last image is the centres of the objects to count */
} gp_measure_rows;

/* Fills in all of `table` but rows_per_item. `ids` name the measured images. False if memory runs
 * out.
 */
bool gp_measure_table(const gp_measure_rows *rows, const gp_port *ids, gp_region *region,
                      gp_table_spec *table);

#endif
