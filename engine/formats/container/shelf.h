/* The containers of one stack, each opened and indexed once. The readers of its series share them
 * through the cache. */
#ifndef GP_FORMATS_CONTAINER_SHELF_H
#define GP_FORMATS_CONTAINER_SHELF_H

#include "engine/formats/container/container.h"

typedef struct {
    gp_container container;
    gp_infile file; /* of a folder, only the stamp is set */
} gp_shelved;

typedef struct {
    gp_region region;
    gp_scanner scanner;
    int count;
    gp_shelved at[];
} gp_shelf;

/* A locked entry whose value is a gp_shelf with all the paths. Messages name the file. */
gp_cache_entry *gp_shelf_acquire(const gp_container_format *format, const char *const *paths,
                                 int path_count, const gp_read_options *options, gp_error *error);

/* Frees the buffers for headers, and unlocks the entry. */
void gp_shelf_unlock(gp_cache_entry *entry);

#endif
