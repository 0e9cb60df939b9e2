/* Tables on their way through the records, from the data sets to the table nodes that run at the
 * end. Their numbers keep all 64 bits. */
#ifndef GP_BATCH_GATHERED_H
#define GP_BATCH_GATHERED_H

#include "engine/batch/record.h"
#include "engine/table/gather.h"

/* Adds the tables of the gathered nodes, and how the joins have fared. `tables` is by node. */
bool gp_record_add_tables(gp_record_writer *record, const gp_batch *batch,
                          const gp_table *const *tables, gp_error *error);

/* What the records have of one node. */
typedef struct {
    const int *firsts; /* see gp_batch_firsts; NULL for a node that they have nothing of */
    bool *is_taken;    /* by such a first: one of its data sets has given its entries */
    gp_gatherer gatherer;
    gp_origin *origins;
    int origin_count;
    int *places, place_count; /* the gatherer's column for each of the data set in hand */
    gp_match_count *matches;  /* by input */
} gp_gathered_node;

typedef struct {
    gp_batch *batch;
    gp_table_store *store;
    gp_gathered_node *nodes;
    bool has_any; /* so the records need to be read */
} gp_record_gathering;

/* With `only_matches`, tables are passed over. */
bool gp_gathering_start(gp_record_gathering *gathering, gp_batch *batch, gp_table_store *store,
                        bool only_matches, gp_error *error);

/* For data sets in their order. A record whose entries make no sense is left as not sound. */
bool gp_gathering_read(gp_record_gathering *gathering, int dataset, gp_record_reader *record,
                       gp_error *error);

/* After all that have been read. */
bool gp_gathering_add_failed(gp_record_gathering *gathering, int dataset, gp_error *error);

const gp_table *gp_gathered_table(gp_record_gathering *gathering, int node, gp_error *error);

#endif
