#include "engine/formats/tiff/tiff.h"

#include "engine/formats/tiff/read/codec.h"
#include "engine/formats/tiff/read/fetch.h"
#include "engine/formats/tiff/read/order.h"
#include "engine/formats/tiff/read/samples.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_file_source info;
    gp_phrase stored_dtype;
    gp_catalog catalog;
    gp_page_order order;
    gp_fetcher *fetcher;
} tiff_reader;

/* Of thousands of joined files, each would give the same warning. */
enum { MOST_WARNINGS = 5 };

typedef struct {
    const gp_log *log;
    int count;
} warning_filter;

static void pass_first_warnings(void *context, gp_log_level level, const char *text) {
    warning_filter *filter = context;
    if (filter->count++ < MOST_WARNINGS)
        gp_log_say(filter->log, level, "%s", text);
}

static gp_indexed_file *file_of(const gp_stored_page *page) {
    return (gp_indexed_file *)page->file;
}

/* Each file of a set describes the whole set, which must enter the stack only once. */
static bool claim(const gp_series *series, const gp_indexed_file *opened) {
    const gp_indexed_file *first = file_of(series->pages[0]);
    if (first != opened && first->used)
        return false;
    bool is_set = false;
    for (int i = 0; i < series->page_count; i++)
        is_set |= file_of(series->pages[i]) != opened;
    for (int i = 0; i < series->page_count; i++) {
        file_of(series->pages[i])->used = true;
        file_of(series->pages[i])->claimed |= is_set;
    }
    return true;
}

/* Returns how many series there are to join; 0 on failure. */
static int read_members(gp_catalog *catalog, const char *const *paths, int path_count,
                        const gp_read_options *options, const gp_log *log, gp_series *members,
                        gp_error *error) {
    warning_filter filter = {log, 0};
    gp_log filtered = {pass_first_warnings, &filter};
    bool alone = (path_count > 1 || options->joined) && options->axes;
    int count = 0;
    for (int i = 0; i < path_count; i++) {
        const gp_indexed_file *known = gp_catalog_find(catalog, paths[i]);
        if (known && known->claimed)
            continue;
        if (!gp_series_read(catalog, paths[i], options, alone, &filtered, &members[count], error))
            return 0;
        count += claim(&members[count], gp_catalog_find(catalog, paths[i]));
    }
    if (filter.count > MOST_WARNINGS)
        gp_log_say(log, GP_LOG_WARNING, "%s: %d more warnings about the files that go with it",
                   paths[0], filter.count - MOST_WARNINGS);
    return count;
}

static void describe_compression(const gp_series *members, int count, gp_file_source *info) {
    const gp_page_format *seen = NULL;
    for (const gp_series *member = members; member < members + count; member++) {
        for (int i = 0; i < member->page_count; i++) {
            if (member->pages[i]->format == seen)
                continue;
            seen = member->pages[i]->format;
            const gp_codec *codec = gp_codec_of(seen);
            bool same = !info->compression || strcmp(info->compression, codec->name) == 0;
            info->compression = same ? codec->name : "mixed";
            info->source.compressed |= codec->method != GP_BY_COPYING;
        }
    }
}

static bool describe(tiff_reader *reader, const gp_series *members, int count,
                     const gp_read_options *options, gp_error *error) {
    gp_file_source *info = &reader->info;
    gp_catalog *catalog = &reader->catalog;
    const gp_page_format *format = members->pages[0]->format;
    info->source.image.dtype = gp_samples_dtype(format);
    if (options->labels) {
        info->source.image.dtype = GP_U32;
        info->source.image.kind = GP_KIND_LABELS;
        info->source.image.per = info->source.image.shape.z > 1 ? options->per : GP_PER_PLANE;
        info->source.image.rgb = false;
    }
    info->source.chunk = gp_page_order_chunk(&reader->order, info->source.image.shape);
    info->series_count = members->count;
    info->format = members->format;
    reader->stored_dtype = gp_page_type_phrase(format);
    info->stored_dtype = reader->stored_dtype.text;
    describe_compression(members, count, info);
    const char **files = GP_NEW(&catalog->region, const char *, catalog->file_count);
    gp_file_stamp *stamps = GP_NEW(&catalog->region, gp_file_stamp, catalog->file_count);
    if (!files || !stamps)
        return gp_fail_memory(error);
    for (int i = 0; i < catalog->file_count; i++) {
        files[i] = catalog->files[i]->file.path;
        stamps[i] = catalog->files[i]->file.stamp;
    }
    info->stamps = stamps;
    info->files = files;
    info->file_count = catalog->file_count;
    return true;
}

/* `axes: t` is the usual cure for unlabelled pages, and is easily left on for a file of channels.
 */
static void warn_of_lost_channels(const tiff_reader *reader, const gp_series *member,
                                  const char *path, const gp_read_options *options,
                                  const gp_log *log) {
    int64_t channels = 1;
    for (int i = 0; i < member->dimension_count; i++)
        channels *= member->dimensions[i].axis == GP_C ? member->dimensions[i].size : 1;
    if (options->axes && !strchr(options->axes, 'c') &&
        reader->info.source.image.shape.c < channels)
        gp_log_say(
            log, GP_LOG_WARNING,
            "%s: its metadata has %d channels, which `axes: %s` mixes into one; to keep them "
            "apart, write `axes: %sc` with `sizes: {c: %d}`",
            path, (int)channels, options->axes, options->axes, (int)channels);
}

static bool read_patches(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                         gp_error *error) {
    const tiff_reader *reader = (tiff_reader *)source;
    gp_dtype dtype = source->image.dtype;
    size_t total = 0;
    for (int i = 0; i < count; i++) {
        if (!gp_patch_is_inside(&patches[i], source->image.shape))
            return gp_fail(error, GP_FAILED,
                           "%s: a rectangle outside the image was asked for; this is a fault in "
                           "gpipe",
                           reader->info.files[0]);
        total += gp_page_order_find(&reader->order, &patches[i], dtype, NULL);
    }
    if (total == 0)
        return true;
    gp_want *wants = malloc(total * sizeof *wants), *next = wants;
    if (!wants)
        return gp_fail_memory(error);
    for (int i = 0; i < count; i++)
        next += gp_page_order_find(&reader->order, &patches[i], dtype, next);
    bool ok = gp_fetcher_run(reader->fetcher, wants, total, pool, error);
    free(wants);
    return ok;
}

static void close_reader(gp_source *source) {
    tiff_reader *reader = (tiff_reader *)source;
    gp_fetcher_destroy(reader->fetcher);
    gp_catalog_free(&reader->catalog);
    free(reader);
}

static bool open_stack(tiff_reader *reader, const char *const *paths, int path_count,
                       const gp_read_options *options, const gp_log *log, gp_series *members,
                       gp_error *error) {
    gp_catalog *catalog = &reader->catalog;
    int count = read_members(catalog, paths, path_count, options, log, members, error);
    gp_scanner_release(&catalog->scanner);
    if (count == 0 ||
        !gp_page_order_make(members, count, options, &catalog->region, &reader->order,
                            &reader->info.source.image, error) ||
        !describe(reader, members, count, options, error))
        return false;
    warn_of_lost_channels(reader, members, paths[0], options, log);
    reader->info.source.read = read_patches;
    reader->info.source.close = close_reader;
    reader->fetcher = gp_fetcher_create(reader->info.source.image.dtype, log);
    return reader->fetcher || gp_fail_memory(error);
}

gp_file_source *gp_tiff_open(const char *const *paths, int path_count,
                             const gp_read_options *options, const gp_log *log, gp_error *error) {
    if (!gp_page_order_accepts(options, error)) {
        gp_error_prefix(error, "%s: ", paths[0]);
        return NULL;
    }
    tiff_reader *reader = calloc(1, sizeof *reader);
    gp_series *members = calloc((size_t)path_count, sizeof *members);
    bool ok = reader && members
                  ? open_stack(reader, paths, path_count, options, log, members, error)
                  : gp_fail_memory(error);
    free(members);
    if (ok)
        return &reader->info;
    if (reader)
        close_reader(&reader->info.source);
    return NULL;
}
