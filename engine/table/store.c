#include "engine/table/store.h"

#include "engine/base/text.h"
#include "kernels/common/types.h"

#include <string.h>

enum {
    SLAB_BYTES = 16 << 10,
    ALIGNMENT = 8,
    FREE_BYTES = 1 << 20 /* that a store may have under any allowance, so that small tables run */
};

void gp_store_open(gp_table_store *store, gp_allowance *allowance) {
    *store = (gp_table_store){.allowance = allowance};
    gp_spill_open(&store->file, "tables", 0, 0);
    pthread_mutex_init(&store->lock, NULL);
    pthread_mutex_init(&store->index_lock, NULL);
}

void gp_store_close(gp_table_store *store) {
    if (!store->allowance)
        return;
    store->allowance->used -= store->taken;
    gp_region_free(&store->region);
    gp_spill_close(&store->file);
    pthread_mutex_destroy(&store->lock);
    pthread_mutex_destroy(&store->index_lock);
    store->allowance = NULL;
}

/* With the lock held. `is_refused` tells a lack of allowance from a lack of memory. */
static void *take(gp_table_store *store, size_t bytes, size_t limit, bool *is_refused) {
    *is_refused = store->allowance->used + bytes > limit && store->taken + bytes > FREE_BYTES;
    void *memory = *is_refused ? NULL : gp_region_array(&store->region, bytes, 1);
    store->taken += memory ? bytes : 0;
    store->allowance->used += memory ? bytes : 0;
    return memory;
}

static void *allocate(gp_table_store *store, size_t bytes, size_t limit, bool *is_refused) {
    bytes = GP_ROUND_UP(GP_MAX(bytes, 1), ALIGNMENT);
    pthread_mutex_lock(&store->lock);
    char *memory = NULL;
    if (bytes > SLAB_BYTES / 8) {
        memory = take(store, bytes, limit, is_refused);
    } else if (bytes <= store->slab_bytes) {
        memory = store->slab;
        store->slab += bytes;
        store->slab_bytes -= bytes;
    } else if ((memory = take(store, SLAB_BYTES, limit, is_refused))) {
        store->slab = memory + bytes;
        store->slab_bytes = SLAB_BYTES - bytes;
    }
    pthread_mutex_unlock(&store->lock);
    return memory;
}

void *gp_store_array(gp_table_store *store, size_t count, size_t item_bytes, gp_error *error) {
    bool is_refused = false;
    void *memory = allocate(store, count * item_bytes, store->allowance->limit, &is_refused);
    if (!memory && is_refused)
        gp_fail(error, GP_FAILED,
                "not enough memory: groups, and the later tables of a join, are held whole, and "
                "need more than the %s that tables have; raise --memory",
                gp_bytes_phrase(store->allowance->limit).text);
    else if (!memory)
        gp_fail_memory(error);
    return memory;
}

void *gp_store_copy(gp_table_store *store, const void *data, size_t bytes, gp_error *error) {
    void *copy = gp_store_array(store, bytes, 1, error);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

void *gp_store_grow(gp_table_store *store, void *array, size_t count, size_t item_bytes,
                    gp_error *error) {
    if (count & (count - 1))
        return array;
    void *larger = gp_store_array(store, GP_MAX(2 * count, 1), item_bytes, error);
    return larger && count ? memcpy(larger, array, count * item_bytes) : larger;
}

void *gp_store_spare(gp_table_store *store, size_t bytes) {
    bool is_refused;
    return allocate(store, bytes, store->allowance->limit / 2, &is_refused);
}

size_t gp_store_room(const gp_table_store *store) {
    size_t limit = store->allowance->limit, used = store->allowance->used;
    return GP_MAX(limit - GP_MIN(used, limit), FREE_BYTES);
}

bool gp_blob_put(gp_table_store *store, const void *data, size_t bytes, gp_blob *blob,
                 gp_error *error) {
    *blob = (gp_blob){.bytes = bytes};
    void *memory = bytes ? gp_store_spare(store, bytes) : NULL;
    blob->data = memory ? memcpy(memory, data, bytes) : NULL;
    if (memory || !bytes)
        return true;
    blob->offset = gp_spill_claim(&store->file, bytes);
    return gp_spill_write(&store->file, blob->offset, data, bytes, error);
}

const void *gp_blob_get(const gp_table_store *store, const gp_blob *blob, gp_region *scratch,
                        gp_error *error) {
    if (blob->data)
        return blob->data;
    char *data = gp_region_array(scratch, blob->bytes, 1);
    if (!data) {
        gp_fail_memory(error);
        return NULL;
    }
    return gp_spill_read(&store->file, blob->offset, data, blob->bytes, error) ? data : NULL;
}
