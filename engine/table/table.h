/* A table as the table nodes see it: by column, in chunks of a few thousand rows. Tables never
 * change once made, so they share columns, and choosing or matching rows copies no cell. */
#ifndef GP_TABLE_TABLE_H
#define GP_TABLE_TABLE_H

#include "engine/base/image.h"
#include "engine/stream/sink.h"
#include "engine/table/store.h"

enum { GP_CHUNK_ROWS = 8192 };

typedef struct {
    const int32_t *rows; /* by chunk; each from 1 to GP_CHUNK_ROWS */
    int count;
} gp_chunks;

/* The cells of one column. */
typedef struct gp_column_data {
    gp_column_type type;
    gp_chunks chunks;
    const gp_table_store *store;
    /* By chunk: the cells, as gp_cells_encode gives them. With `from` or `among`, an int32_t for
     * each row instead, that says which cell it is; -1 is an empty one. */
    const gp_blob *blobs;
    const struct gp_column_data *from; /* the cells are some of its chunk from_chunks[chunk] */
    const int32_t *from_chunks;
    const gp_cell *among;
} gp_column_data;

/* A data set that has contributed to a table, even if with no row. */
typedef struct {
    const char *const *values; /* by wildcard */
    gp_shape shape;            /* whose planes had their turn; zeros for a table from a file */
    bool failed;               /* so nothing is known of its rows */
} gp_origin;

enum { GP_MOST_EXAMPLES = 3 };

/* How the rows of a join's first table fared with a later one. */
typedef struct {
    int64_t rows, missed;
    gp_phrase examples[GP_MOST_EXAMPLES]; /* of keys with no match, each once; then "" */
    gp_phrase offered;                    /* a key that the later one has */
} gp_match_count;

typedef struct gp_table {
    gp_table_store *store;
    gp_schema schema;
    const gp_column_data **data; /* by column */
    gp_chunks chunks;
    const gp_origin *origins;
    int origin_count;

    const struct gp_table *bare;   /* as its step or file gave it, without wildcards; or NULL */
    const gp_match_count *matches; /* of a join: by input, with the first unused; else NULL */
    struct gp_row_index **indexes; /* see groups.h */
} gp_table;

/* The functions that return a pointer return NULL after setting `error`. */

/* With no columns yet, and room for `most_columns`. It has the rows and origins of `like`, or none
 * if that is NULL. */
gp_table *gp_table_new(gp_table_store *store, const gp_table *like, int most_columns,
                       gp_error *error);
void gp_table_add(gp_table *table, gp_column column, const gp_column_data *data);
void gp_table_add_all(gp_table *table, const gp_table *from);
void gp_table_set(gp_table *table, int position, gp_column column, const gp_column_data *data);

int gp_table_find(const gp_table *table, const char *name); /* -1 if there is none */
/* `name` with "ID_" in front, as often as it takes to be none of the table's. */
const char *gp_table_free_name(gp_table_store *store, const gp_table *table, const char *id,
                               const char *name, gp_error *error);
int64_t gp_chunks_rows(gp_chunks chunks);

/* A column whose blobs the caller fills in. Those that it leaves alone are empty cells. */
gp_column_data *gp_column_new(gp_table_store *store, gp_column_type type, gp_chunks chunks,
                              gp_blob **blobs, gp_error *error);
const gp_column_data *gp_column_of_cells(gp_table_store *store, gp_column_type type,
                                         gp_chunks chunks, const gp_cell *cells, gp_error *error);
/* `places` has, by chunk, each row's position in `among`. */
const gp_column_data *gp_column_among(gp_table_store *store, gp_column_type type, gp_chunks chunks,
                                      const gp_blob *places, const gp_cell *among, gp_error *error);

/* One chunk, valid as long as `scratch` and the column. */
const gp_cell *gp_column_read(const gp_column_data *column, int chunk, gp_region *scratch,
                              gp_error *error);

/* Doubles, or texts with their terminators. One stands for all where all are the same. */
void gp_cells_encode(gp_text *out, gp_column_type type, const gp_cell *cells, int count);
bool gp_cells_are_sound(gp_column_type type, const char *bytes, size_t length, int count);
bool gp_cells_put(gp_table_store *store, gp_column_type type, const gp_cell *cells, int count,
                  gp_blob *blob, gp_error *error);

/* Some rows of one chunk. */
typedef struct {
    int32_t chunk, count;
    gp_blob rows; /* int32_t */
} gp_row_choice;

/* The table of the chosen rows. `store` is that of their blobs. */
gp_table *gp_table_choose(gp_table_store *store, const gp_table *table,
                          const gp_row_choice *choices, int count, gp_error *error);

/* Gives the sink every row, and leaves it to be committed. */
bool gp_table_write(const gp_table *table, gp_sink *sink, gp_pool *pool, gp_error *error);

#endif
