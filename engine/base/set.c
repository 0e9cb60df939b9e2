#include "engine/base/set.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b) {
    return strcmp(a, b);
}

bool gp_text_set_has(gp_text_set *set, const char *text) {
    pthread_mutex_lock(&set->lock);
    bool has = tfind(text, &set->tree, compare) != NULL;
    pthread_mutex_unlock(&set->lock);
    return has;
}

bool gp_text_set_add(gp_text_set *set, const char *text) {
    pthread_mutex_lock(&set->lock);
    bool is_new = !tfind(text, &set->tree, compare);
    char *copy = is_new ? strdup(text) : NULL;
    if (copy && !tsearch(copy, &set->tree, compare))
        free(copy);
    pthread_mutex_unlock(&set->lock);
    return is_new;
}

void gp_text_set_free(gp_text_set *set) {
    tdestroy(set->tree, free);
    set->tree = NULL;
}
