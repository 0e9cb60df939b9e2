/* Finding files, and telling when two paths are one file. */
#ifndef GP_BATCH_FILES_H
#define GP_BATCH_FILES_H

#include "engine/base/log.h"
#include "engine/batch/pattern.h"

typedef struct {
    const char **at;
    int count;
} gp_paths;

bool gp_paths_add(gp_paths *paths, const char *path, gp_region *region); /* keeps the pointer */

/* The files and stores that match, in natural order. None is an error that shows the nearest names.
 * Those that miss only by letter case get a warning. `unmatched` grows by the files and folders
 * that miss only by a constraint. */
bool gp_files_find(const gp_pattern *pattern, const gp_log *log, gp_paths *found, int *unmatched,
                   gp_region *region, gp_error *error);

/* Absolute, with links resolved as far as the path exists; NULL on failure. */
char *gp_path_canonical(const char *path, gp_region *region, gp_error *error);

#endif
