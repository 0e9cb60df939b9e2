#include "engine/formats/tiff/tiff.h"

#include "engine/formats/tiff/read/codec.h"
#include "engine/formats/tiff/read/fetch.h"
#include "engine/formats/tiff/read/order.h"
#include "engine/formats/tiff/read/samples.h"

#include <stdlib.h>
#include <string.h>

/* What the readers of a stack's series share, through the cache. Its pages never change once a
 * reader has them; all else is touched only while the entry is locked. */
typedef struct {
    gp_catalog catalog;
    int path_count;
    gp_reading *readings[]; /* for each path; may be NULL */
} indexed_stack;

typedef struct {
    gp_file_source info;
    gp_phrase stored_dtype;
    gp_cache_entry *entry; /* holds the indexed_stack */
    gp_region region;
    gp_page_order order;
    gp_fetcher *fetcher;
} tiff_reader;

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
static int read_members(indexed_stack *stack, const char *const *paths, gp_series_request request,
                        gp_series *members, gp_error *error) {
    gp_catalog *catalog = &stack->catalog;
    gp_join_warnings warnings = {request.log, 0};
    request.log = &(gp_log){gp_join_warnings_write, &warnings};
    int count = 0;
    for (int i = 0; i < stack->path_count; i++) {
        const gp_indexed_file *known = gp_catalog_find(catalog, paths[i]);
        if (known && known->claimed)
            continue;
        if (!gp_series_read(&request, paths[i], &stack->readings[i], &members[count], error))
            return 0;
        count += claim(&members[count], gp_catalog_find(catalog, paths[i]));
        if (!request.options->cache) { /* nobody will ask for another series */
            gp_reading_free(stack->readings[i]);
            stack->readings[i] = NULL;
        }
    }
    for (int i = 0; i < catalog->consulted_count; i++)
        if (catalog->consulted[i]->damage)
            gp_log_say(request.log, GP_LOG_WARNING,
                       "%s. Going on without that page and any after it",
                       catalog->consulted[i]->damage);
    gp_join_warnings_end(&warnings, paths[0]);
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
                     const gp_series_request *request, gp_error *error) {
    gp_file_source *info = &reader->info;
    const gp_read_options *options = request->options;
    const gp_catalog *catalog = request->catalog;
    const gp_page_format *format = members->pages[0]->format;
    gp_image_set_type(&info->source.image, gp_samples_class(format), format->bits, options);
    info->source.chunk = gp_page_order_chunk(&reader->order, info->source.image.shape);
    info->series_count = members->count;
    info->series_names = members->series_names;
    info->levels = members->levels;
    info->level_count = members->level_count;
    info->format = members->format;
    reader->stored_dtype = gp_page_type_phrase(format);
    info->stored_dtype = reader->stored_dtype.text;
    describe_compression(members, count, info);
    const char **files = GP_NEW(&reader->region, const char *, catalog->consulted_count);
    gp_file_stamp *stamps = GP_NEW(&reader->region, gp_file_stamp, catalog->consulted_count);
    if (!files || !stamps)
        return gp_fail_memory(error);
    for (int i = 0; i < catalog->consulted_count; i++) {
        files[i] = catalog->consulted[i]->file.path;
        stamps[i] = catalog->consulted[i]->file.stamp;
    }
    info->stamps = stamps;
    info->files = files;
    info->file_count = catalog->consulted_count;
    return true;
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
    gp_cache_entry_release(reader->entry);
    gp_region_free(&reader->region);
    free(reader);
}

static void destroy_stack(void *value) {
    indexed_stack *stack = value;
    for (int i = 0; i < stack->path_count; i++)
        gp_reading_free(stack->readings[i]);
    gp_catalog_free(&stack->catalog);
    free(stack);
}

/* Returns the entry locked, with an indexed_stack in it; NULL if memory runs out. */
static gp_cache_entry *acquire_stack(const char *const *paths, int path_count,
                                     const gp_series_request *request) {
    const gp_read_options *options = request->options;
    gp_phrase variant = {""};
    gp_phrase_add(&variant, "TIFF %d %d %d", request->renames, request->alone, options->incomplete);
    gp_cache_entry *entry = gp_cache_entry_acquire(options->cache, variant.text, paths, path_count);
    if (!entry || entry->value)
        return entry;
    indexed_stack *stack = calloc(1, sizeof *stack + (size_t)path_count * sizeof(void *));
    if (!stack) {
        gp_cache_entry_unlock(entry);
        gp_cache_entry_release(entry);
        return NULL;
    }
    stack->catalog.incomplete = options->incomplete;
    stack->path_count = path_count;
    *entry = (gp_cache_entry){stack, destroy_stack};
    return entry;
}

static bool open_stack(tiff_reader *reader, const char *const *paths, int path_count,
                       const gp_read_options *options, const gp_log *log, gp_error *error) {
    gp_series_request request = {.options = options,
                                 .renames = gp_order_renames(path_count, options),
                                 .alone = (path_count > 1 || options->joined) && options->axes,
                                 .region = &reader->region,
                                 .log = log};
    gp_series *members = calloc((size_t)path_count, sizeof *members);
    reader->entry = members ? acquire_stack(paths, path_count, &request) : NULL;
    if (!reader->entry) {
        free(members);
        return gp_fail_memory(error);
    }
    indexed_stack *stack = reader->entry->value;
    request.catalog = &stack->catalog;
    int count = read_members(stack, paths, request, members, error);
    bool ok = count > 0 &&
              gp_page_order_make(members, count, &request, &reader->order,
                                 &reader->info.source.image, error) &&
              describe(reader, members, count, &request, error);
    gp_catalog_end_opening(&stack->catalog);
    gp_cache_entry_unlock(reader->entry);
    free(members);
    return ok;
}

gp_file_source *gp_tiff_open(const char *const *paths, int path_count,
                             const gp_read_options *options, const gp_log *log, gp_error *error) {
    if (!gp_order_accepts(options, error)) {
        gp_error_prefix(error, "%s: ", paths[0]);
        return NULL;
    }
    tiff_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        gp_fail_memory(error);
        return NULL;
    }
    gp_source *source = &reader->info.source;
    source->read = read_patches;
    source->close = close_reader;
    if (open_stack(reader, paths, path_count, options, log, error)) {
        reader->fetcher = gp_fetcher_create(source->image.dtype, log);
        if (!reader->fetcher)
            gp_fail_memory(error);
    }
    if (!reader->fetcher) {
        close_reader(source);
        return NULL;
    }
    return &reader->info;
}
