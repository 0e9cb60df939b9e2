#include "engine/base/words.h"
#include "engine/formats/zarr/read/reader.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

void gp_zarr_file_path(const gp_zarr_reader *reader, const gp_zarr_dimensions *place,
                       char path[PATH_MAX]) {
    const gp_zarr_array *array = &reader->array;
    int used = snprintf(path, PATH_MAX, array->has_key_prefix ? "%s/c" : "%s", reader->folder);
    for (int d = 0; d < array->rank; d++)
        used += snprintf(path + used, (size_t)(PATH_MAX - used), "%c%d",
                         d || array->has_key_prefix ? array->separator : '/', place->of[d]);
}

typedef struct {
    bool has_prefix;
    char separator; /* 0 for a name that starts no key */
} key_style;

/* Of an entry in the array's folder: "c", "c.0.1", "0" or "0.1". */
static key_style style_of(const char *name) {
    bool has_prefix = name[0] == 'c' && (name[1] == '.' || !name[1]);
    const char *rest = name + has_prefix;
    if ((!has_prefix && !gp_char_is_digit(*name)) || rest[strspn(rest, "0123456789.")])
        return (key_style){0};
    return (key_style){has_prefix, strchr(rest, '.') ? '.' : '/'};
}

static bool is_expected(key_style style, const gp_zarr_array *array) {
    return style.has_prefix == array->has_key_prefix &&
           style.separator == (array->separator ? array->separator : '.');
}

/* The expected style if any entry has it, or else any other. */
static bool find_style(const gp_zarr_reader *reader, key_style *found, gp_error *error) {
    DIR *folder = opendir(reader->folder);
    if (!folder)
        return gp_fail_errno(error, "cannot be listed");
    const struct dirent *entry;
    while (!is_expected(*found, &reader->array) && (errno = 0, entry = readdir(folder)))
        if (style_of(entry->d_name).separator)
            *found = style_of(entry->d_name);
    bool ok = !errno || gp_fail_errno(error, "cannot be listed");
    closedir(folder);
    return ok;
}

/* Chunks that are sought under the wrong names would all read as the fill value. Early writers
 * nested them in folders before the metadata had a way to say so. */
bool gp_zarr_settle_keys(gp_zarr_reader *reader, gp_error *error) {
    gp_zarr_array *array = &reader->array;
    key_style found = {0};
    if (!find_style(reader, &found, error))
        return false;
    if (!array->separator)
        array->separator = found.separator == '/' ? '/' : '.';
    return !found.separator || is_expected(found, array) ||
           gp_fail(error, GP_FAILED,
                   "its chunks have names like '%s0%c0', which is not what %s says; correct the "
                   "separator or key encoding there",
                   !found.has_prefix        ? ""
                   : found.separator == '/' ? "c/"
                                            : "c.",
                   found.separator, array->document.name);
}
