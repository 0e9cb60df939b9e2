#include "engine/formats/container/shelf.h"

#include <stdlib.h>
#include <string.h>

static void destroy_shelf(void *value) {
    gp_shelf *shelf = value;
    for (int i = 0; i < shelf->count; i++)
        gp_infile_close(&shelf->at[i].file);
    gp_scanner_release(&shelf->scanner);
    gp_region_free(&shelf->region);
    free(shelf);
}

static bool add_container(gp_shelf *shelf, const gp_container_format *format, const char *path,
                          const gp_read_options *options, gp_error *error) {
    gp_shelved *added = &shelf->at[shelf->count++];
    gp_container *container = &added->container;
    container->region = &shelf->region;
    container->path = gp_region_text(&shelf->region, path, strlen(path));
    if (!container->path)
        return gp_fail_memory(error);
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        added->file.stamp = gp_file_stamp_of(&status);
    else if (gp_infile_open(&added->file, container->path, &shelf->scanner, error))
        container->file = &added->file;
    else
        return false;
    return format->index(container, options, error) &&
           (container->series_count > 0 ||
            gp_fail(error, GP_FAILED, "it holds no image; copy or export it again"));
}

static gp_shelf *fill_shelf(const gp_container_format *format, const char *const *paths,
                            int path_count, const gp_read_options *options, gp_error *error) {
    gp_shelf *shelf = calloc(1, sizeof *shelf + (size_t)path_count * sizeof *shelf->at);
    if (!shelf) {
        gp_fail_memory(error);
        return NULL;
    }
    bool ok = gp_paths_share_a_format(paths, path_count, error);
    for (int i = 0; ok && i < path_count; i++)
        ok = gp_keep_going(error) && (add_container(shelf, format, paths[i], options, error) ||
                                      gp_error_prefix(error, "%s: ", paths[i]));
    if (ok)
        return shelf;
    destroy_shelf(shelf);
    return NULL;
}

gp_cache_entry *gp_shelf_acquire(const gp_container_format *format, const char *const *paths,
                                 int path_count, const gp_read_options *options, gp_error *error) {
    gp_phrase variant = {""};
    gp_phrase_add(&variant, "%s %d %d", format->name, options->incomplete, options->axes != NULL);
    gp_cache_entry *entry = gp_cache_entry_acquire(options->cache, variant.text, paths, path_count);
    if (!entry) {
        gp_fail_memory(error);
        return NULL;
    }
    if (!entry->value)
        *entry =
            (gp_cache_entry){fill_shelf(format, paths, path_count, options, error), destroy_shelf};
    if (entry->value)
        return entry;
    gp_cache_entry_unlock(entry);
    gp_cache_entry_release(entry);
    return NULL;
}

void gp_shelf_unlock(gp_cache_entry *entry) {
    gp_scanner_release(&((gp_shelf *)entry->value)->scanner);
    gp_cache_entry_unlock(entry);
}
