/* The files of an OME-TIFF set name one another, and carry UUIDs that outlast a renaming. */
#include "engine/formats/tiff/dialects/ome_model.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { ROOT_BYTES = 8192 }; /* holds the root's attributes, after the customary comment */

struct gp_ome_neighbour {
    const char *uuid, *path;
};

const char *gp_ome_document_of(const gp_infile *file, uint64_t directory, uint64_t most_bytes,
                               gp_region *region, gp_error *error) {
    gp_ifd ifd;
    if (!gp_ifd_read(file, directory, &ifd, error))
        return NULL;
    for (gp_field_name name = GP_FIELD_DESCRIPTION; name <= GP_FIELD_SECOND_DESCRIPTION; name++) {
        ifd.fields[name].count = GP_MIN(ifd.fields[name].count, most_bytes);
        const char *text = gp_ifd_text(&ifd, name, region, error);
        if (!text || gp_ome_is_document(text))
            return text;
    }
    return "";
}

/* NULL for a file that has none, or cannot be read. */
static const char *uuid_of(gp_reading *reading, const char *path) {
    gp_region start_region = {0};
    gp_infile file;
    gp_error ignored;
    uint64_t directory;
    const char *start = NULL;
    if (gp_infile_open(&file, path, &reading->catalog->scanner, &ignored))
        start = gp_ifd_first(&file, &directory, &ignored)
                    ? gp_ome_document_of(&file, directory, ROOT_BYTES, &start_region, &ignored)
                    : gp_infile_text(&file, 0, GP_MIN(file.size, ROOT_BYTES), "", &start_region,
                                     &ignored);
    const char *uuid = start ? gp_ome_root_uuid(start, &reading->survey.region) : NULL;
    gp_infile_close(&file);
    gp_region_free(&start_region);
    return uuid;
}

static bool could_be_member(const char *name) {
    static const char *const endings[] = {".tif", ".tiff", ".tf2", ".tf8", ".btf", ".ome", ".xml"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && name[0] != '.' && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static int compare_uuids(const void *a, const void *b) {
    return strcmp(((const struct gp_ome_neighbour *)a)->uuid,
                  ((const struct gp_ome_neighbour *)b)->uuid);
}

static bool add_neighbour(gp_ome_finder *finder, const char *name) {
    gp_reading *reading = finder->reading;
    const char *path = gp_reading_sibling(reading, name);
    const char *uuid = path ? uuid_of(reading, path) : NULL;
    if (!uuid)
        return path != NULL;
    struct gp_ome_neighbour *all = gp_region_grow(&reading->survey.region, finder->neighbours,
                                                  (size_t)finder->neighbour_count, sizeof *all);
    if (!all)
        return false;
    finder->neighbours = all;
    all[finder->neighbour_count++] = (struct gp_ome_neighbour){uuid, path};
    return true;
}

static bool list_neighbours(gp_ome_finder *finder, gp_error *error) {
    finder->listed = true;
    const char *folder = gp_reading_sibling(finder->reading, ".");
    DIR *listing = folder ? opendir(folder) : NULL;
    bool ok = folder != NULL;
    for (const struct dirent *entry; ok && listing && (entry = readdir(listing));)
        ok = !could_be_member(entry->d_name) || add_neighbour(finder, entry->d_name);
    if (listing)
        closedir(listing);
    if (finder->neighbour_count)
        qsort(finder->neighbours, (size_t)finder->neighbour_count, sizeof *finder->neighbours,
              compare_uuids);
    return ok || gp_fail_memory(error);
}

/* A UUID that several files have tells none of them apart. */
static const char *owner_of(const gp_ome_finder *finder, const char *uuid) {
    const struct gp_ome_neighbour *all = finder->neighbours, key = {uuid};
    if (!all)
        return NULL;
    const struct gp_ome_neighbour *found =
        bsearch(&key, all, (size_t)finder->neighbour_count, sizeof key, compare_uuids);
    if (!found || (found > all && compare_uuids(found - 1, &key) == 0) ||
        (found + 1 < all + finder->neighbour_count && compare_uuids(found + 1, &key) == 0))
        return NULL;
    return found->path;
}

bool gp_ome_find(gp_ome_finder *finder, const char *name, const char *uuid, const char **path,
                 gp_error *error) {
    gp_reading *reading = finder->reading;
    const char *named = name ? gp_reading_sibling(reading, name) : NULL;
    if (name && !named)
        return gp_fail_memory(error);
    *path = named && access(named, F_OK) == 0 ? named : NULL;
    const char *found = *path && uuid ? uuid_of(reading, *path) : NULL;
    if (!uuid || (*path && (!found || strcmp(found, uuid) == 0)))
        return true;
    if (!finder->listed && !list_neighbours(finder, error))
        return false;
    const char *owner = owner_of(finder, uuid);
    if (owner)
        *path = owner;
    return owner || !*path ||
           gp_survey_warn(reading, error,
                          "%s: %s has another UUID than the OME-XML expects; check that both files "
                          "are of the same acquisition",
                          reading->file->path, *path);
}
