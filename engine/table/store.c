#include "engine/table/store.h"

#include "engine/base/text.h"
#include "kernels/common/types.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SLAB_BYTES = 16 << 10,
    ALIGNMENT = 8,
    FREE_BYTES = 1 << 20 /* that a store may have under any allowance, so that small tables run */
};

void gp_store_open(gp_table_store *store, gp_allowance *allowance) {
    *store = (gp_table_store){.allowance = allowance, .file = -1};
    pthread_mutex_init(&store->lock, NULL);
    pthread_mutex_init(&store->index_lock, NULL);
}

void gp_store_close(gp_table_store *store) {
    if (!store->allowance)
        return;
    store->allowance->used -= store->taken;
    gp_region_free(&store->region);
    if (store->file >= 0)
        close(store->file);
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

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool fail_spilling(gp_error *error) {
    gp_fail_errno(error,
                  "%s: cannot hold the tables that do not fit in memory; set TMPDIR to a "
                  "folder with room, or raise --memory",
                  temporary_folder());
    return false;
}

/* Returns the descriptor, or -1. */
static int claim_in_file(gp_table_store *store, gp_blob *blob) {
    pthread_mutex_lock(&store->lock);
    if (store->file < 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/gpipe-XXXXXX", temporary_folder());
        if ((store->file = mkostemp(path, O_CLOEXEC)) >= 0)
            unlink(path);
    }
    int file = store->file;
    blob->offset = store->file_bytes;
    store->file_bytes += blob->bytes;
    pthread_mutex_unlock(&store->lock);
    return file;
}

bool gp_blob_put(gp_table_store *store, const void *data, size_t bytes, gp_blob *blob,
                 gp_error *error) {
    *blob = (gp_blob){.bytes = bytes};
    void *memory = bytes ? gp_store_spare(store, bytes) : NULL;
    blob->data = memory ? memcpy(memory, data, bytes) : NULL;
    if (memory || !bytes)
        return true;
    int file = claim_in_file(store, blob);
    for (size_t done = 0; done < bytes;) {
        ssize_t written = file < 0 ? -1
                                   : pwrite(file, (const char *)data + done, bytes - done,
                                            (off_t)(blob->offset + done));
        if (written < 0 && (file < 0 || errno != EINTR))
            return fail_spilling(error);
        done += (size_t)GP_MAX(written, 0);
    }
    return true;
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
    for (size_t done = 0; done < blob->bytes;) {
        errno = EIO; /* for a file that ends early */
        ssize_t got =
            pread(store->file, data + done, blob->bytes - done, (off_t)(blob->offset + done));
        if (got <= 0 && errno != EINTR) {
            gp_fail_errno(error, "%s: cannot read a temporary file", temporary_folder());
            return NULL;
        }
        done += (size_t)GP_MAX(got, 0);
    }
    return data;
}
