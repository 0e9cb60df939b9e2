/* A set of strings that any thread may use. */
#ifndef GP_BASE_SET_H
#define GP_BASE_SET_H

#include <pthread.h>
#include <stdbool.h>

typedef struct {
    pthread_mutex_t lock;
    void *tree;
} gp_text_set;

#define GP_EMPTY_TEXT_SET ((gp_text_set){PTHREAD_MUTEX_INITIALIZER, NULL})

bool gp_text_set_has(gp_text_set *set, const char *text);

/* Returns whether it is new. If memory runs out it is not remembered. */
bool gp_text_set_add(gp_text_set *set, const char *text);

void gp_text_set_free(gp_text_set *set);

#endif
