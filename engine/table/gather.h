/* Makes a table of rows as they come, or of whole chunks. */
#ifndef GP_TABLE_GATHER_H
#define GP_TABLE_GATHER_H

#include "engine/table/table.h"

typedef struct {
    gp_column column;
    gp_blob *blobs;  /* by chunk */
    gp_text pending; /* the cells of the chunk in hand */
} gp_gathered_column;

/* Its sink takes rows that have the columns added so far. */
typedef struct {
    gp_sink sink;
    gp_table_store *store;
    gp_gathered_column *columns;
    int column_count;
    int32_t *chunk_rows;
    int chunk_count, pending_rows;
    size_t pending_bytes;
} gp_gatherer;

/* With the columns of `schema`, which may be NULL. Close the sink whatever the result. */
bool gp_gatherer_open(gp_gatherer *gatherer, gp_table_store *store, const gp_schema *schema,
                      gp_error *error);

/* The column's name is copied. It is empty in the chunks so far. */
bool gp_gatherer_add_column(gp_gatherer *gatherer, gp_column column, gp_error *error);

/* A chunk of empty cells, whose blobs the caller may then replace. */
bool gp_gatherer_add_chunk(gp_gatherer *gatherer, int rows, gp_error *error);

gp_table *gp_gatherer_finish(gp_gatherer *gatherer, gp_error *error);

#endif
