#include "engine/formats/cache.h"

#include "engine/base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Each may hold a few files open. */
enum { MOST_IDLE_ENTRIES = 8 };

typedef struct kept_entry {
    gp_cache_entry entry; /* first, so that an entry leads here */
    pthread_mutex_t lock;
    gp_read_cache *cache;
    struct kept_entry *next;
    int users;
    char key[];
} kept_entry;

struct gp_read_cache {
    pthread_mutex_t lock; /* for the list and the counts of users */
    kept_entry *entries;  /* the one acquired last comes first */
};

gp_read_cache *gp_read_cache_create(void) {
    gp_read_cache *cache = malloc(sizeof *cache);
    if (cache)
        *cache = (gp_read_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

static kept_entry *create_entry(gp_read_cache *cache, const char *key) {
    size_t key_bytes = strlen(key) + 1;
    kept_entry *kept = calloc(1, sizeof *kept + key_bytes);
    if (!kept)
        return NULL;
    pthread_mutex_init(&kept->lock, NULL);
    kept->cache = cache;
    memcpy(kept->key, key, key_bytes);
    return kept;
}

static void destroy_entry(kept_entry *kept) {
    if (kept->entry.value)
        kept->entry.destroy(kept->entry.value);
    pthread_mutex_destroy(&kept->lock);
    free(kept);
}

void gp_read_cache_destroy(gp_read_cache *cache) {
    if (!cache)
        return;
    for (kept_entry *kept = cache->entries, *next; kept; kept = next) {
        next = kept->next;
        destroy_entry(kept);
    }
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static kept_entry *move_to_front(gp_read_cache *cache, const char *key) {
    pthread_mutex_lock(&cache->lock);
    kept_entry **link = &cache->entries;
    while (*link && strcmp((*link)->key, key) != 0)
        link = &(*link)->next;
    kept_entry *kept = *link ? *link : create_entry(cache, key);
    if (kept) {
        *link = kept->next;
        kept->next = cache->entries;
        cache->entries = kept;
        kept->users++;
    }
    pthread_mutex_unlock(&cache->lock);
    return kept;
}

static kept_entry *find_entry(gp_read_cache *cache, const char *variant, const char *const *paths,
                              int path_count) {
    gp_text key = {0};
    gp_text_puts(&key, variant);
    for (int i = 0; i < path_count; i++)
        gp_text_printf(&key, " %zu %s", strlen(paths[i]), paths[i]);
    kept_entry *kept = key.failed ? NULL : move_to_front(cache, key.data);
    gp_text_free(&key);
    return kept;
}

gp_cache_entry *gp_cache_entry_acquire(gp_read_cache *cache, const char *variant,
                                       const char *const *paths, int path_count) {
    kept_entry *kept =
        cache ? find_entry(cache, variant, paths, path_count) : create_entry(NULL, "");
    if (!kept)
        return NULL;
    pthread_mutex_lock(&kept->lock);
    return &kept->entry;
}

void gp_cache_entry_unlock(gp_cache_entry *entry) {
    pthread_mutex_unlock(&((kept_entry *)entry)->lock);
}

/* Returns the entry that there is now no room for, or NULL. */
static kept_entry *count_out(gp_read_cache *cache, kept_entry *released) {
    pthread_mutex_lock(&cache->lock);
    released->users--;
    kept_entry **link = &cache->entries;
    for (int idle = 0; *link && ((*link)->users || idle++ < MOST_IDLE_ENTRIES);)
        link = &(*link)->next;
    kept_entry *evicted = *link;
    if (evicted)
        *link = evicted->next;
    pthread_mutex_unlock(&cache->lock);
    return evicted;
}

void gp_cache_entry_release(gp_cache_entry *entry) {
    kept_entry *kept = (kept_entry *)entry;
    if (kept && kept->cache)
        kept = count_out(kept->cache, kept);
    if (kept)
        destroy_entry(kept);
}
