/* A table's way back into an image: as a source, whose planes a kernel reads. */
#ifndef GP_TABLE_LOOKUP_H
#define GP_TABLE_LOOKUP_H

#include "engine/stream/source.h"
#include "engine/table/op.h"

typedef enum {
    /* For each plane or volume of some labels, the hash table of kernels/measure/objects/lookup.h.
     * Its width is the least power of four, from 4,096, that leaves half of each plane free. */
    GP_LOOKUP_OBJECTS,
    GP_LOOKUP_MOVES /* for each frame, the gp_move of kernels/stacks/shift.h */
} gp_lookup_kind;

typedef struct {
    gp_lookup_kind kind;
    gp_port table;
    const gp_image *image;
    const gp_formula *value; /* of objects; NULL where only the labels matter */
} gp_lookup_spec;

/* The call's one input is the table, and its scope that of the image's node. `values` is by
 * wildcard. The source lives in the call's store. */
gp_source *gp_lookup_open(gp_table_call *call, const gp_lookup_spec *spec,
                          const char *const *values);

/* --- Between lookup.c and moves.c. `table` has the rows of one data set. */

const gp_column_data *gp_lookup_numbers(gp_table_call *call, const gp_table *table,
                                        const char *name);
gp_source *gp_moves_open(gp_table_call *call, const gp_lookup_spec *spec, const gp_table *table);

#endif
