/* What the targets of file formats share: an input becomes files in a temporary folder, and those
 * are opened and read. The input's length picks the options.
 *
 * An input is one or more files with SEPARATOR between them. A target of one file is
 *
 *     int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
 *         fuzz_file("a.czi", data, size);
 *         return 0;
 *     }
 */
#ifndef GP_TESTS_FUZZ_READING_H
#define GP_TESTS_FUZZ_READING_H

#include "engine/formats/format.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATOR "\n--next file--\n"

enum { MOST_PLANES = 8, MOST_PICTURE_BYTES = 1 << 20, LONGEST_NAME = 200, CORNER = 64 };

static char folder[4096];

typedef struct {
    char text[sizeof folder + LONGEST_NAME + 2];
} fuzz_path;

static inline fuzz_path path_of(const char *name) {
    fuzz_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    return path;
}

static inline int remove_entry(const char *path, const struct stat *status, int type,
                               struct FTW *place) {
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static inline void remove_folder(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    rmdir(folder);
}

static inline void empty_folder(void) {
    if (folder[0]) {
        if (nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
            abort();
        return;
    }
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gpipe-fuzz-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
}

/* Makes the folders in the name too. A name that clashes with an earlier one is passed over. */
static inline void write_file(const char *name, const uint8_t *data, size_t size) {
    fuzz_path path = path_of(name);
    for (char *slash = path.text + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path.text, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path.text, "wb");
    if (file && (fwrite(data, 1, size, file) != size || fclose(file) != 0))
        abort();
}

/* Steps over the next file of the input, and returns its length. */
static inline size_t take_file(const uint8_t **data, size_t *size) {
    const uint8_t *end = *size ? memmem(*data, *size, SEPARATOR, strlen(SEPARATOR)) : NULL;
    size_t length = end ? (size_t)(end - *data) : *size;
    size_t taken = end ? length + strlen(SEPARATOR) : length;
    *data += taken;
    *size -= taken;
    return length;
}

/* The input's files get these names, in order. Empty ones are left out. */
static inline void write_files(const char *const *names, int count, const uint8_t *data,
                               size_t size) {
    empty_folder();
    for (int i = 0; i < count; i++) {
        const uint8_t *start = data;
        size_t length = take_file(&data, &size);
        if (length)
            write_file(names[i], start, length);
    }
}

/* The first line of each file is its name, such as "a.zarr/0/.zarray". */
static inline void write_tree(const uint8_t *data, size_t size) {
    empty_folder();
    while (size) {
        const uint8_t *start = data;
        size_t length = take_file(&data, &size);
        const uint8_t *end = memchr(start, '\n', GP_MIN(length, (size_t)LONGEST_NAME));
        char name[LONGEST_NAME];
        snprintf(name, sizeof name, "%.*s", end ? (int)(end - start) : 0, (const char *)start);
        if (end && name[0] && !strstr(name, ".."))
            write_file(name, end + 1, length - (size_t)(end + 1 - start));
    }
}

/* Of an image that is too large to be read whole. */
static inline void read_corner(gp_source *source) {
    gp_shape shape = source->image.shape;
    gp_patch corner = {.height = GP_MIN(shape.y, CORNER), .width = GP_MIN(shape.x, CORNER)};
    corner.pitch_bytes = (size_t)corner.width * gp_dtype_bytes(source->image.dtype);
    corner.data = malloc(corner.pitch_bytes * (size_t)corner.height);
    if (!corner.data)
        abort();
    gp_error error;
    source->read(source, &corner, 1, NULL, &error);
    free(corner.data);
}

/* The first planes and the last. Each has an allocation of its own, for the sanitizer's sake. */
static inline void read_some(gp_file_source *reader) {
    const gp_image *image = &reader->source.image;
    gp_shape shape = image->shape;
    size_t bytes = gp_image_plane_bytes(image);
    int64_t total = gp_shape_planes(shape);
    if (total < 1 || bytes < 1)
        abort();
    if (bytes > MOST_PICTURE_BYTES / (size_t)shape.c) {
        read_corner(&reader->source);
        return;
    }
    gp_patch planes[MOST_PLANES];
    int count = (int)GP_MIN(total, MOST_PLANES);
    for (int i = 0; i < count; i++) {
        int64_t at = i + 1 < count ? i : total - 1;
        planes[i] =
            gp_patch_of_plane(image, (int32_t)(at / shape.z / shape.c), (int32_t)(at % shape.z),
                              (int32_t)(at / shape.z % shape.c), malloc(bytes));
        if (!planes[i].data)
            abort();
    }
    gp_error error;
    reader->source.read(&reader->source, planes, count, NULL, &error);
    /* Then the lower right part of each, which ends where its allocation does. */
    for (int i = 0; i < count; i++) {
        void *data = planes[i].data;
        planes[i].y = shape.y / 3;
        planes[i].x = shape.x / 3;
        planes[i].height -= planes[i].y;
        planes[i].width -= planes[i].x;
        planes[i].data = (char *)data + (size_t)planes[i].y * planes[i].pitch_bytes +
                         (size_t)planes[i].x * gp_dtype_bytes(image->dtype);
        reader->source.read(&reader->source, &planes[i], 1, NULL, &error);
        free(data);
    }
}

static inline void open_and_read(const char *const *opened, int count,
                                 const gp_read_options *options, bool json) {
    gp_error error = {0};
    gp_file_source *reader = gp_file_source_open(opened, count, options, NULL, &error);
    if (!reader) {
        /* Every refusal names a file. */
        if (error.status == GP_OK || !strstr(error.text, folder))
            abort();
        return;
    }
    gp_text report = {0};
    gp_file_source_describe(reader, json, &report);
    gp_text_free(&report);
    read_some(reader);
    gp_file_source_close(reader);
}

/* Opens a file or folder, for some lengths joined to `second`, and reads two series of it. */
static inline void fuzz_reading(const char *first, const char *second, size_t size) {
    fuzz_path paths[] = {path_of(first), path_of(second)};
    const char *const opened[] = {paths[0].text, paths[1].text};
    gp_read_options options = {.series = size % 5 == 4 ? 1 : -1,
                               .level = size % 11 == 10,
                               .axes = size % 4 == 3 ? "t" : NULL,
                               .labels = size % 7 == 6,
                               .joined = size % 3 == 2,
                               .incomplete = size % 10 >= 5,
                               .cache = gp_read_cache_create()};
    if (size % 12 == 2) {
        options.axes = "tc";
        options.sizes[GP_C] = 2;
    }
    open_and_read(opened, 1 + options.joined, &options, size % 2);
    options.series++; /* from what the cache has kept */
    open_and_read(opened, 1 + options.joined, &options, size % 2);
    gp_read_cache_destroy(options.cache);
}

/* The input is one file. */
static inline void fuzz_file(const char *name, const uint8_t *data, size_t size) {
    empty_folder();
    write_file(name, data, size);
    fuzz_reading(name, name, size);
}

/* The input is files that name themselves, as for write_tree, and `name` is opened. */
static inline void fuzz_tree(const char *name, const uint8_t *data, size_t size) {
    write_tree(data, size);
    fuzz_reading(name, name, size);
}

#endif
