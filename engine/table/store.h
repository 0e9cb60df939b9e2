/* Where tables keep their cells: in memory while there is room, then in a file in TMPDIR. All that
 * a store holds ends with it. Any thread may use one. */
#ifndef GP_TABLE_STORE_H
#define GP_TABLE_STORE_H

#include "engine/base/region.h"
#include "engine/base/spill.h"

/* Memory that several stores share. */
typedef struct {
    size_t limit;
    _Atomic size_t used;
} gp_allowance;

/* It must not move while it is open. */
typedef struct {
    gp_allowance *allowance;
    pthread_mutex_t index_lock; /* over what its tables remember of their groups */
    pthread_mutex_t lock;       /* over the rest */
    gp_region region;
    size_t taken;
    gp_spill file;
    char *slab; /* from which small things are cut */
    size_t slab_bytes;
} gp_table_store;

typedef struct {
    const void *data; /* NULL if it is in the file */
    uint64_t offset;
    size_t bytes;
} gp_blob;

void gp_store_open(gp_table_store *store, gp_allowance *allowance);
void gp_store_close(gp_table_store *store);

/* Zeroed memory that cannot go to the file. Past the allowance, the error asks for more. */
void *gp_store_array(gp_table_store *store, size_t count, size_t item_bytes, gp_error *error);
void *gp_store_copy(gp_table_store *store, const void *data, size_t bytes, gp_error *error);
/* As gp_region_grow. */
void *gp_store_grow(gp_table_store *store, void *array, size_t count, size_t item_bytes,
                    gp_error *error);
#define GP_STORED(store, type, count, error)                                                       \
    ((type *)gp_store_array(store, (size_t)(count), sizeof(type), error))

/* Memory for what can be done without; NULL if it would leave too little for the rest. */
void *gp_store_spare(gp_table_store *store, size_t bytes);

/* How much a piece of work may take for a short while, beside the store. */
size_t gp_store_room(const gp_table_store *store);

bool gp_blob_put(gp_table_store *store, const void *data, size_t bytes, gp_blob *blob,
                 gp_error *error);
/* The bytes, which are in `scratch` if they had to be read. */
const void *gp_blob_get(const gp_table_store *store, const gp_blob *blob, gp_region *scratch,
                        gp_error *error);

#endif
