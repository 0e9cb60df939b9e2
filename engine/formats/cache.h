/* Keeps what a format has learnt of a file, so that a batch over the file's series indexes it once
 * and not once for each. Any thread may use it. It holds the entries that are in use, and a few of
 * those that were used last. */
#ifndef GP_FORMATS_CACHE_H
#define GP_FORMATS_CACHE_H

typedef struct gp_read_cache gp_read_cache;

/* NULL if memory runs out. Destroy it only when every source that used it is closed. */
gp_read_cache *gp_read_cache_create(void);
void gp_read_cache_destroy(gp_read_cache *cache);

typedef struct {
    void *value; /* NULL in a new entry; the format fills in both members */
    void (*destroy)(void *value);
} gp_cache_entry;

/* The entry for these files; NULL if memory runs out. `variant` has the format's name, and the
 * options that change what it learns. The entry comes locked. With a null `cache` it is new, and
 * ends when it is released. */
gp_cache_entry *gp_cache_entry_acquire(gp_read_cache *cache, const char *variant,
                                       const char *const *paths, int path_count);

/* After this, other threads may change the value. It stays alive until it is released. */
void gp_cache_entry_unlock(gp_cache_entry *entry);
void gp_cache_entry_release(gp_cache_entry *entry); /* may be NULL */

#endif
