/* Any bytes as an input file, through every parser and codec of the reader.
 *
 * An input is one or more files with SEPARATOR between them, named as in `names`, so that the
 * metadata of one can refer to the others. The input's length picks the options.
 * metadata_seeds.py writes a starting corpus. */
#include "engine/formats/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATOR "\n--next file--\n"

enum { MOST_PLANES = 8, MOST_PICTURE_BYTES = 1 << 20 };

static const char *const names[] = {"a_MMStack.tif", "a_MMStack_1.tif", "NDTiff.index", "a.ome"};
enum { FILES = sizeof names / sizeof *names };

static char folder[4096], paths[FILES][4096 + 32];

static void remove_folder(void) {
    for (int i = 0; i < FILES; i++)
        unlink(paths[i]);
    rmdir(folder);
}

static void make_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/gpipe-fuzz-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder) || atexit(remove_folder) != 0)
        abort();
    for (int i = 0; i < FILES; i++)
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
}

static void write_files(const uint8_t *data, size_t size) {
    for (int i = 0; i < FILES; i++) {
        const uint8_t *end = size ? memmem(data, size, SEPARATOR, strlen(SEPARATOR)) : NULL;
        size_t length = end ? (size_t)(end - data) : size;
        unlink(paths[i]);
        FILE *file = length ? fopen(paths[i], "wb") : NULL;
        if (length && (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0))
            abort();
        size -= end ? length + strlen(SEPARATOR) : length;
        data = end ? end + strlen(SEPARATOR) : data;
    }
}

/* The first planes and the last. Each has an allocation of its own, for the sanitizer's sake. */
static void read_some(gp_file_source *reader) {
    const gp_image *image = &reader->source.image;
    gp_shape shape = image->shape;
    size_t bytes = gp_image_plane_bytes(image);
    int64_t total = gp_shape_planes(shape);
    if (total < 1 || bytes < 1)
        abort();
    if (bytes > MOST_PICTURE_BYTES / (size_t)shape.c)
        return;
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

static void open_and_read(const char *const *opened, int count, const gp_read_options *options,
                          bool json) {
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!folder[0])
        make_folder();
    write_files(data, size);
    const char *const opened[] = {paths[size % 16 == 15 ? FILES - 1 : 0], paths[1]};
    gp_read_options options = {.series = size % 5 == 4 ? 1 : -1,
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
    return 0;
}
