#include "engine/formats/zarr/read/reader.h"
#include "engine/formats/zarr/read/series.h"

#include <fnmatch.h>
#include <string.h>

static bool is_like(const char *path, const char *pattern) {
    return fnmatch(pattern, path, FNM_CASEFOLD) == 0;
}

/* The name of the first file in an archive starts at its byte 30. */
static bool is_zipped_store(const char *path, const uint8_t *head) {
    char first[GP_PROBE_BYTES] = "";
    memcpy(first, head + 30, GP_PROBE_BYTES - 30);
    if (memcmp(head, "PK\3\4", 4) != 0)
        return false;
    bool is_named_so =
        is_like(path, "*.zarr") || is_like(path, "*.zarr.zip") || is_like(path, "*.ozx");
    return is_named_so || strstr(first, "zarr") || strstr(first, ".zgroup") ||
           strstr(first, ".zattrs");
}

/* A zipped store is taken only so as to tell the cure. */
static bool probe(const char *path, const uint8_t *head) {
    return gp_zarr_is_node(path) || is_zipped_store(path, head);
}

static bool index_store(gp_container *container, const gp_read_options *options, gp_error *error) {
    (void)options;
    if (container->file)
        return gp_fail(error, GP_FAILED,
                       "a zipped Zarr store is not read; unzip it, and give the folder");
    return gp_zarr_list_series(container, error);
}

static const gp_container_format container_format = {.name = "OME-Zarr",
                                                     .index = index_store,
                                                     .describe = gp_zarr_describe,
                                                     .fetch = gp_zarr_fetch,
                                                     .digest = gp_zarr_digest};

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    return gp_container_open(&container_format, paths, path_count, options, log, error);
}

const gp_format gp_format_zarr = {
    .name = "OME-Zarr",
    .probe = probe,
    .folder_role = gp_zarr_folder_role,
    .warn_of_gaps = gp_zarr_warn_of_gaps,
    .open_source = open_source,
};
