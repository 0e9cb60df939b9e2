/* Zeiss CZI. Each scene is a series. */
#include "engine/formats/czi/pixels.h"

#include <stdlib.h>

static bool probe(const char *path, const uint8_t *head) {
    (void)path;
    return gp_czi_segment_is(head, "ZISRAWFILE");
}

static bool is_reduced(const gp_czi_subblock *subblock) {
    return subblock->stored_height < subblock->height || subblock->stored_width < subblock->width;
}

static int compare_along(const gp_czi_subblock *a, const gp_czi_subblock *b, int axis) {
    return (a->start[axis] > b->start[axis]) - (a->start[axis] < b->start[axis]);
}

static int compare_channels(const void *a, const void *b) {
    int order = compare_along(a, b, GP_C);
    return order ? order : is_reduced(a) - is_reduced(b);
}

static int compare_scenes(const void *a, const void *b) {
    return compare_along(a, b, GP_CZI_S);
}

/* Not every writer marks the subblocks of a pyramid. But a channel that has nothing but reduced
 * ones without the mark was acquired so, as in Fast Airyscan. */
static void drop_pyramids(gp_czi_directory *directory) {
    gp_czi_subblock *all = directory->subblocks;
    if (directory->count)
        qsort(all, (size_t)directory->count, sizeof *all, compare_channels);
    int32_t kept = 0;
    for (int32_t i = 0; i < directory->count; i++) {
        bool has_full_size = kept && compare_along(&all[kept - 1], &all[i], GP_C) == 0 &&
                             !is_reduced(&all[kept - 1]);
        if (!is_reduced(&all[i]) || !(all[i].in_pyramid || has_full_size))
            all[kept++] = all[i];
    }
    directory->count = kept;
}

static bool find_scenes(gp_container *container, gp_czi_index *index, gp_error *error) {
    gp_czi_directory *directory = &index->directory;
    drop_pyramids(directory);
    if (!directory->count && directory->shortfall)
        return gp_fail(error, GP_FAILED, "%s. Not one frame is whole", directory->shortfall);
    if (!directory->count)
        return gp_fail(error, GP_FAILED,
                       "it holds no image at full size; copy it again, or save it again in ZEN");
    gp_czi_subblock *all = directory->subblocks;
    index->least_c = all[0].start[GP_C];
    index->most_c = all[directory->count - 1].start[GP_C];
    qsort(all, (size_t)directory->count, sizeof *all, compare_scenes);
    for (int32_t end = 1; end <= directory->count; end++) {
        if (end < directory->count && compare_scenes(&all[end - 1], &all[end]) == 0)
            continue;
        index->scene_ends = gp_region_grow(container->region, index->scene_ends,
                                           (size_t)container->series_count, sizeof(int32_t));
        if (!index->scene_ends)
            return gp_fail_memory(error);
        index->scene_ends[container->series_count++] = end;
    }
    return true;
}

/* The pixels do not depend on the XML, so a fault in it is only a warning. */
static bool read_metadata(const gp_container *container, gp_czi_index *index, gp_error *error) {
    const gp_czi_directory *directory = &index->directory;
    if (!directory->xml_bytes) {
        index->xml_fault = directory->xml_offset ? "it is not where the header says" : NULL;
        return true;
    }
    gp_region scratch = {0};
    const char *xml = gp_infile_text(container->file, directory->xml_offset, directory->xml_bytes,
                                     "its metadata", &scratch, error);
    bool ok = xml && gp_czi_metadata_parse(&index->metadata, xml, container->region, error);
    gp_region_free(&scratch);
    if (ok || error->status != GP_INVALID)
        return ok;
    index->metadata = (gp_czi_metadata){0};
    index->xml_fault = gp_region_printf(container->region, "%s", error->text);
    return index->xml_fault || gp_fail_memory(error);
}

static int compare_scene_names(const void *left, const void *right) {
    const gp_czi_scene_name *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

static bool name_scenes(gp_container *container, gp_czi_index *index, gp_error *error) {
    gp_czi_scene_name *listed = index->metadata.scenes;
    size_t count = (size_t)index->metadata.scene_count;
    const char **names = GP_NEW(container->region, const char *, container->series_count);
    if (!names)
        return gp_fail_memory(error);
    if (count)
        qsort(listed, count, sizeof *listed, compare_scene_names);
    for (int i = 0; i < container->series_count; i++) {
        gp_czi_scene_name wanted = {
            index->directory.subblocks[index->scene_ends[i] - 1].start[GP_CZI_S]};
        if (wanted.index == GP_CZI_NO_SCENE && container->series_count == 1)
            wanted.index = 0;
        const gp_czi_scene_name *found =
            count ? bsearch(&wanted, listed, count, sizeof *listed, compare_scene_names) : NULL;
        names[i] = found && found->name ? found->name : "";
        if (names[i][0] || container->series_count > 1)
            container->series_names = names;
    }
    return true;
}

static bool index_file(gp_container *container, const gp_read_options *options, gp_error *error) {
    gp_czi_index *index = container->index = GP_NEW(container->region, gp_czi_index, 1);
    if (!index)
        return gp_fail_memory(error);
    if (!gp_czi_directory_read(&index->directory, container->file, options->incomplete,
                               container->region, error))
        return false;
    return find_scenes(container, index, error) && read_metadata(container, index, error) &&
           name_scenes(container, index, error);
}

static void warn_about_file(const gp_czi_index *index, const gp_log *log) {
    if (index->directory.file_part)
        gp_log_say(log, GP_LOG_WARNING,
                   "it is part %d of a set of files, and only what it holds itself is read; for "
                   "all of it, save the set in ZEN as one file",
                   index->directory.file_part);
    if (index->xml_fault)
        gp_log_say(log, GP_LOG_WARNING,
                   "its metadata cannot be read (%s), so it has no calibration and no names; give "
                   "them to `load`",
                   index->xml_fault);
}

static bool describe(gp_stored_image *stored, const gp_read_options *options, const gp_log *log,
                     gp_error *error) {
    const gp_czi_index *index = stored->container->index;
    gp_czi_scene *scene = stored->state = GP_NEW(stored->region, gp_czi_scene, 1);
    if (!scene)
        return gp_fail_memory(error);
    warn_about_file(index, log);
    bool ok = gp_czi_scene_lay_out(scene, stored, log, error) &&
              gp_czi_scene_check_planes(scene, index, options->incomplete, log, error) &&
              gp_czi_scene_list_channels(scene, stored, error) &&
              gp_czi_scene_calibrate(scene, stored, error);
    if (!ok)
        return stored->container->series_count > 1 &&
               gp_error_prefix(error, "series %d: ", stored->series);
    stored->level_count = 1;
    gp_czi_describe_pieces(scene, stored);
    return true;
}

static gp_file_source *open_source(const char *const *paths, int path_count,
                                   const gp_read_options *options, const gp_log *log,
                                   gp_error *error) {
    static const gp_container_format format = {"Zeiss CZI", index_file, describe, gp_czi_find,
                                               gp_czi_fetch};
    return gp_container_open(&format, paths, path_count, options, log, error);
}

const gp_format gp_format_czi = {.name = "CZI", .probe = probe, .open_source = open_source};
