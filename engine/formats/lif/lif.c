/* Leica LIF, and LOF, which holds one image. Each tile of each image is a series. */
#include "engine/base/words.h"
#include "engine/formats/choice.h"
#include "engine/formats/lif/blocks.h"
#include "engine/formats/lif/layout.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { MOST_SERIES = 1 << 20 };

typedef struct {
    const gp_lif_image *image;
    int64_t tile;
} lif_series;

typedef struct {
    gp_lif_file file;
    lif_series *series;
} lif_index;

/* These are XML files, whose first bytes do not tell them from other XML. */
static bool is_list_of_files(const char *path, const uint8_t *head) {
    static const char *const endings[] = {".xlef", ".xlif", ".xlcf", ".xllf"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return memchr(head, '<', 4) != NULL;
    return false;
}

static bool probe(const char *path, const uint8_t *head) {
    return gp_lif_starts_block(head) || is_list_of_files(path, head);
}

static int64_t count_tiles(const gp_lif_image *image) {
    for (int i = 0; i < image->dimension_count; i++)
        if (image->dimensions[i].id == GP_LIF_TILE && image->dimensions[i].size > 1)
            return image->dimensions[i].size;
    return 1;
}

static bool list_series(gp_container *container, lif_index *index, gp_error *error) {
    const gp_lif_project *project = &index->file.project;
    int64_t count = 0;
    for (const gp_lif_image *image = project->first; image; image = image->next)
        count += GP_MIN(count_tiles(image), (int64_t)INT32_MAX);
    if (count == 0)
        return gp_fail(error, GP_FAILED, "it holds no image%s",
                       project->photon_list_count
                           ? ", but only the photons of FLIM or FCS; save their images in LAS X"
                           : "; save it again in LAS X");
    if (count > MOST_SERIES)
        return gp_fail(error, GP_FAILED,
                       "it has more than %d images and tiles, which is the limit; if it is not "
                       "damaged, split it in LAS X",
                       MOST_SERIES);
    const char **names = GP_NEW(container->region, const char *, count);
    index->series = GP_NEW(container->region, lif_series, count);
    if (!names || !index->series)
        return gp_fail_memory(error);
    for (const gp_lif_image *image = project->first; image; image = image->next)
        for (int64_t tile = 0, tiles = count_tiles(image); tile < tiles; tile++) {
            names[container->series_count] = image->name;
            index->series[container->series_count++] = (lif_series){image, tile};
        }
    container->series_names = names;
    return true;
}

/* Fails if the file ends, or its chain of blocks breaks, before the image's block is whole. */
static bool check_block(const gp_lif_file *lif, const gp_lif_image *image, const gp_infile *file,
                        gp_error *error) {
    const gp_lif_block *block = gp_lif_block_of(lif, image);
    if (block ? !block->cut_short : !image->has_samples)
        return true;
    if (block || file->size - lif->end < GP_PROBE_BYTES)
        return gp_infile_cut_short(file, "its samples", error);
    return gp_fail(error, GP_FAILED,
                   "the blocks break off at byte %" PRIu64 ", before its samples; the file is "
                   "damaged, so copy or export it again",
                   lif->end);
}

static bool blame(const gp_lif_image *image, gp_error *error) {
    return gp_error_prefix(error, "image '%s': ", gp_shown(image->name).text);
}

static bool index_file(gp_container *container, const gp_read_options *options, gp_error *error) {
    const uint8_t *head = gp_infile_peek(container->file, 0, 4, "its header", error);
    if (!head)
        return false;
    if (is_list_of_files(container->path, head))
        return gp_fail(error, GP_FAILED,
                       "it is a Leica project that only lists other files; load its .lof or .tif "
                       "files, or save the project in LAS X as .lif");
    lif_index *index = container->index = GP_NEW(container->region, lif_index, 1);
    if (!index)
        return gp_fail_memory(error);
    if (!gp_lif_file_read(&index->file, container->file, container->region, error))
        return false;
    for (const gp_lif_image *image = index->file.project.first; image; image = image->next)
        if (!options->incomplete && !check_block(&index->file, image, container->file, error)) {
            blame(image, error);
            return gp_suggest_incomplete(error);
        }
    return list_series(container, index, error);
}

/* LAS X leaves the planned sizes in the description of a series that it did not finish. */
static bool keep_whole_frames(gp_lif_layout *layout, gp_stored_image *stored, bool incomplete,
                              const gp_log *log, gp_error *error) {
    const lif_index *index = stored->container->index;
    const gp_lif_block *block = gp_lif_block_of(&index->file, layout->image);
    uint64_t held = block ? block->bytes : 0;
    uint64_t start = (uint64_t)(index->series[stored->series].tile * layout->tiles.step_bytes);
    layout->start = (block ? block->offset : 0) + start;
    if (held >= layout->bytes)
        return true;
    if (!layout->image->has_samples && !held)
        return gp_fail(error, GP_FAILED, "it has no samples; choose another `series`");
    if (check_block(&index->file, layout->image, stored->container->file, error))
        gp_fail(error, GP_FAILED, "it needs %" PRIu64 " bytes, but its block has %" PRIu64,
                layout->bytes, held);
    gp_error shortfall = *error;
    if (held < start + layout->frame_bytes)
        return gp_fail(error, GP_FAILED, "%s. Not one frame is whole", shortfall.text);
    if (!incomplete)
        return gp_suggest_incomplete(error);
    gp_shape *shape = &stored->image.shape;
    uint64_t step = (uint64_t)GP_MAX(layout->axes[GP_T].step_bytes, (int64_t)1);
    int32_t whole =
        (int32_t)GP_MIN((held - start - layout->frame_bytes) / step + 1, (uint64_t)shape->t);
    gp_log_say(log, GP_LOG_WARNING, "%s; taking the first %d of %d frames", shortfall.text, whole,
               shape->t);
    shape->t = whole;
    return true;
}

typedef struct {
    const gp_log *log;
    const gp_lif_image *image;
} image_log;

static void write_with_name(void *context, gp_log_level level, const char *text) {
    const image_log *named = context;
    gp_log_say(named->log, level, "image '%s': %s", gp_shown(named->image->name).text, text);
}

static bool describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                     gp_error *error) {
    const lif_index *index = stored->container->index;
    const gp_lif_image *image = index->series[stored->series].image;
    gp_lif_layout *layout = stored->state = GP_NEW(stored->region, gp_lif_layout, 1);
    if (!layout)
        return gp_fail_memory(error);
    if (index->file.project.photon_list_count && stored->series == 0)
        gp_log_say(log, GP_LOG_WARNING,
                   "its photons of FLIM or FCS are not read, and are not counted as series; the "
                   "images that LAS X made of them are");
    stored->format = index->file.is_object ? "Leica LOF" : NULL;
    stored->level_count = 1;
    gp_log named = {write_with_name, &(image_log){log, image}};
    return (gp_lif_layout_make(layout, image, stored, &named, error) &&
            keep_whole_frames(layout, stored, options->incomplete, &named, error) &&
            gp_lif_layout_label(layout, stored, options, &named, error)) ||
           blame(image, error);
}

static bool fetch(const gp_stored_image *stored, uint64_t piece, const gp_patch *parts, int count,
                  gp_delivery *to, gp_error *error) {
    (void)piece;
    const gp_lif_layout *layout = stored->state;
    const gp_lif_dimension *axes = layout->axes;
    size_t sample_step = (size_t)GP_MAX(axes[GP_X].step_bytes, (int64_t)stored->type.bytes);
    for (const gp_patch *part = parts; part < parts + count; part++) {
        int64_t within = part->t * axes[GP_T].step_bytes + part->z * axes[GP_Z].step_bytes +
                         part->y * axes[GP_Y].step_bytes + part->x * axes[GP_X].step_bytes;
        uint64_t offset = layout->start + layout->channel_offsets[part->c] + (uint64_t)within;
        if (!gp_deliver_from_file(to, part, offset, (size_t)axes[GP_Y].step_bytes, sample_step,
                                  error))
            return blame(layout->image, error);
    }
    return true;
}

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    static const gp_container_format format = {"Leica LIF", index_file, describe, NULL, fetch};
    return gp_container_open(&format, paths, path_count, options, log, error);
}

const gp_format gp_format_lif = {.name = "LIF", .probe = probe, .open_source = open_source};
