#include "engine/formats/pyramid/pending.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKET_BITS = 10, BUCKETS = 1 << BUCKET_BITS };

typedef struct entry {
    struct entry *next;
    uint64_t key;
    _Atomic int64_t lacking;
    max_align_t item[];
} entry;

struct gp_pending {
    size_t bytes, zeroed_bytes;
    pthread_mutex_t lock;
    entry *spare, *buckets[BUCKETS];
};

gp_pending *gp_pending_create(size_t bytes, size_t zeroed_bytes) {
    gp_pending *pending = malloc(sizeof *pending);
    if (pending)
        *pending = (gp_pending){bytes, zeroed_bytes, PTHREAD_MUTEX_INITIALIZER};
    return pending;
}

static void free_chain(entry *first) {
    for (entry *next; first; first = next) {
        next = first->next;
        free(first);
    }
}

void gp_pending_destroy(gp_pending *pending) {
    if (!pending)
        return;
    free_chain(pending->spare);
    for (int i = 0; i < BUCKETS; i++)
        free_chain(pending->buckets[i]);
    pthread_mutex_destroy(&pending->lock);
    free(pending);
}

/* Where the entry of this key is linked, or would be. */
static entry **link_of(gp_pending *pending, uint64_t key) {
    entry **link = &pending->buckets[key * 0x9E3779B97F4A7C15U >> (64 - BUCKET_BITS)];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

static entry *begin(gp_pending *pending, uint64_t key, int64_t amount) {
    entry *begun = pending->spare;
    if (begun)
        pending->spare = begun->next;
    else if (!(begun = malloc(sizeof *begun + pending->bytes)))
        return NULL;
    begun->next = NULL;
    begun->key = key;
    atomic_init(&begun->lacking, amount);
    memset(begun->item, 0, pending->zeroed_bytes);
    return begun;
}

void *gp_pending_item(gp_pending *pending, uint64_t key, int64_t amount) {
    pthread_mutex_lock(&pending->lock);
    entry **link = link_of(pending, key);
    entry *found = *link = *link ? *link : begin(pending, key, amount);
    pthread_mutex_unlock(&pending->lock);
    return found ? found->item : NULL;
}

static entry *entry_of(void *item) {
    return (entry *)((char *)item - offsetof(entry, item));
}

bool gp_pending_add(void *item, int64_t amount) {
    return atomic_fetch_sub(&entry_of(item)->lacking, amount) == amount;
}

void gp_pending_drop(gp_pending *pending, void *item) {
    entry *whole = entry_of(item);
    pthread_mutex_lock(&pending->lock);
    *link_of(pending, whole->key) = whole->next;
    whole->next = pending->spare;
    pending->spare = whole;
    pthread_mutex_unlock(&pending->lock);
}
