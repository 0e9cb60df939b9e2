#include "engine/formats/zarr/write/path.h"

#include "engine/base/text.h"
#include "engine/formats/io/target.h"
#include "engine/formats/zarr/write/labels.h"

#include <errno.h>
#include <string.h>

static size_t before_slashes(const char *path, size_t end) {
    while (end && path[end - 1] == '/')
        end--;
    return end;
}

static size_t start_of_name(const char *path, size_t end) {
    const char *slash = memrchr(path, '/', end);
    return slash ? (size_t)(slash - path) + 1 : 0;
}

static bool names_a_store(const char *path, size_t end) {
    size_t letters = strlen(GP_ZARR_ENDING);
    return end >= letters && strncasecmp(path + end - letters, GP_ZARR_ENDING, letters) == 0;
}

bool gp_zarr_names_labels(const char *path, size_t *start, size_t *image_length) {
    size_t id = start_of_name(path, before_slashes(path, strlen(path)));
    size_t group_end = before_slashes(path, id), group = start_of_name(path, group_end);
    if (group_end - group != strlen(GP_ZARR_LABELS) ||
        strncmp(path + group, GP_ZARR_LABELS, group_end - group) != 0)
        return false;
    size_t image_end = before_slashes(path, group), store_end = image_end;
    while (store_end && !names_a_store(path, store_end))
        store_end = before_slashes(path, start_of_name(path, store_end));
    if (!store_end)
        return false;
    *start = start_of_name(path, store_end);
    *image_length = image_end;
    return true;
}

/* Zarr keeps some names for itself, and the list of labels is UTF-8. */
static bool is_free_for_labels(const char *id) {
    for (const char *at = id; *at; at += gp_utf8_length(at))
        if (!gp_utf8_length(at))
            return false;
    return *id != '.' && strncmp(id, "__", 2) != 0 && strcmp(id, "zarr.json") != 0;
}

bool gp_zarr_path_parse(gp_zarr_path *parsed, const char *path, gp_error *error) {
    static const char *const marks[] = {"zarr.json", ".zgroup", ".zarray", NULL};
    size_t length = before_slashes(path, strlen(path)), start, image_length = 0;
    if (length >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return gp_fail_writing(path, error);
    }
    bool is_labels = gp_zarr_names_labels(path, &start, &image_length);
    *parsed = (gp_zarr_path){{parsed->whole, image_length, "Zarr store", marks}};
    memcpy(parsed->whole, path, length);
    memcpy(parsed->image, path, is_labels ? image_length : length);
    parsed->id = is_labels ? parsed->whole + start_of_name(path, length) : NULL;
    return !is_labels || is_free_for_labels(parsed->id) ||
           gp_fail(error, GP_INVALID,
                   "%s: the name of labels must be UTF-8, and neither start with `.` or `__` nor "
                   "be zarr.json; choose another",
                   path);
}
