/* The rows of a table that are equal in some of its columns, the keys. */
#ifndef GP_TABLE_GROUPS_H
#define GP_TABLE_GROUPS_H

#include "engine/table/table.h"

typedef struct {
    const int *at; /* positions of columns */
    int count;
} gp_keys;

typedef struct {
    const gp_cell *cells; /* its keys, as first spelled; what gp_cell_key makes of them follows */
    uint32_t hash, key_bytes;
    int64_t first_row, rows;
} gp_row_group;

typedef struct {
    gp_table_store *store;
    const gp_table *table;
    gp_keys keys;
    gp_row_group *at; /* in the order in which they were met */
    int32_t count;
    gp_blob *places; /* by chunk: each row's group, as int32_t */
    int32_t *slots;  /* a hash table of 1 + their positions */
    uint32_t slot_count;
} gp_row_groups;

/* With no groups yet. The keys are copied. */
gp_row_groups *gp_row_groups_new(gp_table_store *store, const gp_table *table, gp_keys keys,
                                 gp_error *error);
/* Adds a group that is to be there even if no row has these keys. */
bool gp_row_groups_expect(gp_row_groups *groups, const gp_cell *cells, gp_error *error);
/* Puts each row in its group. */
bool gp_row_groups_fill(gp_row_groups *groups, gp_error *error);

/* The group with the bytes that gp_cell_key has made of some keys; -1 if there is none. */
int32_t gp_row_groups_find(const gp_row_groups *groups, const gp_text *key);

/* "well=A1, site=2" */
gp_phrase gp_keys_phrase(const gp_table *table, gp_keys keys, const gp_cell *cells);

/* One chunk of the key columns, for going through its rows. */
typedef struct {
    const gp_table *table;
    gp_keys keys;
    gp_region scratch;
    const gp_cell **columns;
    gp_cell *cells; /* of the row in hand */
    gp_text key;    /* the same, as gp_cell_key gives them */
    bool is_whole;  /* none of them is missing */
} gp_key_reader;

bool gp_key_reader_open(gp_key_reader *reader, const gp_table *table, gp_keys keys, int chunk,
                        gp_error *error);
/* For the rows in order. Returns false, and changes nothing, if it has the keys of the one before.
 */
bool gp_key_reader_move(gp_key_reader *reader, int row);
bool gp_key_reader_close(gp_key_reader *reader, gp_error *error); /* fails if memory ran out */

/* What is worked out once for a table that many data sets look things up in. */
typedef struct gp_row_index {
    struct gp_row_index *next;
    gp_row_groups *groups;
    const gp_cell **firsts; /* by column, then by group: the cells of its first row */
    const gp_table **parts; /* by group: its rows */
} gp_row_index;

typedef enum { GP_INDEX_FIRSTS, GP_INDEX_PARTS } gp_index_use;

/* The index, with at least the member that `use` names. It lives in the table's store. */
const gp_row_index *gp_table_index(const gp_table *table, gp_keys keys, gp_index_use use,
                                   gp_error *error);

/* The rows whose keys are equal to these texts. The keys may be none. */
const gp_table *gp_table_part(gp_table_store *store, const gp_table *table, gp_keys keys,
                              const char *const *texts, gp_error *error);

#endif
