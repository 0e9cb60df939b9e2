/* A table's way back into an image: for each plane or volume of some labels, a hash table from
 * label to value. These are the planes of a source, which kernels/measure/objects/lookup.h reads.
 */
#ifndef GP_TABLE_LOOKUP_H
#define GP_TABLE_LOOKUP_H

#include "engine/stream/source.h"
#include "engine/table/op.h"

typedef struct {
    gp_port table;
    const gp_image *labels;
    const gp_formula *value; /* NULL where only the labels matter */
} gp_lookup_spec;

/* The call's one input is the table, and its scope that of the labels' node. `values` is by
 * wildcard. The source lives in the call's store. Its width is the least power of four, from 4,096,
 * that leaves half of each plane free. */
gp_source *gp_lookup_open(gp_table_call *call, const gp_lookup_spec *spec,
                          const char *const *values);

#endif
