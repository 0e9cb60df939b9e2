#include "engine/formats/container/container.h"

#include "engine/formats/choice.h"
#include "engine/formats/container/pieces.h"
#include "engine/formats/container/shelf.h"
#include "engine/formats/order.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    gp_file_source info;
    gp_cache_entry *entry; /* holds the gp_shelf */
    gp_region region;
    gp_piece_fetcher fetcher;
    gp_stack_order order;
    int count;
    gp_stored_image members[];
} container_reader;

typedef struct {
    const gp_log *log;
    const char *path;
} file_log;

static void write_with_path(void *context, gp_log_level level, const char *text) {
    const file_log *named = context;
    gp_log_say(named->log, level, "%s: %s", named->path, text);
}

/* Refuses absurd sizes, and fills in what the format may leave open. */
static bool settle_sizes(gp_stored_image *stored, gp_error *error) {
    /* Keeps every count of bytes well within 64 bits. */
    const double most_samples = 0x1p57;
    gp_shape shape = stored->image.shape;
    for (int axis = 0; axis < GP_AXES; axis++) {
        if (shape.size[axis] < 1)
            return gp_fail(error, GP_FAILED, "its image, of %s, is empty; copy or export it again",
                           gp_shape_phrase(shape).text);
        stored->piece.size[axis] = GP_MIN(GP_MAX(stored->piece.size[axis], 1), shape.size[axis]);
    }
    bool is_colour = shape.c == 3 ? stored->image.rgb : shape.c == 4 && stored->image.opaque_rgba;
    if (stored->samples < 1 || shape.c % stored->samples)
        stored->samples = is_colour ? shape.c : 1;
    double planes = (double)shape.t * shape.z * shape.c;
    if (GP_MAX(shape.y, shape.x) > GP_LONGEST_SIDE || planes > GP_MOST_PAGES ||
        planes * shape.y * shape.x > most_samples)
        return gp_fail(error, GP_FAILED,
                       "its image, of %s, is beyond the limits of %d pixels a side, %d planes and "
                       "2^57 samples; if the file is not damaged, export it in parts",
                       gp_shape_phrase(shape).text, GP_LONGEST_SIDE, GP_MOST_PAGES);
    return true;
}

static bool describe_member(container_reader *reader, const gp_container *container,
                            const gp_read_options *options, const gp_log *log, gp_error *error) {
    const char *path = container->path;
    gp_stored_image *stored = &reader->members[reader->count++];
    *stored = (gp_stored_image){.container = container,
                                .series = GP_MAX(options->series, 0),
                                .level = options->level,
                                .region = &reader->region};
    if (!gp_series_check_choice(path, stored->series, options->series >= 0, container->series_count,
                                NULL, log, error))
        return false;
    gp_log named = {write_with_path, &(file_log){log, path}};
    if (!reader->fetcher.format->describe(stored, options, &named, error))
        return gp_error_prefix(error, "%s: ", path);
    if (stored->compression && strcmp(stored->compression, "none") == 0)
        stored->compression = NULL;
    return gp_level_check_choice(path, stored->level, stored->level_count, error) &&
           (settle_sizes(stored, error) || gp_error_prefix(error, "%s: ", path));
}

static gp_phrase type_phrase(gp_sample_type type) {
    static const char *const classes[] = {"uint", "int", "float"};
    gp_phrase phrase = {""};
    gp_phrase_add(&phrase, "%s%d", classes[type.number],
                  type.significant_bits ? type.significant_bits : 8 * type.bytes);
    return phrase;
}

/* Its pages are in the order TZC. */
static bool list_member(const gp_stored_image *stored, gp_stack_member *member, gp_region *region) {
    const gp_image *image = &stored->image;
    gp_shape shape = image->shape;
    const gp_dimension dimensions[] = {
        {GP_T, shape.t}, {GP_Z, shape.z}, {GP_C, shape.c / stored->samples}};
    *member =
        (gp_stack_member){.path = stored->container->path,
                          .form = {shape.y, shape.x, stored->samples,
                                   8 * (uint32_t)stored->type.bytes, type_phrase(stored->type)},
                          .page_count = (int)(gp_shape_planes(shape) / stored->samples),
                          .dimensions = gp_region_copy(region, dimensions, sizeof dimensions),
                          .dimension_count = GP_PAGE_AXES,
                          .sample_axis = GP_C,
                          .rgb = image->rgb,
                          .rgba = image->opaque_rgba,
                          .calibration = image->calibration,
                          .names = image->channel_names,
                          .colors = image->channel_colors,
                          .name_count = image->channel_names ? shape.c : 0,
                          .color_count = image->channel_colors ? shape.c : 0};
    return member->dimensions != NULL;
}

static bool order_members(container_reader *reader, const gp_read_options *options,
                          const gp_log *log, gp_error *error) {
    gp_region *region = &reader->region;
    gp_stack_member *members = GP_NEW(region, gp_stack_member, reader->count);
    for (int i = 0; i < reader->count; i++)
        if (!members || !list_member(&reader->members[i], &members[i], region))
            return gp_fail_memory(error);
    return gp_order_make(&reader->order, members, reader->count,
                         gp_order_renames(reader->count, options), options, region, log, error) &&
           gp_order_describe(&reader->order, &reader->info.source.image, options, region, log,
                             error);
}

/* Under new axes the planes of a piece are no box, and only a pixel's samples stay together. */
static gp_shape largest_piece(const container_reader *reader) {
    gp_shape chunk = {.size = {1, 1, 1, 1, 1}};
    for (int i = 0; i < reader->order.count; i++)
        for (int axis = 0; axis < GP_AXES; axis++)
            chunk.size[axis] = GP_MAX(chunk.size[axis], reader->members[i].piece.size[axis]);
    if (reader->order.renamed) {
        chunk.t = chunk.z = 1;
        chunk.c = GP_MIN(chunk.c, reader->order.samples);
    }
    return chunk;
}

static bool list_files(container_reader *reader, const gp_shelf *shelf, gp_error *error) {
    size_t total = 0;
    for (int i = 0; i < reader->count; i++)
        total += (size_t)GP_MAX(reader->members[i].file_count, 1);
    const char **files = GP_NEW(&reader->region, const char *, total);
    gp_file_stamp *stamps = GP_NEW(&reader->region, gp_file_stamp, total);
    if (!files || !stamps)
        return gp_fail_memory(error);
    int count = 0;
    for (int i = 0; i < reader->count; i++) {
        const gp_stored_image *stored = &reader->members[i];
        for (int j = 0; j < GP_MAX(stored->file_count, 1); j++, count++) {
            files[count] = stored->file_count ? stored->files[j] : stored->container->path;
            stamps[count] = stored->file_count ? stored->stamps[j] : shelf->at[i].file.stamp;
        }
    }
    reader->info.files = files;
    reader->info.stamps = stamps;
    reader->info.file_count = count;
    return true;
}

static void describe_stack(container_reader *reader, const gp_read_options *options) {
    const gp_stored_image *first = reader->members;
    gp_file_source *info = &reader->info;
    gp_image_set_type(&info->source.image, first->type.number, 8 * (uint32_t)first->type.bytes,
                      options);
    info->series_count = first->container->series_count;
    info->series_names = first->container->series_names;
    info->levels = first->levels;
    info->level_count = GP_MAX(first->level_count, 1);
    info->format = first->format ? first->format : reader->fetcher.format->name;
    info->source.chunk = largest_piece(reader);
    info->stored_dtype = reader->fetcher.stored_dtype = reader->order.members->form.type.text;
    reader->fetcher.dtype = info->source.image.dtype;
    for (const gp_stored_image *stored = first; stored < first + reader->count; stored++) {
        const char *name = stored->compression ? stored->compression : "none";
        bool same = !info->compression || strcmp(info->compression, name) == 0;
        info->compression = same ? name : "mixed";
        info->source.compressed |= stored->compression != NULL;
    }
}

/* False if memory runs out. */
static bool find_parts(const container_reader *reader, gp_patch patch, gp_piece_wants *wants) {
    int32_t at[GP_PAGE_AXES], sample = gp_order_page_of(&reader->order, &patch, at);
    gp_page_place place = gp_order_locate(&reader->order, at);
    const gp_stored_image *stored = &reader->members[place.member];
    gp_shape shape = stored->image.shape;
    int32_t plane = place.page * stored->samples + sample;
    patch.t = plane / shape.c / shape.z;
    patch.z = plane / shape.c % shape.z;
    patch.c = plane % shape.c;
    return gp_piece_wants_find(wants, &reader->fetcher, stored, &patch);
}

static bool read_patches(gp_source *source, const gp_patch *patches, int count, gp_pool *pool,
                         gp_error *error) {
    container_reader *reader = (container_reader *)source;
    gp_piece_wants wants = {0};
    bool ok = true;
    for (const gp_patch *patch = patches; ok && patch < patches + count; patch++) {
        if (!gp_patch_is_inside(patch, source->image.shape))
            ok =
                gp_fail(error, GP_FAILED,
                        "%s: a rectangle outside the image was asked for; this is a fault in gpipe",
                        reader->info.files[0]);
        else if (!find_parts(reader, *patch, &wants))
            ok = gp_fail_memory(error);
    }
    ok = ok && gp_piece_fetcher_run(&reader->fetcher, &wants, pool, error);
    gp_piece_wants_free(&wants);
    return ok;
}

static gp_image_box box_read(gp_file_source *file) {
    gp_piece_fetcher *fetcher = &((container_reader *)file)->fetcher;
    pthread_mutex_lock(&fetcher->lock);
    gp_image_box box = fetcher->box_read;
    pthread_mutex_unlock(&fetcher->lock);
    return box;
}

static bool digest_members(gp_file_source *file, const gp_image_box *box, uint64_t *digest,
                           gp_error *error) {
    const container_reader *reader = (container_reader *)file;
    *digest = GP_HASH_START;
    for (const gp_stored_image *m = reader->members; m < reader->members + reader->count; m++) {
        gp_image_box own = *box;
        for (int axis = 0; axis < GP_AXES; axis++)
            own.stop.size[axis] = GP_MIN(own.stop.size[axis], m->image.shape.size[axis]);
        if (!reader->fetcher.format->digest(m, &own, digest, error))
            return gp_error_prefix(error, "%s: ", m->container->path);
    }
    return true;
}

static void close_reader(gp_source *source) {
    container_reader *reader = (container_reader *)source;
    gp_piece_fetcher_free(&reader->fetcher);
    gp_cache_entry_release(reader->entry);
    gp_region_free(&reader->region);
    free(reader);
}

static bool open_stack(container_reader *reader, const gp_shelf *shelf,
                       const gp_read_options *options, const gp_log *log, gp_error *error) {
    gp_join_warnings warnings = {log, 0};
    gp_log few = {gp_join_warnings_write, &warnings};
    for (int i = 0; i < shelf->count; i++)
        if (!describe_member(reader, &shelf->at[i].container, options,
                             shelf->count > 1 ? &few : log, error))
            return false;
    gp_join_warnings_end(&warnings, shelf->at->container.path);
    if (!order_members(reader, options, log, error))
        return false;
    describe_stack(reader, options);
    return list_files(reader, shelf, error);
}

gp_file_source *gp_container_open(const gp_container_format *format, const char *const *paths,
                                  int path_count, const gp_read_options *options, const gp_log *log,
                                  gp_error *error) {
    if (!gp_order_accepts(options, error)) {
        gp_error_prefix(error, "%s: ", paths[0]);
        return NULL;
    }
    container_reader *reader =
        calloc(1, sizeof *reader + (size_t)path_count * sizeof *reader->members);
    if (!reader) {
        gp_fail_memory(error);
        return NULL;
    }
    reader->info.source.read = read_patches;
    reader->info.source.close = close_reader;
    reader->info.box_read = format->digest ? box_read : NULL;
    reader->info.digest = format->digest ? digest_members : NULL;
    reader->fetcher =
        (gp_piece_fetcher){.format = format, .log = log, .lock = PTHREAD_MUTEX_INITIALIZER};
    reader->entry = gp_shelf_acquire(format, paths, path_count, options, error);
    bool ok = reader->entry && open_stack(reader, reader->entry->value, options, log, error);
    if (reader->entry)
        gp_shelf_unlock(reader->entry);
    if (ok)
        return &reader->info;
    close_reader(&reader->info.source);
    return NULL;
}
